//! The two classic views: 84x84 pictures, equal to the pixel to what Pillow and OpenCV make.
//!
//! A board drawn in flat squares and then resized is a linear map of its cells along each axis. So
//! the large picture is never drawn: two small matrix products give the small one.

use tch::{Device, Kind, Tensor};

use super::field;
use crate::game::{Field, Grid};

pub const SIDE: i64 = 84;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Blue snake and red apple on white, in 25-pixel cells; Pillow's grey and bicubic resize.
    /// The network sees `(level - zero) / 127`.
    Grey { zero: f64 },
    /// Anything on black, in 40-pixel cells, x as the first axis; OpenCV's bilinear resize.
    Binary,
}

pub struct Picture {
    style: Style,
    grid: Grid,
    /// `[SIDE, cells]` for the picture's second axis, which is resized first, then for its first.
    resize: [Tensor; 2],
}

impl Picture {
    pub fn new(style: Style, grid: Grid, device: Device) -> Self {
        let resize = match style {
            Style::Grey { .. } => [grid.width, grid.height].map(|cells| resize_matrix(cells, 25, bicubic)),
            Style::Binary => [grid.height, grid.width].map(|cells| resize_matrix(cells, 40, bilinear)),
        };
        Self { style, grid, resize: resize.map(|matrix| matrix.to(device)) }
    }

    /// Maps `[batch, stack, frame]` to `[batch, SIDE, SIDE, stack]`.
    pub fn see(&self, frames: &Tensor, kind: Kind) -> Tensor {
        let (width, height, stack) = (self.grid.width as i64, self.grid.height as i64, frames.size()[1]);
        let [ground, snake, apple] = match self.style {
            Style::Grey { .. } => [255.0, 29.0, 76.0],
            Style::Binary => [0.0, 255.0, 255.0],
        };
        let occupied = frames.narrow(2, 0, width * height).clamp_max(1).to_kind(Kind::Float);
        let apple_cell = field(frames, self.grid, Field::Apple).unsqueeze(2);
        let cells = (occupied * (snake - ground) + ground).scatter_value(2, &apple_cell, apple);
        let axes = if self.style == Style::Binary { [0, 3, 1, 2] } else { [0, 2, 1, 3] };
        let rows = cells.view([-1, stack, height, width]).permute(axes);

        // Each pass ends in whole bytes, as it does in the libraries.
        let narrowed = rows.matmul(&self.resize[0].tr()).round_().clamp_(0.0, 255.0);
        let narrowed = narrowed.transpose(2, 3).flatten(2, 3);
        let resized = |rows: Tensor| self.resize[1].unsqueeze(0).matmul(&rows).round_();
        match self.style {
            // Centring before the second pass is the same, on an eighth of the numbers.
            Style::Grey { zero } => {
                resized(narrowed - zero).clamp_(-zero, 255.0 - zero).g_mul_scalar_(1.0 / 127.0)
            }
            Style::Binary => resized(narrowed).gt_(1.0).g_mul_scalar_(255.0),
        }
        .to_kind(kind)
        .view([-1, SIDE, SIDE, stack])
    }

    pub fn preview(&self, seen: &Tensor) -> Tensor {
        match self.style {
            Style::Grey { zero } => (seen * 127.0 + zero) / 255.0,
            Style::Binary => seen / 255.0,
        }
    }
}

/// Each output pixel's weights on the `cells` cells along one axis. `filter` weighs a source pixel
/// by its distance, given the source pixels in one output pixel.
fn resize_matrix(cells: usize, cell_pixels: usize, filter: fn(f64, f64) -> f64) -> Tensor {
    let scale = (cells * cell_pixels) as f64 / SIDE as f64;
    let mut weights = vec![0.0; SIDE as usize * cells];
    for (output, row) in weights.chunks_mut(cells).enumerate() {
        let centre = (output as f64 + 0.5) * scale;
        for pixel in 0..cells * cell_pixels {
            row[pixel / cell_pixels] += filter((pixel as f64 + 0.5 - centre).abs(), scale);
        }
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= total);
    }
    Tensor::from_slice(&weights).view([SIDE, -1]).to_kind(Kind::Float)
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
