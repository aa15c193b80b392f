//! A position: the snake, the apple, and the moves since the last one. A move costs the same
//! however long the snake is.

use crate::{Cell, Direction, Grid};

/// The board has a border of wall this wide, so that a look around the head needs no bounds.
pub(crate) const BORDER: usize = 3;

/// A square is free, wall, or `BODY + 4 x clock + direction`: the clock as the head entered it, and
/// the direction in which the head left.
const FREE: u16 = 0;
const WALL: u16 = 1;
const BODY: u16 = 1 << 15;

#[derive(Clone, Debug)]
pub struct Board {
    grid: Grid,
    squares: Box<[u16]>,
    /// Four times the moves made, wrapping.
    clock: u16,
    head: Cell,
    tail: Cell,
    apple: Cell,
    heading: Direction,
    length: u16,
    hunger: u16,
}

/// What it takes to take back the next move.
#[derive(Clone, Copy, Debug)]
pub struct Undo {
    tail: Cell,
    apple: Cell,
    heading: Direction,
    hunger: u16,
}

impl Board {
    /// `None` unless `snake` (head first) is a path of two or more distinct cells, and the apple
    /// lies on a free one.
    pub fn new(grid: Grid, snake: &[Cell], apple: Cell, hunger: u16) -> Option<Self> {
        let (&tail, rest) = snake.split_last().filter(|(_, rest)| !rest.is_empty())?;
        let squares = vec![WALL; (grid.width + 2 * BORDER) * (grid.height + 2 * BORDER) + 1].into();
        let heading = Direction::Right;
        let mut board = Self { grid, squares, clock: 0, head: tail, tail, apple, heading, length: 1, hunger };
        grid.cells().for_each(|cell| *board.square_mut(cell) = FREE);
        board.is_free(tail).then_some(())?;
        for &cell in rest.iter().rev() {
            let direction = board.head.direction_to(cell).filter(|_| board.is_free(cell))?;
            board.push_head(direction);
            board.length += 1;
        }
        board.is_free(apple).then_some(board)
    }

    #[inline]
    pub fn grid(&self) -> Grid {
        self.grid
    }

    #[inline]
    pub fn head(&self) -> Cell {
        self.head
    }

    #[inline]
    pub fn tail(&self) -> Cell {
        self.tail
    }

    /// On a full board, the last apple, under the head.
    #[inline]
    pub fn apple(&self) -> Cell {
        self.apple
    }

    #[inline]
    pub fn heading(&self) -> Direction {
        self.heading
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.length.into()
    }

    /// The moves since the last apple, or since the start.
    #[inline]
    pub fn hunger(&self) -> u16 {
        self.hunger
    }

    #[inline]
    pub fn is_free(&self, cell: Cell) -> bool {
        self.grid.contains(cell) && self.squares[self.index(cell)] == FREE
    }

    /// The moves until the snake leaves a cell: 1 at the tail, the length at the head, 0 elsewhere.
    #[inline]
    pub fn moves_left(&self, cell: Cell) -> usize {
        usize::from(self.code(self.squares[self.index(cell)]) / 4)
    }

    /// Head first.
    pub fn snake(&self) -> Vec<Cell> {
        let cells = std::iter::successors(Some(self.tail), |&cell| Some(self.after(cell)));
        let mut snake: Vec<Cell> = cells.take(self.length()).collect();
        snake.reverse();
        snake
    }

    /// Moves the head onto a neighbour that is free, or is the tail. On the apple the snake grows,
    /// and the next apple has yet to be placed.
    #[inline]
    pub fn advance(&mut self, direction: Direction) {
        if self.head.step(direction) == self.apple {
            (self.length, self.hunger) = (self.length + 1, 0);
        } else {
            let left = self.tail;
            self.tail = self.after(left);
            *self.square_mut(left) = FREE;
            self.hunger = self.hunger.saturating_add(1);
        }
        self.push_head(direction);
    }

    /// `cell` must be free.
    #[inline]
    pub fn place_apple(&mut self, cell: Cell) {
        self.apple = cell;
    }

    #[inline]
    pub fn undo(&self) -> Undo {
        Undo { tail: self.tail, apple: self.apple, heading: self.heading, hunger: self.hunger }
    }

    /// Takes back the last move, given the [`Self::undo`] from just before it.
    pub fn take_back(&mut self, Undo { tail, apple, heading, hunger }: Undo) {
        *self.square_mut(self.head) = FREE;
        self.head = self.head.step(self.heading.reversed());
        self.clock = self.clock.wrapping_sub(4);
        match tail.direction_to(self.tail) {
            Some(left) => *self.square_mut(tail) = body(self.clock.wrapping_sub(4 * (self.length - 1)), left),
            None => self.length -= 1,
        }
        (self.tail, self.apple, self.heading, self.hunger) = (tail, apple, heading, hunger);
    }

    /// The free cell that has `skip` others before it, in the order of their numbers.
    pub(crate) fn nth_free(&self, mut skip: usize) -> Option<Cell> {
        for y in 0..self.grid.height as i16 {
            let row = &self.squares[self.index(Cell(0, y))..][..self.grid.width];
            let free = row.iter().filter(|&&square| square == FREE).count();
            if skip < free {
                return (0..)
                    .zip(row)
                    .filter(|(_, square)| **square == FREE)
                    .nth(skip)
                    .map(|(x, _)| Cell(x, y));
            }
            skip -= free;
        }
        None
    }

    /// The codes of the square of cells that reach to the [`BORDER`] around the head, unturned. Each
    /// row has one more, which makes it a whole vector.
    #[inline(always)]
    pub(crate) fn around_head(&self) -> [[i16; 2 * BORDER + 2]; 2 * BORDER + 2] {
        let (corner, mut rows) = (self.index(self.head) - BORDER * (self.stride() + 1), [[0; _]; _]);
        for (y, row) in rows.iter_mut().take(2 * BORDER + 1).enumerate() {
            let squares = &self.squares[corner + y * self.stride()..][..row.len()];
            *row = std::array::from_fn(|x| squares[x] as i16);
        }
        rows.as_flattened_mut().iter_mut().for_each(|square| *square = self.code(*square as u16) as i16);
        rows
    }

    /// 0 if free, 1 if wall, or else 4 x moves left + the body's direction, in right turns from the
    /// heading.
    #[inline(always)]
    fn code(&self, square: u16) -> u16 {
        let moves_left = square.wrapping_sub(self.clock.wrapping_sub(4 * self.length)) & !BODY & !3;
        if square < BODY { square } else { moves_left | square.wrapping_sub(self.heading as u16) & 3 }
    }

    /// The next cell of the body, towards the head.
    #[inline]
    fn after(&self, cell: Cell) -> Cell {
        cell.step(Direction::from_bits(self.squares[self.index(cell)].into()))
    }

    #[inline]
    fn push_head(&mut self, direction: Direction) {
        *self.square_mut(self.head) = body(self.clock, direction);
        (self.head, self.heading) = (self.head.step(direction), direction);
        self.clock = self.clock.wrapping_add(4);
        *self.square_mut(self.head) = body(self.clock, direction);
    }

    #[inline]
    fn stride(&self) -> usize {
        self.grid.width + 2 * BORDER
    }

    #[inline]
    fn index(&self, Cell(x, y): Cell) -> usize {
        (y + BORDER as i16) as usize * self.stride() + (x + BORDER as i16) as usize
    }

    #[inline]
    fn square_mut(&mut self, cell: Cell) -> &mut u16 {
        &mut self.squares[self.index(cell)]
    }
}

#[inline]
fn body(clock: u16, direction: Direction) -> u16 {
    BODY | clock | direction as u16
}

impl PartialEq for Board {
    fn eq(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|board| (board.grid, board.snake(), board.apple, board.hunger));
        ours == theirs
    }
}
