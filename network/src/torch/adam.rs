//! Adam over one flat tensor. Unlike libtorch's, its state can be saved, and its numbers live on the
//! device, so that a CUDA graph can replay it. [`crate::adam`] states the formulas.

use snakepit_common::settings::UpdateSettings;
use tch::{Device, Kind, Tensor};

use crate::Layout;
use crate::adam::{AdamState, BETA1, BETA2, FLOOR, Step};

pub struct Adam {
    settings: UpdateSettings,
    pub steps: u64,
    pub first: Tensor,
    pub second: Tensor,
    average: Tensor,
    paces: Tensor,
    /// 1 where weight decay applies.
    decays: Tensor,
    /// The next [`Step`]'s four numbers.
    step: Tensor,
}

impl Adam {
    pub fn new(layout: &Layout, settings: &UpdateSettings, device: Device) -> Self {
        let paces = Tensor::from_slice(&layout.each(|parameter| parameter.role.pace())).to(device);
        let decays = Tensor::from_slice(&layout.each(|parameter| parameter.role.decays().into())).to(device);
        let [first, second, average] = [(); 3].map(|()| paces.zeros_like());
        let step = Tensor::zeros([4], (Kind::Float, device));
        Self { settings: *settings, steps: 0, first, second, average, paces, decays, step }
    }

    /// The host's part of a step.
    pub fn prepare(&mut self, rate: f64) {
        self.steps += 1;
        let Step { size, epsilon, decay, blend } = Step::new(&self.settings, self.steps, rate);
        self.step.copy_(&Tensor::from_slice(&[size, epsilon, decay, blend]));
    }

    /// The device's part.
    pub fn step(&mut self, parameters: &mut Tensor, gradient: &Tensor) {
        let [size, epsilon, decay, blend] = [0, 1, 2, 3].map(|i| self.step.get(i));
        let _ = self.first.lerp_(gradient, f64::from(1.0 - BETA1)).g_add_scalar_(f64::from(FLOOR));
        let _ = self.second.lerp_(&gradient.square(), f64::from(1.0 - BETA2)).g_add_scalar_(f64::from(FLOOR));
        let mut change = &self.first / (self.second.sqrt() + epsilon) * &self.paces * size;
        if self.settings.weight_decay > 0.0 {
            change += &*parameters * &self.decays * decay;
        }
        *parameters -= change;
        let _ = self.average.lerp_tensor_(parameters, &blend);
    }

    pub fn average<'a>(&'a self, parameters: &'a Tensor) -> &'a Tensor {
        if self.steps > 0 { &self.average } else { parameters }
    }

    pub fn set_state(&mut self, state: &AdamState) {
        self.steps = state.steps;
        self.first.copy_(&Tensor::from_slice(&state.first_moment));
        self.second.copy_(&Tensor::from_slice(&state.second_moment));
        self.average.copy_(&Tensor::from_slice(&state.average));
    }
}
