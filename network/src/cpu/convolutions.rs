//! The convolutions, forwards and backwards, as products over gathered windows.
//!
//! Most of a picture is bare ground, and every window of bare ground has the same output. So each
//! layer keeps that output once, and computes only the windows that see something else. This is
//! exact, for the gradient too: the ground's row collects the slopes of all the places that share it.

use std::ops::Range;

use faer::Accum;
use snakepit_game::view::picture::SIDE;

use super::kernels::{Buffer, add, relu, vectorised};
use super::weights::Weights;
use crate::layout::{Affine, Layout};

/// The first two rows of every map.
const PADDING: u32 = 0;
const GROUND: u32 = 1;
const SHARED_ROWS: usize = 2;

/// Windows in one product: few enough that they stay in the cache.
const TILE: usize = 96;

/// A batch of feature maps.
#[derive(Default)]
struct Map {
    /// Height and width.
    sides: [usize; 2],
    channels: usize,
    /// `[state, y, x]`: the row that holds that place's channels.
    places: Vec<u32>,
    rows: Buffer,
    slopes: Buffer,
    row_count: usize,
}

struct Stage {
    /// `None` for a max-pool.
    layer: Option<Affine>,
    kernel: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    /// For each output row from [`GROUND`] on, the input rows under its window.
    windows: Vec<u32>,
    output: Map,
}

pub struct Convolutions {
    ground: f32,
    picture: Map,
    stages: Vec<Stage>,
    tile: Buffer,
}

impl Convolutions {
    pub fn new(layout: &Layout, ground: f32) -> Self {
        // Neighbouring pixels that always fall in the same windows count as one, with more channels.
        let first = layout.convolutions[0];
        let fold = if first.padding[0] == 0 { first.stride } else { first.padding[0] };
        let picture =
            Map { sides: [SIDE, SIDE / fold], channels: fold * layout.design.view.stack, ..Map::default() };
        let mut stages = Vec::new();
        for (layer, fold) in layout.convolutions.iter().zip([fold, 1, 1]) {
            let channels = layout.parameters[layer.affine.bias].range.len();
            let mut push = |affine, geometry: [usize; 3], side: usize, fold| {
                let [kernel, stride, padding] = geometry.map(|length| [length, length / fold]);
                let output = Map { sides: [side; 2], channels, ..Map::default() };
                stages.push(Stage { layer: affine, kernel, stride, padding, windows: Vec::new(), output });
            };
            push(Some(layer.affine), [layer.kernel, layer.stride, layer.padding[0]], layer.side, fold);
            if layer.is_pooled {
                // After a ReLU nothing is below the padding's zeros.
                push(None, [2, 2, 0], layer.side.div_ceil(2), 1);
            }
        }
        Self { ground, picture, stages, tile: Buffer::default() }
    }

    /// Where the caller draws the pictures, `[state, SIDE, SIDE, stack]`.
    pub fn pictures(&mut self, count: usize) -> &mut [f32] {
        let map = &mut self.picture;
        map.row_count = SHARED_ROWS + count * map.sides[0] * map.sides[1];
        let (shared, pictures) =
            map.rows.first(map.row_count * map.channels).split_at_mut(SHARED_ROWS * map.channels);
        shared[map.channels..].fill(self.ground);
        pictures
    }

    /// Replaces `features` with `[state, y, x, channel]`.
    pub fn forward<'a>(&mut self, weights: &Weights, features: &'a mut Buffer) -> &'a [f32] {
        self.picture.find_ground();
        let mut input = &self.picture;
        for stage in &mut self.stages {
            stage.find_windows(input);
            stage.forward(weights, input, &mut self.tile);
            input = &stage.output;
        }
        let features = features.first(input.places.len() * input.channels);
        input.gather(&input.places, features);
        features
    }

    /// Follows [`Self::forward`], and adds to `gradient`.
    pub fn backward(&mut self, weights: &Weights, feature_slopes: &[f32], gradient: &mut Weights) {
        for Stage { output, .. } in &mut self.stages {
            output.slopes.first(output.row_count * output.channels).fill(0.0);
        }
        let mut stages = self.stages.as_mut_slice();
        if let Some(Stage { output, .. }) = stages.last_mut() {
            scatter(&mut output.slopes, output.channels, &output.places, feature_slopes);
        }
        while let Some((stage, earlier)) = stages.split_last_mut() {
            let input = earlier.last_mut().map_or(&mut self.picture, |stage| &mut stage.output);
            stage.backward(weights, input, &mut self.tile, gradient);
            stages = earlier;
        }
    }
}

impl Map {
    fn find_ground(&mut self) {
        let (channels, places) = (self.channels, &mut self.places);
        let (ground, rows) =
            bytemuck::cast_slice::<f32, u32>(&self.rows[channels..self.row_count * channels])
                .split_at(channels);
        places.clear();
        vectorised!(channels, {
            for (row, number) in rows.chunks_exact(channels).zip(SHARED_ROWS as u32..) {
                places.push(if row == &ground[..channels] { GROUND } else { number });
            }
        });
    }

    #[inline(always)]
    fn row(&self, row: u32) -> &[f32] {
        &self.rows[row as usize * self.channels..][..self.channels]
    }

    fn gather(&self, rows: &[u32], into: &mut [f32]) {
        let (channels, all) = (self.channels, &*self.rows);
        vectorised!(channels, {
            for (into, &row) in into.chunks_exact_mut(channels).zip(rows) {
                into.copy_from_slice(&all[row as usize * channels..][..channels]);
            }
        });
    }
}

/// The reverse of [`Map::gather`], for slopes.
fn scatter(all: &mut [f32], channels: usize, rows: &[u32], from: &[f32]) {
    vectorised!(channels, {
        for (from, &row) in from.chunks_exact(channels).zip(rows) {
            add(&mut all[row as usize * channels..][..channels], from);
        }
    });
}

impl Stage {
    fn find_windows(&mut self, input: &Map) {
        let Self { kernel, stride, padding, windows, output, .. } = self;
        let ([height, width], size) = (input.sides, kernel[0] * kernel[1]);
        windows.clear();
        windows.resize(size, GROUND);
        output.places.clear();
        // A line of the input as the windows meet it, and whether each column of a band is all ground.
        let padded_width = (output.sides[1] - 1) * stride[1] + kernel[1];
        let shown = width.min(padded_width - padding[1]);
        let (mut band, mut marks) = (vec![PADDING; kernel[0] * padded_width], vec![0; padded_width]);
        for places in input.places.chunks_exact(height * width) {
            for top in (0..output.sides[0]).map(|y| y * stride[0]) {
                marks.fill(0);
                for (line, y) in band.chunks_exact_mut(padded_width).zip(top..) {
                    match y.checked_sub(padding[0]).filter(|&y| y < height) {
                        Some(y) => line[padding[1]..][..shown].copy_from_slice(&places[y * width..][..shown]),
                        None => line.fill(PADDING),
                    }
                    marks.iter_mut().zip(&*line).for_each(|(mark, row)| *mark |= row ^ GROUND);
                }
                for left in (0..output.sides[1]).map(|x| x * stride[1]) {
                    if marks[left..][..kernel[1]].iter().all(|&mark| mark == 0) {
                        output.places.push(GROUND);
                    } else {
                        output.places.push(GROUND + (windows.len() / size) as u32);
                        band.chunks_exact(padded_width)
                            .for_each(|line| windows.extend(line[left..][..kernel[1]].iter().copied()));
                    }
                }
            }
        }
        output.row_count = GROUND as usize + windows.len() / size;
    }

    /// Each tile's windows, and where its rows lie in the output.
    fn tiles(windows: &[u32], size: usize, channels: usize) -> impl Iterator<Item = (&[u32], Range<usize>)> {
        let starts = (GROUND as usize..).step_by(TILE);
        windows
            .chunks(TILE * size)
            .zip(starts)
            .map(move |(tile, start)| (tile, start * channels..(start + tile.len() / size) * channels))
    }

    fn forward(&mut self, weights: &Weights, input: &Map, tile: &mut Buffer) {
        let (size, channels) = (self.kernel[0] * self.kernel[1], self.output.channels);
        let rows = self.output.rows.first(self.output.row_count * channels);
        let Some(layer) = self.layer else {
            for (highest, window) in
                rows.chunks_exact_mut(channels).skip(1).zip(self.windows.chunks_exact(size))
            {
                highest.fill(0.0);
                for &row in window {
                    highest
                        .iter_mut()
                        .zip(input.row(row))
                        .for_each(|(highest, &x)| *highest = x.max(*highest));
                }
            }
            return;
        };
        let bias = weights.get(layer.bias);
        for (windows, range) in Self::tiles(&self.windows, size, channels) {
            let (x, y) = (tile.first(windows.len() * input.channels), &mut rows[range]);
            input.gather(windows, x);
            weights.multiply(layer, x, y);
            vectorised!(channels, {
                for y in y.chunks_exact_mut(channels) {
                    y.iter_mut().zip(&bias[..channels]).for_each(|(y, bias)| *y = relu(*y + bias));
                }
            });
        }
    }

    /// An input with no room for slopes is the picture, which needs none.
    fn backward(&mut self, weights: &Weights, input: &mut Map, tile: &mut Buffer, gradient: &mut Weights) {
        let (size, Map { channels, rows, slopes, .. }) = (self.kernel[0] * self.kernel[1], &mut self.output);
        let channels = *channels;
        let Some(layer) = self.layer else {
            for (window, start) in self.windows.chunks_exact(size).zip((channels..).step_by(channels)) {
                for channel in 0..channels {
                    let mut places = window.iter().map(|&row| row as usize * channels + channel);
                    if let Some(highest) = places.find(|&place| input.rows[place] == rows[start + channel]) {
                        input.slopes[highest] += slopes[start + channel];
                    }
                }
            }
            return;
        };
        for (windows, range) in Self::tiles(&self.windows, size, channels) {
            let (y, dy, d_bias) = (&rows[range.clone()], &mut slopes[range], gradient.get_mut(layer.bias));
            vectorised!(channels, {
                dy.iter_mut().zip(y).for_each(|(dy, &y)| *dy = if y > 0.0 { *dy } else { 0.0 });
                dy.chunks_exact(channels).for_each(
                    #[inline(always)]
                    |dy| add(&mut d_bias[..channels], dy),
                );
            });
            let x = tile.first(windows.len() * input.channels);
            input.gather(windows, x);
            gradient.add_outer(layer, x, dy);
            if !input.slopes.is_empty() {
                weights.multiply_back(layer, dy, Accum::Replace, x);
                scatter(&mut input.slopes, input.channels, windows, x);
            }
        }
    }
}
