//! Scripted players, for a trained one to be measured against. Nothing is ever trained on them.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{Cell, Direction, Game, Grid, Recording, Rules, Transcript};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    /// Any action, with equal chances.
    Random,
    /// Towards the apple, by a move that does not collide if there is one.
    Greedy,
    /// Round and round one Hamiltonian cycle: a closed tour of every cell.
    Cycle,
}

impl Baseline {
    /// A tour changes colour on a chessboard with each move, so it closes only on an even area.
    pub fn can_play(self, grid: Grid) -> bool {
        self != Self::Cycle || grid.area().is_multiple_of(2)
    }

    /// Plays the standard rules.
    pub fn play(self, grid: Grid, seed: u64) -> Transcript {
        let mut recording = Recording::new(Game::new(Rules::STANDARD.on(grid), seed));
        let mut rng = Pcg64Mcg::seed_from_u64(!seed);
        while recording.end().is_none() {
            let game = recording.game();
            let (head, apple) = (game.board().head(), game.board().apple());
            let mut actions = 0..game.rules().actions.count();
            let action = match self {
                Self::Random => Some(rng.random_range(actions)),
                Self::Greedy => actions.min_by_key(|&action| {
                    let Cell(x, y) = head.step(game.direction(action));
                    (game.collides(action), (x - apple.0).abs() + (y - apple.1).abs())
                }),
                Self::Cycle => actions.find(|&action| head.step(game.direction(action)) == tour(grid, head)),
            };
            recording.step(action.unwrap_or_default());
        }
        recording.into_transcript().expect("the game has ended")
    }
}

/// The next cell of a tour that sweeps to and fro along the rows, and comes back by the first column.
fn tour(grid: Grid, Cell(x, y): Cell) -> Cell {
    if !grid.height.is_multiple_of(2) {
        let Cell(y, x) = tour(Grid { width: grid.height, height: grid.width }, Cell(y, x));
        return Cell(x, y);
    }
    let (right, bottom) = (grid.width as i16 - 1, grid.height as i16 - 1);
    // Upside down where that makes the starting row run to the right, as the snake does.
    let flip = |y: i16| if grid.height / 2 % 2 == 1 { bottom - y } else { y };
    let direction = match (x, flip(y)) {
        (0, 1..) => Direction::Up,
        (x, row) if row % 2 == 0 && x < right => Direction::Right,
        (x, row) if row % 2 == 1 && (x > 1 || row == bottom) => Direction::Left,
        _ => Direction::Down,
    };
    let Cell(x, y) = Cell(x, flip(y)).step(direction);
    Cell(x, flip(y))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::End;

    #[test]
    fn the_cycle_wins_wherever_it_can_play() {
        for (width, height) in (4..=11).flat_map(|width| (4..=11).map(move |height| (width, height))) {
            let grid = Grid { width, height };
            assert_eq!(Baseline::Cycle.can_play(grid), width % 2 == 0 || height % 2 == 0);
            if Baseline::Cycle.can_play(grid) {
                assert_eq!(Baseline::Cycle.play(grid, 1).end, End::Won, "{grid}");
            }
        }
    }

    #[test]
    fn greedy_goes_straight_to_the_first_apple_and_far_outscores_random() {
        let games = |baseline: Baseline| (0..50).map(move |seed| baseline.play(Rules::STANDARD.grid(), seed));
        for game in games(Baseline::Greedy).filter(|game| game.apples[0].0 > 5) {
            let Cell(x, y) = game.apples[0];
            let moves = game.moves.chars().take((x - 5 + (y - 5).abs()) as usize);
            let offsets = moves.map(|letter| Direction::ALL["URDL".find(letter).unwrap()]);
            assert_eq!(offsets.fold(Cell(5, 5), Cell::step), game.apples[0]);
        }
        let total = |baseline| games(baseline).map(|game| game.score).sum::<usize>();
        assert!(total(Baseline::Greedy) > 50 * 15 && total(Baseline::Random) < 50);
    }
}
