//! Checkpoints: the whole state of a run, written off the training thread.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use snakepit_common::settings::Settings;
use snakepit_network::archive::{self, Format, Tensors, is_damage, replace_file};
use snakepit_network::model::CHECKPOINT as NEWEST;
use tracing::warn;

use super::folder::{PREVIOUS, set_aside};
use crate::background::Background;
use crate::counters::Counters;

const FORMAT: Format = Format::CHECKPOINT;

pub struct Checkpoint {
    pub state: State,
    pub tensors: Tensors,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    pub settings: Settings,
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(default)]
    pub schedule_floor: f64,
    pub counters: Counters,
    pub limiter_credit: u64,
}

/// A run that began under format 1 has none of these.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// The preset that it began with.
    pub preset: Option<String>,
    /// A random number, which its models carry too.
    pub run: Option<u32>,
    /// The checksum of the weights that it began with, if those were a model's.
    pub init: Option<u32>,
}

impl Checkpoint {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (state, tensors) = FORMAT.decode::<State>(bytes)?;
        state.settings.check()?;
        Ok(Self { state, tensors })
    }

    /// The newest sound checkpoint in the folder; `None` if there has never been one.
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let mut damaged: Vec<(PathBuf, anyhow::Error)> = Vec::new();
        for path in [NEWEST, PREVIOUS].map(|name| folder.join(name)).into_iter().filter(|path| path.exists())
        {
            match archive::read(&path).and_then(|bytes| Self::decode(&bytes)) {
                Ok(checkpoint) => {
                    for (path, error) in damaged {
                        warn!("cannot use {}: {error:#}; resuming from the previous one", path.display());
                        // Left in place, it would replace the sound one at the next save.
                        set_aside(&path, "damaged")?;
                    }
                    return Ok(Some(checkpoint));
                }
                Err(error) if !is_damage(&error) => {
                    return Err(error.context(format!("cannot open {}", path.display())));
                }
                Err(error) => damaged.push((path, error)),
            }
        }
        let Some((path, error)) = damaged.first() else { return Ok(None) };
        bail!(
            "cannot use {}: {error:#}. There is no sound older one; choose another --run-dir",
            path.display()
        )
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let bytes = FORMAT.encode(&self.state, &self.tensors)?;
        replace_file(&folder.join(NEWEST), &bytes, Some(&folder.join(PREVIOUS)))
            .context("cannot save a checkpoint; the last one is untouched")
    }
}

/// Writes one checkpoint at a time.
pub struct Writer {
    folder: PathBuf,
    preparing: Background<Tensors>,
    writing: Background<()>,
}

impl Writer {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), preparing: Background::default(), writing: Background::default() }
    }

    /// Runs `work` off this thread, once the last checkpoint is written. Returns whether it is done.
    pub fn prepare(&mut self, work: impl FnOnce() -> Tensors + Send + 'static) -> bool {
        if self.preparing.is_idle() && !self.writing.is_running() {
            self.preparing = Background::start(work);
        }
        self.preparing.has_ended()
    }

    /// What was prepared, if anything.
    pub fn take_prepared(&mut self) -> Tensors {
        self.preparing.wait().unwrap_or_default()
    }

    /// A failure is only logged: the disk may have room again by the next one.
    pub fn write_in_background(&mut self, checkpoint: Checkpoint) {
        self.writing.wait();
        let folder = self.folder.clone();
        let write = move || checkpoint.write(&folder).unwrap_or_else(|error| warn!("{error:#}"));
        self.writing = Background::start(write);
    }

    pub fn write_now(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.writing.wait();
        checkpoint.write(&self.folder)
    }
}

#[cfg(test)]
mod tests;
