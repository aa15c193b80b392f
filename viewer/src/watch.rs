//! Plays a model's games in the terminal.

use std::io::{IsTerminal, Write, stdout};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::style::{Color, Colored, Colors, Print, ResetColor, SetColors};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use snakepit_game::{Board, Cell, Direction};
use snakepit_network::{best_action, model::Model};

use crate::colours::{self, Rgb};
use crate::showing::Showing;

const KEYS: &str = "space pause   . step   + faster   - slower   n next game   q quit";
const PAUSE_AT_THE_END: Duration = Duration::from_secs(2);

/// `speed` is in moves a second.
pub fn watch(model: &Model, seed: u64, mut speed: u32) -> Result<()> {
    ensure!(stdout().is_terminal(), "`watch` needs a terminal; `record` writes a game to a file");
    let _screen = Screen::enter()?;
    let mut game = Showing::new(&model.about.design, &model.parameters, seed);
    let (mut number, mut paused, mut last_move) = (0, false, Instant::now());
    loop {
        draw(model, &game, &if paused { "paused".into() } else { format!("{speed} moves/s") })?;
        let wait = if game.end().is_some() { PAUSE_AT_THE_END } else { Duration::from_secs(1) / speed };
        let has_event = paused || event::poll(wait.saturating_sub(last_move.elapsed()))?;
        match if has_event { next_key()? } else { KeyCode::Char('.') } {
            KeyCode::Char('q') | KeyCode::Esc => break,
            KeyCode::Char(' ') => paused = !paused,
            KeyCode::Char('+' | '=') | KeyCode::Up => speed = (speed * 2).min(1000),
            KeyCode::Char('-') | KeyCode::Down => speed = (speed / 2).max(1),
            KeyCode::Char('.') | KeyCode::Right if game.end().is_none() => {
                last_move = Instant::now();
                game.advance();
            }
            KeyCode::Char('.' | 'n') | KeyCode::Right => {
                number += 1;
                game.restart(seed, number);
            }
            _ => {}
        }
    }
    Ok(())
}

fn next_key() -> Result<KeyCode> {
    Ok(match event::read()? {
        Event::Key(key) if key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('c') => {
            KeyCode::Esc
        }
        Event::Key(key) => key.code,
        _ => KeyCode::Null,
    })
}

fn draw(model: &Model, showing: &Showing, pace: &str) -> Result<()> {
    let (board, mut out) = (showing.game().board(), Vec::new());
    let grid = board.grid();
    // A cell is two characters wide, or half a character high on a board too tall for that.
    let has_colour = !Colored::ansi_color_disabled();
    let is_roomy = !has_colour || terminal::size()?.1 as usize >= grid.height + 5;
    let colour = |x: usize, y: usize| {
        let cell = Cell(x as i16, y as i16);
        rgb(if grid.contains(cell) { colours::of_cell(board, cell) } else { colours::BACKGROUND })
    };
    let end_line = |out: &mut Vec<u8>| {
        queue!(out, ResetColor, Clear(ClearType::UntilNewLine), cursor::MoveToNextLine(1))
    };

    queue!(out, cursor::MoveTo(0, 0))?;
    for y in (0..grid.height).step_by(if is_roomy { 1 } else { 2 }) {
        for x in 0..grid.width {
            let (below, text) = if is_roomy { (y, "██") } else { (y + 1, "▀") };
            if has_colour {
                queue!(out, SetColors(Colors::new(colour(x, y), colour(x, below))), Print(text))?;
            } else {
                queue!(out, Print(glyph(board, Cell(x as i16, y as i16))), Print(' '))?;
            }
        }
        end_line(&mut out)?;
    }
    let best = best_action(&showing.values);
    let names = model.about.design.game.actions.names().iter().zip(&showing.values).enumerate();
    let values =
        names.map(|(i, (name, value))| format!("{}{name} {value:<8.2}", if i == best { "▸" } else { " " }));
    for line in [String::new(), format!("{} ({pace})", showing.summary()), values.collect(), KEYS.into()] {
        queue!(out, Print(line))?;
        end_line(&mut out)?;
    }
    queue!(out, Clear(ClearType::FromCursorDown))?;
    stdout().write_all(&out)?;
    Ok(stdout().flush()?)
}

/// For a terminal without colour. The body's cells point towards the head.
fn glyph(board: &Board, cell: Cell) -> char {
    let leads = |direction: &Direction| board.moves_left(cell.step(*direction)) == board.moves_left(cell) + 1;
    match board.moves_left(cell) {
        0 if cell == board.apple() => '*',
        0 => '.',
        _ => Direction::ALL.into_iter().find(leads).map_or('@', |way| ['^', '>', 'v', '<'][way as usize]),
    }
}

fn rgb([r, g, b]: Rgb) -> Color {
    Color::Rgb { r, g, b }
}

/// Gives the terminal back as it was, however the game ends.
struct Screen;

impl Screen {
    fn enter() -> Result<Self> {
        terminal::enable_raw_mode()?;
        execute!(stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)?;
        Ok(Self)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

#[cfg(test)]
mod tests {
    use snakepit_game::Grid;

    use super::*;

    #[test]
    fn a_board_is_readable_without_colour() {
        let snake = [Cell(0, 0), Cell(1, 0), Cell(1, 1), Cell(0, 1)];
        let board = Board::new(Grid { width: 4, height: 4 }, &snake, Cell(3, 1), 0).unwrap();
        assert_eq!(
            board.grid().cells().take(8).map(|cell| glyph(&board, cell)).collect::<String>(),
            "@<..>^.*"
        );
    }
}
