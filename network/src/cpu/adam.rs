//! Adam on the CPU, in one pass over memory. [`crate::adam`] states the formulas.

use std::sync::Arc;

use snakepit_common::settings::UpdateSettings;

use super::kernels::{add, vectorised};
use super::threads::share_out;
use super::weights::Weights;
use crate::adam::{AdamState, BETA1, BETA2, FLOOR, Step};
use crate::layout::Layout;

/// Parameters in one job: few enough to stay in the cache while the threads' gradients are added.
const PIECE: usize = 16_384;

pub struct Adam {
    settings: UpdateSettings,
    steps: u64,
    first: Weights,
    second: Weights,
    average: Weights,
}

impl Adam {
    pub fn new(layout: &Arc<Layout>, settings: &UpdateSettings) -> Self {
        let [first, second, average] = [(); 3].map(|()| Weights::zeros(layout));
        Self { settings: *settings, steps: 0, first, second, average }
    }

    /// The gradient is the sum of `gradients`, one for each thread. They are left at zero.
    pub fn step(&mut self, parameters: &mut Weights, gradients: &mut [Weights], rate: f64) {
        self.steps += 1;
        let (step, threads, layout) =
            (Step::new(&self.settings, self.steps, rate), gradients.len(), parameters.layout.clone());
        let averages = self.settings.average_updates > 1;
        let mut own =
            [parameters, &mut self.first, &mut self.second, &mut self.average].map(|all| &mut *all.numbers);
        let mut parts: Vec<&mut [f32]> = gradients.iter_mut().map(|all| &mut *all.numbers).collect();
        let mut pieces = Vec::new();
        for parameter in &layout.parameters {
            let role = parameter.role;
            let step = Step {
                size: step.size * role.pace(),
                decay: if role.decays() { step.decay } else { 0.0 },
                ..step
            };
            for start in parameter.range.clone().step_by(PIECE) {
                let length = PIECE.min(parameter.range.end - start);
                let parts: Vec<_> = parts.iter_mut().map(|rest| take(rest, length)).collect();
                pieces.push((step, own.each_mut().map(|rest| take(rest, length)), parts));
            }
        }
        share_out(threads, pieces.into_iter(), |(step, [values, first, second, average], mut parts)| {
            let Some(gradient) = parts.pop() else { return };
            vectorised!({
                for part in parts {
                    add(gradient, part);
                    part.fill(0.0);
                }
                descend(step, values, first, second, gradient);
                if averages {
                    average
                        .iter_mut()
                        .zip(&*values)
                        .for_each(|(mean, value)| *mean += (value - *mean) * step.blend);
                }
            });
        });
    }

    pub fn average(&self, parameters: &Weights) -> Vec<f32> {
        if self.settings.average_updates > 1 && self.steps > 0 { &self.average } else { parameters }.to_flat()
    }

    pub fn state(&self, parameters: &Weights) -> AdamState {
        let (first_moment, second_moment) = (self.first.to_flat(), self.second.to_flat());
        AdamState { steps: self.steps, first_moment, second_moment, average: self.average(parameters) }
    }

    pub fn set_state(&mut self, state: &AdamState) {
        self.steps = state.steps;
        self.first.set(&state.first_moment);
        self.second.set(&state.second_moment);
        self.average.set(&state.average);
    }
}

fn take<'a>(rest: &mut &'a mut [f32], length: usize) -> &'a mut [f32] {
    rest.split_off_mut(..length).expect("the layout's ranges tile the whole")
}

#[inline(always)]
fn descend(step: Step, values: &mut [f32], first: &mut [f32], second: &mut [f32], gradient: &mut [f32]) {
    for ((value, gradient), (first, second)) in
        values.iter_mut().zip(gradient).zip(first.iter_mut().zip(second))
    {
        let slope = std::mem::take(gradient);
        *first += (slope - *first) * (1.0 - BETA1) + FLOOR;
        *second += (slope * slope - *second) * (1.0 - BETA2) + FLOOR;
        *value -= *value * step.decay + step.size * *first / (second.sqrt() + step.epsilon);
    }
}
