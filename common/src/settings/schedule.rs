//! The schedules. Each is a function of the learner's counters, so a resumed run carries on.

use super::{ExploreSettings, Fall, Rewards, Settings, UpdateSettings};

impl Settings {
    /// In steps, on this run's board; 0 if it has no cycles.
    pub fn cycle_length(&self) -> u64 {
        self.boards.stretch(self.run.cycle_steps, self.game.grid())
    }

    /// How far the schedules have come, 0 to 1, with `progress` of the budget spent.
    pub fn schedule_at(&self, steps: u64, progress: f64) -> f64 {
        let (cycle, skipped) = (self.cycle_length(), self.run.cycles_skip);
        match steps.checked_div(cycle) {
            None => progress,
            Some(0) => progress.max(ramp(steps, cycle)),
            Some(_) => {
                // The last cycle must end with the budget, which at the pace so far is this many away.
                let cycles_left = steps as f64 / cycle as f64 * (1.0 / progress - 1.0);
                skipped + (1.0 - skipped) * ramp(steps % cycle, cycle).max(1.0 - cycles_left)
            }
        }
    }
}

impl ExploreSettings {
    /// The epsilon on which game number `game` of `games` settles.
    pub fn final_epsilon(&self, game: usize, games: usize) -> f64 {
        let rung = game as f64 / (games.max(2) - 1) as f64;
        self.epsilon_high * (self.epsilon_low / self.epsilon_high).powf(rung)
    }

    /// The epsilon after `steps` steps, as a function of a game's final epsilon.
    pub fn epsilon_at(&self, steps: u64) -> impl Fn(f64) -> f64 + use<> {
        let (fallen, length) = (steps.saturating_sub(self.hold_steps) as f64, self.fall_steps as f64);
        let fall = self.fall;
        let left = match fall {
            Fall::Linear => (1.0 - fallen / length).max(0.0),
            Fall::Geometric => (1.0 - 1.0 / length).powf(fallen),
        };
        move |last| match fall {
            Fall::Linear => last + (1.0 - last) * left,
            Fall::Geometric => left.max(last),
        }
    }
}

impl Rewards {
    /// As they stand after so many steps, with that share of the budget spent.
    pub fn at(&self, steps: u64, progress: f64) -> Self {
        let grown = ramp(steps, self.death_ramp_steps);
        let hurried = (5.0 * (progress - self.hurry_after)).clamp(0.0, 1.0);
        let (death, step) =
            (self.death * (1.0 + 5.0 * grown) / 6.0, self.step * (1.0 + (self.hurry - 1.0) * hurried));
        Self { death, step, ..*self }
    }
}

impl UpdateSettings {
    /// The share of the budget at which three quarters of the fall are over. An extended run goes back
    /// no further, as the full rate would undo much of what it has learned.
    pub fn rewarm_point(&self) -> f64 {
        self.rate_falls_after + 0.75 * (1.0 - self.rate_falls_after)
    }

    /// `progress` is the share of the budget that is spent.
    pub fn rate_at(&self, progress: f64) -> f64 {
        let fallen = ((progress - self.rate_falls_after) / (1.0 - self.rate_falls_after)).clamp(0.0, 1.0);
        self.learning_rate * (1.0 - fallen * (1.0 - self.final_rate_share))
    }

    pub fn n_step_at(&self, steps: u64) -> usize {
        (self.n_step as f64 * (1.0 + 3.0 * ramp(steps, self.n_step_ramp_steps)) / 4.0).ceil() as usize
    }
}

/// From 0 to 1 over `length` steps.
fn ramp(steps: u64, length: u64) -> f64 {
    if steps < length { steps as f64 / length as f64 } else { 1.0 }
}
