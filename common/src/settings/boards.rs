//! The boards that training plays on, and how a recipe adapts to their size.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use snakepit_game::{Grid, derive_seed};

use super::Design;

/// The area that the other settings are stated for.
const STANDARD_AREA: f64 = 100.0;

pub(super) fn is_large(grid: Grid) -> bool {
    grid.area() as f64 > STANDARD_AREA
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BoardSettings {
    /// With max_side above 0, a quarter of the training games play the board of `game`, and the
    /// rest play boards with an even area whose sides lie from this to max_side.
    #[schemars(range(max = 32))]
    pub min_side: usize,
    /// 0 trains on the board of `game` alone. Anything else needs the local view.
    #[schemars(range(max = 32))]
    pub max_side: usize,
    /// Boards above the standard size need more patience. On them, 1 - gamma and the step's reward are multiplied by
    /// (100 / area) to this power, and the final epsilons by the square of that. Above 0, openings,
    /// retries and cycles also grow with the area.
    #[schemars(range(min = 0, max = 3))]
    pub scaling: f64,
}

impl BoardSettings {
    pub(super) fn check(&self, design: &Design) -> Result<()> {
        let (least, most) = (self.min_side, self.max_side);
        if (least, most) == (0, 0) {
            return Ok(());
        }
        ensure!(
            least >= *Grid::SIDES.start() && least.next_multiple_of(2) <= most,
            "boards.min_side must be at least 4, with an even side from there to boards.max_side"
        );
        for side in [least, most] {
            design
                .on(Grid { width: side, height: side })
                .context("boards.min_side and max_side cannot be used")?;
        }
        Ok(())
    }

    /// The board of the run's game number `number`. `own` is the board of `game`.
    pub fn grid_of(&self, number: usize, own: Grid) -> Grid {
        if self.max_side == 0 || number.is_multiple_of(4) {
            return own;
        }
        let evens = self.min_side.div_ceil(2)..=self.max_side / 2;
        let even = 2 * (evens.start() + derive_seed(number as u64, 0) as usize % evens.clone().count());
        let any = self.min_side + number / 4 % (self.max_side + 1 - self.min_side);
        match number % 4 {
            1 => Grid { width: even, height: even },
            2 => Grid { width: even, height: any },
            _ => Grid { width: any, height: even },
        }
    }

    pub fn allows(&self, grid: Grid, own: Grid) -> bool {
        grid == own
            || [grid.width, grid.height].iter().all(|side| (self.min_side..=self.max_side).contains(side))
    }

    /// A board that every training board fits in.
    pub fn largest(&self, own: Grid) -> Grid {
        Grid { width: own.width.max(self.max_side), height: own.height.max(self.max_side) }
    }

    /// How much one move matters on this board, against one on the standard board.
    pub fn pace(&self, grid: Grid) -> f64 {
        (STANDARD_AREA / grid.area() as f64).powf(self.scaling).min(1.0)
    }

    /// The moves on this board that stand for so many on the standard board.
    pub fn stretch(&self, moves: u64, grid: Grid) -> u64 {
        if self.scaling > 0.0 {
            (moves as f64 * grid.area() as f64 / STANDARD_AREA).ceil() as u64
        } else {
            moves
        }
    }
}
