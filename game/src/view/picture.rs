//! The classic views: 84x84 pictures, equal to the pixel to what Pillow and OpenCV make.
//!
//! A board drawn in flat squares and then resized is a linear map of its cells along each axis. So
//! the large picture is never drawn: two small matrix products give the small one.

use super::whole::{self, Field};
use crate::{Grid, with_widest_vectors};

pub const SIDE: usize = 84;
pub const PIXELS: usize = SIDE * SIDE;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Blue snake and red apple on white, in 25-pixel cells; Pillow's grey and bicubic resize.
    /// The network sees `(level - zero) / 127`.
    Grey { zero: f32 },
    /// Anything on black, in 40-pixel cells, x as the first axis; OpenCV's bilinear resize.
    Binary,
}

impl Style {
    /// Of the ground, the snake and the apple.
    pub fn levels(self) -> [f32; 3] {
        match self {
            Self::Grey { .. } => [255.0, 29.0, 76.0],
            Self::Binary => [0.0, 255.0, 255.0],
        }
    }

    /// What the network sees of a whole level.
    #[inline(always)]
    fn input(self, level: f32) -> f32 {
        match self {
            Self::Grey { zero } => (level - zero) * (1.0 / 127.0),
            Self::Binary => f32::from(level > 1.0) * 255.0,
        }
    }
}

pub struct Picture {
    pub style: Style,
    pub grid: Grid,
    /// `[SIDE, cells]` for the picture's second axis, which is resized first, then for its first.
    pub resize: [Vec<f32>; 2],
}

impl Picture {
    pub(super) fn new(style: Style, grid: Grid) -> Self {
        let resize = match style {
            Style::Grey { .. } => [grid.width, grid.height].map(|cells| resize_matrix(cells, 25, bicubic)),
            Style::Binary => [grid.height, grid.width].map(|cells| resize_matrix(cells, 40, bilinear)),
        };
        Self { style, grid, resize }
    }

    /// The input wherever the board is empty.
    pub fn ground(&self) -> f32 {
        self.style.input(self.style.levels()[0])
    }

    /// A state becomes `[SIDE, SIDE, stack]`. Both passes add up only what differs from the ground.
    pub(super) fn encode(&self, state: &[i16], inputs: &mut [f32]) {
        let (grid, style, [ground, snake, apple]) = (self.grid, self.style, self.style.levels());
        let (line, [across, down]) =
            (inputs.len() / SIDE, self.resize.each_ref().map(|axis| axis.len() / SIDE));
        let (mut lines, mut is_marked) = (vec![0.0; down * line], vec![false; down]);
        for (channel, frame) in state.chunks(whole::frame_size(grid)).enumerate() {
            let eaten = Field::Apple.of(grid, frame);
            for number in (0..grid.area()).filter(|&number| frame[number] > 0 || number == eaten) {
                let (x, y) = (number % grid.width, number / grid.width);
                let (row, column) = if style == Style::Binary { (x, y) } else { (y, x) };
                let change = if number == eaten { apple } else { snake } - ground;
                let pixels = lines[row * line..][..line].chunks_exact_mut(line / SIDE);
                for (pixel, weights) in pixels.zip(self.resize[0].chunks_exact(across)) {
                    pixel[channel] += weights[column] * change;
                }
                is_marked[row] = true;
            }
        }
        // Each pass ends in whole bytes, as it does in the libraries.
        let byte = |change: f32| (ground + change).round_ties_even().clamp(0.0, 255.0);
        with_widest_vectors(
            #[inline(always)]
            || {
                lines.iter_mut().for_each(|change| *change = byte(*change) - ground);
                for (pixels, weights) in inputs.chunks_exact_mut(line).zip(self.resize[1].chunks_exact(down))
                {
                    pixels.fill(0.0);
                    for row in (0..down).filter(|&row| is_marked[row] && weights[row] != 0.0) {
                        let changes = pixels.iter_mut().zip(&lines[row * line..]);
                        changes.for_each(|(pixel, change)| *pixel += weights[row] * change);
                    }
                    pixels.iter_mut().for_each(|pixel| *pixel = style.input(byte(*pixel)));
                }
            },
        );
    }

    pub(super) fn preview(&self, frame: &[i16]) -> Vec<f32> {
        let mut inputs = vec![0.0; PIXELS];
        self.encode(frame, &mut inputs);
        let [black, white] = [0.0, 255.0].map(|level| self.style.input(level));
        inputs.into_iter().map(|input| (input - black) / (white - black)).collect()
    }
}

/// Each output pixel's weights on the `cells` cells along one axis. `filter` weighs a source pixel
/// by its distance, given the source pixels in one output pixel.
fn resize_matrix(cells: usize, cell_pixels: usize, filter: fn(f64, f64) -> f64) -> Vec<f32> {
    let scale = (cells * cell_pixels) as f64 / SIDE as f64;
    let mut weights = vec![0.0; SIDE * cells];
    for (output, row) in weights.chunks_mut(cells).enumerate() {
        let centre = (output as f64 + 0.5) * scale;
        for pixel in 0..cells * cell_pixels {
            row[pixel / cell_pixels] += filter((pixel as f64 + 0.5 - centre).abs(), scale);
        }
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= total);
    }
    weights.into_iter().map(|weight| weight as f32).collect()
}

/// Keys' cubic with a = -0.5. Pillow widens it when it shrinks a picture.
fn bicubic(distance: f64, scale: f64) -> f64 {
    match distance / scale {
        x if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x if x < 2.0 => ((-0.5 * x + 2.5) * x - 4.0) * x + 2.0,
        _ => 0.0,
    }
}

/// OpenCV blends the two nearest pixels, whatever the scale.
fn bilinear(distance: f64, _scale: f64) -> f64 {
    (1.0 - distance).max(0.0)
}
