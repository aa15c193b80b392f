//! The frame of the views that show the whole board. It has one number a cell, row by row: the
//! moves until the snake leaves it. Then come the [`Field`]s.

use crate::{Board, Cell, Direction, Grid};

#[derive(Clone, Copy)]
pub enum Field {
    Head,
    Apple,
    Heading,
    Length,
}

impl Field {
    /// Its place in a frame.
    pub fn index(self, grid: Grid) -> usize {
        grid.area() + self as usize
    }

    pub fn of(self, grid: Grid, frame: &[i16]) -> usize {
        frame[self.index(grid)] as usize
    }
}

pub fn frame_size(grid: Grid) -> usize {
    grid.area() + 4
}

pub fn capture(board: &Board, frame: &mut [i16]) {
    let grid = board.grid();
    let (cells, fields) = frame.split_at_mut(grid.area());
    for (row, y) in cells.chunks_mut(grid.width).zip(0..) {
        row.iter_mut().zip(0..).for_each(|(number, x)| *number = board.moves_left(Cell(x, y)) as i16);
    }
    let numbers =
        [grid.number(board.head()), grid.number(board.apple()), board.heading() as usize, board.length()];
    fields.copy_from_slice(&numbers.map(|number| number as i16));
}

pub(super) fn mirror(grid: Grid, frame: &mut [i16]) {
    frame[..grid.area()].chunks_mut(grid.width).for_each(<[i16]>::reverse);
    for field in [Field::Head, Field::Apple] {
        let Cell(x, y) = grid.cell(field.of(grid, frame));
        frame[field.index(grid)] = grid.number(Cell(grid.width as i16 - 1 - x, y)) as i16;
    }
    frame[Field::Heading.index(grid)] =
        Direction::from_bits(Field::Heading.of(grid, frame)).mirrored() as i16;
}

pub(super) fn is_in_range(grid: Grid, frame: &[i16]) -> bool {
    frame.iter().all(|&number| (number as usize) < grid.area()) && Field::Heading.of(grid, frame) < 4
}
