//! Resolves the settings. Later wins: the preset or the stored run, file, `SNAKEPIT_*` variables, flags.

use std::{io::Read, path::Path, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use config::{Config, File, FileFormat};
use serde_json::Value;
use snakepit_game::view::ViewKind;

use super::boards::is_large;
use super::schema::{self, Key};
use super::{Design, Settings};

/// What a key is where a preset does not state it. Stored files rely on these, so they never change.
const BASE: &str = include_str!("../../presets/base.toml");

/// The first is the default.
pub const PRESETS: [(&str, &str); 7] = [
    ("quick", include_str!("../../presets/quick.toml")),
    ("any-board", include_str!("../../presets/any-board.toml")),
    ("swift", include_str!("../../presets/swift.toml")),
    ("perfect", include_str!("../../presets/perfect.toml")),
    ("pixels", include_str!("../../presets/pixels.toml")),
    ("classic-ddqn", include_str!("../../presets/classic-ddqn.toml")),
    ("classic-dqn", include_str!("../../presets/classic-dqn.toml")),
];

/// What some presets change on a board above the standard size.
const ON_LARGE_BOARDS: [(&str, &str); 1] = [("quick", include_str!("../../presets/quick-large.toml"))];

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Layers {
    pub preset: Option<String>,
    /// The design of the model that a new run starts from.
    pub init: Option<Design>,
    pub file: Option<PathBuf>,
    pub variables: Vec<(String, String)>,
    /// Each is `KEY=VALUE`.
    pub flags: Vec<String>,
}

type Entry = (String, Value);

impl Layers {
    pub fn preset_name(&self) -> &str {
        self.preset.as_deref().unwrap_or(PRESETS[0].0)
    }

    /// The settings of a new run.
    pub fn resolve(&self) -> Result<Settings> {
        let (name, keys) = (self.preset_name(), schema::keys::<Settings>());
        let (_, preset) = PRESETS
            .iter()
            .find(|preset| preset.0 == name)
            .with_context(|| format!("there is no preset {name:?}"))?;
        let file = self.file_entries(&keys)?;
        if is_whole(&file, &keys)? {
            return self.apply(&[BASE], file, &keys);
        }
        let inherited = self.init.as_ref().map(inherited).transpose()?.unwrap_or_default();
        let plain = self.apply(&[BASE, preset, &inherited], file.clone(), &keys)?;
        let changes = ON_LARGE_BOARDS.iter().find(|changes| changes.0 == name && is_large(plain.game.grid()));
        // The changes give way where they contradict the user's own, such as a view of the whole board.
        let large = changes
            .and_then(|(_, changes)| self.apply(&[BASE, preset, changes, &inherited], file, &keys).ok());
        Ok(large.unwrap_or(plain))
    }

    /// The settings of a run that carries on: its own take the place of the preset.
    pub fn resolve_over(&self, stored: &Settings) -> Result<Settings> {
        let keys = schema::keys::<Settings>();
        self.apply(&[&stored.to_toml()?], self.file_entries(&keys)?, &keys)
    }

    /// Whether the file holds only settings, each in its range.
    pub fn check_file(&self) -> Result<()> {
        self.file_entries(&schema::keys::<Settings>()).map(drop)
    }

    /// The settings, if the file states them all.
    pub fn whole_file(&self) -> Option<Settings> {
        let keys = schema::keys::<Settings>();
        let file = self.file_entries(&keys).ok()?;
        is_whole(&file, &keys).ok()?.then(|| self.resolve().ok())?
    }

    /// The variables that name a setting, or a source of settings.
    pub fn setting_variables(&self) -> Vec<&str> {
        let keys = schema::keys::<Settings>();
        let is_setting = |(name, text): &&(String, String)| {
            ["SNAKEPIT_PRESET", "SNAKEPIT_CONFIG"].contains(&name.as_str())
                || !matches!(from_variable(name, text, &keys), Ok(None))
        };
        self.variables.iter().filter(is_setting).map(|variable| variable.0.as_str()).collect()
    }

    fn file_entries(&self, keys: &[Key]) -> Result<Vec<Entry>> {
        let Some(path) = &self.file else { return Ok(Vec::new()) };
        from_file(path, keys).with_context(|| format!("in {}", path.display()))
    }

    fn apply(&self, texts: &[&str], mut entries: Vec<Entry>, keys: &[Key]) -> Result<Settings> {
        let sources: Vec<_> = texts.iter().map(|text| File::from_str(text, FileFormat::Toml)).collect();
        let mut config = Config::builder().add_source(sources);
        for (variable, text) in &self.variables {
            entries.extend(from_variable(variable, text, keys).with_context(|| format!("in {variable}"))?);
        }
        for flag in &self.flags {
            let (name, text) = flag.split_once('=').with_context(|| format!("{flag:?} is not KEY=VALUE"))?;
            entries.push(entry(name.trim(), parse_value(text), keys)?);
        }
        for (name, value) in entries {
            config = config.set_override(name, serde_json::from_value::<config::Value>(value)?)?;
        }
        let settings: Settings = config.build()?.try_deserialize()?;
        settings.check()?;
        Ok(settings)
    }
}

/// What a run takes from the model that it starts from. That model is no beginner, so the phases for
/// one are skipped, and no cycle starts over without it.
fn inherited(design: &Design) -> Result<String> {
    let mut table = toml::Table::try_from(design)?;
    if design.view.kind == ViewKind::Local {
        table.remove("game");
    }
    Ok(format!(
        "explore = {{ hold_steps = 0, fall_steps = 1 }}\nrewards.death_ramp_steps = 0\nrun.cycles_restart = false\n{table}"
    ))
}

/// A file that any release's `snakepit config` wrote is a whole recipe. Keys that are newer than it
/// must not come from today's preset.
fn is_whole(file: &[Entry], keys: &[Key]) -> Result<bool> {
    Ok(from_text(BASE, keys)?.iter().all(|(key, _)| file.iter().any(|entry| entry.0 == *key)))
}

fn from_file(path: &Path, keys: &[Key]) -> Result<Vec<Entry>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "a settings file may be at most 1 MiB");
    from_text(&encoding_rs::UTF_8.decode(&bytes).0, keys)
}

fn from_text(text: &str, keys: &[Key]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (section, content) in text.parse::<toml::Table>()? {
        let toml::Value::Table(fields) = content else { return Err(unknown(&section, keys)) };
        for (field, value) in fields {
            entries.push(entry(&format!("{section}.{field}"), value, keys)?);
        }
    }
    Ok(entries)
}

/// `SNAKEPIT_GAME_WIDTH` and `SNAKEPIT_GAME__WIDTH` both set `game.width`. A variable that names no
/// section, such as `SNAKEPIT_FLAVOUR`, is not a setting.
fn from_variable(variable: &str, text: &str, keys: &[Key]) -> Result<Option<Entry>> {
    let Some(name) = variable.strip_prefix("SNAKEPIT_") else { return Ok(None) };
    let name = name.to_lowercase().replace("__", "_").replacen('_', ".", 1);
    let is_meant = |key: &Key| {
        let same_section = name.contains('.') && key.name.split('.').next() == name.split('.').next();
        same_section || strsim::levenshtein(&key.name, &name) <= 2
    };
    keys.iter().any(is_meant).then(|| entry(&name, parse_value(text), keys)).transpose()
}

/// Reads a value as TOML, and a bare word as a string.
fn parse_value(text: &str) -> toml::Value {
    text.trim().parse().unwrap_or_else(|_| text.trim().into())
}

/// Checks a value before `config` can coerce it, which would turn a width of 7.5 into 8.
fn entry(name: &str, value: toml::Value, keys: &[Key]) -> Result<Entry> {
    let key = keys.iter().find(|key| key.name == name).ok_or_else(|| unknown(name, keys))?;
    let value = match value {
        toml::Value::Float(number) if !number.is_finite() => bail!("{name} is {number}, but must be finite"),
        toml::Value::Float(number) if number as i64 as f64 == number => Value::from(number as i64),
        other => serde_json::to_value(other)?,
    };
    key.check(&value)?;
    Ok((key.name.clone(), value))
}

fn unknown(name: &str, keys: &[Key]) -> anyhow::Error {
    let field = |name: &str| name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let likeness = |key: &&Key| {
        strsim::jaro_winkler(&key.name, name) + strsim::jaro_winkler(&field(&key.name), &field(name))
    };
    let nearest = keys.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).map_or("", |key| &key.name);
    // A bare "width" fits two keys equally.
    let namesakes: Vec<&str> =
        keys.iter().map(|key| key.name.as_str()).filter(|key| field(key) == field(name)).collect();
    let nearest = if namesakes.is_empty() { nearest.into() } else { namesakes.join(" or ") };
    anyhow!("there is no setting {name:?}; did you mean {nearest}? `snakepit config` lists them all")
}
