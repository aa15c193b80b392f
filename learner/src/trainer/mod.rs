//! The training loop. Its thread owns the model and the replay.

mod moves;
mod saving;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use snakepit_common::settings::{Budget, Settings};
use snakepit_game::derive_seed;
use snakepit_network::{Layout, OutOfMemory};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::clock::Clock;
use crate::counters::Counters;
use crate::evaluator::{Best, Cycles, Evaluator};
use crate::limiter::Limiter;
use crate::lockstep::{Lockstep, NewPlayer};
use crate::replay::Replay;
use crate::report::{GamesPlayed, Reporter};
use crate::service::{Delivery, Hub};
use crate::storage::checkpoint::{Checkpoint, Identity, Writer};
use crate::storage::{Run, RunFolder, Summary};
use crate::update::Updater;

/// How long a deterministic run that is told to stop plays on for a waypoint.
const WAYPOINT_PATIENCE: Duration = Duration::from_secs(3);

pub struct Trainer {
    settings: Settings,
    identity: Identity,
    schedule_floor: f64,
    pub hub: Arc<Hub>,
    inbox: mpsc::Receiver<Delivery>,
    /// Takes the place of the actors in a deterministic run.
    lockstep: Option<Lockstep>,
    replay: Replay,
    updater: Updater,
    limiter: Limiter,
    counters: Counters,
    evaluator: Evaluator,
    pub reporter: Reporter,
    checkpoints: Writer,
    /// When the last checkpoint was taken, and at which step.
    checkpointed: (Instant, u64),
    clock: Clock,
    // Declared last, so that the lock outlasts everything that writes to the folder.
    folder: RunFolder,
}

impl Trainer {
    pub fn new(run: Run, new_player: NewPlayer) -> Result<Self> {
        let is_over = run.is_over();
        let Run { settings, hardware, identity, schedule_floor, checkpoint, init, folder } = run;
        let (settings, is_new, path) = (&settings, checkpoint.is_none(), folder.path().display());
        let stored = checkpoint
            .as_ref()
            .map(|Checkpoint { state, .. }| (state.counters.clone(), state.limiter_credit));
        let (counters, credit) = stored.unwrap_or_default();
        let mut replay = Replay::new(settings);
        let mut updater =
            Updater::new(settings, hardware.backend, derive_seed(settings.run.seed, counters.steps))?;
        init.iter().for_each(|parameters| updater.start_from(parameters));
        let (mut positions, mut cycles) = Default::default();
        if let Some(Checkpoint { mut tensors, .. }) = checkpoint {
            positions = tensors.take_bytes(saving::POSITIONS);
            let restored = updater
                .restore(&mut tensors, counters.updates_since_restart())
                .and(replay.restore(&mut tensors, counters.steps))
                .and(Cycles::restore(&mut tensors, Layout::new(&settings.design()).size()));
            cycles = restored.with_context(|| format!("cannot resume {path}"))?;
            info!("resuming {path} at step {}", counters.steps);
        }

        let best = Best::open(folder.best_model(), settings.design(), identity.run)?;
        if !is_over || best.held.is_none() {
            folder.remove_summary()?;
        }

        let (hub, inbox) = Hub::new(settings, counters.steps);
        let lockstep = || Lockstep::new(hub.clone(), new_player, hardware.local_actors, positions);
        let lockstep = settings.run.deterministic.then(lockstep).transpose()?;
        let mut trainer = Self {
            settings: *settings,
            reporter: Reporter::open(hub.clone(), hardware.backend, folder.path(), counters.steps)?,
            evaluator: Evaluator::new(settings, best, cycles, &counters, GamesPlayed(hub.clone())),
            hub,
            inbox,
            lockstep,
            replay,
            updater,
            identity,
            schedule_floor,
            limiter: Limiter::new(settings, credit),
            checkpoints: Writer::new(folder.path()),
            checkpointed: (Instant::now(), counters.steps),
            counters,
            clock: Clock::start(),
            folder,
        };
        trainer.folder.write_settings(settings)?;
        // From here on the folder can always be resumed.
        if is_new {
            trainer.checkpoint_now()?;
        }
        trainer.hub.roster.set_position(trainer.counters.age(), trainer.schedule());
        trainer.publish_weights()?;
        trainer.report().offer();
        Ok(trainer)
    }

    /// `None` if `stop` came before the end.
    pub fn run(mut self, stop: CancellationToken) -> Result<Option<Summary>> {
        if let Some(summary) = self.folder.summary() {
            let advice = if summary.reached_goal { "a higher goal" } else { "a larger --time or --steps" };
            info!("this run is finished; {advice} extends it");
            return Ok(self.announce(summary));
        }
        self.clock = Clock::start();
        let (is_timed, mut stopped) = (matches!(self.settings.run.budget, Budget::Time(_)), None);
        loop {
            if stop.is_cancelled()
                && (self.can_save() || stopped.get_or_insert_with(Instant::now).elapsed() > WAYPOINT_PATIENCE)
            {
                self.save_at_the_end()?;
                return self.stop_early();
            }
            let is_spent = self.progress() >= 1.0 || self.evaluator.has_reached_goal();
            if self.can_update() && !(is_spent && is_timed) {
                self.update()?;
            } else if is_spent {
                return self.finish(&stop);
            } else {
                self.take_moves()?;
            }
            self.see_to_duties(&stop)?;
        }
    }

    fn can_update(&self) -> bool {
        self.limiter.owes_update() && self.replay.can_draw()
    }

    fn update(&mut self) -> Result<()> {
        let rate = self.settings.update.rate_at(self.schedule());
        if let Err(error) = self.updater.update(&mut self.replay, rate) {
            let is_saved = error.is::<OutOfMemory>() && self.checkpoint_now().is_ok();
            return Err(if is_saved { error.context("the run is stopped and saved") } else { error });
        }
        self.limiter.updated();
        self.counters.updates += 1;
        if self.counters.updates.is_multiple_of(self.settings.actors.sync_interval) {
            self.publish_weights()?;
        }
        Ok(())
    }

    fn see_to_duties(&mut self, stop: &CancellationToken) -> Result<()> {
        let elapsed = self.clock.lap();
        if !self.hub.roster.is_empty() {
            self.counters.seconds += elapsed.as_secs_f64();
        }
        if self.evaluator.has_ended() {
            self.reporter.evaluated(self.evaluator.collect());
        }
        if self.progress() < 1.0 && self.evaluator.is_due(&self.counters, self.checkpointed.1) {
            self.reporter.evaluated(self.evaluator.finish(stop));
            if !self.evaluator.has_reached_goal() {
                self.report().hold();
                self.evaluator.start(self.updater.average()?, &self.counters, self.progress());
            }
        }
        if self.reporter.is_due() {
            self.report().offer();
        }
        self.checkpoint_if_due()
    }

    /// Leaves the best model as good as the checkpoint.
    fn stop_early(mut self) -> Result<Option<Summary>> {
        if self.counters.updates > 0 {
            let steps = self.counters.steps;
            let score = self.evaluator.choose_at_stop(self.updater.average()?, steps)?;
            self.reporter.evaluated(score.map(|score| (steps, score)));
        }
        Ok(None)
    }

    fn finish(mut self, stop: &CancellationToken) -> Result<Option<Summary>> {
        let Counters { steps, updates, episodes, seconds, .. } = self.counters;
        if updates == 0 {
            warn!("the budget ran out before the first update, within replay.warmup_steps");
        }
        self.reporter.evaluated(self.evaluator.finish(stop));
        self.save_at_the_end()?;
        let Some((last, scored)) = self.evaluator.conclude(self.updater.average()?, steps, stop)? else {
            return self.stop_early();
        };
        self.reporter.concluded(scored);
        self.reporter.evaluated(last.map(|last| (steps, last)));
        self.reporter.history.close();
        let (steps_per_second, reached_goal) =
            (steps as f64 / seconds.max(1e-3), self.evaluator.has_reached_goal());
        let summary =
            Summary { steps, updates, episodes, seconds, steps_per_second, result: scored.1, reached_goal };
        self.folder.write_summary(&summary)?;
        Ok(self.announce(summary))
    }

    fn announce(mut self, summary: Summary) -> Option<Summary> {
        self.hub.finished.cancel();
        self.report().offer();
        Some(summary)
    }

    fn progress(&self) -> f64 {
        self.counters.progress(self.settings.run.budget)
    }

    fn schedule(&self) -> f64 {
        let progress = self.counters.progress_since_restart(self.settings.run.budget);
        self.settings.schedule_at(self.counters.age(), progress).max(self.schedule_floor)
    }

    fn publish_weights(&mut self) -> Result<()> {
        self.hub.weights.send_replace(self.updater.weights(self.counters.updates)?);
        Ok(())
    }

    fn report(&mut self) -> &mut Reporter {
        self.reporter.report(&self.counters, self.schedule(), self.updater.take_figures())
    }
}
