//! The rules and the views.

mod rules;
mod views;

use snakepit_game::{Actions, Board, Cell, Grid, Reversal, Rules, Start};

const CLASSIC_DQN: Rules = Rules {
    width: 12,
    height: 9,
    start: Start::UpperLeft,
    start_length: 3,
    reversal: Reversal::Ignored,
    tail_is_free: true,
    actions: Actions::UpDownLeftRight,
    ..Rules::STANDARD
};

/// `snake` is head first.
fn board(grid: Grid, snake: &[[i16; 2]], apple: [i16; 2]) -> Board {
    let cell = |&[x, y]: &[i16; 2]| Cell(x, y);
    Board::new(grid, &snake.iter().map(cell).collect::<Vec<_>>(), cell(&apple), 0).unwrap()
}
