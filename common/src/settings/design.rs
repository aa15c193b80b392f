//! The settings that a model file carries: its game, its view and its network.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema;
use crate::game::{Direction, Grid};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Design {
    pub game: Rules,
    pub view: ViewSettings,
    pub network: NetworkSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
    /// The snake starves on the first move whose number exceeds patience x (length + 1).
    #[schemars(range(min = 1, max = 10_000))]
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ViewSettings {
    /// What the network sees: a window that turns with the head, the same wrapped around at a third
    /// of the size, or an 84x84 picture: grey, the same with its ground at 0, or binary.
    pub kind: ViewKind,
    /// How many frames it sees, oldest first. A new game repeats its first frame.
    #[schemars(range(min = 1, max = 16))]
    pub stack: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ViewKind {
    HeadCentred,
    Wrapped,
    Grey,
    CentredGrey,
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NetworkSettings {
    /// The layers before the dense ones: none, the three of the Nature DQN, or those three padded
    /// and with a max-pool after the first. Convolutions need a picture view.
    pub convolutions: Convolutions,
    /// Units in each dense layer.
    #[schemars(range(min = 8, max = 4096))]
    pub width: usize,
    /// Dense layers. Those after the first are residual.
    #[schemars(range(min = 1, max = 16))]
    pub depth: usize,
    /// Whether each dense layer has a LayerNorm before its ReLU.
    pub layer_norm: bool,
    /// Whether the head adds a state value to centred advantages.
    pub dueling: bool,
    /// The first weights: uniform within 1/sqrt(inputs), the same with biases of 0, or truncated
    /// normal 0.01 with biases 0.01.
    pub init: Init,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Convolutions {
    None,
    Nature,
    Pooled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Init {
    Uniform,
    ZeroBias,
    TruncatedNormal,
}

impl Design {
    pub fn check(&self) -> Result<()> {
        schema::check_ranges(self)?;
        self.check_fit()
    }

    /// The checks that span several keys.
    pub(super) fn check_fit(&self) -> Result<()> {
        let longest = self.game.width / 2 + 1;
        ensure!(
            self.game.start_length <= longest,
            "game.start_length is {}, but game.width leaves room for {longest}",
            self.game.start_length
        );
        if !self.view.kind.is_picture() {
            ensure!(
                self.game.actions == Actions::LeftStraightRight,
                "this view.kind turns with the snake, so game.actions must be \"left-straight-right\""
            );
            ensure!(
                self.network.convolutions == Convolutions::None,
                "this view.kind is not a picture, so network.convolutions must be \"none\""
            );
        }
        Ok(())
    }
}

impl ViewKind {
    pub fn is_picture(self) -> bool {
        matches!(self, Self::Grey | Self::CentredGrey | Self::Binary)
    }
}

impl Rules {
    pub fn grid(&self) -> Grid {
        Grid { width: self.width, height: self.height }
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
