//! A square window centred on the head and turned so that the heading is up.

use tch::{Device, Kind, Tensor};

use super::field;
use crate::game::{Cell, Direction, Field, Grid};

const PLANES: i64 = 4;

/// Both windows always hold the whole board.
#[derive(Clone, Copy)]
pub enum Window {
    /// Wide enough for any pose: 19x19 on the standard board, most of it wall.
    Whole,
    /// The board and one line of wall: 11x11. What lies past one edge of the window shows at the
    /// opposite edge, behind that wall.
    Wrapped,
}

impl Window {
    fn side(self, grid: Grid) -> usize {
        let longest = grid.width.max(grid.height);
        match self {
            Self::Whole => 2 * longest - 1,
            // Odd, so that there is a centre to mirror about.
            Self::Wrapped => (longest + 1) | 1,
        }
    }

    pub fn size(self, grid: Grid) -> i64 {
        PLANES * self.side(grid).pow(2) as i64
    }

    /// The cell at each place of the window, row by row from the far left; `None` for a wall.
    fn cells(self, grid: Grid, head: Cell, heading: Direction) -> impl Iterator<Item = Option<Cell>> {
        let side = self.side(grid) as isize;
        let ([x, y], ahead, right) = (grid.xy(head), heading.step(), heading.turned_right(1).step());
        (0..side * side).map(move |place| {
            let (forwards, sideways) = (side / 2 - place / side, place % side - side / 2);
            // The whole window is too wide for this to bring a cell back onto the board.
            let along = |start: usize, ahead: isize, right: isize| {
                (start as isize + forwards * ahead + sideways * right).rem_euclid(side)
            };
            grid.cell(along(x, ahead.0, right.0) as usize, along(y, ahead.1, right.1) as usize)
        })
    }
}

pub struct HeadCentred {
    grid: Grid,
    side: i64,
    /// `[head and heading, place]`: the cell that shows there, or the area for a wall.
    cells: Tensor,
    /// `[code, plane]`. A cell's code is its moves until free; the apple's and the wall's follow.
    planes: Tensor,
}

/// Blocked; how long for, on a scale where half the board is 1; how soon free; apple.
fn planes(area: usize) -> Vec<[f32; PLANES as usize]> {
    let body = |moves: f32| [1.0, 2.0 * moves / area as f32, (-(moves - 1.0) / 6.0).exp(), 0.0];
    let (free, apple, wall) = ([0.0; 4], [0.0, 0.0, 0.0, 2.0], [1.0, 0.0, 0.0, 0.0]);
    [free].into_iter().chain((1..=area).map(|moves| body(moves as f32))).chain([apple, wall]).collect()
}

impl HeadCentred {
    pub fn new(window: Window, grid: Grid, device: Device) -> Self {
        let (area, side) = (grid.area(), window.side(grid) as i64);
        let poses = (0..area).flat_map(|head| Direction::ALL.map(|heading| (head, heading)));
        let cells = poses.flat_map(|(head, heading)| window.cells(grid, head, heading));
        let cells: Vec<i16> = cells.map(|cell| cell.unwrap_or(area) as i16).collect();
        Self {
            grid,
            side,
            cells: Tensor::from_slice(&cells).view([-1, side * side]).to(device),
            planes: Tensor::from_slice(planes(area).as_flattened()).view([-1, PLANES]).to(device),
        }
    }

    /// Maps `[batch, stack, frame]` to `[batch, stack, side, side, plane]`.
    pub fn see(&self, frames: &Tensor, kind: Kind) -> Tensor {
        let (area, stack) = (self.grid.area() as i64, frames.size()[1]);
        let is_single = frames.size()[0] == 1;
        let frames = frames.flatten(0, 1);
        let get = |name| field(&frames, self.grid, name);
        let (apple_code, wall_code) = (area + 1, area + 2);
        let codes = frames.narrow(1, 0, area).pad([0, 1], "constant", wall_code as f64);
        let codes = codes.scatter_value(1, &get(Field::Apple).unsqueeze(1), apple_code);

        let pose = get(Field::Head) * 4 + get(Field::Heading);
        let cells = self.cells.index_select(0, &pose).to_kind(Kind::Int64);
        let seen = codes.to_kind(Kind::Int).gather(1, &cells, false).view([-1]);
        let planes = self.planes.to_kind(kind);
        // A CPU looks up numbers far faster than rows, so a code's four planes pose as one wide
        // number. TorchScript cannot express that, and `export` traces a single state.
        let planes = if is_single {
            planes.index_select(0, &seen)
        } else {
            let wide = if kind == Kind::Float { Kind::ComplexDouble } else { Kind::Int64 };
            planes.view([-1]).view_dtype(wide).index_select(0, &seen).view_dtype(kind)
        };
        planes.view([-1, stack, self.side, self.side, PLANES])
    }

    /// Walls are dim, the body brighter towards the head, and the apple white.
    pub fn preview(&self, seen: &Tensor) -> Tensor {
        let [blocked, how_long, apple] = [0, 1, 3].map(|plane| seen.select(2, plane));
        let body = &how_long / how_long.max() * 0.4 + how_long.sign() * 0.15;
        blocked * 0.2 + body + apple / 2.0
    }
}
