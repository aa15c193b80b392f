//! What the rest of the project asks of a network.

use anyhow::Result;

use crate::adam::AdamState;

/// An error that leaves the parameters sound.
#[derive(Debug)]
pub struct OutOfMemory;

impl std::fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the GPU is out of memory; free some, lower update.batch_size, or use --device cpu")
    }
}

impl std::error::Error for OutOfMemory {}

pub trait Network {
    /// Replaces `values` with the Q-values of `states`.
    fn values(&mut self, states: &[i16], values: &mut Vec<f32>) -> Result<()>;

    fn parameters(&self) -> Vec<f32>;

    fn set_parameters(&mut self, parameters: &[f32]);
}

/// Given a state's place in the batch and its Q-values, fills in the loss's slope along each of
/// them. The slopes start at 0.
pub type Slopes<'a> = &'a (dyn Fn(usize, &[f32], &mut [f32]) + Sync);

pub trait Trainable {
    fn network(&mut self) -> &mut dyn Network;

    /// Takes one step of Adam down the loss. Replaces `values` with the Q-values from before it.
    fn descend(&mut self, states: &[i16], slopes: Slopes, rate: f64, values: &mut Vec<f32>) -> Result<()>;

    /// The moving average of the parameters, which plays better than any one of them.
    fn average(&self) -> Vec<f32>;

    fn adam_state(&self) -> AdamState;

    fn set_adam_state(&mut self, state: &AdamState);
}

/// The first of the highest values, as `argmax` picks it.
#[inline]
pub fn best_action(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, action| if values[action] > values[best] { action } else { best })
}
