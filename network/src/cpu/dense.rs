//! The dense layers and the head, forwards and backwards. Each buffer has one row a state.

use faer::Accum;

use super::kernels::{Buffer, add, relu, vectorised};
use super::norm;
use super::weights::Weights;
use crate::layout::{Dense, Layout};

/// What one layer leaves for the way back.
#[derive(Default)]
struct Kept {
    /// Before the norm's gain and shift, and the ReLU.
    normalised: Buffer,
    moments: Buffer,
    output: Buffer,
}

pub struct DenseLayers {
    kept: Vec<Kept>,
    head: Buffer,
    /// The slopes along a layer's output, and along its product.
    slopes: [Buffer; 2],
}

impl DenseLayers {
    pub fn new(layout: &Layout) -> Self {
        let kept = layout.dense.iter().map(|_| Kept::default()).collect();
        Self { kept, head: Buffer::default(), slopes: Default::default() }
    }

    pub fn forward(&mut self, weights: &Weights, inputs: &[f32], lookups: &[u16], values: &mut [f32]) {
        let layout = &*weights.layout;
        let (width, actions) = (layout.design.network.width, layout.design.game.actions.count());
        let (rows, mut x) = (values.len() / actions, inputs);
        for (i, (&layer, kept)) in layout.dense.iter().zip(&mut self.kept).enumerate() {
            let (z, y) = (kept.normalised.first(rows * width), kept.output.first(rows * width));
            weights.multiply(layer.affine, x, z);
            add_biases(weights, layer, if i == 0 { lookups } else { &[] }, width, z);
            match layer.norm {
                Some(norm) => {
                    let (gain, shift) = (weights.get(norm.weight), weights.get(norm.bias));
                    norm::Forward { gain, shift, z, moments: kept.moments.first(2 * rows), y }.run();
                }
                None => vectorised!({ y.iter_mut().zip(&*z).for_each(|(y, &z)| *y = relu(z)) }),
            }
            if i > 0 {
                vectorised!({ add(y, x) });
            }
            x = y;
        }

        let bias = weights.get(layout.head.bias);
        let head = self.head.first(rows * bias.len());
        weights.multiply(layout.head, x, head);
        match actions {
            3 => head_to_values::<3>(head, bias, values),
            _ => head_to_values::<4>(head, bias, values),
        }
    }

    /// Follows [`Self::forward`], and adds to `gradient`. Returns the slopes along the first layer's
    /// product.
    pub fn backward(
        &mut self,
        weights: &Weights,
        (inputs, lookups): (&[f32], &[u16]),
        value_slopes: &[f32],
        gradient: &mut Weights,
    ) -> &[f32] {
        let layout = &*weights.layout;
        let (width, actions) = (layout.design.network.width, layout.design.game.actions.count());
        let (rows, outputs) = (value_slopes.len() / actions, weights.outputs(layout.head));
        let head = self.head.first(rows * outputs);
        for (head, slopes) in head.chunks_exact_mut(outputs).zip(value_slopes.chunks_exact(actions)) {
            let (value, advantages) = head.split_at_mut(outputs - actions);
            value.fill(slopes.iter().sum());
            let shared = value.first().map_or(0.0, |total| total / actions as f32);
            advantages.iter_mut().zip(slopes).for_each(|(advantage, slope)| *advantage = slope - shared);
            add(gradient.get_mut(layout.head.bias), head);
        }
        let [dy, dz] = self.slopes.each_mut().map(|slopes| slopes.first(rows * width));
        let output = |layer: usize| &self.kept[layer].output[..rows * width];
        gradient.add_outer(layout.head, output(layout.dense.len() - 1), head);
        weights.multiply_back(layout.head, head, Accum::Replace, dy);

        for (i, (&layer, kept)) in layout.dense.iter().zip(&self.kept).enumerate().rev() {
            match layer.norm {
                Some(norm) => {
                    let (gain, shift) = (weights.get(norm.weight), weights.get(norm.bias));
                    let (z, moments) = (&kept.normalised, &kept.moments[..2 * rows]);
                    norm::Backward { gain, shift, z, moments, dy, dz, gradient: gradient.pair_mut(norm) }
                        .run();
                }
                None => vectorised!({
                    let pairs = dy.iter().zip(kept.normalised.iter());
                    dz.iter_mut().zip(pairs).for_each(|(dz, (&dy, &z))| *dz = if z > 0.0 { dy } else { 0.0 });
                }),
            }
            add_biases_back(gradient, layer, if i == 0 { lookups } else { &[] }, width, dz);
            gradient.add_outer(layer.affine, if i == 0 { inputs } else { output(i - 1) }, dz);
            if i > 0 {
                // What is already there came along the residual path.
                weights.multiply_back(layer.affine, dz, Accum::Add, dy);
            }
        }
        dz
    }
}

/// Adds the layer's bias to each row, and the learned rows that it looks up.
fn add_biases(weights: &Weights, layer: Dense, lookups: &[u16], width: usize, z: &mut [f32]) {
    let (bias, table) =
        (weights.get(layer.affine.bias), weights.layout.lookups.map_or(&[][..], |i| weights.get(i)));
    let each = lookups.len() * width / z.len();
    vectorised!(width, {
        for (i, z) in z.chunks_exact_mut(width).enumerate() {
            add_rows(z, &bias[..width], table, &lookups[i * each..][..each]);
        }
    });
}

/// A block of the sum stays in registers while the rows go by.
#[inline(always)]
fn add_rows(z: &mut [f32], bias: &[f32], table: &[f32], rows: &[u16]) {
    const BLOCK: usize = 64;
    let width = z.len();
    let add_all = |sum: &mut [f32], start: usize| {
        add(sum, &bias[start..][..sum.len()]);
        for &row in rows {
            add(sum, &table[usize::from(row) * width + start..][..sum.len()]);
        }
    };
    let (blocks, rest) = z.as_chunks_mut::<BLOCK>();
    for (i, block) in blocks.iter_mut().enumerate() {
        let mut sum = *block;
        add_all(&mut sum, i * BLOCK);
        *block = sum;
    }
    if !rest.is_empty() {
        add_all(rest, width - rest.len());
    }
}

fn add_biases_back(gradient: &mut Weights, layer: Dense, lookups: &[u16], width: usize, dz: &[f32]) {
    let bias = gradient.get_mut(layer.affine.bias);
    vectorised!(width, {
        dz.chunks_exact(width).for_each(
            #[inline(always)]
            |dz| add(&mut bias[..width], dz),
        )
    });
    let Some(table) = gradient.layout.lookups.filter(|_| !lookups.is_empty()) else { return };
    let (table, each) = (gradient.get_mut(table), lookups.len() * width / dz.len());
    vectorised!(width, {
        for (dz, rows) in dz.chunks_exact(width).zip(lookups.chunks_exact(each)) {
            for &row in rows {
                add(&mut table[usize::from(row) * width..][..width], dz);
            }
        }
    });
}

/// A dueling head has one more output, the state's value, before the advantages.
fn head_to_values<const ACTIONS: usize>(head: &[f32], bias: &[f32], values: &mut [f32]) {
    let extra = bias.len() - ACTIONS;
    for (values, head) in values.as_chunks_mut::<ACTIONS>().0.iter_mut().zip(head.chunks_exact(bias.len())) {
        let own: [f32; ACTIONS] = std::array::from_fn(|action| head[extra + action] + bias[extra + action]);
        let shared =
            if extra == 0 { 0.0 } else { head[0] + bias[0] - own.iter().sum::<f32>() / ACTIONS as f32 };
        *values = own.map(|own| shared + own);
    }
}
