//! Swaps left and right in frames and actions. The rules are symmetric, so this makes new data.

use tch::{Device, Kind, Tensor};

use super::{field, table};
use crate::game::{Direction, Field, Grid};
use crate::settings::Rules;

pub struct Mirror {
    grid: Grid,
    cells: Tensor,
    headings: Tensor,
    actions: Tensor,
}

impl Mirror {
    pub fn new(rules: &Rules, device: Device) -> Self {
        let grid = rules.grid();
        Self {
            grid,
            cells: table((0..grid.area()).map(|cell| grid.mirrored(cell)), device),
            headings: table(Direction::ALL.map(|heading| heading.mirrored() as usize), device),
            actions: table((0..rules.actions.count()).map(|action| rules.actions.mirrored(action)), device),
        }
    }

    /// The last axis is the frame.
    pub fn frames(&self, frames: &Tensor) -> Tensor {
        let cells = frames.narrow(-1, 0, self.grid.area() as i64);
        let get = |name| field(frames, self.grid, name);
        let fields = [
            self.cells.take(&get(Field::Head)),
            self.cells.take(&get(Field::Apple)),
            self.headings.take(&get(Field::Heading)),
            get(Field::Length),
        ];
        let cells = cells.gather(-1, &self.cells.expand_as(&cells), false);
        Tensor::cat(&[cells, Tensor::stack(&fields, -1).to_kind(Kind::Int16)], -1)
    }

    pub fn actions(&self, actions: &Tensor) -> Tensor {
        self.actions.take(actions)
    }
}
