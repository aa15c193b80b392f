//! One greedy game, a move at a time. With the same seed and number it is `eval`'s.

use snakepit_common::settings::Design;
use snakepit_game::{End, Game};
use snakepit_network::greedy::Greedy;

pub struct Showing {
    greedy: Greedy,
    /// The Q-values of the board as it stands, or as it stood before the last move.
    pub values: Vec<f32>,
}

impl Showing {
    /// At the start of game 0.
    pub fn new(design: &Design, parameters: &[f32], seed: u64) -> Self {
        let mut showing = Self { greedy: Greedy::new(design, parameters), values: Vec::new() };
        showing.restart(seed, 0);
        showing
    }

    pub fn restart(&mut self, seed: u64, number: usize) {
        self.greedy.clear();
        self.greedy.start(seed, number);
        self.think();
    }

    pub fn set_parameters(&mut self, parameters: &[f32]) {
        self.greedy.set_parameters(parameters);
        self.think();
    }

    pub fn game(&self) -> &Game {
        self.greedy.game(0).game()
    }

    pub fn end(&self) -> Option<End> {
        self.greedy.game(0).end()
    }

    /// What the network sees, as a square of levels from 0 to 1.
    pub fn preview(&self) -> Vec<f32> {
        self.greedy.preview(0)
    }

    /// Does nothing once the game has ended.
    pub fn advance(&mut self) {
        if self.end().is_none() {
            self.greedy.advance();
            self.think();
        }
    }

    pub fn summary(&self) -> String {
        let end = self.end().map(|end| format!(": {}", crate::words::ending(end))).unwrap_or_default();
        format!("score {} in {} moves{end}", self.game().score(), self.game().moves())
    }

    fn think(&mut self) {
        if self.end().is_none() {
            self.values = self.greedy.think().into();
        }
    }
}
