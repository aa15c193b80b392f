//! Cells, directions and the sizes of boards.

use std::ops::RangeInclusive;

use serde::Serialize;

/// x runs right and y down, from 0. A cell may lie off the board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cell(pub i16, pub i16);

impl Cell {
    #[inline]
    pub fn step(self, direction: Direction) -> Self {
        let Self(dx, dy) = direction.offset();
        Self(self.0 + dx, self.1 + dy)
    }

    /// The cell that lies so far ahead, and so far to the right, of one who looks along `heading`.
    pub const fn seen_from(self, heading: Direction, ahead: i16, right: i16) -> Self {
        let Self(dx, dy) = heading.offset();
        Self(self.0 + ahead * dx - right * dy, self.1 + ahead * dy + right * dx)
    }

    /// `None` unless the cells are neighbours.
    pub fn direction_to(self, other: Self) -> Option<Direction> {
        Direction::ALL.into_iter().find(|&direction| self.step(direction) == other)
    }
}

/// Numbered clockwise, as frames and the wire store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Up,
    Right,
    Down,
    Left,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    /// Reads the low two bits.
    #[inline]
    pub fn from_bits(bits: usize) -> Self {
        Self::ALL[bits % 4]
    }

    #[inline]
    pub fn turned_right(self, quarters: usize) -> Self {
        Self::from_bits(self as usize + quarters)
    }

    #[inline]
    pub fn reversed(self) -> Self {
        self.turned_right(2)
    }

    /// As seen with left and right swapped.
    pub fn mirrored(self) -> Self {
        Self::from_bits(4 - self as usize)
    }

    #[inline]
    pub const fn offset(self) -> Cell {
        const OFFSETS: [Cell; 4] = [Cell(0, -1), Cell(1, 0), Cell(0, 1), Cell(-1, 0)];
        OFFSETS[self as usize]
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
    /// The lengths that a side may have.
    pub const SIDES: RangeInclusive<usize> = 4..=32;

    #[inline]
    pub fn area(self) -> usize {
        self.width * self.height
    }

    #[inline]
    pub fn contains(self, Cell(x, y): Cell) -> bool {
        (x as usize) < self.width && (y as usize) < self.height
    }

    /// A cell's number, `y * width + x`, as files and the wire hold it.
    #[inline]
    pub fn number(self, Cell(x, y): Cell) -> usize {
        y as usize * self.width + x as usize
    }

    /// The inverse of [`Self::number`].
    pub fn cell(self, number: usize) -> Cell {
        Cell((number % self.width) as i16, (number / self.width) as i16)
    }

    /// In the order of their numbers.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.height as i16).flat_map(move |y| (0..self.width as i16).map(move |x| Cell(x, y)))
    }

    /// The cells between `cell` and the wall that lies in `direction`.
    #[inline]
    pub fn room(self, Cell(x, y): Cell, direction: Direction) -> i16 {
        [y, self.width as i16 - 1 - x, self.height as i16 - 1 - y, x][direction as usize]
    }
}

impl std::fmt::Display for Grid {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl std::str::FromStr for Grid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.trim().parse().ok().filter(|side| Self::SIDES.contains(side));
        let grid = |(width, height)| Some(Self { width: side(width)?, height: side(height)? });
        text.split_once(['x', 'X', '×']).and_then(grid).ok_or("expected WIDTHxHEIGHT, from 4x4 to 32x32")
    }
}
