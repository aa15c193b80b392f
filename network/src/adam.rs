//! The part of Adam (Kingma and Ba, 2015) that both back ends share. For each parameter, they do:
//!
//! ```text
//! first   += (gradient - first) x (1 - BETA1) + FLOOR
//! second  += (gradient² - second) x (1 - BETA2) + FLOOR
//! value   -= value x decay + pace x size x first / (√second + epsilon)
//! average += (value - average) x blend
//! ```

use snakepit_common::settings::UpdateSettings;

pub(crate) const BETA1: f32 = 0.9;
pub(crate) const BETA2: f32 = 0.999;
/// Far too small to matter, but it keeps the moments of idle inputs out of the subnormal range,
/// where a CPU is very slow.
pub(crate) const FLOOR: f32 = 1e-28;

/// What a checkpoint holds of the optimiser.
#[derive(Clone, Debug, PartialEq)]
pub struct AdamState {
    pub steps: u64,
    pub first_moment: Vec<f32>,
    pub second_moment: Vec<f32>,
    pub average: Vec<f32>,
}

/// The numbers of one step, with the bias corrections folded in.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub size: f32,
    pub epsilon: f32,
    pub decay: f32,
    pub blend: f32,
}

impl Step {
    /// `number` counts from 1.
    pub fn new(settings: &UpdateSettings, number: u64, rate: f64) -> Self {
        let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(number as f64);
        let root = unbiased(BETA2).sqrt();
        // Early on the average spans only the latest sixteenth of the run, or it would lag far behind.
        let span = (number as f64 / 16.0).clamp(1.0, settings.average_updates as f64);
        Self {
            size: (rate * root / unbiased(BETA1)) as f32,
            epsilon: (settings.adam_epsilon * root) as f32,
            decay: (rate * settings.weight_decay) as f32,
            blend: span.recip() as f32,
        }
    }
}
