//! A game written down, so that anyone can check it.

use serde::Serialize;

use crate::{Cell, End, Game, Outcome};

/// One finished game. Its JSON is a line of `eval --transcripts`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Transcript {
    pub width: usize,
    pub height: usize,
    pub snake: Vec<Cell>,
    pub apples: Vec<Cell>,
    pub moves: String,
    pub score: usize,
    pub end: End,
}

/// A game that is being written down.
pub struct Recording {
    game: Game,
    start: Vec<Cell>,
    apples: Vec<Cell>,
    moves: String,
    end: Option<End>,
}

impl Recording {
    pub fn new(game: Game) -> Self {
        let (start, apples) = (game.board().snake(), vec![game.board().apple()]);
        Self { game, start, apples, moves: String::new(), end: None }
    }

    #[inline]
    pub fn game(&self) -> &Game {
        &self.game
    }

    #[inline]
    pub fn end(&self) -> Option<End> {
        self.end
    }

    #[inline]
    pub fn step(&mut self, action: usize) {
        self.moves.push(self.game.direction(action).letter());
        match self.game.step(action) {
            Outcome::Moved => {}
            Outcome::Ate => self.apples.push(self.game.board().apple()),
            Outcome::Ended(end) => self.end = Some(end),
        }
    }

    /// `None` before the game's end.
    pub fn into_transcript(self) -> Option<Transcript> {
        let Self { game, start: snake, apples, moves, end } = self;
        let (width, height) = (game.rules().width, game.rules().height);
        Some(Transcript { width, height, snake, apples, moves, score: game.score(), end: end? })
    }
}
