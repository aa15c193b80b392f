//! The libtorch back end, for GPUs and for TorchScript. On a CPU it serves as the other's twin in tests.
//!
//! Each network has fixed tensors for its states, values and slopes. The work between two copies
//! to or from the host is one [`Routine`], which a CUDA graph can replay.

mod adam;
mod cast;
#[allow(unsafe_code)]
#[cfg_attr(not(cuda_graphs), path = "no_cuda_graph.rs")]
mod cuda_graph;
mod export;
mod guard;
mod layers;
mod placement;
mod routine;
mod view;

use adam::Adam;
use anyhow::Result;
pub use export::export;
use guard::guarded;
use layers::Layers;
pub use placement::Placement;
use routine::Routine;
use snakepit_common::settings::{Design, UpdateSettings};
use tch::{Device, Kind, Tensor};

use crate::adam::AdamState;
use crate::{Network, Slopes, Trainable};

pub struct TorchNetwork {
    // Declared first, so that a graph is dropped before the tensors that it uses.
    inference: Routine,
    layers: Layers,
    /// Flat, fp32.
    parameters: Tensor,
    /// `[batch, stack, frame]`. A smaller batch leaves older states in the other rows.
    states: Tensor,
    /// `[batch, actions]`
    values: Tensor,
}

impl TorchNetwork {
    pub fn new(design: &Design, batch: usize, placement: Placement) -> Result<Self> {
        placement.enter()?;
        let zeros = |shape: &[usize], kind| {
            let shape: Vec<i64> = shape.iter().map(|&side| side as i64).collect();
            Tensor::zeros(shape.as_slice(), (kind, placement.device))
        };
        guarded(|| {
            let layers = Layers::new(design, placement.device, placement.kind);
            Ok(Self {
                inference: Routine::new(placement.has_graphs),
                parameters: zeros(&[layers.layout.size()], Kind::Float),
                states: zeros(&[batch, design.view.stack, design.sizes().frame], Kind::Int16),
                values: zeros(&[batch, design.game.actions.count()], Kind::Float),
                layers,
            })
        })
    }

    /// Returns the number of states.
    fn upload(&mut self, states: &[i16]) -> usize {
        self.states.view([-1]).narrow(0, 0, states.len() as i64).copy_(&Tensor::from_slice(states));
        states.len() / self.layers.layout.design.sizes().state
    }

    fn download(&self, count: usize, values: &mut Vec<f32>) {
        *values = to_host(&self.values.narrow(0, 0, count as i64));
    }
}

fn to_host(tensor: &Tensor) -> Vec<f32> {
    let mut numbers = vec![0.0; tensor.numel()];
    tensor.to(Device::Cpu).copy_data(&mut numbers, tensor.numel());
    numbers
}

impl Network for TorchNetwork {
    fn values(&mut self, states: &[i16], values: &mut Vec<f32>) -> Result<()> {
        guarded(|| {
            let count = self.upload(states);
            let Self { inference, layers, parameters, states, values: all } = self;
            while !inference.run(|| all.copy_(&layers.forward(&layers.bind(parameters), states)))? {}
            self.download(count, values);
            Ok(())
        })
    }

    fn parameters(&self) -> Vec<f32> {
        to_host(&self.parameters)
    }

    fn set_parameters(&mut self, parameters: &[f32]) {
        self.parameters.copy_(&Tensor::from_slice(parameters));
    }
}

pub struct TorchTrainable {
    forward: Routine,
    backward: Routine,
    network: TorchNetwork,
    /// From the last forward pass that really ran or was recorded: its values, and the tensors that
    /// they were computed from.
    pending: Option<(Tensor, Vec<Tensor>)>,
    slopes: Tensor,
    adam: Adam,
}

impl TorchTrainable {
    pub fn new(design: &Design, update: &UpdateSettings, placement: Placement) -> Result<Self> {
        let network = TorchNetwork::new(design, update.batch_size, placement)?;
        let [forward, backward] = [(); 2].map(|()| Routine::new(placement.has_graphs));
        let adam = guarded(|| Ok(Adam::new(&network.layers.layout, update, placement.device)))?;
        Ok(Self {
            forward,
            backward,
            pending: None,
            slopes: guarded(|| Ok(network.values.zeros_like()))?,
            adam,
            network,
        })
    }

    fn run_forward(&mut self, values: &mut Vec<f32>) -> Result<bool> {
        let Self { forward, network, pending, .. } = self;
        let has_run = forward.run(|| {
            let weights = network.layers.bind(&network.parameters);
            let leaves: Vec<Tensor> =
                weights.iter().map(|tensor| tensor.detach().set_requires_grad(true)).collect();
            let values = network.layers.forward(&leaves, &network.states);
            network.values.copy_(&values.detach());
            *pending = Some((values, leaves));
        })?;
        *values = to_host(&network.values);
        Ok(has_run)
    }

    fn run_backward(&mut self, values: &[f32], slopes: Slopes) -> Result<bool> {
        let Self { backward, network, pending, slopes: device_slopes, adam, .. } = self;
        let (actions, mut all) = (network.layers.layout.design.game.actions.count(), vec![0.0; values.len()]);
        let rows = values.chunks_exact(actions).zip(all.chunks_exact_mut(actions));
        rows.enumerate().for_each(|(place, (values, row))| slopes(place, values, row));
        device_slopes.copy_(&Tensor::from_slice(&all).view_as(device_slopes));
        backward.run(|| {
            let (values, leaves) = pending.take().expect("both routines run, or are recorded, in step");
            let parts =
                Tensor::run_backward(&[(values * &*device_slopes).sum(Kind::Float)], &leaves, false, false);
            let parts: Vec<Tensor> =
                parts.iter().map(|part| part.to_kind(Kind::Float).flatten(0, -1)).collect();
            adam.step(&mut network.parameters, &Tensor::cat(&parts, 0));
        })
    }
}

impl Trainable for TorchTrainable {
    fn network(&mut self) -> &mut dyn Network {
        &mut self.network
    }

    fn descend(&mut self, states: &[i16], slopes: Slopes, rate: f64, values: &mut Vec<f32>) -> Result<()> {
        guarded(|| {
            self.network.upload(states);
            self.adam.prepare(rate);
            // A recorded backward pass reads what the recorded forward pass writes, so they fall together.
            while !(self.run_forward(values)? && self.run_backward(values, slopes)?) {
                (self.forward, self.backward) = (Routine::Eager, Routine::Eager);
            }
            Ok(())
        })
    }

    fn average(&self) -> Vec<f32> {
        to_host(self.adam.average(&self.network.parameters))
    }

    fn adam_state(&self) -> AdamState {
        let [first_moment, second_moment] = [&self.adam.first, &self.adam.second].map(to_host);
        AdamState { steps: self.adam.steps, first_moment, second_moment, average: self.average() }
    }

    fn set_adam_state(&mut self, state: &AdamState) {
        self.adam.set_state(state);
    }
}
