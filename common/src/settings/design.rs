//! The settings that a model file carries: its game, its view and its network.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use snakepit_game::view::{Sizes, View, ViewKind};
use snakepit_game::{Actions, Grid, Rules};

use super::schema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Design {
    pub game: Rules,
    pub view: View,
    pub network: NetworkSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    pub fn sizes(&self) -> Sizes {
        self.view.sizes(self.game.grid())
    }

    /// The same network and rules on another board.
    pub fn on(&self, grid: Grid) -> Result<Self> {
        ensure!(
            self.view.kind == ViewKind::Local || grid == self.game.grid(),
            "this view shows a whole {} board, and no other; only view.kind = \"local\" plays any size",
            self.game.grid()
        );
        let design = Self { game: self.game.on(grid), ..*self };
        design.check().map(|()| design)
    }

    /// Whether weights mean the same under both.
    pub fn shares_weights_with(&self, other: &Self) -> bool {
        let shape = |design: &Self| {
            let board = (design.view.kind != ViewKind::Local).then(|| design.game.grid());
            (
                design.view,
                NetworkSettings { init: Init::Uniform, ..design.network },
                design.game.actions,
                board,
            )
        };
        shape(self) == shape(other)
    }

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
