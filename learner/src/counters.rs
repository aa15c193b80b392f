//! How far a run has come. Every schedule is a function of these.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use snakepit_common::settings::Budget;

const RECENT_GAMES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    pub steps: u64,
    pub updates: u64,
    pub episodes: u64,
    /// Time with at least one actor connected.
    pub seconds: f64,
    pub best_score: u16,
    pub recent_scores: VecDeque<u16>,
    /// The steps and the updates that came before the latest restart from new weights.
    #[serde(default)]
    pub before_restart: (u64, u64),
}

impl Counters {
    /// The share of a budget that is spent.
    pub fn progress(&self, budget: Budget) -> f64 {
        budget.progress(self.steps, self.seconds)
    }

    /// The steps that a budget has left, at the pace so far.
    pub fn steps_left(&self, budget: Budget) -> f64 {
        self.steps as f64 * (1.0 / self.progress(budget) - 1.0)
    }

    /// The steps behind the present weights. The schedules take a restart for a new run.
    pub fn age(&self) -> u64 {
        self.steps.saturating_sub(self.before_restart.0)
    }

    pub fn updates_since_restart(&self) -> u64 {
        self.updates.saturating_sub(self.before_restart.1)
    }

    /// The share that is spent of what the budget had left at the latest restart.
    pub fn progress_since_restart(&self, budget: Budget) -> f64 {
        let (age, progress) = (self.age() as f64, self.progress(budget));
        if self.age() == self.steps || progress >= 1.0 {
            progress
        } else {
            age / (age + self.steps_left(budget))
        }
    }

    pub fn count_game(&mut self, score: u16) {
        self.episodes += 1;
        self.best_score = self.best_score.max(score);
        if self.recent_scores.len() >= RECENT_GAMES {
            self.recent_scores.pop_front();
        }
        self.recent_scores.push_back(score);
    }

    /// The mean of `measure` over the recent games' scores.
    pub fn recent_mean(&self, measure: impl Fn(usize) -> f64) -> Option<f64> {
        let total: f64 = self.recent_scores.iter().map(|&score| measure(score.into())).sum();
        (!self.recent_scores.is_empty()).then(|| total / self.recent_scores.len() as f64)
    }
}
