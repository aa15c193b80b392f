//! The run folder: who may use it, and what it holds.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use snakepit_common::settings::{Layers, Settings};
use snakepit_network::archive::replace_file;
use snakepit_network::evaluation::Score;
use snakepit_network::model;
use tracing::warn;

pub const METRICS: &str = "metrics.jsonl";
pub const SCORES: &str = "scores.csv";
pub const EVENTS: &str = "events.out.tfevents.";
pub const PREVIOUS: &str = "checkpoint.previous.safetensors";
const LOCK: &str = ".lock";
pub const SETTINGS: &str = "config.toml";
const SUMMARY: &str = "summary.json";

/// The contents of `summary.json`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub steps: u64,
    pub updates: u64,
    pub episodes: u64,
    pub seconds: f64,
    pub steps_per_second: f64,
    /// The best model, on fresh games.
    pub result: Score,
    /// Whether it ended early, at `run.until_win_rate` or `run.until_score`.
    #[serde(default)]
    pub reached_goal: bool,
}

impl Summary {
    /// `None` unless the run is finished.
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs_err::read(folder.join(SUMMARY)).ok()?).ok()
    }
}

/// Whether a path, which need not exist, is one that a run keeps for itself.
pub fn is_part_of_a_run(path: &Path) -> bool {
    let own = [model::BEST, model::CHECKPOINT, PREVIOUS, METRICS, SCORES, SETTINGS, SUMMARY, LOCK];
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_run = [LOCK, model::CHECKPOINT, model::BEST].iter().any(|mark| path.with_file_name(mark).exists());
    is_run && (own.contains(&name.trim_end_matches(".partial")) || name.starts_with(EVENTS))
}

/// Renames a file that is in the way, over no other. Returns its new path.
pub fn set_aside(path: &Path, reason: &str) -> Result<PathBuf> {
    let mut aside = path.with_added_extension(reason);
    while aside.exists() {
        aside.add_extension(reason);
    }
    fs_err::rename(path, &aside)?;
    Ok(aside)
}

pub struct RunFolder {
    path: PathBuf,
    /// The kernel lets go of it however the process ends.
    _lock: std::fs::File,
}

impl RunFolder {
    pub fn lock(path: &Path) -> Result<Self> {
        fs_err::create_dir_all(path)?;
        let lock = fs_err::File::create(path.join(LOCK))?.into_file();
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("another learner is using {}; stop it, or choose another --run-dir", path.display())
            }
            // As on some NFS and Lustre mounts.
            Err(TryLockError::Error(error)) => {
                warn!("cannot lock {} ({error}), so start no other learner on it", path.display())
            }
        }
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its `config.toml`, as someone may have left it.
    pub fn edits(&self) -> Layers {
        Layers { file: Some(self.path.join(SETTINGS)).filter(|file| file.exists()), ..Layers::default() }
    }

    pub fn best_model(&self) -> PathBuf {
        self.path.join(model::BEST)
    }

    /// For a new run. Settings may be there already, and then count as its own.
    pub fn check_nothing_would_be_lost(&self) -> Result<()> {
        let has_content = |name: &&str| self.path.join(name).metadata().is_ok_and(|file| file.len() > 0);
        let foreign_settings = self.edits().check_file().is_err().then_some(SETTINGS);
        let Some(name) =
            [model::BEST, METRICS, SCORES, SUMMARY].into_iter().chain(foreign_settings).find(has_content)
        else {
            return Ok(());
        };
        bail!(
            "a new run would overwrite {}, and there is no checkpoint to carry on from; choose another --run-dir",
            self.path.join(name).display()
        )
    }

    /// Leaves a file that says the same alone, with its comments.
    pub fn write_settings(&self, settings: &Settings) -> Result<()> {
        if self.edits().whole_file().is_some_and(|written| written == *settings) {
            return Ok(());
        }
        replace_file(&self.path.join(SETTINGS), settings.to_toml()?.as_bytes(), None)
    }

    pub fn summary(&self) -> Option<Summary> {
        Summary::read(&self.path)
    }

    pub fn write_summary(&self, summary: &Summary) -> Result<()> {
        replace_file(
            &self.path.join(SUMMARY),
            (serde_json::to_string_pretty(summary)? + "\n").as_bytes(),
            None,
        )
    }

    /// A summary marks a finished run, so it goes when there is more to do.
    pub fn remove_summary(&self) -> Result<()> {
        let path = self.path.join(SUMMARY);
        Ok(if path.exists() { fs_err::remove_file(path) } else { Ok(()) }?)
    }
}
