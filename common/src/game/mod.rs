//! The rules of Snake.

pub mod codec;
mod frame;
mod grid;

pub use frame::{Field, Frame};
pub use grid::{Cell, Direction, Grid};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;

use crate::settings::{Reversal, Rules, Start};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum End {
    Wall,
    #[serde(rename = "self")]
    Body,
    Starved,
    Won,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Moved,
    Ate,
    Ended(End),
}

#[derive(Clone, Debug)]
pub struct Game {
    rules: Rules,
    frame: Frame,
    moves: u64,
    rng: Pcg64Mcg,
}

impl Game {
    pub fn new(rules: Rules, seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let (x, y) = match rules.start {
            Start::Centre => (rules.width / 2, rules.height / 2),
            Start::UpperLeft => (
                (rules.width / 4).max(rules.start_length - 1) + rng.random_range(0..2),
                rules.height / 3 + rng.random_range(0..2),
            ),
        };
        let snake: Vec<Cell> = (0..rules.start_length).map(|i| y * rules.width + x - i).collect();
        let frame = Frame::new(rules.grid(), &snake, rules.grid().area() - 1);
        let mut game = Self { rules, frame: frame.expect("checked rules fit the board"), moves: 0, rng };
        game.drop_apple();
        game
    }

    /// A game that starts from any position.
    pub fn from_frame(rules: Rules, frame: Frame, seed: u64) -> Self {
        Self { rules, frame, moves: 0, rng: Pcg64Mcg::seed_from_u64(seed) }
    }

    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    pub fn moves(&self) -> u64 {
        self.moves
    }

    pub fn score(&self) -> usize {
        self.frame.length() - self.rules.start_length
    }

    /// Where an action takes the snake.
    pub fn direction(&self, action: usize) -> Direction {
        let heading = self.frame.heading();
        let wanted = self.rules.actions.direction(action, heading);
        if wanted == heading.reversed() && self.rules.reversal == Reversal::Ignored {
            heading
        } else {
            wanted
        }
    }

    pub fn collides(&self, action: usize) -> bool {
        self.destination(self.direction(action)).is_err()
    }

    /// A fatal move leaves the board as it was.
    pub fn step(&mut self, action: usize) -> Outcome {
        self.moves += 1;
        let direction = self.direction(action);
        let to = match self.destination(direction) {
            Ok(to) => to,
            Err(end) => return Outcome::Ended(end),
        };
        if self.moves > self.rules.patience * (self.frame.length() as u64 + 1) {
            return Outcome::Ended(End::Starved);
        }
        self.frame.advance(direction, to);
        if to != self.frame.apple() {
            Outcome::Moved
        } else if self.frame.length() == self.rules.grid().area() {
            Outcome::Ended(End::Won)
        } else {
            self.drop_apple();
            Outcome::Ate
        }
    }

    fn destination(&self, direction: Direction) -> Result<Cell, End> {
        let to = self.rules.grid().neighbour(self.frame.head(), direction).ok_or(End::Wall)?;
        // At length 2 the neck is also the tail, and still blocks.
        let reverses = direction == self.frame.heading().reversed();
        let blocked = self.frame.cells()[to] > i16::from(self.rules.tail_is_free);
        if blocked || reverses { Err(End::Body) } else { Ok(to) }
    }

    fn drop_apple(&mut self) {
        let area = self.rules.grid().area();
        let pick = self.rng.random_range(0..area - self.frame.length());
        let cell = (0..area).filter(|&cell| self.frame.is_free(cell)).nth(pick);
        self.frame.place_apple(cell.expect("the pick is below the number of free cells"));
    }
}

/// The `index`th of a family of unrelated seeds.
pub fn derive_seed(seed: u64, index: u64) -> u64 {
    Pcg64Mcg::seed_from_u64(seed).random::<u64>().wrapping_add(index)
}
