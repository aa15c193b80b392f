//! The cells around the head, heading up, and a few small numbers about the rest of the board.
//! Nothing here depends on the board's size.
//!
//! A frame holds a code for each of the [`PLACES`], the row that each [`Lookup`] picks, the board's
//! area, and its breadth across the heading. A code is 0 if the cell is free, 1 if it is wall, or
//! else 4 x the moves until it is free + the body's direction there, in right turns from ahead.

use super::preview::level;
use crate::board::BORDER;
use crate::{Board, Cell, Direction, with_widest_vectors};

const REACH: i16 = BORDER as i16;
const SIDE: usize = 2 * BORDER + 1;
/// The head's own cell is left out: it says nothing new, and 48 fills whole vectors.
pub const CELLS: usize = SIDE * SIDE - 1;

/// How far ahead and how far to the right, row by row from the far left.
pub const PLACES: [[i16; 2]; CELLS] = {
    let (mut places, mut i) = ([[0; 2]; CELLS], 0);
    while i < CELLS {
        let place = if i < CELLS / 2 { i } else { i + 1 };
        places[i] = [REACH - (place / SIDE) as i16, (place % SIDE) as i16 - REACH];
        i += 1;
    }
    places
};

/// For each heading, where each of the [`PLACES`] lies in [`Board::around_head`].
const TURNED: [[u8; CELLS]; 4] = {
    let (mut turned, mut i) = ([[0; CELLS]; 4], 0);
    while i < 4 * CELLS {
        let [ahead, right] = PLACES[i % CELLS];
        let Cell(x, y) = Cell(REACH, REACH).seen_from(Direction::ALL[i / CELLS], ahead, right);
        turned[i / CELLS][i % CELLS] = (y * (SIDE as i16 + 1) + x) as u8;
        i += 1;
    }
    turned
};

/// Offsets are clipped to this.
pub const FAR: i16 = 9;

/// The small numbers. Each picks one learned row from a range of its own.
#[derive(Clone, Copy)]
pub enum Lookup {
    /// Whether the room ahead of the head is odd, times 2, plus the same for the room on its right.
    Parity,
    AppleAhead,
    AppleRight,
    TailAhead,
    TailRight,
    Length,
    Hunger,
    Free,
}

pub const LOOKUPS: usize = 8;
const OFFSETS: i16 = 2 * FAR + 1;
const CHOICES: [i16; LOOKUPS] = [4, OFFSETS, OFFSETS, OFFSETS, OFFSETS, 17, 16, 23];

/// Each lookup's first row, and then the number of rows.
pub const FIRST_ROWS: [i16; LOOKUPS + 1] = {
    let (mut first, mut i) = ([0; LOOKUPS + 1], 0);
    while i < LOOKUPS {
        first[i + 1] = first[i] + CHOICES[i];
        i += 1;
    }
    first
};
pub const ROWS: usize = FIRST_ROWS[LOOKUPS] as usize;

/// The places of a frame's last two numbers.
pub const AREA: usize = CELLS + LOOKUPS;
const BREADTH: usize = AREA + 1;
pub const FRAME: usize = BREADTH + 1;

/// Blocked; twice the moves until free, over the area; and the body's direction, as dx and dy.
const PLANES: usize = 4;
pub const INPUTS: usize = PLANES * CELLS;

/// In sixteenths of the board.
#[inline]
pub fn length_choice(length: u32, area: u32) -> i16 {
    (length * 16 / area) as i16
}

/// In eighths of the area, up to twice the area.
#[inline]
pub fn hunger_choice(hunger: u32, area: u32) -> i16 {
    (hunger * 8 / area).min(15) as i16
}

/// Exact below 16, and then by powers of two.
#[inline]
pub fn free_choice(free: u32) -> i16 {
    (if free < 16 { free } else { 12 + free.ilog2() }) as i16
}

pub(super) fn capture(board: &Board, frame: &mut [i16]) {
    with_widest_vectors(
        #[inline(always)]
        || {
            let (grid, heading) = (board.grid(), board.heading());
            let room = |cell| (grid.room(cell, heading), grid.room(cell, heading.turned_right(1)));
            let (head, apple, tail) = (room(board.head()), room(board.apple()), room(board.tail()));
            let offset = |cells: i16| cells.clamp(-FAR, FAR) + FAR;
            let (area, length) = (grid.area() as u32, board.length() as u32);
            let choices = [
                (head.0 & 1) * 2 + (head.1 & 1),
                offset(head.0 - apple.0),
                offset(head.1 - apple.1),
                offset(head.0 - tail.0),
                offset(head.1 - tail.1),
                length_choice(length, area),
                hunger_choice(board.hunger().into(), area),
                free_choice(area - length),
            ];
            let around = board.around_head();
            for (code, &place) in frame[..CELLS].iter_mut().zip(&TURNED[heading as usize]) {
                *code = around.as_flattened()[usize::from(place)];
            }
            for (lookup, row) in frame[CELLS..AREA].iter_mut().enumerate() {
                *row = FIRST_ROWS[lookup] + choices[lookup];
            }
            frame[AREA] = area as i16;
            frame[BREADTH] = [grid.width, grid.height][heading as usize % 2] as i16;
        },
    );
}

/// Each frame becomes `[plane, place]`. Each frame of a stack has rows of its own.
pub(super) fn encode(stack: usize, frames: &[i16], inputs: &mut [f32], lookups: &mut [u16]) {
    with_widest_vectors(
        #[inline(always)]
        || {
            let outputs = inputs.as_chunks_mut().0.iter_mut().zip(lookups.as_chunks_mut::<LOOKUPS>().0);
            let frames = frames.as_chunks::<FRAME>().0.iter().zip((0..stack).cycle());
            for ((frame, age), (inputs, lookups)) in frames.zip(outputs) {
                encode_cells(frame, inputs);
                *lookups = std::array::from_fn(|i| frame[CELLS + i] as u16 + (age * ROWS) as u16);
            }
        },
    );
}

#[inline(always)]
fn encode_cells(frame: &[i16; FRAME], inputs: &mut [f32; INPUTS]) {
    let scale = 2.0 / f32::from(frame[AREA]);
    for place in 0..CELLS {
        let code = i32::from(frame[place]);
        let goes = |direction: Direction| i32::from(code >= 4) & i32::from(code & 3 == direction as i32);
        inputs[place] = code.min(1) as f32;
        inputs[CELLS + place] = (code >> 2) as f32 * scale;
        inputs[2 * CELLS + place] = (goes(Direction::Right) - goes(Direction::Left)) as f32;
        inputs[3 * CELLS + place] = (goes(Direction::Down) - goes(Direction::Up)) as f32;
    }
}

pub(super) fn mirror(frame: &mut [i16]) {
    let (before, rest) = frame[..CELLS].split_at_mut(BORDER * SIDE);
    let (beside, after) = rest.split_at_mut(SIDE - 1);
    before.chunks_mut(SIDE).chain([beside]).chain(after.chunks_mut(SIDE)).for_each(<[i16]>::reverse);
    for code in frame[..CELLS].iter_mut().filter(|code| **code >= 4) {
        *code = *code & !3 | Direction::from_bits(*code as usize).mirrored() as i16;
    }
    for lookup in [Lookup::AppleRight, Lookup::TailRight].map(|lookup| lookup as usize) {
        frame[CELLS + lookup] = 2 * (FIRST_ROWS[lookup] + FAR) - frame[CELLS + lookup];
    }
    frame[CELLS + Lookup::Parity as usize] ^= !frame[BREADTH] & 1;
}

pub(super) fn is_in_range(frame: &[i16]) -> bool {
    let mut rows = frame[CELLS..AREA].iter().zip(FIRST_ROWS.windows(2));
    frame[AREA] > 0 && rows.all(|(row, range)| (range[0]..range[1]).contains(row))
}

/// The apple is white, and at the window's edge if it lies beyond.
pub(super) fn preview(frame: &[i16]) -> Vec<f32> {
    let longest = frame[..CELLS].iter().fold(4, |longest, &code| code.max(longest)) / 4 + 1;
    let shade = |&code: &i16| level(code.min(1).into(), f32::from(code / 4) / f32::from(longest));
    let mut levels: Vec<f32> = frame[..CELLS].iter().map(shade).collect();
    levels.insert(CELLS / 2, level(1.0, 1.0));
    let [ahead, right] = [Lookup::AppleAhead, Lookup::AppleRight].map(|lookup| {
        (frame[CELLS + lookup as usize] - FIRST_ROWS[lookup as usize] - FAR).clamp(-REACH, REACH)
    });
    levels[(REACH - ahead) as usize * SIDE + (REACH + right) as usize] = 1.0;
    levels
}
