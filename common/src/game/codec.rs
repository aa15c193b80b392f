//! Frames on the wire: a whole board when a game starts, then only what each move changed.
//! `Tick.frames` in `snakepit.proto` describes the bytes.

use anyhow::{Context, Result, bail, ensure};

use super::{Cell, Direction, Frame, Grid};

const GREW: u8 = 4;
const WHOLE: u8 = 8;

/// The most bytes that one frame can take.
pub fn max_bytes(grid: Grid) -> usize {
    7 + grid.area().div_ceil(4)
}

pub fn encode_whole(frame: &Frame, bytes: &mut Vec<u8>) {
    bytes.push(WHOLE);
    for number in [frame.head(), frame.apple(), frame.length()] {
        bytes.extend((number as u16).to_le_bytes());
    }
    let snake = frame.snake();
    let path: Vec<_> = snake.windows(2).filter_map(|pair| frame.grid().direction(pair[0], pair[1])).collect();
    bytes.extend(path.chunks(4).map(|four| four.iter().rfold(0, |byte, &step| byte << 2 | step as u8)));
}

/// Encodes a frame that is one move on from the last one sent.
pub fn encode_change(frame: &Frame, grew: bool, bytes: &mut Vec<u8>) {
    bytes.push(frame.heading() as u8 + if grew { GREW } else { 0 });
    if grew {
        bytes.extend((frame.apple() as u16).to_le_bytes());
    }
}

/// Reads one record off the front of `bytes`, and says whether it starts a game. Whatever the
/// bytes, a frame that comes out is a legal board.
pub fn decode(grid: Grid, previous: Option<Frame>, bytes: &mut &[u8]) -> Result<(Frame, bool)> {
    match take(bytes, 1)?[0] {
        WHOLE => Ok((decode_whole(grid, bytes)?, true)),
        tag if tag < WHOLE => {
            let previous = previous.context("a game must start with a whole board")?;
            Ok((decode_change(previous, tag, bytes)?, false))
        }
        tag => bail!("unknown frame tag {tag}"),
    }
}

fn decode_whole(grid: Grid, bytes: &mut &[u8]) -> Result<Frame> {
    let (head, apple, length) = (number(bytes)?, number(bytes)?, number(bytes)?);
    ensure!((2..grid.area()).contains(&length), "a snake of length {length} does not fit the board");
    let path = take(bytes, (length - 1).div_ceil(4))?;
    let mut snake: Vec<Cell> = vec![head];
    for i in 0..length - 1 {
        let step = Direction::from_bits(usize::from(path[i / 4] >> (i % 4 * 2)));
        snake.push(grid.neighbour(snake[i], step).context("the snake leaves the board")?);
    }
    Frame::new(grid, &snake, apple).context("the snake or the apple is not on a free cell")
}

fn decode_change(mut frame: Frame, tag: u8, bytes: &mut &[u8]) -> Result<Frame> {
    let direction = Direction::from_bits(tag.into());
    let to = frame.grid().neighbour(frame.head(), direction).context("the snake leaves the board")?;
    ensure!(frame.cells()[to] <= 1, "the snake crosses itself");
    let grew = tag & GREW != 0;
    ensure!(grew == (to == frame.apple()), "the snake must grow on the apple, and only there");
    frame.advance(direction, to);
    if grew {
        let apple = number(bytes)?;
        ensure!(frame.is_free(apple), "the apple is not on a free cell");
        frame.place_apple(apple);
    }
    Ok(frame)
}

fn number(bytes: &mut &[u8]) -> Result<usize> {
    take(bytes, 2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]).into())
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    bytes.split_off(..count).context("the frames end early")
}
