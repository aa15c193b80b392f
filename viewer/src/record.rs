//! Writes one of a model's games as a GIF.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use snakepit_game::{Board, Cell};
use snakepit_network::model::Model;

use crate::colours::{self, Rgb};
use crate::showing::Showing;

const BOARD_PIXELS: usize = 320;
const MARGIN: usize = 8;
const GREYS: usize = 64;
/// The palette's last entry, for pixels that are as they were in the frame before.
const UNCHANGED: u8 = 255;
/// Browsers slow down any animation that is faster.
const MAX_FRAMES_A_SECOND: u32 = 50;

/// `speed` is in moves a second. Returns a line about the game.
pub fn record(model: &Model, out: impl Write, seed: u64, speed: u32, show_view: bool) -> Result<String> {
    let grid = model.about.design.game.grid();
    let cell = BOARD_PIXELS / grid.width.max(grid.height);
    let (board_width, board_height) = (cell * grid.width, cell * grid.height);
    let view_width = if show_view { board_height + MARGIN } else { 0 };
    let mut canvas = Canvas::new(board_width + view_width + 2 * MARGIN, board_height + 2 * MARGIN);

    let mut gif = gif::Encoder::new(out, canvas.width as u16, canvas.height as u16, &palette().concat())?;
    gif.set_repeat(gif::Repeat::Infinite)?;
    let moves_a_frame = speed.div_ceil(MAX_FRAMES_A_SECOND);
    let mut showing = Showing::new(&model.about.design, &model.parameters, seed);
    loop {
        canvas.draw_board(showing.game().board(), cell);
        if show_view {
            canvas.draw_view(&showing.preview(), board_width + 2 * MARGIN, board_height);
        }
        let hundredths = if showing.end().is_some() { 200 } else { 100 * moves_a_frame / speed };
        gif.write_frame(&canvas.changes(hundredths as u16))?;
        if showing.end().is_some() {
            gif.into_inner()?.flush()?;
            return Ok(showing.summary());
        }
        (0..moves_a_frame).for_each(|_| showing.advance());
    }
}

fn palette() -> Vec<Rgb> {
    let mut palette = vec![colours::BACKGROUND, colours::FREE, colours::APPLE, colours::HEAD];
    palette.extend((0..colours::SHADES).map(colours::shade).chain((0..GREYS).map(grey)));
    palette.resize(usize::from(UNCHANGED) + 1, colours::BACKGROUND);
    palette
}

fn grey(step: usize) -> Rgb {
    [(step * 255 / (GREYS - 1)) as u8; 3]
}

struct Canvas {
    width: usize,
    height: usize,
    indices: HashMap<Rgb, u8>,
    pixels: Vec<u8>,
    shown: Vec<u8>,
}

impl Canvas {
    fn new(width: usize, height: usize) -> Self {
        let indices =
            palette().into_iter().enumerate().rev().map(|(index, rgb)| (rgb, index as u8)).collect();
        Self {
            width,
            height,
            indices,
            pixels: vec![0; width * height],
            shown: vec![UNCHANGED; width * height],
        }
    }

    /// Fills from one corner up to, but not including, the other.
    fn fill(&mut self, [left, top]: [usize; 2], [right, bottom]: [usize; 2], colour: Rgb) {
        let index = self.indices[&colour];
        (top..bottom).for_each(|y| self.pixels[y * self.width..][left..right].fill(index));
    }

    fn draw_board(&mut self, board: &Board, size: usize) {
        let grid = board.grid();
        // Covers two neighbouring cells, or one, less a border.
        let block = |canvas: &mut Self, [a, b]: [Cell; 2], border: usize, colour| {
            let [first, last] = [a.min(b), a.max(b)].map(|Cell(x, y)| [x as usize, y as usize]);
            canvas.fill(
                first.map(|i| MARGIN + i * size + border),
                last.map(|i| MARGIN + (i + 1) * size - border),
                colour,
            );
        };
        block(self, [grid.cell(0), grid.cell(grid.area() - 1)], 0, colours::BACKGROUND);
        grid.cells().for_each(|cell| block(self, [cell; 2], 1, colours::FREE));
        block(self, [board.apple(); 2], size / 4, colours::APPLE);
        for pair in board.snake().windows(2).rev() {
            block(self, [pair[0], pair[1]], size / 6, colours::of_cell(board, pair[1]));
        }
        block(self, [board.head(); 2], size / 8, colours::HEAD);
    }

    /// `view` is square, from 0 to 1.
    fn draw_view(&mut self, view: &[f32], left: usize, size: usize) {
        let side = view.len().isqrt();
        for (i, value) in view.iter().enumerate() {
            let corner = |past: usize| {
                [left + (i % side + past) * size / side, MARGIN + (i / side + past) * size / side]
            };
            self.fill(corner(0), corner(1), grey((value.clamp(0.0, 1.0) * (GREYS - 1) as f32) as usize));
        }
    }

    fn changes(&mut self, delay: u16) -> gif::Frame<'static> {
        let changed =
            self.pixels.iter().zip(&self.shown).map(|(&new, &old)| if new == old { UNCHANGED } else { new });
        let pixels: Vec<u8> = changed.collect();
        self.shown.clone_from(&self.pixels);
        let frame =
            gif::Frame::from_indexed_pixels(self.width as u16, self.height as u16, pixels, Some(UNCHANGED));
        gif::Frame { delay, dispose: gif::DisposalMethod::Keep, ..frame }
    }
}
