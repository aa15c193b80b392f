//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use snakepit_common::net::{Address, Contact};
use snakepit_common::settings::{DeviceChoice, Layers, PRESETS, parse_steps, parse_time};
use snakepit_game::Grid;
use snakepit_network::evaluation::FRESH_SEED;
use snakepit_network::model::Model;

/// Distributed actor-learner training for Snake.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  snakepit train --time 30s\n  snakepit watch runs/quick")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The form of the log on standard error
    #[arg(
        long,
        global = true,
        value_enum,
        default_value_t,
        env = "SNAKEPIT_LOG",
        value_name = "FORM",
        display_order = 99
    )]
    pub log: LogForm,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum LogForm {
    #[default]
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train with a learner and local actor processes
    #[command(after_help = "Example:\n  snakepit train --preset quick --time 2m --run-dir runs/first")]
    Train {
        #[command(flatten)]
        run: RunOptions,
        /// Actor processes [default: fitted to the cores]
        #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
        actors: Option<u16>,
        /// Also take other actors, and `status` calls, at this address
        #[arg(long, value_name = "HOST:PORT")]
        listen: Option<Address>,
        /// The DIR/learner of `snakepit credentials DIR`
        #[arg(long, value_name = "DIR", requires = "listen")]
        credentials: Option<PathBuf>,
    },
    /// Run the learner alone, for actors started separately
    #[command(
        after_help = "Example:\n  snakepit learner --preset perfect --listen 0.0.0.0:50051 --credentials keys/learner"
    )]
    Learner {
        #[command(flatten)]
        run: RunOptions,
        /// Any address but loopback needs --credentials
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50051")]
        listen: Address,
        /// The DIR/learner of `snakepit credentials DIR`
        #[arg(long, value_name = "DIR")]
        credentials: Option<PathBuf>,
        /// Keep serving after the run finishes, until stopped
        #[arg(long)]
        stay: bool,
    },
    /// Play games for a learner, until its run finishes
    #[command(
        after_help = "Example:\n  snakepit actor --learner gpu-vm:50051 --credentials keys/actor --count 8"
    )]
    Actor {
        #[command(flatten)]
        contact: ContactOptions,
        /// Actor processes, each of which uses one core
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=256))]
        count: u16,
        /// The name that `status` and the dashboard show [default: the host's name]
        #[arg(long)]
        name: Option<String>,
        /// Exit with status 1 once the learner has been out of reach for this long [default: never]
        #[arg(long, value_name = "TIME", value_parser = parse_time)]
        give_up_after: Option<Duration>,
        /// The exit status after a signal to stop
        #[arg(long, value_name = "N", default_value_t = 1)]
        stopped_status: u8,
        /// The process that started this one, which it must not outlive
        #[arg(long, hide = true)]
        parent: Option<i32>,
        /// Reach the learner through the socket on standard input
        #[arg(long, hide = true)]
        inherited: bool,
    },
    /// Play greedy games and report the scores
    #[command(after_help = "Example:\n  snakepit eval runs/quick --games 10000 --json")]
    Eval {
        #[command(flatten)]
        games: GameOptions,
        /// Games to play
        #[arg(long = "games", value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000_000))]
        count: u32,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
        /// Write each game: its moves to a .jsonl or .json file, or its result to a .csv one
        #[arg(long, value_name = "FILE")]
        transcripts: Option<PathBuf>,
    },
    /// Watch a model play in the terminal
    #[command(after_help = "Example:\n  snakepit watch runs/quick --speed 30")]
    Watch {
        #[command(flatten)]
        games: GameOptions,
        /// Moves a second
        #[arg(long, default_value_t = 15, value_parser = value_parser!(u32).range(1..=1000))]
        speed: u32,
    },
    /// Write one game as an animation
    #[command(after_help = "Example:\n  snakepit record runs/quick --out game.gif --view")]
    Record {
        #[command(flatten)]
        games: GameOptions,
        /// The file to write
        #[arg(long, value_name = "FILE.gif")]
        out: PathBuf,
        /// Moves a second
        #[arg(long, default_value_t = 25, value_parser = value_parser!(u32).range(1..=1000))]
        speed: u32,
        /// Show what the network sees beside the board
        #[arg(long)]
        view: bool,
    },
    /// Write the policy as TorchScript, for Python
    #[command(after_help = "Example:\n  snakepit export runs/quick --out policy.pt")]
    Export {
        /// A model file, a checkpoint, or a run folder
        model: PathBuf,
        /// The file to write
        #[arg(long, value_name = "FILE.pt")]
        out: PathBuf,
    },
    /// Report on a running learner and its actors
    #[command(after_help = "Example:\n  snakepit status --learner 127.0.0.1:50051")]
    Status {
        #[command(flatten)]
        contact: ContactOptions,
        /// Print the status as JSON
        #[arg(long)]
        json: bool,
    },
    /// Check and time this machine
    #[command(after_help = "Example:\n  snakepit doctor --device cuda")]
    Doctor {
        /// The device that must work; auto tries a GPU if there is one
        #[arg(long, value_name = "auto|cpu|cuda[:N]", default_value = "auto")]
        device: DeviceChoice,
        /// Print the findings as JSON, for a bug report
        #[arg(long)]
        json: bool,
    },
    /// Make the certificates and keys for mutual TLS
    #[command(after_help = "Example:\n  snakepit credentials keys")]
    Credentials {
        /// Gets learner/ and actor/, each the --credentials of its side
        dir: PathBuf,
    },
    /// Print the resolved settings, as TOML that --config accepts
    #[command(after_help = "Example:\n  snakepit config --preset pixels --set game.width=12 > mine.toml")]
    Config(SettingOptions),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(snakepit completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Default)]
pub struct SettingOptions {
    /// The recipe that a new run starts from [default: quick]
    #[arg(long, value_name = "NAME", env = "SNAKEPIT_PRESET",
          value_parser = PossibleValuesParser::new(PRESETS.map(|preset| preset.0)))]
    preset: Option<String>,
    /// A TOML file of settings, over the preset
    #[arg(long, value_name = "FILE", env = "SNAKEPIT_CONFIG")]
    config: Option<PathBuf>,
    /// One setting, over the file and any SNAKEPIT_SECTION_KEY variable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub settings: SettingOptions,
    /// The run's folder; a run that is already there carries on [default: runs/PRESET]
    #[arg(long, value_name = "DIR")]
    run_dir: Option<PathBuf>,
    /// Seeds the first weights, the sampling and the games
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// The budget in moves, such as 20_000_000, 2e7 or 20M. The learning rate's fall stretches to
    /// fit it; epsilon's does not
    #[arg(long, value_name = "N", conflicts_with = "time", value_parser = parse_steps)]
    steps: Option<u64>,
    /// The budget in training time, such as 30s or 10m
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// The learner's device
    #[arg(long, value_name = "auto|cpu|cuda[:N]")]
    device: Option<DeviceChoice>,
    /// Where to serve the dashboard [default: the first free port from 127.0.0.1:8420]
    #[arg(long, value_name = "HOST:PORT|off", value_parser = dashboard)]
    pub dashboard: Option<Dashboard>,
    /// Has the dashboard answer only to this name, localhost and IP addresses
    #[arg(long, value_name = "NAME")]
    pub dashboard_host: Vec<String>,
    /// The exit status for a run that is stopped and saved, but not finished
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub stopped_status: u8,
}

#[derive(Clone)]
pub enum Dashboard {
    Off,
    At(Address),
}

fn dashboard(text: &str) -> Result<Dashboard, &'static str> {
    if text == "off" { Ok(Dashboard::Off) } else { text.parse().map(Dashboard::At) }
}

#[derive(Args)]
pub struct ContactOptions {
    /// The learner's address; any but loopback needs --credentials
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50051")]
    learner: Address,
    /// The DIR/actor of `snakepit credentials DIR`
    #[arg(long, value_name = "DIR")]
    credentials: Option<PathBuf>,
}

impl From<ContactOptions> for Contact {
    fn from(options: ContactOptions) -> Self {
        Self { address: options.learner, credentials: options.credentials }
    }
}

#[derive(Args)]
pub struct GameOptions {
    /// A model file, a checkpoint, or a run folder for its best model
    pub model: PathBuf,
    /// Seeds the apples
    #[arg(long, value_name = "N", default_value_t = FRESH_SEED)]
    pub seed: u64,
    /// Plays another board than the model's own, from 4x4 to 32x32
    #[arg(long, value_name = "WxH")]
    board: Option<Grid>,
}

impl GameOptions {
    pub fn load(&self) -> anyhow::Result<Model> {
        let mut model = Model::load(&self.model)?;
        if let Some(grid) = self.board {
            model.about.design =
                model.about.design.on(grid).with_context(|| format!("cannot play on {grid}"))?;
        }
        Ok(model)
    }
}

impl SettingOptions {
    pub fn layers(&self) -> Layers {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Layers {
            preset: self.preset.clone(),
            file: self.config.clone(),
            variables: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            flags: self.set.clone(),
        }
    }
}

impl RunOptions {
    pub fn layers(&self, actors: Option<u16>) -> Layers {
        let named = [
            self.seed.map(|seed| format!("run.seed={seed}")),
            self.steps.map(|steps| format!("run.budget={steps}")),
            self.time.map(|time| format!("run.budget={}", humantime::format_duration(time))),
            self.device.map(|device| format!("run.device={}", String::from(device))),
            actors.map(|count| format!("actors.count={count}")),
        ];
        let mut layers = self.settings.layers();
        layers.flags.extend(named.into_iter().flatten());
        layers
    }

    pub fn folder(&self) -> PathBuf {
        self.run_dir
            .clone()
            .unwrap_or_else(|| ["runs", self.settings.layers().preset_name()].iter().collect())
    }
}
