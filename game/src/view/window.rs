//! The whole board in a square window, centred on the head and turned so that the heading is up.

use super::preview::level;
use super::whole::{self, Field};
use crate::{Cell, Direction, Grid};

pub const PLANES: usize = 4;

#[derive(Clone, Copy)]
pub enum Reach {
    /// Wide enough for any pose: 19x19 on the standard board, most of it wall.
    Whole,
    /// The board and one line of wall: 11x11. What lies past one edge of the window shows at the
    /// opposite edge, behind that wall.
    Wrapped,
}

impl Reach {
    fn side(self, grid: Grid) -> usize {
        let longest = grid.width.max(grid.height);
        match self {
            Self::Whole => 2 * longest - 1,
            // Odd, so that there is a centre to mirror about.
            Self::Wrapped => (longest + 1) | 1,
        }
    }

    pub(super) fn inputs(self, grid: Grid) -> usize {
        PLANES * self.side(grid).pow(2)
    }
}

pub struct Window {
    pub grid: Grid,
    pub places: usize,
    /// `[head, heading, place]`: the number of the cell that shows there, or the area for a wall.
    /// Places run row by row, from the far left.
    pub cells: Vec<i16>,
    /// For each code: blocked; how long for, on a scale where half the board is 1; how soon free;
    /// apple. A cell's code is its moves until free, and the apple's and the wall's follow those.
    pub planes: Vec<[f32; PLANES]>,
}

impl Window {
    pub(super) fn new(reach: Reach, grid: Grid) -> Self {
        let (area, side) = (grid.area(), reach.side(grid) as i16);
        let shown = |(head, heading): (Cell, Direction)| {
            (0..side * side).map(move |place| {
                let Cell(x, y) = head.seen_from(heading, side / 2 - place / side, place % side - side / 2);
                // The whole window is too wide for this to bring a cell back onto the board.
                let cell = Cell(x.rem_euclid(side), y.rem_euclid(side));
                (if grid.contains(cell) { grid.number(cell) } else { area }) as i16
            })
        };
        let poses = grid.cells().flat_map(|head| Direction::ALL.map(|heading| (head, heading)));
        let body = |moves: f32| [1.0, 2.0 * moves / area as f32, (-(moves - 1.0) / 6.0).exp(), 0.0];
        let (free, apple, wall) = ([0.0; 4], [0.0, 0.0, 0.0, 2.0], [1.0, 0.0, 0.0, 0.0]);
        let planes =
            [free].into_iter().chain((1..=area).map(|moves| body(moves as f32))).chain([apple, wall]);
        Self {
            grid,
            places: (side * side) as usize,
            cells: poses.flat_map(shown).collect(),
            planes: planes.collect(),
        }
    }

    /// Each frame becomes `[row, column, plane]`.
    pub(super) fn encode(&self, frames: &[i16], inputs: &mut [f32]) {
        const LARGEST: usize = *Grid::SIDES.end();
        let (grid, area, mut codes) = (self.grid, self.grid.area(), [0; LARGEST * LARGEST + 1]);
        let windows = inputs.as_chunks_mut().0.chunks_mut(self.places);
        for (frame, window) in frames.chunks(whole::frame_size(grid)).zip(windows) {
            codes[..area].copy_from_slice(&frame[..area]);
            (codes[Field::Apple.of(grid, frame)], codes[area]) = (area as i16 + 1, area as i16 + 2);
            let pose = Field::Head.of(grid, frame) * 4 + Field::Heading.of(grid, frame);
            for (planes, &cell) in window.iter_mut().zip(&self.cells[pose * self.places..]) {
                *planes = self.planes[codes[cell as usize] as usize];
            }
        }
    }

    pub(super) fn preview(&self, frame: &[i16]) -> Vec<f32> {
        let mut window = vec![[0.0; PLANES]; self.places];
        self.encode(frame, window.as_flattened_mut());
        let longest = window[self.places / 2][1];
        window
            .iter()
            .map(|&[blocked, how_long, _, apple]| level(blocked, how_long / longest) + apple / 2.0)
            .collect()
    }
}
