//! Draws boards, views and Q-values in the few colours that a GIF can hold.

use std::collections::HashMap;
use std::convert::Infallible;

use embedded_graphics::mono_font::{MonoTextStyle, ascii::FONT_8X13};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::{DrawTarget, Drawable, OriginDimensions, Pixel, Point, RgbColor, Size};
use embedded_graphics::text::{Baseline, Text};
use snakepit_game::{Board, Cell, Grid};

use crate::colours::{self, Rgb};
use crate::showing::Showing;

/// Along a board's longer side.
pub(crate) const BOARD_PIXELS: usize = 320;
pub(crate) const MARGIN: usize = 8;
pub(crate) const LINE_PIXELS: usize = 16;
const GREYS: usize = 64;

/// A board alone, as its height and width, and its pixels row by row.
pub fn picture(board: &Board) -> ([usize; 2], Vec<Rgb>) {
    let [width, height] = board_pixels(board.grid()).map(|side| side + 2 * MARGIN);
    let (mut canvas, palette) = (Canvas::new(width, height), palette());
    canvas.draw_board(board);
    ([height, width], canvas.pixels.iter().map(|&index| palette[usize::from(index)]).collect())
}

/// Across and down.
pub(crate) fn board_pixels(grid: Grid) -> [usize; 2] {
    [grid.width, grid.height].map(|cells| cells * (BOARD_PIXELS / grid.width.max(grid.height)))
}

pub(crate) fn palette() -> Vec<Rgb> {
    let own = [colours::BACKGROUND, colours::FREE, colours::APPLE, colours::HEAD];
    own.into_iter().chain((0..colours::SHADES).map(colours::shade)).chain((0..GREYS).map(grey)).collect()
}

fn grey(step: usize) -> Rgb {
    [(step * 255 / (GREYS - 1)) as u8; 3]
}

pub(crate) struct Canvas {
    pub width: usize,
    pub height: usize,
    indices: HashMap<Rgb, u8>,
    /// Indices into the palette.
    pub pixels: Vec<u8>,
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        let indices = palette().into_iter().zip(0..).collect();
        Self { width, height, indices, pixels: vec![0; width * height] }
    }

    /// Fills from one corner up to, but not including, the other.
    fn fill(&mut self, [left, top]: [usize; 2], [right, bottom]: [usize; 2], colour: Rgb) {
        let index = self.indices[&colour];
        (top..bottom).for_each(|y| self.pixels[y * self.width..][left..right].fill(index));
    }

    pub fn draw_board(&mut self, board: &Board) {
        let (grid, size) = (board.grid(), board_pixels(board.grid())[0] / board.grid().width);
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
    pub fn draw_view(&mut self, view: &[f32], left: usize, size: usize) {
        let side = view.len().isqrt();
        for (i, value) in view.iter().enumerate() {
            let corner = |past: usize| {
                [left + (i % side + past) * size / side, MARGIN + (i / side + past) * size / side]
            };
            self.fill(corner(0), corner(1), grey((value.clamp(0.0, 1.0) * (GREYS - 1) as f32) as usize));
        }
    }

    /// A line for each action, from `top` down. The bars run from the lowest value to the highest.
    pub fn draw_choices(&mut self, showing: &Showing, top: usize) {
        const BAR_LEFT: usize = MARGIN + 18 * FONT_8X13.character_size.width as usize;
        const BAR_PIXELS: f32 = (MARGIN + BOARD_PIXELS - BAR_LEFT) as f32;
        self.fill([0, top], [self.width, self.height], colours::BACKGROUND);
        let [least, most] =
            [f32::min, f32::max].map(|pick| showing.values.iter().copied().fold(f32::NAN, pick));
        for ((name, value, is_best), top) in showing.choices().zip((top..).step_by(LINE_PIXELS)) {
            let colour @ [r, g, b] = if is_best { colours::NECK } else { grey(GREYS / 2) };
            let (line, corner) = (format!("{name:<9}{value:>8.2}"), Point::new(MARGIN as i32, top as i32));
            let style = MonoTextStyle::new(&FONT_8X13, Rgb888::new(r, g, b));
            let Ok(_) = Text::with_baseline(&line, corner, style, Baseline::Top).draw(self);
            let length = (BAR_PIXELS * (value - least) / (most - least)) as usize;
            self.fill([BAR_LEFT, top + 3], [BAR_LEFT + length.max(2), top + 10], colour);
        }
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.width as u32, self.height as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        for Pixel(Point { x, y }, colour) in pixels {
            let [x, y] = [x as usize, y as usize];
            if x < self.width && y < self.height {
                self.fill([x, y], [x + 1, y + 1], [colour.r(), colour.g(), colour.b()]);
            }
        }
        Ok(())
    }
}
