//! The CPU back end, in fp32: faer for the products, and pulp for the width of the vectors.
//! Threads take equal shares of a batch.

mod adam;
mod convolutions;
mod dense;
mod kernels;
mod norm;
mod threads;
mod weights;
mod worker;

use std::sync::Arc;

use adam::Adam;
use anyhow::Result;
use snakepit_common::settings::{Design, UpdateSettings};
use snakepit_game::view::{Encoder, Sizes};
use threads::share_out;
use weights::Weights;
use worker::Worker;

use crate::adam::AdamState;
use crate::{Layout, Network, Slopes, Trainable};

pub struct CpuNetwork {
    weights: Weights,
    encoder: Encoder,
    workers: Vec<Worker>,
}

impl CpuNetwork {
    /// Its parameters start at zero.
    pub fn new(design: &Design, threads: usize) -> Self {
        let (layout, encoder) =
            (Arc::new(Layout::new(design)), Encoder::new(design.view.kind, design.game.grid()));
        let workers = (0..threads).map(|_| Worker::new(&layout, &encoder)).collect();
        Self { weights: Weights::zeros(&layout), encoder, workers }
    }

    /// On one thread.
    pub fn with_parameters(design: &Design, parameters: &[f32]) -> Self {
        let mut network = Self::new(design, 1);
        network.set_parameters(parameters);
        network
    }

    pub fn layout(&self) -> &Layout {
        &self.weights.layout
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The number of states that it takes in one pass.
    pub fn batch_limit(&self) -> usize {
        Worker::batch_limit(self.layout())
    }

    /// [`Network::values`], which cannot fail on a CPU.
    pub fn compute(&mut self, states: &[i16], values: &mut Vec<f32>) {
        self.pass(states, values, std::iter::repeat(()), |_, (), _, _, _| {});
    }

    /// The Q-values of what an [`Observer`](snakepit_game::view::Observer) wrote.
    pub fn values_of_observations(&mut self, observations: &[f32]) -> Vec<f32> {
        let (design, limit) = (&self.weights.layout.design, self.batch_limit());
        let (sizes, actions) = (design.sizes(), design.game.actions.count());
        let mut values = vec![0.0; observations.len() / sizes.observation() * actions];
        for (given, values) in
            observations.chunks(limit * sizes.observation()).zip(values.chunks_mut(limit * actions))
        {
            self.workers[0].forward(
                &self.weights,
                |inputs, rows| self.encoder.read(sizes, given, inputs, rows),
                values,
            );
        }
        values
    }

    /// Calls `then` after each forward pass, with that thread's `own`, the place of the pass's first
    /// state, and its values.
    fn pass<T: Send>(
        &mut self,
        states: &[i16],
        values: &mut Vec<f32>,
        own: impl Iterator<Item = T>,
        then: impl Fn(&mut Worker, &mut T, &Weights, usize, &[f32]) + Sync,
    ) {
        let (design, limit, threads) = (&self.weights.layout.design, self.batch_limit(), self.workers.len());
        let (sizes @ Sizes { state, .. }, actions) = (design.sizes(), design.game.actions.count());
        values.resize(states.len() / state * actions, 0.0);
        let share = (states.len() / state).div_ceil(threads).max(1);
        let shares = states.chunks(share * state).zip(values.chunks_mut(share * actions)).enumerate();
        share_out(
            threads,
            self.workers.iter_mut().zip(own).zip(shares),
            |((worker, mut own), (i, (states, values)))| {
                let passes = states.chunks(limit * state).zip(values.chunks_mut(limit * actions));
                for ((states, values), first) in passes.zip((i * share..).step_by(limit)) {
                    worker.forward(
                        &self.weights,
                        |inputs, rows| self.encoder.encode(sizes, states, inputs, rows),
                        values,
                    );
                    then(worker, &mut own, &self.weights, first, values);
                }
            },
        );
    }
}

impl Network for CpuNetwork {
    fn values(&mut self, states: &[i16], values: &mut Vec<f32>) -> Result<()> {
        self.compute(states, values);
        Ok(())
    }

    fn parameters(&self) -> Vec<f32> {
        self.weights.to_flat()
    }

    fn set_parameters(&mut self, parameters: &[f32]) {
        self.weights.set(parameters);
    }
}

pub struct CpuTrainable {
    network: CpuNetwork,
    /// One for each thread.
    gradients: Vec<Weights>,
    adam: Adam,
}

impl CpuTrainable {
    pub fn new(design: &Design, update: &UpdateSettings, threads: usize) -> Self {
        let network = CpuNetwork::new(design, threads);
        let layout = &network.weights.layout;
        Self {
            gradients: (0..threads).map(|_| Weights::zeros(layout)).collect(),
            adam: Adam::new(layout, update),
            network,
        }
    }
}

impl Trainable for CpuTrainable {
    fn network(&mut self) -> &mut dyn Network {
        &mut self.network
    }

    fn descend(&mut self, states: &[i16], slopes: Slopes, rate: f64, values: &mut Vec<f32>) -> Result<()> {
        let actions = self.network.layout().design.game.actions.count();
        self.network.pass(
            states,
            values,
            self.gradients.iter_mut(),
            |worker, gradient, weights, first, values| {
                let fill = |all: &mut [f32]| {
                    let rows = values.chunks_exact(actions).zip(all.chunks_exact_mut(actions));
                    rows.zip(first..).for_each(|((values, row), place)| slopes(place, values, row));
                };
                worker.backward(weights, values.len(), fill, gradient);
            },
        );
        self.adam.step(&mut self.network.weights, &mut self.gradients, rate);
        Ok(())
    }

    fn average(&self) -> Vec<f32> {
        self.adam.average(&self.network.weights)
    }

    fn adam_state(&self) -> AdamState {
        self.adam.state(&self.network.weights)
    }

    fn set_adam_state(&mut self, state: &AdamState) {
        self.adam.set_state(state);
    }
}
