//! One position in a tick: a game, and then the games that follow it. The aids to training are here.

use std::collections::VecDeque;

use anyhow::Result;
use rand::seq::IteratorRandom;
use rand::{Rng, RngExt};
use snakepit_common::settings::{Brief, ExploreSettings};
use snakepit_game::{Board, End, Game, Outcome, Undo};
use snakepit_proto::codec::{self, Move};

/// How full the board is where endgame practice starts.
const ENDGAME: f64 = 0.85;

pub struct Lane {
    game: Game,
    /// No move has been made yet.
    is_new: bool,
    /// Not a whole game from the start, so its score says nothing.
    is_practice: bool,
    only_openings: bool,
    pub final_epsilon: f64,
    /// The settings of these names, stretched to this board.
    opening_moves: u64,
    retry_moves: u64,
    /// For the latest moves, oldest first.
    history: VecDeque<Undo>,
    endgame: Option<Board>,
}

impl Lane {
    pub fn new(game: Game) -> Self {
        let (history, endgame) = (VecDeque::new(), None);
        Self {
            game,
            is_new: true,
            is_practice: false,
            only_openings: false,
            final_epsilon: 1.0,
            opening_moves: 0,
            retry_moves: 0,
            history,
            endgame,
        }
    }

    /// Makes this the run's game number `number`.
    pub fn assign(&mut self, number: usize, brief: &Brief) {
        let openings_before = |number| (number as f64 * brief.explore.opening_share) as usize;
        self.only_openings = openings_before(number + 1) > openings_before(number);
        self.is_practice |= self.only_openings;
        let (Brief { boards, explore, .. }, grid) = (brief, self.board().grid());
        self.final_epsilon = explore.final_epsilon(number, brief.games) * boards.pace(grid).powi(2);
        self.opening_moves = boards.stretch(explore.opening_moves, grid);
        self.retry_moves = boards.stretch(explore.retry_moves, grid);
    }

    pub fn save(&self, positions: &mut Vec<u8>) {
        codec::encode_position(self.board(), self.game.moves(), self.is_practice, positions);
    }

    /// For a new lane. A position that no longer fits the settings is passed over.
    pub fn restore(&mut self, positions: &mut &[u8], seed: u64) -> Result<()> {
        let ((board, moves, is_practice), rules) = (codec::decode_position(positions)?, *self.game.rules());
        if board.grid() == rules.grid() {
            (self.game, self.is_practice) = (Game::from_board(rules, board, seed).after(moves), is_practice);
        }
        Ok(())
    }

    pub fn board(&self) -> &Board {
        self.game.board()
    }

    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub fn random_action(&self, explore: &ExploreSettings, rng: &mut impl Rng) -> usize {
        let allowed = |&action: &usize| !(explore.avoid_collisions && self.game.collides(action));
        (0..self.game.rules().actions.count()).filter(allowed).choose(rng).unwrap_or(0)
    }

    /// Makes a move, and starts the next game if that one is over. `progress` is the share of the
    /// budget that is spent.
    pub fn play(
        &mut self,
        action: usize,
        explore: &ExploreSettings,
        progress: f64,
        rng: &mut impl Rng,
    ) -> Move {
        let (undo, area) = (self.board().undo(), self.board().grid().area());
        let outcome = self.game.step_within(action, explore.hunger_limit);
        match outcome {
            Outcome::Moved => self.remember(undo, explore),
            Outcome::Ate => {
                self.remember(undo, explore);
                let is_crowded =
                    explore.near_apple_room == 0 || area - self.board().length() <= explore.near_apple_room;
                if is_crowded
                    && progress >= explore.near_apples_after
                    && rng.random_bool(explore.near_apple_chance)
                {
                    self.bring_apple_near(rng);
                }
                if explore.endgame_chance > 0.0 && self.board().length() == (ENDGAME * area as f64) as usize {
                    self.endgame = Some(self.board().clone());
                }
            }
            Outcome::Ended(_) => {}
        }
        let made = Move { action: action as u8, outcome, is_practice: self.is_practice };
        self.is_new = false;
        if matches!(outcome, Outcome::Ended(_))
            || self.only_openings && self.game.moves() >= self.opening_moves
        {
            self.restart(outcome, explore, rng);
        }
        made
    }

    fn remember(&mut self, undo: Undo, explore: &ExploreSettings) {
        if explore.retry_chance > 0.0 {
            if self.history.len() as f64 >= self.retry_moves as f64 * explore.retry_spread {
                self.history.pop_front();
            }
            self.history.push_back(undo);
        }
    }

    fn bring_apple_near(&mut self, rng: &mut impl Rng) {
        let board = self.board();
        let neighbours = [3, 0, 1].map(|turns| board.head().step(board.heading().turned_right(turns)));
        if let Some(cell) = neighbours.into_iter().filter(|&cell| board.is_free(cell)).choose(rng) {
            self.game.move_apple(cell);
        }
    }

    fn restart(&mut self, outcome: Outcome, explore: &ExploreSettings, rng: &mut impl Rng) {
        let can_go_back = self.history.len() as u64 >= self.retry_moves;
        let practice = match outcome {
            Outcome::Ended(End::Wall | End::Body) if can_go_back && rng.random_bool(explore.retry_chance) => {
                let (moves, mut board) =
                    (self.retry_moves as f64 * explore.retry_spread.powf(rng.random()), self.board().clone());
                let kept = self.history.len().saturating_sub(moves as usize);
                self.history.drain(kept..).rev().for_each(|undo| board.take_back(undo));
                Some(board)
            }
            _ => {
                self.history.clear();
                let goes_again =
                    outcome == Outcome::Ended(End::Won) && rng.random_bool(explore.endgame_chance);
                self.endgame.take_if(|_| !goes_again);
                self.endgame.clone()
            }
        };
        let (rules, seed) = (*self.game.rules(), rng.random());
        (self.is_new, self.is_practice) = (true, self.only_openings || practice.is_some());
        self.game =
            practice.map_or_else(|| Game::new(rules, seed), |board| Game::from_board(rules, board, seed));
    }
}
