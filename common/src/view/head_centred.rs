//! A square window centred on the head and turned so that the heading is up.

use tch::{Device, Kind, Tensor};

use super::{field, table};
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

    fn place(self, grid: Grid, head: Cell, heading: Direction, cell: Cell) -> usize {
        let side = self.side(grid) as isize;
        let [dx, dy] = [0, 1].map(|axis| grid.xy(cell)[axis] as isize - grid.xy(head)[axis] as isize);
        let along = |(x, y): (isize, isize)| (side / 2 + dx * x + dy * y).rem_euclid(side);
        (along(heading.reversed().step()) * side + along(heading.turned_right(1).step())) as usize
    }
}

pub struct HeadCentred {
    grid: Grid,
    side: i64,
    /// `[head and heading, cell]`: where in the window the cell shows.
    places: Tensor,
    /// `[plane, code]`. A cell's code is its moves until free, or the area plus one for the apple.
    planes: Tensor,
    /// `[plane, place]`: a window of nothing but wall.
    walls: Tensor,
}

/// Blocked; how long for, on a scale where half the board is 1; how soon free; apple.
fn planes_of(code: usize, area: usize) -> [f32; PLANES as usize] {
    let moves = code as f32;
    match code {
        0 => [0.0; 4],
        _ if code > area => [0.0, 0.0, 0.0, 2.0],
        _ => [1.0, 2.0 * moves / area as f32, (-(moves - 1.0) / 6.0).exp(), 0.0],
    }
}

impl HeadCentred {
    pub fn new(window: Window, grid: Grid, device: Device) -> Self {
        let (area, side) = (grid.area(), window.side(grid) as i64);
        let poses = (0..area).flat_map(|head| Direction::ALL.map(|heading| (head, heading)));
        let places = poses
            .flat_map(|(head, heading)| (0..area).map(move |cell| window.place(grid, head, heading, cell)));
        let planes: Vec<f32> = (0..=area + 1).flat_map(|code| planes_of(code, area)).collect();
        Self {
            grid,
            side,
            places: table(places, device).view([-1, area as i64]),
            planes: Tensor::from_slice(&planes).view([-1, PLANES]).tr().contiguous().to(device),
            walls: Tensor::from_slice(&[1f32, 0.0, 0.0, 0.0])
                .unsqueeze(1)
                .repeat([1, side * side])
                .to(device),
        }
    }

    /// Maps `[batch, stack, frame]` to `[batch, stack, plane, side, side]`.
    pub fn see(&self, frames: &Tensor, kind: Kind) -> Tensor {
        let (area, stack) = (self.grid.area() as i64, frames.size()[1]);
        let frames = frames.flatten(0, 1);
        let get = |name| field(&frames, self.grid, name);
        let mut cells = frames.narrow(1, 0, area).to_kind(Kind::Int64);
        let codes = cells.scatter_value_(1, &get(Field::Apple).unsqueeze(1), area + 1).view([-1]);
        // On a CPU, four lookups of one number are faster than one lookup of four.
        let planes = self.planes.to_kind(kind).unbind(0);
        let values: Vec<Tensor> =
            planes.iter().map(|plane| plane.index_select(0, &codes).view([-1, area])).collect();
        let values = Tensor::stack(&values, 1);

        let pose = get(Field::Head) * 4 + get(Field::Heading);
        let places = self.places.index_select(0, &pose).unsqueeze(1).expand_as(&values);
        let mut windows = self.walls.to_kind(kind).unsqueeze(0).index_select(0, &pose.zeros_like());
        windows.scatter_(2, &places, &values).view([-1, stack, PLANES, self.side, self.side])
    }

    /// Walls are dim, the body brighter towards the head, and the apple white.
    pub fn preview(&self, seen: &Tensor) -> Tensor {
        let [blocked, how_long, apple] = [0, 1, 3].map(|plane| seen.get(plane));
        let body = &how_long / how_long.max() * 0.4 + how_long.sign() * 0.15;
        blocked * 0.2 + body + apple / 2.0
    }
}
