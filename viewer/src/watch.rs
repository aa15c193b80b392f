//! Plays a model's games in the terminal.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::KeyCode;
use indicatif::ProgressBar;
use snakepit_network::model::Model;

use crate::Selection;
use crate::terminal::Screen;

const KEYS: &str = "space pause   , back   . step   e ending   + faster   - slower   n next game   q quit";
const PAUSE_AT_THE_END: Duration = Duration::from_secs(2);
const ENDING_MOVES: u64 = 40;

/// `speed` is in moves a second.
pub fn watch(model: &Model, selection: Selection, mut speed: u32, bar: &ProgressBar) -> Result<()> {
    Screen::check("watch")?;
    let mut showing = selection.open(model, bar)?;
    let screen = Screen::enter()?;
    let (mut is_paused, mut last_move) = (false, Instant::now());
    loop {
        let pace = if is_paused { "paused".into() } else { format!("{speed} moves/s") };
        let choice =
            |(name, value, is_best)| format!("{}{name} {value:<8.2}", if is_best { "▸" } else { " " });
        let choices: String = showing.choices().map(choice).collect();
        screen.draw(showing.game().board(), &[&format!("{} ({pace})", showing.summary()), &choices, KEYS])?;

        let is_over = showing.end().is_some();
        let wait = if is_over { PAUSE_AT_THE_END } else { Duration::from_secs(1) / speed };
        // A loss is there to be studied.
        let waits_for_key = is_paused || is_over && selection.only_lost;
        match screen.key((!waits_for_key).then(|| last_move + wait))?.unwrap_or(KeyCode::Char('.')) {
            KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
            KeyCode::Char(' ') => is_paused = !is_paused,
            KeyCode::Char('+' | '=') | KeyCode::Up => speed = (speed * 2).min(1000),
            KeyCode::Char('-') | KeyCode::Down => speed = (speed / 2).max(1),
            KeyCode::Char('e') => showing.go_to_last(ENDING_MOVES),
            KeyCode::Char(',') | KeyCode::Left => {
                is_paused = true;
                showing.go_to(showing.game().moves().saturating_sub(1));
            }
            KeyCode::Char('.') | KeyCode::Right if !is_over => {
                last_move = Instant::now();
                showing.advance();
            }
            KeyCode::Char('.' | 'n') | KeyCode::Right => {
                showing = Selection { game: showing.number + 1, ..selection }
                    .open(model, &ProgressBar::hidden())?;
            }
            _ => {}
        }
    }
}
