//! Numbers with one place for each parameter: the parameters, a gradient, or one of Adam's moments.

use std::sync::Arc;

use faer::{Accum, MatRef};

use super::kernels::{Buffer, matrix, matrix_mut, product, transpose};
use crate::layout::{Affine, Layout, Role};

/// In the layout's order, but with each weight as `[inputs, outputs]`, which faer need not repack.
pub struct Weights {
    pub layout: Arc<Layout>,
    pub numbers: Buffer,
}

impl Weights {
    pub fn zeros(layout: &Arc<Layout>) -> Self {
        Self { layout: layout.clone(), numbers: Buffer::zeros(layout.size()) }
    }

    pub fn set(&mut self, flat: &[f32]) {
        rearrange(&self.layout, &mut self.numbers, flat, |inputs, _| inputs);
    }

    pub fn to_flat(&self) -> Vec<f32> {
        let mut flat = vec![0.0; self.numbers.len()];
        rearrange(&self.layout, &mut flat, &self.numbers, |_, outputs| outputs);
        flat
    }

    #[inline(always)]
    pub fn get(&self, parameter: usize) -> &[f32] {
        &self.numbers[self.layout.parameters[parameter].range.clone()]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, parameter: usize) -> &mut [f32] {
        &mut self.numbers[self.layout.parameters[parameter].range.clone()]
    }

    /// A layer's bias follows its weight.
    pub fn pair_mut(&mut self, Affine { weight, bias }: Affine) -> (&mut [f32], &mut [f32]) {
        let [weight, bias] = [weight, bias].map(|index| &self.layout.parameters[index].range);
        self.numbers[weight.start..bias.end].split_at_mut(weight.len())
    }

    pub fn outputs(&self, layer: Affine) -> usize {
        self.get(layer.bias).len()
    }

    /// `y = x W`; the bias is left to the caller's own pass over `y`.
    pub fn multiply(&self, layer: Affine, x: &[f32], y: &mut [f32]) {
        let weight = self.matrix(layer);
        product(matrix_mut(y, weight.ncols()), Accum::Replace, matrix(x, weight.nrows()), weight);
    }

    /// Takes the slopes along `y` back to `x`.
    pub fn multiply_back(&self, layer: Affine, dy: &[f32], accum: Accum, dx: &mut [f32]) {
        let weight = self.matrix(layer);
        product(matrix_mut(dx, weight.nrows()), accum, matrix(dy, weight.ncols()), weight.transpose());
    }

    /// For a gradient: adds the weight's part, given the slopes along `y`.
    pub fn add_outer(&mut self, layer: Affine, x: &[f32], dy: &[f32]) {
        let (inputs, outputs) = self.matrix(layer).shape();
        let sum = matrix_mut(self.get_mut(layer.weight), outputs);
        product(sum, Accum::Add, matrix(x, inputs).transpose(), matrix(dy, outputs));
    }

    fn matrix(&self, layer: Affine) -> MatRef<'_, f32> {
        matrix(self.get(layer.weight), self.outputs(layer))
    }
}

/// `columns` picks the width of `from`'s matrices out of their inputs and outputs.
fn rearrange(layout: &Layout, to: &mut [f32], from: &[f32], columns: fn(usize, usize) -> usize) {
    for parameter in &layout.parameters {
        let (to, from) = (&mut to[parameter.range.clone()], &from[parameter.range.clone()]);
        match parameter.role {
            Role::Weight { inputs, .. } => transpose(to, from, columns(inputs, parameter.shape[0])),
            _ => to.copy_from_slice(from),
        }
    }
}
