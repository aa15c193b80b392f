//! Opening a run: a new one from a preset, or a stored one under its own settings.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use snakepit_common::settings::{Layers, Settings};

use super::changes::check_changes;
use super::checkpoint::Checkpoint;
use super::folder::RunFolder;
use crate::hardware::Hardware;

pub struct Run {
    pub settings: Settings,
    pub hardware: Hardware,
    /// The preset that it began with, unless it is older than that record.
    pub(crate) preset: Option<String>,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) folder: RunFolder,
}

impl Run {
    /// Locks the folder. A mistake in a new run's settings is refused before the folder is made.
    pub fn open(path: &Path, layers: &Layers) -> Result<Self> {
        let fit = |settings: Settings| anyhow::Ok((settings, Hardware::choose(&settings)?));
        let early = (!path.exists()).then(|| fit(layers.resolve()?)).transpose()?;
        let folder = RunFolder::lock(path)?;
        let checkpoint = Checkpoint::load(path)?;
        let (preset, (settings, hardware)) = match &checkpoint {
            Some(checkpoint) => {
                let settings = resumed(checkpoint, &folder, layers)
                    .with_context(|| format!("cannot resume {}", path.display()));
                (checkpoint.state.preset.clone(), fit(settings?)?)
            }
            None => {
                let fitted = early.map_or_else(|| fit(layers.resolve()?), Ok)?;
                folder.check_nothing_would_be_lost()?;
                (Some(layers.preset_name().into()), fitted)
            }
        };
        Ok(Self { settings, hardware, preset, checkpoint, folder })
    }
}

/// Later wins: the checkpoint's settings, the folder's `config.toml`, and the command's own layers.
fn resumed(Checkpoint { state, .. }: &Checkpoint, folder: &RunFolder, layers: &Layers) -> Result<Settings> {
    if let Some(asked) = &layers.preset {
        let is_same = match &state.preset {
            Some(began) => began == asked,
            // No release has changed a preset's actions, or the sort of its view.
            None => layers.resolve().map_or(true, |fresh| {
                let traits = |settings: &Settings| (settings.game.actions, settings.view.kind.is_picture());
                traits(&fresh) == traits(&state.settings)
            }),
        };
        ensure!(
            is_same,
            "it began with another preset than {asked}; leave out --preset, or choose another --run-dir"
        );
    }
    let edited =
        Layers { file: Some(folder.settings_file()).filter(|file| file.exists()), ..Layers::default() };
    let settings = layers.resolve_over(&edited.resolve_over(&state.settings)?)?;
    check_changes(&state.settings, &settings)?;
    Ok(settings)
}
