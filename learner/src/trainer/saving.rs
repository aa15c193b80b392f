//! When the trainer takes a checkpoint, and what goes into one.

use std::time::Instant;

use anyhow::Result;
use tracing::{debug, warn};

use super::Trainer;
use crate::lockstep::Lockstep;
use crate::storage::checkpoint::{Checkpoint, State};

/// The tensor of a deterministic run's games.
pub const POSITIONS: &str = "games.positions";

impl Trainer {
    pub(super) fn save_at_the_end(&mut self) -> Result<()> {
        self.reporter.evaluated(self.evaluator.abandon());
        if self.can_save() {
            self.checkpoint_now()?;
        } else {
            warn!("no waypoint was in reach, so the run will carry on from step {}", self.checkpointed.1);
        }
        if self.counters.steps > 0 {
            self.report().hold();
        }
        Ok(())
    }

    /// A deterministic run can be saved only just before a leg.
    pub(super) fn can_save(&self) -> bool {
        self.lockstep.as_ref().is_none_or(|lockstep| lockstep.is_at_waypoint() && !self.can_update())
    }

    pub(super) fn checkpoint_if_due(&mut self) -> Result<()> {
        let ((when, at), steps, every) = (self.checkpointed, self.counters.steps, self.settings.checkpoint);
        let is_time =
            when.elapsed() >= every.interval || steps.checked_div(every.steps) != at.checked_div(every.steps);
        if is_time && steps > at && self.checkpoints.prepare(self.replay.prepare_to_save()) && self.can_save()
        {
            let checkpoint = self.checkpoint()?;
            self.checkpoints.write_in_background(checkpoint);
        }
        Ok(())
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
        let mut tensors = self.checkpoints.take_prepared();
        self.updater.save(&mut tensors)?;
        self.replay.save(&mut tensors);
        self.evaluator.cycles.save(&mut tensors);
        if let Some(Lockstep { positions, .. }) = &self.lockstep {
            tensors.insert(POSITIONS, &[positions.len()], positions);
        }
        debug!("a checkpoint held up training for {} ms", self.checkpointed.0.elapsed().as_millis());
        Ok(Checkpoint { state, tensors })
    }

    pub(super) fn checkpoint_now(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint()?;
        self.checkpoints.write_now(&checkpoint)
    }
}
