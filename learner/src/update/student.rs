//! The second half of an update: the loss, its gradient, and a step of Adam.

use snakepit_common::network::{Network, Weights};
use snakepit_common::settings::{Settings, UpdateSettings};
use tch::{Kind, Tensor};

use super::{adam::Adam, maths, teacher::Batch};

pub struct Student {
    settings: UpdateSettings,
    network: Network,
    /// The master weights: flat, fp32.
    pub parameters: Tensor,
    /// Their moving average, which plays better than any one of them.
    pub average: Tensor,
    pub adam: Adam,
}

/// What one update gives back.
pub struct Lesson {
    pub slots: Tensor,
    pub errors: Tensor,
    /// The loss and the mean Q-value.
    pub figures: Tensor,
    pub online: Weights,
}

impl Student {
    pub fn new(settings: &Settings, parameters: Tensor) -> Self {
        Self {
            settings: settings.update,
            network: Network::new(&settings.design()),
            average: parameters.copy(),
            adam: Adam::new(&parameters, settings.update.adam_epsilon),
            parameters,
        }
    }

    pub fn online(&self, kind: Kind) -> Weights {
        self.network.bind(&self.parameters, kind)
    }

    /// `online` must be the current [`Self::online`].
    pub fn learn(&mut self, online: &Weights, batch: Batch) -> Lesson {
        let leaves = online.share();
        let inputs = [leaves.hidden.set_requires_grad(true), leaves.head.set_requires_grad(true)];
        let q = self.network.forward(&leaves, &batch.seen);
        let values = maths::value_of(&q, &batch.actions);
        let targets =
            batch.targets - maths::action_gaps(&q.detach(), &batch.actions) * self.settings.action_gap;
        let loss = maths::loss(self.settings.loss, &values, &targets, &batch.importance);

        self.adam.step(&self.parameters, &Tensor::run_backward(&[&loss], &inputs, false, false));
        self.update_average();
        let values = values.detach();
        Lesson {
            slots: batch.slots,
            figures: Tensor::stack(&[loss.detach(), values.mean(Kind::Float)], 0),
            errors: values - targets,
            online: self.online(online.hidden.kind()),
        }
    }

    pub fn averaged(&self) -> &Tensor {
        if self.settings.average_updates > 1 { &self.average } else { &self.parameters }
    }

    fn update_average(&mut self) {
        if self.settings.average_updates > 1 {
            // Early on it spans only the latest sixteenth of the run, or it would lag far behind.
            let span = (&self.adam.steps / 16).clamp(1.0, self.settings.average_updates as f64);
            let _ = self.average.lerp_tensor_(&self.parameters, &span.reciprocal().to_kind(Kind::Float));
        }
    }
}
