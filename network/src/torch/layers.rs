//! The network as tensor operations, from frames to Q-values.

use snakepit_common::settings::Design;
use tch::{Device, Kind, Tensor};

use super::cast::Cast;
use super::view::View;
use crate::layout::{Affine, Layout, NORM_EPSILON};

pub struct Layers {
    pub layout: Layout,
    view: View,
    /// Of the hidden layers. The head is always fp32.
    kind: Kind,
}

impl Layers {
    pub fn new(design: &Design, device: Device, kind: Kind) -> Self {
        Self { layout: Layout::new(design), view: View::new(design, device, kind), kind }
    }

    pub fn placed(&self, place: &impl Fn(&Tensor) -> Tensor) -> Self {
        Self { layout: self.layout.clone(), view: self.view.placed(place), kind: self.kind }
    }

    /// One tensor for each of the layout's parameters, in its working precision.
    pub fn bind(&self, flat: &Tensor) -> Vec<Tensor> {
        let (hidden, head) = (flat.cast(self.kind), self.layout.head.weight);
        let bind = |(i, parameter): (usize, &crate::Parameter)| {
            let shape: Vec<i64> = parameter.shape.iter().map(|&side| side as i64).collect();
            let (start, length) = (parameter.range.start as i64, parameter.range.len() as i64);
            if i < head { &hidden } else { flat }.narrow(0, start, length).view(shape.as_slice())
        };
        self.layout.parameters.iter().enumerate().map(bind).collect()
    }

    /// Maps `[batch, stack, frame]` of int16 to `[batch, actions]` of fp32.
    pub fn forward(&self, weights: &[Tensor], states: &Tensor) -> Tensor {
        let linear = |x: &Tensor, layer: Affine| x.linear(&weights[layer.weight], Some(&weights[layer.bias]));
        let mut x = self.convolve(weights, self.view.inputs(states)).flatten(1, -1);
        for (i, layer) in self.layout.dense.iter().enumerate() {
            let mut y = linear(&x, layer.affine);
            if let (0, Some(table)) = (i, self.layout.lookups) {
                y += self.view.picked_rows(states).matmul(&weights[table]);
            }
            if let Some(Affine { weight, bias }) = layer.norm {
                let width = [self.layout.design.network.width as i64];
                y = y.layer_norm(
                    width,
                    Some(&weights[weight]),
                    Some(&weights[bias]),
                    NORM_EPSILON.into(),
                    false,
                );
            }
            x = if i == 0 { y.relu() } else { x + y.relu() };
        }
        let q = linear(&x.cast(Kind::Float), self.layout.head);
        if !self.layout.design.network.dueling {
            return q;
        }
        let (value, advantages) = (q.slice(1, 0, 1, 1), q.slice(1, 1, None, 1));
        value - advantages.mean_dim([1].as_slice(), true, Kind::Float) + advantages
    }

    /// Takes and returns `[batch, height, width, channels]`, the order that is fastest on a GPU.
    fn convolve(&self, weights: &[Tensor], picture: Tensor) -> Tensor {
        const CHANNELS_SECOND: [i64; 4] = [0, 3, 1, 2];
        self.layout.convolutions.iter().fold(picture, |mut x, layer| {
            if let [before @ (1..), after] = layer.padding.map(|pixels| pixels as i64) {
                x = x.constant_pad_nd([0, 0, before, after, before, after]);
            }
            let (weight, bias) =
                (weights[layer.affine.weight].permute(CHANNELS_SECOND), &weights[layer.affine.bias]);
            x = x
                .permute(CHANNELS_SECOND)
                .conv2d(&weight, Some(bias), [layer.stride as i64; 2], [0; 2], [1; 2], 1)
                .relu();
            if layer.is_pooled {
                x = x.max_pool2d([2; 2], [2; 2], [0; 2], [1; 2], true);
            }
            x.permute([0, 2, 3, 1])
        })
    }
}
