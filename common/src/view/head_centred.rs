//! A window centred on the head and turned so that the heading is up, showing the whole board.

use tch::{Device, Kind, Tensor};

use super::{field, table};
use crate::game::{Direction, Field, Grid};

pub fn x(name: &str) -> i64 { std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(0) }

pub struct HeadCentred {
    grid: Grid,
    /// `[poses, places]`: the cell at each place of the window, or the area for a wall.
    cells_seen: Tensor,
    places: Tensor,
    planes: i64,
}

impl HeadCentred {
    pub fn new(grid: Grid, device: Device) -> Self {
        let side = Self::side(grid) as isize;
        let reach = side / 2;
        let wrap = x("X_WRAP") != 0;
        let poses = (0..grid.area()).flat_map(|head| Direction::ALL.map(|heading| (head, heading)));
        let cells: Vec<usize> = poses.flat_map(|(head, heading)| {
            let ([x, y], ahead, right) = (grid.xy(head), heading.step(), heading.turned_right(1).step());
            (0..side * side).map(move |place| {
                let (forwards, sideways) = (reach - place / side, place % side - reach);
                let mut x = x as isize + forwards * ahead.0 + sideways * right.0;
                let mut y = y as isize + forwards * ahead.1 + sideways * right.1;
                if wrap { x = x.rem_euclid(side); y = y.rem_euclid(side); }
                grid.cell(x as usize, y as usize).unwrap_or(grid.area())
            })
        }).collect();
        let mut places = vec![0; grid.area() * 4 * grid.area()];
        for (pose, row) in cells.chunks((side * side) as usize).enumerate() {
            for (place, &cell) in row.iter().enumerate() { if cell < grid.area() { places[pose * grid.area() + cell] = place; } }
        }
        Self { grid, cells_seen: table(cells, device).view([-1, (side * side) as i64]), places: table(places, device), planes: 4 - x("X_DROP") }
    }

    fn side(grid: Grid) -> usize {
        if x("X_WRAP") != 0 { (grid.width.max(grid.height) + 1) | 1 } else { 2 * grid.width.max(grid.height) - 1 }
    }

    pub fn size(grid: Grid) -> i64 {
        (4 - x("X_DROP")) * Self::side(grid).pow(2) as i64 + 4
    }

    pub fn see(&self, frames: &Tensor, kind: Kind) -> Tensor {
        let (area, stack) = (self.grid.area() as i64, frames.size()[1]);
        let frames = frames.flatten(0, 1);
        let get = |name| field(&frames, self.grid, name);
        let pose = get(Field::Head) * 4 + get(Field::Heading);
        let cells = frames.narrow(1, 0, area).to_kind(kind).pad([0, 1], "constant", -1.0);
        let mut seen = cells.gather(1, &self.cells_seen.index_select(0, &pose), false);
        let blocked = seen.abs().clamp_max_(1.0);
        let mut moves_left = seen.relu_();
        let soon = (&moves_left * (-1.0 / 6.0) + 1.0 / 6.0).exp_() * moves_left.clamp_max(1.0);
        let place = self.places.take(&(pose * area + get(Field::Apple))).unsqueeze(1);
        let length = (get(Field::Length).to_kind(kind) * (2.0 / area as f64)).unsqueeze(1).expand([-1, 4], false);
        let apple = blocked.zeros_like().scatter_value_(1, &place, 2.0);
        if self.planes == 3 {
            Tensor::cat(&[blocked, soon, apple, length], 1)
        } else {
            Tensor::cat(&[blocked, moves_left.g_mul_scalar_(2.0 / area as f64), soon, apple, length], 1)
        }.view([-1, stack, Self::size(self.grid)]).transpose(1, 2)
    }

    pub fn preview(&self, seen: &Tensor) -> Tensor {
        seen.shallow_clone()
    }
}
