//! The standard game for a person, in the terminal.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::KeyCode;
use snakepit_game::{Direction, End, Game, Grid, Outcome, Rules, derive_seed};

use crate::terminal::Screen;
use crate::words::standing;

const KEYS: &str = "arrows or wasd steer   space pause   n new game   q quit";

/// The apples are seeded as `eval`'s are. `speed` is in moves a second; at 0 each move waits for a key.
pub fn play(grid: Grid, seed: u64, speed: u32) -> Result<()> {
    Screen::check("play")?;
    let screen = Screen::enter()?;
    for number in 0.. {
        let mut round =
            Round { game: Game::new(Rules::STANDARD.on(grid), derive_seed(seed, number)), end: None };
        // `None` while the game waits for a key.
        let mut next_move = None;
        loop {
            let hint = if next_move.is_none() && round.end.is_none() { " (steer to move)" } else { "" };
            screen
                .draw(round.game.board(), &[&format!("{}{hint}", standing(&round.game, round.end)), KEYS])?;
            let direction = match screen.key(next_move)? {
                None => round.game.board().heading(),
                Some(KeyCode::Up | KeyCode::Char('w')) => Direction::Up,
                Some(KeyCode::Right | KeyCode::Char('d')) => Direction::Right,
                Some(KeyCode::Down | KeyCode::Char('s')) => Direction::Down,
                Some(KeyCode::Left | KeyCode::Char('a')) => Direction::Left,
                Some(KeyCode::Char('q') | KeyCode::Esc) => return Ok(()),
                Some(KeyCode::Char('n')) => break,
                Some(key) => {
                    next_move.take_if(|_| key == KeyCode::Char(' '));
                    continue;
                }
            };
            if round.steer(direction) {
                let pause = Duration::from_secs(1).checked_div(speed).filter(|_| round.end.is_none());
                next_move = pause.map(|pause| Instant::now() + pause);
            }
        }
    }
    Ok(())
}

struct Round {
    game: Game,
    end: Option<End>,
}

impl Round {
    /// Returns whether that made a move. A person has the agent's three actions, and so cannot reverse.
    fn steer(&mut self, direction: Direction) -> bool {
        let action =
            (0..self.game.rules().actions.count()).find(|&action| self.game.direction(action) == direction);
        let Some(action) = action.filter(|_| self.end.is_none()) else { return false };
        if let Outcome::Ended(end) = self.game.step(action) {
            self.end = Some(end);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use snakepit_game::Cell;

    use super::*;

    #[test]
    fn steering_ignores_a_reversal_and_stops_at_the_end() {
        let mut round = Round { game: Game::new(Rules::STANDARD, 0), end: None };
        assert!(!round.steer(Direction::Left));
        assert_eq!([(); 7].map(|()| round.steer(Direction::Up)), [true, true, true, true, true, true, false]);
        assert_eq!((round.game.board().head(), round.end), (Cell(5, 0), Some(End::Wall)));
    }
}
