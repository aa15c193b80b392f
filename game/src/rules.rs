//! The rules that settings can change. Doc comments on fields become `docs/settings.md`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Direction, Grid};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    /// Cells across.
    #[schemars(range(min = 4, max = 32))]
    pub width: usize,
    /// Cells down.
    #[schemars(range(min = 4, max = 32))]
    pub height: usize,
    /// Where the head starts, heading right: the centre, or one of four cells a quarter of the way
    /// across and a third of the way down.
    pub start: Start,
    /// The snake's length at the start; at most half the width, plus one.
    #[schemars(range(min = 2, max = 17))]
    pub start_length: usize,
    /// Whether turning back on the neck kills, or carries straight on.
    pub reversal: Reversal,
    /// Whether the head may enter the cell that the tail is leaving.
    pub tail_is_free: bool,
    /// The snake starves on the first move whose number exceeds patience x (length + 1). 0 means
    /// the board's area, and at least 100.
    #[schemars(range(max = 10_000))]
    pub patience: u64,
    /// What actions 0, 1, 2 and 3 mean.
    pub actions: Actions,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    Centre,
    UpperLeft,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reversal {
    Kills,
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Actions {
    LeftStraightRight,
    UpLeftRightDown,
    UpDownLeftRight,
}

impl Rules {
    /// The standard game.
    pub const STANDARD: Self = Self {
        width: 10,
        height: 10,
        start: Start::Centre,
        start_length: 2,
        reversal: Reversal::Kills,
        tail_is_free: false,
        patience: 0,
        actions: Actions::LeftStraightRight,
    };

    #[inline]
    pub fn grid(&self) -> Grid {
        Grid { width: self.width, height: self.height }
    }

    pub fn on(self, Grid { width, height }: Grid) -> Self {
        Self { width, height, ..self }
    }

    /// The last move that a snake of this length may make.
    #[inline]
    pub fn move_limit(&self, length: usize) -> u64 {
        let patience = if self.patience > 0 { self.patience } else { self.grid().area().max(100) as u64 };
        patience * (length as u64 + 1)
    }

    /// The score of a won game.
    pub fn full_score(&self) -> usize {
        self.grid().area() - self.start_length
    }
}

impl Actions {
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::LeftStraightRight => &["left", "straight", "right"],
            Self::UpLeftRightDown => &["up", "left", "right", "down"],
            Self::UpDownLeftRight => &["up", "down", "left", "right"],
        }
    }

    pub fn count(self) -> usize {
        self.names().len()
    }

    #[inline]
    pub fn direction(self, action: usize, heading: Direction) -> Direction {
        use Direction::{Down, Left, Right, Up};
        match self {
            Self::LeftStraightRight => heading.turned_right(action + 3),
            Self::UpLeftRightDown => [Up, Left, Right, Down][action],
            Self::UpDownLeftRight => [Up, Down, Left, Right][action],
        }
    }

    /// The action that makes the same move on the mirrored board.
    pub fn mirrored(self, action: usize) -> usize {
        let wanted = self.direction(action, Direction::Up).mirrored();
        (0..self.count()).find(|&other| self.direction(other, Direction::Up) == wanted).unwrap_or(action)
    }
}
