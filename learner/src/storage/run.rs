//! Opening a run: a new one from a preset, or a stored one under its own settings.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use snakepit_common::settings::{Layers, Settings};
use snakepit_game::derive_seed;
use snakepit_network::model::Model;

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
    /// A new run's first weights, if they are a model's.
    pub(crate) init: Option<Vec<f32>>,
    pub(crate) folder: RunFolder,
}

impl Run {
    /// Refuses what a new run could not start with.
    pub fn fit(settings: Settings, init: Option<&Model>, actors: Actors) -> Result<(Settings, Hardware)> {
        ensure!(
            init.is_none_or(|model| model.about.design.shares_weights_with(&settings.design())),
            "the weights of --init do not fit these settings; leave the view, the network, game.actions \
             and, for any view but \"local\", the board as they are in that model"
        );
        Ok((settings, Hardware::choose(&settings, actors)?))
    }

    /// Locks the folder. A mistake in a new run's settings is refused before the folder is made.
    pub fn open(path: &Path, layers: &Layers, init: Option<Model>, actors: Actors) -> Result<Self> {
        let fit = |settings| Self::fit(settings, init.as_ref(), actors);
        let init_checksum = init.as_ref().map(|model| checksum(&model.parameters));
        let early = (!path.exists()).then(|| fit(layers.resolve()?)).transpose()?;
        let folder = RunFolder::lock(path)?;
        let checkpoint = Checkpoint::load(path)?;
        let Some(Checkpoint { state, .. }) = &checkpoint else {
            folder.check_nothing_would_be_lost()?;
            let edited = Layers { preset: layers.preset.clone(), init: layers.init, ..folder.edits() };
            let (settings, hardware) = match (early, &edited.file) {
                (Some(fitted), _) => fitted,
                (None, None) => fit(layers.resolve()?)?,
                (None, Some(_)) => fit(layers.resolve_over(&edited.resolve()?)?)?,
            };
            let run = if settings.run.deterministic {
                derive_seed(settings.run.seed, 0) as u32
            } else {
                rand::random()
            };
            let identity =
                Identity { preset: Some(layers.preset_name().into()), run: Some(run), init: init_checksum };
            let init = init.map(|model| model.parameters);
            return Ok(Self { settings, hardware, identity, schedule_floor: 0.0, checkpoint, init, folder });
        };
        ensure!(
            init.is_none() || init_checksum == state.identity.init,
            "the run in {} did not begin with those weights; choose another --run-dir, or leave out --init to carry on",
            path.display()
        );
        let settings =
            resumed(state, &folder, layers).with_context(|| format!("cannot resume {}", path.display()));
        let (settings, hardware) = fit(settings?)?;
        let reached = state.counters.progress(state.settings.run.budget).min(settings.update.rewarm_point());
        // A run that is past its first cycle simply has more of them.
        let is_cycling = (1..=state.counters.steps).contains(&settings.cycle_length());
        let is_rebudgeted = settings.run.budget != state.settings.run.budget && !is_cycling;
        let schedule_floor = state.schedule_floor.max(if is_rebudgeted { reached } else { 0.0 });
        Ok(Self {
            settings,
            hardware,
            identity: state.identity.clone(),
            schedule_floor,
            checkpoint,
            init: None,
            folder,
        })
    }

    /// Whether it has a result, and nothing has been asked that goes beyond that.
    pub(crate) fn is_over(&self) -> bool {
        let Some((Checkpoint { state, .. }, summary)) = self.checkpoint.as_ref().zip(self.folder.summary())
        else {
            return false;
        };
        let (asked, counters) = (self.settings.run, &state.counters);
        let is_spent = counters.progress(asked.budget) >= 1.0;
        summary.steps == counters.steps
            && (is_spent || summary.reached_goal && asked.goal() == state.settings.run.goal())
    }
}

fn checksum(parameters: &[f32]) -> u32 {
    parameters.iter().fold(0, |sum, number| crc32c::crc32c_append(sum, &number.to_le_bytes()))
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
