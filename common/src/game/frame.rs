//! A frame: the board, losslessly, as the row of numbers that the replay stores and views read.

use super::{Cell, Direction, Grid};

/// The numbers that follow a frame's cells.
#[derive(Clone, Copy)]
pub enum Field {
    Head,
    Apple,
    Heading,
    Length,
}

/// One number a cell, row by row: the moves until the snake leaves it, so 1 at the tail, the length
/// at the head and 0 where it is free. Then the [`Field`]s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    grid: Grid,
    values: Vec<i16>,
}

impl Frame {
    pub fn size(grid: Grid) -> usize {
        grid.area() + 4
    }

    /// `None` unless `snake` (head first) is a path of two or more distinct cells, and the apple
    /// lies on a free one.
    pub fn new(grid: Grid, snake: &[Cell], apple: Cell) -> Option<Self> {
        let mut frame = Self { grid, values: vec![0; Self::size(grid)] };
        for (&cell, moves_left) in snake.iter().rev().zip(1..) {
            frame.is_free(cell).then(|| frame.values[cell] = moves_left)?;
        }
        snake.windows(2).try_for_each(|pair| grid.direction(pair[0], pair[1]).map(drop))?;
        frame.set(Field::Heading, grid.direction(*snake.get(1)?, snake[0])? as usize);
        frame.set(Field::Head, snake[0]);
        frame.set(Field::Length, snake.len());
        frame.is_free(apple).then(|| frame.place_apple(apple))?;
        Some(frame)
    }

    pub fn grid(&self) -> Grid {
        self.grid
    }

    pub fn values(&self) -> &[i16] {
        &self.values
    }

    pub fn cells(&self) -> &[i16] {
        &self.values[..self.grid.area()]
    }

    pub fn head(&self) -> Cell {
        self.get(Field::Head)
    }

    /// On a full board, the last apple, under the head.
    pub fn apple(&self) -> Cell {
        self.get(Field::Apple)
    }

    pub fn heading(&self) -> Direction {
        Direction::from_bits(self.get(Field::Heading))
    }

    pub fn length(&self) -> usize {
        self.get(Field::Length)
    }

    pub fn is_free(&self, cell: Cell) -> bool {
        self.cells().get(cell) == Some(&0)
    }

    /// Head first.
    pub fn snake(&self) -> Vec<Cell> {
        let mut snake = vec![0; self.length()];
        for (cell, &moves_left) in self.cells().iter().enumerate().filter(|(_, left)| **left > 0) {
            snake[self.length() - moves_left as usize] = cell;
        }
        snake
    }

    /// Moves the head onto its neighbour `to`, which is free or the tail. On the apple it grows.
    pub(crate) fn advance(&mut self, direction: Direction, to: Cell) {
        if to == self.apple() {
            self.set(Field::Length, self.length() + 1);
        } else {
            let area = self.grid.area();
            self.values[..area].iter_mut().for_each(|moves_left| *moves_left = (*moves_left - 1).max(0));
        }
        self.values[to] = self.length() as i16;
        self.set(Field::Head, to);
        self.set(Field::Heading, direction as usize);
    }

    pub(crate) fn place_apple(&mut self, cell: Cell) {
        self.set(Field::Apple, cell);
    }

    fn get(&self, field: Field) -> usize {
        self.values[self.grid.area() + field as usize] as usize
    }

    fn set(&mut self, field: Field, value: usize) {
        self.values[self.grid.area() + field as usize] = value as i16;
    }
}
