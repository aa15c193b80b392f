//! The colours of a board, for the terminal and for GIFs.

use snakepit_common::game::{Cell, Frame};

pub type Rgb = [u8; 3];

pub const BACKGROUND: Rgb = [13, 17, 23];
pub const FREE: Rgb = [26, 33, 44];
pub const APPLE: Rgb = [248, 81, 73];
pub const HEAD: Rgb = [222, 255, 214];
const NECK: Rgb = [86, 227, 110];
const TAIL: Rgb = [24, 110, 160];

/// Shades between tail and neck; few enough for a GIF's palette.
pub const SHADES: usize = 48;

pub fn shade(step: usize) -> Rgb {
    let mix =
        |i: usize| (usize::from(TAIL[i]) * (SHADES - 1 - step) + usize::from(NECK[i]) * step) / (SHADES - 1);
    [0, 1, 2].map(|i| mix(i) as u8)
}

pub fn of_cell(frame: &Frame, cell: Cell) -> Rgb {
    match frame.cells()[cell] as usize {
        0 if cell == frame.apple() => APPLE,
        0 => FREE,
        _ if cell == frame.head() => HEAD,
        moves_left => shade(moves_left * SHADES / frame.length()),
    }
}
