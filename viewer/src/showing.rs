//! One greedy game, a move at a time. With the same seed and number it is `eval`'s.

use snakepit_common::settings::Design;
use snakepit_game::{End, Game};
use snakepit_network::{best_action, greedy::Greedy};

use crate::words;

pub struct Showing {
    greedy: Greedy,
    seed: u64,
    pub number: usize,
    /// The Q-values of the board as it stands, or as it stood before the last move.
    pub values: Vec<f32>,
}

impl Showing {
    pub fn new(design: &Design, parameters: &[f32], seed: u64, number: usize) -> Self {
        let mut showing = Self { greedy: Greedy::new(design, parameters), seed, number, values: Vec::new() };
        showing.start(number);
        showing
    }

    pub fn start(&mut self, number: usize) {
        self.number = number;
        self.greedy.clear();
        self.greedy.start(self.seed, number);
        self.think();
    }

    /// To where so many moves have been made, or to the end if that is sooner.
    pub fn go_to(&mut self, moves: u64) {
        if moves < self.game().moves() {
            self.start(self.number);
        }
        while self.game().moves() < moves && self.end().is_none() {
            self.advance();
        }
    }

    pub fn go_to_last(&mut self, moves: u64) {
        self.go_to(u64::MAX);
        self.go_to(self.game().moves().saturating_sub(moves));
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
        format!("game {}, {}", self.number, words::standing(self.game(), self.end()))
    }

    /// Each action's name and Q-value, and whether it is the one chosen.
    pub fn choices(&self) -> impl Iterator<Item = (&'static str, f32, bool)> {
        let (names, best) = (self.game().rules().actions.names(), best_action(&self.values));
        self.values.iter().enumerate().map(move |(action, &value)| (names[action], value, action == best))
    }

    fn think(&mut self) {
        if self.end().is_none() {
            self.greedy.think().clone_into(&mut self.values);
        }
    }
}
