//! Holds the ratio of updates to steps, so that a recipe means the same with 1 actor or 200.
//!
//! Every step after the warm-up earns credit, and every update spends it. The learner takes in
//! moves only while it cannot afford an update, and actors stall when their moves are not taken.

use snakepit_common::settings::Settings;

pub struct Limiter {
    steps_per_update: u64,
    warmup_steps: u64,
    /// Steps that no update has been made for yet.
    pub credit: u64,
}

impl Limiter {
    pub fn new(settings: &Settings, credit: u64) -> Self {
        Self {
            steps_per_update: settings.update.steps_per_update,
            warmup_steps: settings.replay.warmup_steps,
            credit,
        }
    }

    /// The run's step count went from `before` to `after`.
    pub fn inserted(&mut self, before: u64, after: u64) {
        self.credit += after.saturating_sub(before.max(self.warmup_steps));
    }

    pub fn owes_update(&self) -> bool {
        self.credit >= self.steps_per_update
    }

    pub fn updated(&mut self) {
        self.credit -= self.steps_per_update;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn makes_one_update_for_every_three_steps_after_the_warm_up_whatever_the_tick_size() {
        for tick in [1, 7, 64, 1000] {
            let mut limiter = Limiter::new(&Settings::preset("classic-ddqn", &[]).unwrap(), 0);
            let mut updates = 0;
            for steps in (tick..50_000).step_by(tick as usize) {
                limiter.inserted(steps - tick, steps);
                while limiter.owes_update() {
                    limiter.updated();
                    updates += 1;
                }
                assert_eq!(updates, steps.saturating_sub(40_000) / 3);
            }
        }
    }
}
