//! The commands.

mod options;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum, value_parser};
pub use options::*;
use snakepit_common::net::Address;
use snakepit_common::settings::{DeviceChoice, parse_time};
use snakepit_game::{Baseline, Grid};
use snakepit_network::evaluation::FRESH_SEED;
use snakepit_viewer::compare::{Axis, Measure};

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

const BASELINES: [(&str, Baseline); 3] =
    [("random", Baseline::Random), ("greedy", Baseline::Greedy), ("cycle", Baseline::Cycle)];

#[derive(Subcommand)]
pub enum Command {
    /// Train with a learner and local actor processes
    #[command(after_help = "Example:\n  snakepit train --preset quick --time 2m --run-dir runs/first")]
    Train {
        #[command(flatten)]
        run: LearnerOptions,
        /// Actor processes [default: fitted to the cores]
        #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
        actors: Option<u16>,
        /// Also take other actors, and `status` calls, at this address
        #[arg(long, value_name = "HOST:PORT")]
        listen: Option<Address>,
        /// The DIR/learner of `snakepit credentials DIR`
        #[arg(long, value_name = "DIR", requires = "listen")]
        credentials: Option<PathBuf>,
        /// This run is one of a sweep: it has so many cores, and stops when its standard input closes
        #[arg(long, hide = true)]
        sweep_cores: Option<usize>,
    },
    /// Run the learner alone, for actors started separately
    #[command(
        after_help = "Example:\n  snakepit learner --preset perfect --listen 0.0.0.0:50051 --credentials keys/learner"
    )]
    Learner {
        #[command(flatten)]
        run: LearnerOptions,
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
    /// Train a run for each combination of settings and each seed, and compare them
    #[command(
        after_help = "Example:\n  snakepit sweep --run-dir runs/n-step --steps 5M --seeds 3 --vary update.n_step=1,16"
    )]
    Sweep {
        #[command(flatten)]
        run: RunOptions,
        /// Gets a folder for each run; those that are already there carry on
        #[arg(long, value_name = "DIR")]
        run_dir: PathBuf,
        /// Runs for each combination, with seeds that count up from --seed
        #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u16).range(1..=1000))]
        seeds: u16,
        /// A setting, and the values to try
        #[arg(long, value_name = "KEY=A,B")]
        vary: Vec<String>,
        /// Runs at a time [default: one for each core, or for every two with a budget in time]
        #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
        jobs: Option<u16>,
    },
    /// Compare runs, grouped by the settings in which they differ
    #[command(after_help = "Example:\n  snakepit compare runs/n-step --out curves.svg")]
    Compare {
        /// Run folders, or folders that hold them. The others are judged against the first group
        #[arg(value_name = "DIR", required = true)]
        folders: Vec<PathBuf>,
        /// What to judge and draw
        #[arg(long, default_value = "score", value_parser = one_of(&[("score", Measure::Score), ("wins", Measure::Wins)]))]
        measure: Measure,
        /// Print the table as JSON
        #[arg(long)]
        json: bool,
        /// Also draw the learning curves
        #[arg(long, value_name = "FILE.svg")]
        out: Option<PathBuf>,
        /// What the curves run along
        #[arg(long, default_value = "steps", requires = "out", value_parser = one_of(&[("steps", Axis::Steps), ("time", Axis::Time)]))]
        by: Axis,
    },
    /// Play greedy games and report the scores
    #[command(after_help = "Example:\n  snakepit eval runs/quick --games 10000 --json")]
    Eval {
        /// A model file, a checkpoint, or a run folder for its best model
        #[arg(required_unless_present = "baseline")]
        model: Option<PathBuf>,
        /// A scripted player in place of a model, under the standard rules
        #[arg(long, value_name = "NAME", conflicts_with = "model", value_parser = one_of(&BASELINES))]
        baseline: Option<Baseline>,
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
    #[command(after_help = "Example:\n  snakepit watch runs/quick --lost --last 40 --speed 5")]
    Watch {
        #[command(flatten)]
        game: ShowOptions,
        /// Moves a second
        #[arg(long, default_value_t = 15, value_parser = value_parser!(u32).range(1..=1000))]
        speed: u32,
    },
    /// Write one game as an animation
    #[command(after_help = "Example:\n  snakepit record runs/quick --out game.gif --view")]
    Record {
        #[command(flatten)]
        game: ShowOptions,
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
    /// Play the standard game yourself, in the terminal
    #[command(after_help = "Example:\n  snakepit play --board 8x8")]
    Play {
        /// From 4x4 to 32x32
        #[arg(long, value_name = "WxH", default_value = "10x10")]
        board: Grid,
        /// Seeds the apples, as for `eval`
        #[arg(long, value_name = "N", default_value_t = FRESH_SEED)]
        seed: u64,
        /// Moves a second; at 0 each move waits for a key
        #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(0..=100))]
        speed: u32,
    },
    /// Write the policy as ONNX, or as TorchScript
    #[command(after_help = "Example:\n  snakepit export runs/quick --out policy.onnx")]
    Export {
        /// A model file, a checkpoint, or a run folder
        model: PathBuf,
        /// The file to write
        #[arg(long, value_name = "FILE.onnx|FILE.pt")]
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
