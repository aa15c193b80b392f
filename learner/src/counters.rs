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
}

impl Counters {
    /// The share of a budget that is spent.
    pub fn progress(&self, budget: Budget) -> f64 {
        budget.progress(self.steps, self.seconds)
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
