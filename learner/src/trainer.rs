//! The training loop. Its thread owns the model and the replay.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use snakepit_common::settings::{Budget, Settings};
use snakepit_game::derive_seed;
use snakepit_network::OutOfMemory;
use snakepit_network::archive::Tensors;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::clock::Clock;
use crate::counters::Counters;
use crate::evaluator::{Best, Evaluator};
use crate::limiter::Limiter;
use crate::replay::Replay;
use crate::report::{GamesPlayed, Reporter};
use crate::service::{Delivery, Hub};
use crate::storage::checkpoint::{Checkpoint, Identity, State, Writer};
use crate::storage::{Run, RunFolder, Summary};
use crate::update::Updater;

/// How long the loop waits for moves before it sees to its other duties.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Trainer {
    settings: Settings,
    identity: Identity,
    schedule_floor: f64,
    pub hub: Arc<Hub>,
    inbox: mpsc::Receiver<Delivery>,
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
    pub fn new(
        Run { settings, hardware, identity, schedule_floor, checkpoint, folder }: Run,
    ) -> Result<Self> {
        let (settings, is_new, path) = (&settings, checkpoint.is_none(), folder.path().display());
        let stored = checkpoint
            .as_ref()
            .map(|Checkpoint { state, .. }| (state.counters.clone(), state.limiter_credit));
        let (counters, credit) = stored.unwrap_or_default();
        let mut replay = Replay::new(settings);
        let mut updater =
            Updater::new(settings, hardware.backend, derive_seed(settings.run.seed, counters.steps))?;
        if let Some(Checkpoint { mut tensors, .. }) = checkpoint {
            let restored = updater
                .restore(&mut tensors, counters.updates)
                .and(replay.restore(&mut tensors, counters.steps));
            restored.with_context(|| format!("cannot resume {path}"))?;
            info!("resuming {path} at step {}", counters.steps);
        }

        let best = Best::open(folder.best_model(), settings.design(), identity.run)?;
        let is_over = counters.progress(settings.run.budget) >= 1.0 && best.held.is_some();
        if !is_over || folder.summary().is_none_or(|summary| summary.steps != counters.steps) {
            folder.remove_summary()?;
        }

        let (hub, inbox) = Hub::new(settings, counters.steps);
        let mut trainer = Self {
            settings: *settings,
            reporter: Reporter::open(hub.clone(), hardware.backend, folder.path(), counters.steps)?,
            evaluator: Evaluator::new(settings, best, &counters, GamesPlayed(hub.clone())),
            hub,
            inbox,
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
        trainer.hub.roster.set_position(trainer.counters.steps, trainer.schedule());
        trainer.publish_weights()?;
        trainer.report(false);
        Ok(trainer)
    }

    /// `None` if `stop` came before the end.
    pub fn run(mut self, stop: CancellationToken) -> Result<Option<Summary>> {
        self.clock = Clock::start();
        let is_timed = matches!(self.settings.run.budget, Budget::Time(_));
        while !stop.is_cancelled() {
            let is_spent = self.progress() >= 1.0;
            if self.limiter.owes_update() && self.replay.can_draw() && !(is_spent && is_timed) {
                self.update()?;
            } else if is_spent {
                return self.finish(&stop);
            } else {
                self.take_moves();
            }
            self.see_to_duties(&stop)?;
        }
        self.save_at_the_end()?;
        self.stop_early()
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

    /// Takes what is waiting, up to a move from every game in flight.
    fn take_moves(&mut self) {
        let (before, started) = (self.counters.steps, Instant::now());
        let mut next = self.inbox.recv_timeout(PATIENCE).ok();
        self.reporter.waited(started.elapsed());
        while let Some(delivery) = next {
            self.take(delivery);
            let has_room =
                self.counters.steps < before + self.settings.actors.games as u64 && self.progress() < 1.0;
            next = has_room.then(|| self.inbox.try_recv().ok()).flatten();
        }
        self.limiter.inserted(before, self.counters.steps);
        let syncs = |steps: u64| steps.checked_div(self.settings.update.target_sync_steps);
        if syncs(self.counters.steps) != syncs(before) {
            self.updater.sync_target();
        }
    }

    fn take(&mut self, delivery: Delivery) {
        match delivery {
            Delivery::Tick(stream, checked) => {
                self.counters.steps += checked.moves.steps.len() as u64;
                self.replay.insert(stream, checked.moves);
                checked.scores.iter().for_each(|&score| self.counters.count_game(score));
                if self.settings.run.log_scores && !checked.scores.is_empty() {
                    self.reporter.history.add_scores(self.counters.steps, checked.scores);
                }
                self.hub.roster.set_position(self.counters.steps, self.schedule());
                self.hub.roster.taken(stream);
            }
            Delivery::Closed(stream, _place) => self.replay.close(stream),
        }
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
            self.report(true);
            self.evaluator.start(self.updater.average()?, &self.counters, self.progress());
        }
        if self.reporter.is_due() {
            self.report(false);
        }
        if self.checkpoint_is_due() {
            let checkpoint = self.checkpoint()?;
            self.checkpoints.write_in_background(checkpoint);
        }
        Ok(())
    }

    fn save_at_the_end(&mut self) -> Result<()> {
        self.reporter.evaluated(self.evaluator.abandon());
        self.checkpoint_now()?;
        if self.counters.steps > 0 {
            self.report(true);
        }
        Ok(())
    }

    /// Leaves the best model as good as the checkpoint.
    fn stop_early(mut self) -> Result<Option<Summary>> {
        if self.counters.updates > 0 && self.folder.summary().is_none() {
            let steps = self.counters.steps;
            let score = self.evaluator.choose_at_stop(self.updater.average()?, steps)?;
            self.reporter.evaluated(score.map(|score| (steps, score)));
        }
        Ok(None)
    }

    fn finish(mut self, stop: &CancellationToken) -> Result<Option<Summary>> {
        let Counters { steps, updates, episodes, seconds, .. } = self.counters;
        if self.folder.summary().is_some() {
            info!("this run is finished; a larger --time or --steps extends it");
        } else {
            if updates == 0 {
                warn!("the budget ran out before the first update, within replay.warmup_steps");
            }
            self.reporter.evaluated(self.evaluator.finish(stop));
            self.save_at_the_end()?;
            let Some((last, scored)) = self.evaluator.conclude(self.updater.average()?, steps, stop)? else {
                return self.stop_early();
            };
            self.reporter.concluded(scored);
            self.reporter.evaluated(Some((steps, last)));
            self.reporter.history.close();
            let steps_per_second = steps as f64 / seconds.max(1e-3);
            self.folder.write_summary(&Summary {
                steps,
                updates,
                episodes,
                seconds,
                steps_per_second,
                result: scored.1,
            })?;
        }
        self.hub.finished.cancel();
        self.report(false);
        Ok(self.folder.summary())
    }

    fn progress(&self) -> f64 {
        self.counters.progress(self.settings.run.budget)
    }

    fn schedule(&self) -> f64 {
        self.progress().max(self.schedule_floor)
    }

    fn publish_weights(&self) -> Result<()> {
        self.hub.weights.send_replace(self.updater.weights(self.counters.updates)?);
        Ok(())
    }

    fn report(&mut self, holds: bool) {
        self.reporter.report(&self.counters, self.schedule(), self.updater.take_figures(), holds);
    }

    fn checkpoint_is_due(&self) -> bool {
        let ((when, at), steps, every) = (self.checkpointed, self.counters.steps, self.settings.checkpoint);
        let is_time =
            when.elapsed() >= every.interval || steps.checked_div(every.steps) != at.checked_div(every.steps);
        is_time && steps > at && !self.checkpoints.is_busy()
    }

    fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.checkpointed = (Instant::now(), self.counters.steps);
        let state = State {
            settings: self.settings,
            identity: self.identity.clone(),
            schedule_floor: self.schedule_floor,
            counters: self.counters.clone(),
            limiter_credit: self.limiter.credit,
        };
        let mut tensors = Tensors::default();
        self.updater.save(&mut tensors)?;
        self.replay.save(&mut tensors);
        Ok(Checkpoint { state, tensors })
    }

    fn checkpoint_now(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint()?;
        self.checkpoints.write_now(&checkpoint)
    }
}
