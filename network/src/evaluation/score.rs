//! Sums over finished games, and the score that they come to.

use serde::{Deserialize, Serialize};
use snakepit_game::{End, Rules, Transcript};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub games: usize,
    pub mean_score: f64,
    pub max_score: usize,
    pub win_rate: f64,
}

impl Score {
    /// The mean of each game's [`Tally::shortfall`].
    pub fn shortfall(&self, rules: &Rules) -> f64 {
        rules.full_score() as f64 * (2.0 - self.win_rate) - self.mean_score
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    full_score: usize,
    pub games: usize,
    pub wins: usize,
    pub moves: u64,
    apples: usize,
    max_score: usize,
    squared_apples: usize,
    squared_shortfalls: f64,
    /// The number of the latest game that was added and was not won.
    pub lost: Option<usize>,
}

impl Tally {
    pub fn new(rules: &Rules) -> Self {
        Self { full_score: rules.full_score(), ..Self::default() }
    }

    pub fn add(&mut self, number: usize, game: &Transcript) {
        let (wins, moves, apples) = (usize::from(game.end == End::Won), game.moves.len() as u64, game.score);
        self.lost = if wins == 0 { Some(number) } else { self.lost };
        let one =
            Self { games: 1, wins, moves, apples, max_score: apples, squared_apples: apples.pow(2), ..*self };
        self.merge(&Self { squared_shortfalls: one.shortfall().powi(2), ..one });
    }

    pub fn merge(&mut self, other: &Self) {
        self.games += other.games;
        self.wins += other.wins;
        self.moves += other.moves;
        self.apples += other.apples;
        self.max_score = self.max_score.max(other.max_score);
        self.squared_apples += other.squared_apples;
        self.squared_shortfalls += other.squared_shortfalls;
    }

    pub fn score(&self) -> Score {
        let mean = |total: usize| total as f64 / self.games as f64;
        Score {
            games: self.games,
            mean_score: mean(self.apples),
            max_score: self.max_score,
            win_rate: mean(self.wins),
        }
    }

    /// Of the mean score, and of the win rate.
    pub fn standard_errors(&self) -> [f64; 2] {
        let games = self.games as f64;
        [(self.apples, self.squared_apples), (self.wins, self.wins)].map(|(sum, squares)| {
            ((squares as f64 - (sum as f64).powi(2) / games).max(0.0) / (games - 1.0).max(1.0) / games).sqrt()
        })
    }

    /// The apples left uneaten in all. A loss counts as a whole board more, since near the top mean
    /// scores barely differ.
    pub fn shortfall(&self) -> f64 {
        (self.full_score * (2 * self.games - self.wins) - self.apples) as f64
    }

    /// By mean shortfall; 0 where that is the same.
    pub fn standard_errors_behind(&self, other: &Self) -> f64 {
        let [(mean, variance), (other_mean, other_variance)] = [self, other].map(|tally| {
            let (games, mean) = (tally.games as f64, tally.shortfall() / tally.games as f64);
            (mean, (tally.squared_shortfalls / games - mean * mean) / games)
        });
        (mean - other_mean) / (variance + other_variance).max(1e-12).sqrt()
    }
}
