//! When the trainer takes a checkpoint, and what goes into one.

use std::time::Instant;

use anyhow::Result;
use snakepit_network::archive::Tensors;
use tracing::warn;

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
        if is_time && steps > at && self.can_save() && !self.checkpoints.is_busy() {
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
        let mut tensors = Tensors::default();
        self.updater.save(&mut tensors)?;
        self.replay.save(&mut tensors);
        if let Some(Lockstep { positions, .. }) = &self.lockstep {
            tensors.insert(POSITIONS, &[positions.len()], positions);
        }
        Ok(Checkpoint { state, tensors })
    }

    pub(super) fn checkpoint_now(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint()?;
        self.checkpoints.write_now(&checkpoint)
    }
}
