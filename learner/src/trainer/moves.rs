//! Takes moves into the replay, from the actors or from a deterministic run's own games.

use std::time::{Duration, Instant};

use anyhow::Result;
use snakepit_game::derive_seed;
use tracing::info;

use super::Trainer;
use crate::counters::Counters;
use crate::lockstep::Lockstep;
use crate::replay::StreamId;
use crate::service::{Checked, Delivery};

/// How long the trainer waits for moves before it sees to its other duties.
const PATIENCE: Duration = Duration::from_millis(50);

impl Trainer {
    /// Takes up to a move from every game in flight.
    pub(super) fn take_moves(&mut self) -> Result<()> {
        let before = self.counters.steps;
        if self.lockstep.is_some() {
            self.take_round()?
        } else {
            self.take_deliveries()
        }
        self.limiter.inserted(before, self.counters.steps);
        let steps = self.counters.steps;
        let has_passed = |every: u64| steps.checked_div(every) != before.checked_div(every);
        if has_passed(self.settings.cycle_length()) {
            self.end_cycle()?;
        }
        if has_passed(self.settings.update.target_sync_steps) {
            self.updater.sync_target();
        }
        Ok(())
    }

    fn end_cycle(&mut self) -> Result<()> {
        let (run, cycle, Counters { steps, updates, .. }) =
            (self.settings.run, self.settings.cycle_length(), &self.counters);
        self.schedule_floor = 0.0;
        self.evaluator.cycles.add(self.updater.average()?, *steps);
        // A deterministic run holds no contest, and so could make no use of its attempts.
        if run.cycles_restart && !run.deterministic && self.counters.steps_left(run.budget) >= cycle as f64 {
            info!("starting over from new weights at step {steps}; the best attempt will be the model");
            self.updater.restart(derive_seed(run.seed, *steps));
            self.counters.before_restart = (steps - steps % cycle, *updates);
            self.publish_weights()?;
        }
        Ok(())
    }

    fn take_deliveries(&mut self) {
        let (enough, started) = (self.counters.steps + self.settings.actors.games as u64, Instant::now());
        let mut next = self.inbox.recv_timeout(PATIENCE).ok();
        self.reporter.waited(started.elapsed());
        while let Some(delivery) = next {
            match delivery {
                Delivery::Tick(stream, checked) => {
                    self.insert(stream, checked);
                    self.hub.roster.taken(stream);
                }
                Delivery::Closed(stream, _place) => self.replay.close(stream),
            }
            let has_room = self.counters.steps < enough && self.progress() < 1.0;
            next = has_room.then(|| self.inbox.try_recv().ok()).flatten();
        }
    }

    fn take_round(&mut self) -> Result<()> {
        let (steps, schedule, started) = (self.counters.steps, self.schedule(), Instant::now());
        // A leg starts the same way whether or not the run was stopped before it.
        if self.lockstep.as_ref().is_some_and(Lockstep::is_at_waypoint) {
            self.updater.reseed(derive_seed(self.settings.run.seed, steps));
            self.publish_weights()?;
        }
        let Some(lockstep) = &mut self.lockstep else { return Ok(()) };
        let (round, is_leg_over) = (lockstep.next_round(steps, schedule)?, lockstep.is_leg_over());
        self.reporter.waited(started.elapsed());
        (0..).zip(round).for_each(|(seat, checked)| self.insert(seat, checked));
        if is_leg_over || self.progress() >= 1.0 {
            self.lockstep.iter_mut().flat_map(Lockstep::end_leg).for_each(|seat| self.replay.close(seat));
        }
        Ok(())
    }

    fn insert(&mut self, stream: StreamId, checked: Checked) {
        self.counters.steps += checked.moves.steps.len() as u64;
        self.replay.insert(stream, checked.moves);
        checked.scores.iter().for_each(|&score| self.counters.count_game(score));
        if self.settings.run.log_scores && !checked.scores.is_empty() {
            self.reporter.history.add_scores(self.counters.steps, checked.scores);
        }
        self.hub.roster.set_position(self.counters.age(), self.schedule());
    }
}
