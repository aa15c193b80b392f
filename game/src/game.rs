//! A game: a board under the rules, with its apples to come.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;

use crate::{Board, Cell, Direction, Reversal, Rules, Start};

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
    board: Board,
    moves: u64,
    rng: Pcg64Mcg,
}

impl Game {
    pub fn new(rules: Rules, seed: u64) -> Self {
        let (grid, mut rng) = (rules.grid(), Pcg64Mcg::seed_from_u64(seed));
        let (x, y) = match rules.start {
            Start::Centre => (rules.width / 2, rules.height / 2),
            Start::UpperLeft => (
                (rules.width / 4).max(rules.start_length - 1) + rng.random_range(0..2),
                rules.height / 3 + rng.random_range(0..2),
            ),
        };
        let snake: Vec<Cell> = (0..rules.start_length).map(|i| Cell((x - i) as i16, y as i16)).collect();
        let board = Board::new(grid, &snake, grid.cell(grid.area() - 1), 0);
        let mut game = Self { rules, board: board.expect("checked rules fit the board"), moves: 0, rng };
        game.drop_apple();
        game
    }

    /// A game that starts from any position.
    pub fn from_board(rules: Rules, board: Board, seed: u64) -> Self {
        Self { rules, board, moves: 0, rng: Pcg64Mcg::seed_from_u64(seed) }
    }

    /// The same, with so many moves behind it.
    pub fn after(self, moves: u64) -> Self {
        Self { moves, ..self }
    }

    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    #[inline]
    pub fn board(&self) -> &Board {
        &self.board
    }

    #[inline]
    pub fn moves(&self) -> u64 {
        self.moves
    }

    pub fn score(&self) -> usize {
        self.board.length() - self.rules.start_length
    }

    /// Where an action takes the snake.
    #[inline]
    pub fn direction(&self, action: usize) -> Direction {
        let heading = self.board.heading();
        let wanted = self.rules.actions.direction(action, heading);
        if wanted == heading.reversed() && self.rules.reversal == Reversal::Ignored {
            heading
        } else {
            wanted
        }
    }

    pub fn collides(&self, action: usize) -> bool {
        self.collision(self.direction(action)).is_some()
    }

    /// A fatal move leaves the board as it was.
    #[inline]
    pub fn step(&mut self, action: usize) -> Outcome {
        self.moves += 1;
        let direction = self.direction(action);
        if let Some(end) = self.collision(direction) {
            return Outcome::Ended(end);
        }
        if self.moves > self.rules.move_limit(self.board.length()) {
            return Outcome::Ended(End::Starved);
        }
        self.board.advance(direction);
        if self.board.head() != self.board.apple() {
            Outcome::Moved
        } else if self.board.length() == self.board.grid().area() {
            Outcome::Ended(End::Won)
        } else {
            self.drop_apple();
            Outcome::Ate
        }
    }

    /// A step that also starves after `hunger_limit` times the area in moves without an apple. No rule
    /// does this: it is an aid to training, and 0 is no limit.
    #[inline]
    pub fn step_within(&mut self, action: usize, hunger_limit: u16) -> Outcome {
        let most = usize::from(hunger_limit) * self.board.grid().area();
        match self.step(action) {
            Outcome::Moved if most > 0 && usize::from(self.board.hunger()) > most => {
                Outcome::Ended(End::Starved)
            }
            outcome => outcome,
        }
    }

    /// Moves the apple to a free cell. No rule does this: it is an aid to training.
    pub fn move_apple(&mut self, cell: Cell) {
        assert!(self.board.is_free(cell));
        self.board.place_apple(cell);
    }

    #[inline]
    fn collision(&self, direction: Direction) -> Option<End> {
        let to = self.board.head().step(direction);
        if self.board.is_free(to) {
            return None;
        }
        // At length 2 the neck is also the tail, and still blocks.
        let follows_tail = to == self.board.tail() && direction != self.board.heading().reversed();
        let end = if self.board.grid().contains(to) { End::Body } else { End::Wall };
        (!(follows_tail && self.rules.tail_is_free)).then_some(end)
    }

    fn drop_apple(&mut self) {
        let pick = self.rng.random_range(0..self.board.grid().area() - self.board.length());
        let cell = self.board.nth_free(pick);
        self.board.place_apple(cell.expect("the pick is below the number of free cells"));
    }
}

/// The `index`th of a family of unrelated seeds.
pub fn derive_seed(seed: u64, index: u64) -> u64 {
    Pcg64Mcg::seed_from_u64(seed).random::<u64>().wrapping_add(index)
}
