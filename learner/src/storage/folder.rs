//! The run folder: who may use it, and what it holds.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use snakepit_common::settings::{Layers, Settings};
use snakepit_network::archive::replace_file;
use snakepit_network::evaluation::Score;
use snakepit_network::model;

pub const METRICS: &str = "metrics.jsonl";
const SETTINGS: &str = "config.toml";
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
}

pub struct RunFolder {
    path: PathBuf,
    /// The kernel lets go of it however the process ends.
    _lock: std::fs::File,
}

impl RunFolder {
    pub fn lock(path: &Path) -> Result<Self> {
        fs_err::create_dir_all(path)?;
        let lock = fs_err::File::create(path.join(".lock"))?.into_file();
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.into(), _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                bail!("another learner is using {}; stop it, or choose another --run-dir", path.display())
            }
            Err(TryLockError::Error(error)) => Err(error).context(format!("cannot lock {}", path.display())),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn settings_file(&self) -> PathBuf {
        self.path.join(SETTINGS)
    }

    pub fn best_model(&self) -> PathBuf {
        self.path.join(model::BEST)
    }

    /// For a new run. Settings may be there already: they are replaced by the resolved ones.
    pub fn check_nothing_would_be_lost(&self) -> Result<()> {
        let has_content = |name: &&str| self.path.join(name).metadata().is_ok_and(|file| file.len() > 0);
        let foreign_settings = Layers { file: Some(self.settings_file()), ..Layers::default() }
            .resolve()
            .is_err()
            .then_some(SETTINGS);
        let Some(name) =
            [model::BEST, METRICS, SUMMARY].into_iter().chain(foreign_settings).find(has_content)
        else {
            return Ok(());
        };
        bail!(
            "a new run would overwrite {}, and there is no checkpoint to carry on from; choose another --run-dir",
            self.path.join(name).display()
        )
    }

    pub fn write_settings(&self, settings: &Settings) -> Result<()> {
        replace_file(&self.settings_file(), settings.to_toml()?.as_bytes(), None)
    }

    pub fn summary(&self) -> Option<Summary> {
        serde_json::from_slice(&fs_err::read(self.path.join(SUMMARY)).ok()?).ok()
    }

    pub fn write_summary(&self, summary: &Summary) -> Result<()> {
        replace_file(
            &self.path.join(SUMMARY),
            (serde_json::to_string_pretty(summary)? + "\n").as_bytes(),
            None,
        )
    }

    /// A summary marks a finished run, so it goes when the run is extended.
    pub fn remove_summary(&self) -> Result<()> {
        let path = self.path.join(SUMMARY);
        Ok(if path.exists() { fs_err::remove_file(path) } else { Ok(()) }?)
    }
}
