//! A board on the terminal, and the keys that are pressed there.

use std::io::{IsTerminal, Write, stdout};
use std::time::Instant;

use anyhow::{Result, ensure};
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::style::{Color, Colored, Colors, Print, ResetColor, SetColors};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use snakepit_game::{Board, Cell, Direction};

use crate::colours::{self, Rgb};

/// Gives the terminal back as it was, however the game ends.
pub(crate) struct Screen;

impl Screen {
    pub fn check(command: &str) -> Result<()> {
        ensure!(stdout().is_terminal(), "`{command}` needs a terminal; `record` writes a game to a file");
        Ok(())
    }

    pub fn enter() -> Result<Self> {
        terminal::enable_raw_mode()?;
        execute!(stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)?;
        Ok(Self)
    }

    /// `None` if the deadline came first. Ctrl-C is Escape.
    pub fn key(&self, deadline: Option<Instant>) -> Result<Option<KeyCode>> {
        if let Some(deadline) = deadline
            && !event::poll(deadline.saturating_duration_since(Instant::now()))?
        {
            return Ok(None);
        }
        Ok(Some(match event::read()? {
            Event::Key(key) if key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('c') => {
                KeyCode::Esc
            }
            Event::Key(key) => key.code,
            _ => KeyCode::Null,
        }))
    }

    pub fn draw(&self, board: &Board, lines: &[&str]) -> Result<()> {
        let mut out = Vec::new();
        let grid = board.grid();
        // A cell is two characters wide, or half a character high on a board too tall for that.
        let has_colour = !Colored::ansi_color_disabled();
        let is_roomy = !has_colour || terminal::size()?.1 as usize >= grid.height + 2 + lines.len();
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
        for line in [""].iter().chain(lines) {
            queue!(out, Print(line))?;
            end_line(&mut out)?;
        }
        queue!(out, Clear(ClearType::FromCursorDown))?;
        stdout().write_all(&out)?;
        Ok(stdout().flush()?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

/// A line of characters for each row.
pub fn text(board: &Board) -> String {
    let grid = board.grid();
    let after = |Cell(x, _)| if x as usize + 1 == grid.width { '\n' } else { ' ' };
    grid.cells().flat_map(|cell| [glyph(board, cell), after(cell)]).collect()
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

#[cfg(test)]
mod tests {
    use snakepit_game::Grid;

    use super::*;

    #[test]
    fn a_board_is_readable_without_colour() {
        let snake = [Cell(0, 0), Cell(1, 0), Cell(1, 1), Cell(0, 1)];
        let board = Board::new(Grid { width: 4, height: 4 }, &snake, Cell(3, 1), 0).unwrap();
        assert!(text(&board).starts_with("@ < . .\n> ^ . *\n"));
    }
}
