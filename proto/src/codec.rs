//! The bytes of a tick: a whole board when a game starts, then only what each move changed.
//! `Tick` in `snakepit.proto` describes them.

use anyhow::{Context, Result, bail, ensure};
use snakepit_game::{Board, Direction, End, Grid, Outcome};

const GREW: u8 = 4;
const WHOLE: u8 = 8;

/// The most bytes that one board can take.
pub fn max_bytes(grid: Grid) -> usize {
    11 + grid.area().div_ceil(4)
}

pub fn encode_whole(board: &Board, bytes: &mut Vec<u8>) {
    let grid = board.grid();
    bytes.extend([WHOLE, grid.width as u8, grid.height as u8]);
    for number in
        [grid.number(board.head()), grid.number(board.apple()), board.length(), board.hunger().into()]
    {
        bytes.extend((number as u16).to_le_bytes());
    }
    let path: Vec<_> = board.snake().windows(2).filter_map(|pair| pair[0].direction_to(pair[1])).collect();
    bytes.extend(path.chunks(4).map(|four| four.iter().rfold(0, |byte, &step| byte << 2 | step as u8)));
}

/// Encodes a board that is one move on from the last one sent.
#[inline]
pub fn encode_change(board: &Board, bytes: &mut Vec<u8>) {
    let grew = board.hunger() == 0;
    bytes.push(board.heading() as u8 + if grew { GREW } else { 0 });
    if grew {
        bytes.extend((board.grid().number(board.apple()) as u16).to_le_bytes());
    }
}

/// Reads one record off the front of `bytes` into `place`, which holds the game's previous board, if
/// any. Returns the board, and whether it starts a game. Whatever the bytes, that board is legal.
#[inline]
pub fn decode<'a>(place: &'a mut Option<Board>, bytes: &mut &[u8]) -> Result<(&'a Board, bool)> {
    match take(bytes, 1)?[0] {
        WHOLE => Ok((place.insert(decode_whole(bytes)?), true)),
        tag if tag < WHOLE => {
            let board = place.as_mut().context("a game must start with a whole board")?;
            decode_change(board, tag, bytes)?;
            Ok((board, false))
        }
        tag => bail!("unknown frame tag {tag}"),
    }
}

/// A game in progress: its whole board, its moves so far in 32 bits, and whether it is practice.
pub fn encode_position(board: &Board, moves: u64, is_practice: bool, bytes: &mut Vec<u8>) {
    encode_whole(board, bytes);
    bytes.extend((moves as u32).to_le_bytes().into_iter().chain([is_practice.into()]));
}

pub fn decode_position(bytes: &mut &[u8]) -> Result<(Board, u64, bool)> {
    ensure!(take(bytes, 1)? == [WHOLE], "a position must start with a whole board");
    let (board, low, high) = (decode_whole(bytes)?, number(bytes)?, number(bytes)?);
    Ok((board, (high << 16 | low) as u64, take(bytes, 1)? != [0]))
}

fn decode_whole(bytes: &mut &[u8]) -> Result<Board> {
    let grid = take(bytes, 2).map(|sides| Grid { width: sides[0].into(), height: sides[1].into() })?;
    ensure!([grid.width, grid.height].iter().all(|side| Grid::SIDES.contains(side)), "no board is {grid}");
    let (head, apple, length, hunger) = (number(bytes)?, number(bytes)?, number(bytes)?, number(bytes)?);
    ensure!((2..grid.area()).contains(&length), "a snake of length {length} does not fit the board");
    let path = take(bytes, (length - 1).div_ceil(4))?;
    let mut snake = Vec::with_capacity(length);
    snake.push(grid.cell(head));
    for i in 0..length - 1 {
        snake.push(snake[i].step(Direction::from_bits(usize::from(path[i / 4] >> (i % 4 * 2)))));
    }
    Board::new(grid, &snake, grid.cell(apple), hunger as u16)
        .context("the snake or the apple is not on a free cell")
}

#[inline]
fn decode_change(board: &mut Board, tag: u8, bytes: &mut &[u8]) -> Result<()> {
    let direction = Direction::from_bits(tag.into());
    let to = board.head().step(direction);
    ensure!(board.is_free(to) || to == board.tail(), "the snake leaves the board, or crosses itself");
    let grew = tag & GREW != 0;
    ensure!(grew == (to == board.apple()), "the snake must grow on the apple, and only there");
    if !grew {
        board.advance(direction);
        return Ok(());
    }
    let apple = board.grid().cell(number(bytes)?);
    ensure!(board.is_free(apple) && apple != to, "the apple is not on a free cell");
    board.advance(direction);
    board.place_apple(apple);
    Ok(())
}

#[inline]
fn number(bytes: &mut &[u8]) -> Result<usize> {
    take(bytes, 2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]).into())
}

#[inline]
fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    bytes.split_off(..count).context("the frames end early")
}

/// One byte of `Tick.moves`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub action: u8,
    /// The wire does not tell one way of losing from another.
    pub outcome: Outcome,
    pub is_practice: bool,
}

impl Move {
    const OUTCOMES: [Outcome; 4] =
        [Outcome::Moved, Outcome::Ended(End::Body), Outcome::Ate, Outcome::Ended(End::Won)];

    #[inline]
    pub fn encode(self) -> u8 {
        let outcome = match self.outcome {
            Outcome::Moved => 0,
            Outcome::Ended(End::Wall | End::Body | End::Starved) => 1,
            Outcome::Ate => 2,
            Outcome::Ended(End::Won) => 3,
        };
        self.action | outcome << 2 | u8::from(self.is_practice) << 4
    }

    #[inline]
    pub fn decode(byte: u8) -> Result<Self> {
        ensure!(byte < 32, "the move's flags, {byte}, are not possible");
        Ok(Self {
            action: byte & 3,
            outcome: Self::OUTCOMES[usize::from(byte >> 2 & 3)],
            is_practice: byte >= 16,
        })
    }
}
