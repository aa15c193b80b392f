//! The colours of a board, for the terminal, GIFs and the dashboard.

use snakepit_game::{Board, Cell};

pub type Rgb = [u8; 3];

pub const BACKGROUND: Rgb = [13, 17, 23];
pub const FREE: Rgb = [26, 33, 44];
pub const APPLE: Rgb = [248, 81, 73];
pub const HEAD: Rgb = [222, 255, 214];
pub const NECK: Rgb = [86, 227, 110];
pub const TAIL: Rgb = [24, 110, 160];

/// Shades between tail and neck; few enough for a GIF's palette.
pub const SHADES: usize = 48;

pub fn shade(step: usize) -> Rgb {
    let mix =
        |i: usize| (usize::from(TAIL[i]) * (SHADES - 1 - step) + usize::from(NECK[i]) * step) / (SHADES - 1);
    [0, 1, 2].map(|i| mix(i) as u8)
}

pub fn of_cell(board: &Board, cell: Cell) -> Rgb {
    match board.moves_left(cell) {
        0 if cell == board.apple() => APPLE,
        0 => FREE,
        _ if cell == board.head() => HEAD,
        moves_left => shade(moves_left * SHADES / board.length()),
    }
}
