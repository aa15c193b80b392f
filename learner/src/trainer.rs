//! The training loop. Its thread owns the model and the replay.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use snakepit_common::settings::Settings;
use snakepit_game::derive_seed;
use snakepit_network::archive::Tensors;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::counters::Counters;
use crate::evaluator::Evaluator;
use crate::limiter::Limiter;
use crate::replay::Replay;
use crate::report::Reporter;
use crate::service::{Delivery, Hub};
use crate::storage::checkpoint::{Checkpoint, State, Writer};
use crate::storage::{Run, RunFolder, Summary};
use crate::update::Updater;

/// How long the loop waits for moves before it sees to its other duties.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Trainer {
    settings: Settings,
    preset: Option<String>,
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
    clock: Instant,
    // Declared last, so that the lock outlasts everything that writes to the folder.
    folder: RunFolder,
}

impl Trainer {
    pub fn new(Run { settings, hardware, preset, checkpoint, folder }: Run) -> Result<Self> {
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

        let (hub, inbox) = Hub::new(settings, counters.steps);
        let mut trainer = Self {
            settings: *settings,
            reporter: Reporter::open(hub.clone(), hardware.backend, folder.path(), counters.steps)?,
            hub,
            inbox,
            replay,
            updater,
            preset,
            limiter: Limiter::new(settings, credit),
            evaluator: Evaluator::new(settings, folder.best_model()),
            checkpoints: Writer::new(folder.path()),
            checkpointed: (Instant::now(), counters.steps),
            counters,
            clock: Instant::now(),
            folder,
        };
        trainer.folder.write_settings(settings)?;
        // From here on the folder can always be resumed.
        if is_new {
            trainer.checkpoint_now()?;
        }
        if trainer.progress() < 1.0 {
            trainer.folder.remove_summary()?;
        }
        trainer.hub.roster.set_position(trainer.counters.steps, trainer.progress());
        trainer.publish_weights()?;
        trainer.report();
        Ok(trainer)
    }

    /// `None` if `stop` came before the end.
    pub fn run(mut self, stop: CancellationToken) -> Result<Option<Summary>> {
        self.clock = Instant::now();
        while !stop.is_cancelled() {
            if self.limiter.owes_update() && self.replay.can_draw() {
                self.update()?;
            } else if self.progress() < 1.0 {
                self.take_moves();
            } else {
                return self.finish(stop);
            }
            self.see_to_duties()?;
        }
        self.evaluator.stop();
        self.checkpoint_now()?;
        Ok(None)
    }

    fn update(&mut self) -> Result<()> {
        let rate = self.settings.update.rate_at(self.progress());
        self.updater.update(&mut self.replay, rate)?;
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
                self.replay.insert(stream, &checked.moves);
                self.counters.steps += checked.moves.steps.len() as u64;
                checked.scores.into_iter().for_each(|score| self.counters.count_game(score));
                self.hub.roster.set_position(self.counters.steps, self.progress());
                self.hub.roster.taken(stream);
            }
            Delivery::Closed(stream, _place) => self.replay.close(stream),
        }
    }

    fn see_to_duties(&mut self) -> Result<()> {
        let elapsed = std::mem::replace(&mut self.clock, Instant::now()).elapsed();
        if !self.hub.roster.is_empty() {
            self.counters.seconds += elapsed.as_secs_f64();
        }
        if self.reporter.is_due() {
            self.report();
        }
        if self.evaluator.is_due(self.counters.updates) {
            self.evaluator.start(self.updater.average()?, &self.counters);
        }
        if self.checkpoint_is_due() {
            let checkpoint = self.checkpoint()?;
            self.checkpoints.write_in_background(checkpoint);
        }
        Ok(())
    }

    fn finish(mut self, stop: CancellationToken) -> Result<Option<Summary>> {
        self.hub.finished.cancel();
        let Counters { steps, updates, episodes, seconds, .. } = self.counters;
        if let Some(summary) = self
            .folder
            .summary()
            .filter(|summary| summary.steps == steps && self.folder.best_model().exists())
        {
            info!("this run is finished; a larger --time or --steps extends it");
            return Ok(Some(summary));
        }
        if updates == 0 {
            warn!("the budget ran out before the first update, within replay.warmup_steps");
        }
        self.checkpoint_now()?;
        self.report();
        let Some(result) = self.evaluator.conclude(self.updater.average()?, steps, stop)? else {
            return Ok(None);
        };
        let steps_per_second = steps as f64 / seconds.max(1e-3);
        let summary = Summary { steps, updates, episodes, seconds, steps_per_second, result };
        self.folder.write_summary(&summary)?;
        Ok(Some(summary))
    }

    fn progress(&self) -> f64 {
        self.settings.run.budget.progress(self.counters.steps, self.counters.seconds)
    }

    fn publish_weights(&self) -> Result<()> {
        self.hub.weights.send_replace(self.updater.weights(self.counters.updates)?);
        Ok(())
    }

    fn report(&mut self) {
        self.reporter.report(&self.counters, self.updater.take_figures(), self.evaluator.latest);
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
            preset: self.preset.clone(),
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
