//! Cells and directions.

use serde::Serialize;

/// `y * width + x`, with x running right and y down.
pub type Cell = usize;

/// Numbered clockwise, as frames and the wire store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Direction {
    Up,
    Right,
    Down,
    Left,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    /// Reads the low two bits.
    pub fn from_bits(bits: usize) -> Self {
        Self::ALL[bits % 4]
    }

    pub fn turned_right(self, quarters: usize) -> Self {
        Self::from_bits(self as usize + quarters)
    }

    pub fn reversed(self) -> Self {
        self.turned_right(2)
    }

    /// As seen with left and right swapped.
    pub fn mirrored(self) -> Self {
        Self::from_bits(4 - self as usize)
    }

    /// The change in x and y.
    pub fn step(self) -> (isize, isize) {
        [(0, -1), (1, 0), (0, 1), (-1, 0)][self as usize]
    }

    pub fn letter(self) -> char {
        ['U', 'R', 'D', 'L'][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
}

impl Grid {
    pub fn area(self) -> usize {
        self.width * self.height
    }

    pub fn xy(self, cell: Cell) -> [usize; 2] {
        [cell % self.width, cell / self.width]
    }

    /// `None` off the board.
    pub fn cell(self, x: usize, y: usize) -> Option<Cell> {
        (x < self.width && y < self.height).then(|| y * self.width + x)
    }

    pub fn neighbour(self, cell: Cell, direction: Direction) -> Option<Cell> {
        let ([x, y], (dx, dy)) = (self.xy(cell), direction.step());
        self.cell(x.checked_add_signed(dx)?, y.checked_add_signed(dy)?)
    }

    /// `None` unless the cells are neighbours.
    pub fn direction(self, from: Cell, to: Cell) -> Option<Direction> {
        Direction::ALL.into_iter().find(|&direction| self.neighbour(from, direction) == Some(to))
    }

    pub fn mirrored(self, cell: Cell) -> Cell {
        let [x, y] = self.xy(cell);
        y * self.width + self.width - 1 - x
    }
}
