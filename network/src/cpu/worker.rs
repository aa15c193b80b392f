//! One thread's passes through the network, a few states at a time so that they stay in the cache.

use faer::Accum;
use snakepit_game::view::{Encoder, Sizes};

use super::convolutions::Convolutions;
use super::dense::DenseLayers;
use super::kernels::Buffer;
use super::weights::Weights;
use crate::layout::Layout;

pub struct Worker {
    sizes: Sizes,
    convolutions: Option<Convolutions>,
    dense: DenseLayers,
    /// What the dense layers read, and how much of it the last pass filled.
    features: (Buffer, usize),
    lookups: Vec<u16>,
    slopes: [Buffer; 2],
}

impl Worker {
    pub fn new(layout: &Layout, encoder: &Encoder) -> Self {
        let convolutions = match encoder {
            Encoder::Picture(picture) if !layout.convolutions.is_empty() => {
                Some(Convolutions::new(layout, picture.ground()))
            }
            _ => None,
        };
        Self {
            sizes: layout.design.sizes(),
            convolutions,
            dense: DenseLayers::new(layout),
            features: Default::default(),
            lookups: Vec::new(),
            slopes: Default::default(),
        }
    }

    /// The most states in one pass.
    pub fn batch_limit(layout: &Layout) -> usize {
        if layout.design.view.kind.is_picture() { 32 } else { 64.max(layout.design.network.width / 2) }
    }

    /// `encode` fills in the inputs and the lookups of the states.
    pub fn forward(
        &mut self,
        weights: &Weights,
        encode: impl FnOnce(&mut [f32], &mut [u16]),
        values: &mut [f32],
    ) {
        let count = values.len() / weights.layout.design.game.actions.count();
        let (sizes, (features, filled)) = (self.sizes, &mut self.features);
        self.lookups.resize(count * sizes.lookups, 0);
        let features = match &mut self.convolutions {
            Some(convolutions) => {
                encode(convolutions.pictures(count), &mut self.lookups);
                convolutions.forward(weights, features)
            }
            None => {
                let inputs = features.first(count * sizes.inputs);
                encode(inputs, &mut self.lookups);
                inputs
            }
        };
        *filled = features.len();
        self.dense.forward(weights, features, &self.lookups, values);
    }

    /// Follows [`Self::forward`], and adds to `gradient`. `fill` is given zeros for the slopes along
    /// so many values.
    pub fn backward(
        &mut self,
        weights: &Weights,
        values: usize,
        fill: impl FnOnce(&mut [f32]),
        gradient: &mut Weights,
    ) {
        let (features, [value_slopes, feature_slopes]) =
            (&self.features.0[..self.features.1], &mut self.slopes);
        let value_slopes = value_slopes.first(values);
        value_slopes.fill(0.0);
        fill(value_slopes);
        let slopes = self.dense.backward(weights, (features, &self.lookups), value_slopes, gradient);
        if let Some(convolutions) = &mut self.convolutions {
            let feature_slopes = feature_slopes.first(features.len());
            weights.multiply_back(weights.layout.dense[0].affine, slopes, Accum::Replace, feature_slopes);
            convolutions.backward(weights, feature_slopes, gradient);
        }
    }
}
