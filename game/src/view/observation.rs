//! A state as one array of floats, for networks outside this project: the Python environment's
//! observation, and the input of an ONNX export.
//!
//! A picture is `[stack, SIDE, SIDE]`. Anything else is flat: the view's inputs, and then a 0 or 1
//! for each row that a lookup could pick.

use super::picture::{PIXELS, SIDE};
use super::{Encoder, Sizes, View, ViewKind};
use crate::Grid;

impl View {
    pub fn observation_shape(self, grid: Grid) -> Vec<usize> {
        let sizes = self.sizes(grid);
        if self.kind.is_picture() { vec![self.stack, SIDE, SIDE] } else { vec![sizes.observation()] }
    }

    /// Every number of an observation lies within these.
    pub fn observation_bounds(self) -> [f32; 2] {
        match self.kind {
            ViewKind::Local => [-1.0, 2.0],
            ViewKind::HeadCentred | ViewKind::Wrapped => [0.0, 2.0],
            ViewKind::Grey => [-128.0 / 127.0, 1.0],
            ViewKind::CentredGrey => [-255.0 / 127.0, 0.0],
            ViewKind::Binary => [0.0, 255.0],
        }
    }
}

impl Sizes {
    pub fn observation(self) -> usize {
        self.inputs + self.lookup_rows
    }
}

/// Turns states into observations.
pub struct Observer {
    encoder: Encoder,
    sizes: Sizes,
    lookups: Vec<u16>,
}

impl Observer {
    pub fn new(view: View, grid: Grid) -> Self {
        let sizes = view.sizes(grid);
        Self { encoder: Encoder::new(view.kind, grid), sizes, lookups: vec![0; sizes.lookups] }
    }

    pub fn write(&mut self, state: &[i16], observation: &mut [f32]) {
        let (inputs, rows) = observation.split_at_mut(self.sizes.inputs);
        if let Encoder::Picture(picture) = &self.encoder {
            let frames = state.chunks(self.sizes.frame).zip(inputs.chunks_mut(PIXELS));
            return frames.for_each(|(frame, pixels)| picture.encode(frame, pixels));
        }
        self.encoder.encode(self.sizes, state, inputs, &mut self.lookups);
        rows.fill(0.0);
        self.lookups.iter().for_each(|&row| rows[usize::from(row)] = 1.0);
    }
}

impl Encoder {
    /// As [`Self::encode`], from observations.
    pub fn read(&self, sizes: Sizes, observations: &[f32], inputs: &mut [f32], lookups: &mut [u16]) {
        let pairs = observations.chunks(sizes.observation()).zip(inputs.chunks_mut(sizes.inputs));
        for (i, (observation, inputs)) in pairs.enumerate() {
            let (given, rows) = observation.split_at(sizes.inputs);
            if let Self::Picture(_) = self {
                let stack = sizes.inputs / PIXELS;
                (0..).zip(inputs).for_each(|(i, input)| *input = given[i % stack * PIXELS + i / stack]);
            } else {
                inputs.copy_from_slice(given);
            }
            let picked = (0..).zip(rows).filter(|(_, is_picked)| **is_picked != 0.0);
            let lookups = &mut lookups[i * sizes.lookups..][..sizes.lookups];
            lookups.iter_mut().zip(picked).for_each(|(lookup, (row, _))| *lookup = row);
        }
    }
}
