//! The training loop. Its thread owns the model and the replay.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use snakepit_common::game::derive_seed;
use snakepit_common::settings::Settings;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::counters::Counters;
use crate::device::Hardware;
use crate::judge::Judge;
use crate::limiter::Limiter;
use crate::report::Reporter;
use crate::service::{Delivery, Hub, Published};
use crate::storage::checkpoint::{Checkpoint, State, Writer};
use crate::storage::{RunFolder, Summary, check_changes};
use crate::update::Engine;

/// How long the loop waits for moves before it sees to its other duties.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Trainer {
    settings: Settings,
    pub hub: Arc<Hub>,
    inbox: mpsc::Receiver<Delivery>,
    engine: Engine,
    limiter: Limiter,
    counters: Counters,
    judge: Judge,
    pub reporter: Reporter,
    checkpoints: Writer,
    /// When the last checkpoint was taken, and at which step.
    checkpointed: (Instant, u64),
    clock: Instant,
    // Declared last, so that the lock outlasts everything that writes to the folder.
    folder: RunFolder,
}

impl Trainer {
    /// Resumes the folder's run, or starts one there.
    pub fn open(settings: &Settings, hardware: Hardware, folder: RunFolder) -> Result<Self> {
        hardware.enter()?;
        let checkpoint = Checkpoint::load(folder.path())?;
        let (is_new, path) = (checkpoint.is_none(), folder.path().display());
        let (counters, credit) = match &checkpoint {
            Some(Checkpoint { state, .. }) => {
                check_changes(&state.settings, settings).with_context(|| format!("cannot resume {path}"))?;
                (state.counters.clone(), state.limiter_credit)
            }
            None => {
                folder.check_nothing_would_be_lost()?;
                Default::default()
            }
        };
        tch::manual_seed(derive_seed(settings.run.seed, counters.steps) as i64);
        let mut engine = Engine::new(settings, hardware)?;
        if let Some(Checkpoint { tensors, .. }) = checkpoint {
            engine
                .restore(tensors, counters.steps, counters.updates)
                .with_context(|| format!("cannot resume {path}"))?;
            info!("resuming {path} at step {}", counters.steps);
        }

        let (hub, inbox) = Hub::new(settings, counters.steps);
        let mut trainer = Self {
            settings: *settings,
            reporter: Reporter::open(hub.clone(), hardware, folder.path(), counters.steps)?,
            hub,
            inbox,
            engine,
            limiter: Limiter::new(settings, credit),
            judge: Judge::new(settings, folder.best_model()),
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
        trainer.publish_weights()?;
        trainer.report()?;
        Ok(trainer)
    }

    /// `None` if `stop` came before the end.
    pub fn run(mut self, stop: CancellationToken) -> Result<Option<Summary>> {
        self.clock = Instant::now();
        while !stop.is_cancelled() {
            if self.limiter.owes_update() && self.engine.replay.can_sample() {
                self.update()?;
            } else if self.progress() < 1.0 {
                self.take_moves();
            } else {
                return self.finish(stop);
            }
            self.see_to_duties()?;
        }
        self.judge.stop();
        self.checkpoint_now()?;
        Ok(None)
    }

    fn update(&mut self) -> Result<()> {
        self.engine.update(self.settings.update.rate_at(self.progress()))?;
        self.limiter.updated();
        self.counters.updates += 1;
        if self.counters.updates.is_multiple_of(self.settings.actors.sync_interval) {
            self.publish_weights()?;
        }
        Ok(())
    }

    /// Takes what is waiting, up to a move from every game in flight, so that many small ticks
    /// share one copy to the device.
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
            self.engine.sync_target();
        }
    }

    fn take(&mut self, delivery: Delivery) {
        match delivery {
            Delivery::Tick(stream, checked) => {
                self.engine.replay.insert(stream, &checked.moves);
                self.counters.steps += checked.moves.steps.len() as u64;
                checked.scores.into_iter().for_each(|score| self.counters.count_game(score));
                self.hub.roster.taken(stream, self.counters.steps);
            }
            Delivery::Closed(stream, _place) => self.engine.replay.close(stream),
        }
    }

    fn see_to_duties(&mut self) -> Result<()> {
        let elapsed = std::mem::replace(&mut self.clock, Instant::now()).elapsed();
        if !self.hub.roster.is_empty() {
            self.counters.seconds += elapsed.as_secs_f64();
        }
        if self.reporter.is_due() {
            self.report()?;
        }
        if self.judge.is_due(self.counters.updates) {
            self.judge.start(self.engine.averaged_parameters()?, &self.counters);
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
        self.report()?;
        let Some(result) = self.judge.conclude(self.engine.averaged_parameters()?, steps, stop)? else {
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
        let bytes = self.engine.wire_weights()?.into();
        self.hub.weights.send_replace(Published { version: self.counters.updates, bytes });
        Ok(())
    }

    fn report(&mut self) -> Result<()> {
        self.reporter.report(&self.counters, self.engine.take_figures()?, self.judge.latest);
        Ok(())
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
            counters: self.counters.clone(),
            limiter_credit: self.limiter.credit,
        };
        Ok(Checkpoint { state, tensors: self.engine.save()? })
    }

    fn checkpoint_now(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint()?;
        self.checkpoints.write_now(&checkpoint)
    }
}
