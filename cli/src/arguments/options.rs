//! The options that commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use snakepit_common::net::{Address, Contact};
use snakepit_common::settings::{DeviceChoice, Layers, PRESETS, parse_steps, parse_time};
use snakepit_game::Grid;
use snakepit_network::evaluation::FRESH_SEED;
use snakepit_network::model::Model;
use snakepit_viewer::Selection;

/// Parses one of a few names into its value.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let value =
        |name: String| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("");
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(value)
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

/// What a run is, wherever it is kept.
#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub settings: SettingOptions,
    /// A new run starts from this model's weights, and takes its view and network
    #[arg(long, value_name = "MODEL")]
    pub init: Option<PathBuf>,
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
    /// Finish early, once fresh games confirm this share of wins, such as 0.99 or 99%
    #[arg(long, value_name = "R", value_parser = share)]
    until_win_rate: Option<f64>,
    /// Finish early, once fresh games confirm this mean score
    #[arg(long, value_name = "S")]
    until_score: Option<f64>,
    /// The same seed, settings and machine give the same model. It needs --steps
    #[arg(long)]
    deterministic: bool,
    /// The learner's device
    #[arg(long, value_name = "auto|cpu|cuda[:N]")]
    device: Option<DeviceChoice>,
}

fn share(text: &str) -> Result<f64, std::num::ParseFloatError> {
    text.strip_suffix('%').map_or(text.parse(), |percent| Ok(percent.trim().parse::<f64>()? / 100.0))
}

#[derive(Args)]
pub struct LearnerOptions {
    #[command(flatten)]
    pub run: RunOptions,
    /// The run's folder; a run that is already there carries on [default: runs/PRESET]
    #[arg(long, value_name = "DIR")]
    run_dir: Option<PathBuf>,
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
    /// Seeds the apples
    #[arg(long, value_name = "N", default_value_t = FRESH_SEED)]
    pub seed: u64,
    /// Plays another board than the model's own, from 4x4 to 32x32
    #[arg(long, value_name = "WxH")]
    pub board: Option<Grid>,
}

#[derive(Args)]
pub struct ShowOptions {
    /// A model file, a checkpoint, or a run folder for its best model
    model: PathBuf,
    #[command(flatten)]
    games: GameOptions,
    /// Which of `eval`'s games, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    game: u32,
    /// The first game from there on that the model loses
    #[arg(long)]
    lost: bool,
    /// Only so many moves before the end
    #[arg(long, value_name = "MOVES")]
    last: Option<u64>,
}

impl ShowOptions {
    pub fn load(&self) -> Result<(Model, Selection)> {
        let selection = Selection {
            seed: self.games.seed,
            game: self.game as usize,
            only_lost: self.lost,
            last_moves: self.last,
        };
        Ok((self.games.load(&self.model)?, selection))
    }
}

impl GameOptions {
    pub fn load(&self, path: &Path) -> Result<Model> {
        let mut model = Model::load(path)?;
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
            init: None,
            file: self.config.clone(),
            variables: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            flags: self.set.clone(),
        }
    }
}

impl RunOptions {
    /// Also returns the model of --init.
    pub fn layers(&self, actors: Option<u16>) -> Result<(Layers, Option<Model>)> {
        let named = [
            self.seed.map(|seed| format!("run.seed={seed}")),
            self.steps.map(|steps| format!("run.budget={steps}")),
            self.time.map(|time| format!("run.budget={}", humantime::format_duration(time))),
            self.device.map(|device| format!("run.device={}", String::from(device))),
            self.until_win_rate.map(|rate| format!("run.until_win_rate={rate}")),
            self.until_score.map(|score| format!("run.until_score={score}")),
            self.deterministic.then(|| "run.deterministic=true".into()),
            actors.map(|count| format!("actors.count={count}")),
        ];
        let model = self.init.as_deref().map(Model::load).transpose()?;
        let mut layers =
            Layers { init: model.as_ref().map(|model| model.about.design), ..self.settings.layers() };
        layers.flags.extend(named.into_iter().flatten());
        Ok((layers, model))
    }
}

impl LearnerOptions {
    pub fn folder(&self) -> PathBuf {
        self.run_dir
            .clone()
            .unwrap_or_else(|| ["runs", self.run.settings.layers().preset_name()].iter().collect())
    }
}
