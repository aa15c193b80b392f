//! Opening a run: a new one from a preset, or a stored one under its own settings.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use snakepit_common::settings::{Layers, Settings};

use super::changes::check_changes;
use super::checkpoint::{Checkpoint, Identity, State};
use super::folder::RunFolder;
use crate::hardware::{Actors, Hardware};

pub struct Run {
    pub settings: Settings,
    pub hardware: Hardware,
    pub(crate) identity: Identity,
    /// Schedules never go back past this share of the budget.
    pub(crate) schedule_floor: f64,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) folder: RunFolder,
}

impl Run {
    /// Locks the folder. A mistake in a new run's settings is refused before the folder is made.
    pub fn open(path: &Path, layers: &Layers, actors: Actors) -> Result<Self> {
        let fit = |settings: Settings| anyhow::Ok((settings, Hardware::choose(&settings, actors)?));
        let early = (!path.exists()).then(|| fit(layers.resolve()?)).transpose()?;
        let folder = RunFolder::lock(path)?;
        let checkpoint = Checkpoint::load(path)?;
        let Some(Checkpoint { state, .. }) = &checkpoint else {
            folder.check_nothing_would_be_lost()?;
            let edited = Layers { preset: layers.preset.clone(), ..folder.edits() };
            let (settings, hardware) = match (early, &edited.file) {
                (Some(fitted), _) => fitted,
                (None, None) => fit(layers.resolve()?)?,
                (None, Some(_)) => fit(layers.resolve_over(&edited.resolve()?)?)?,
            };
            let identity = Identity { preset: Some(layers.preset_name().into()), run: Some(rand::random()) };
            return Ok(Self { settings, hardware, identity, schedule_floor: 0.0, checkpoint, folder });
        };
        let settings =
            resumed(state, &folder, layers).with_context(|| format!("cannot resume {}", path.display()));
        let (settings, hardware) = fit(settings?)?;
        let reached = state.counters.progress(state.settings.run.budget).min(settings.update.rewarm_point());
        let is_rebudgeted = settings.run.budget != state.settings.run.budget;
        let schedule_floor = state.schedule_floor.max(if is_rebudgeted { reached } else { 0.0 });
        Ok(Self { settings, hardware, identity: state.identity.clone(), schedule_floor, checkpoint, folder })
    }
}

/// Later wins: the checkpoint's settings, the folder's `config.toml`, and the command's own layers.
fn resumed(state: &State, folder: &RunFolder, layers: &Layers) -> Result<Settings> {
    if let Some(asked) = &layers.preset {
        let is_same = match &state.identity.preset {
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
    let mut settings = layers.resolve_over(&folder.edits().resolve_over(&state.settings)?)?;
    let (counters, stored) = (&state.counters, state.settings.run.budget);
    if counters.progress(settings.run.budget) >= 1.0 {
        ensure!(
            counters.progress(stored) >= 1.0,
            "it has trained for {} steps in {:.1} s, so a budget of {} is already spent; give a larger one, or none to keep {stored}",
            counters.steps,
            counters.seconds,
            settings.run.budget
        );
        settings.run.budget = stored;
    }
    check_changes(&state.settings, &settings)?;
    Ok(settings)
}
