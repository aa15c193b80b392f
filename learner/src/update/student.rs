//! The second half of an update: the loss, its gradient, and a step of Adam.

use snakepit_common::network::{Network, Weights};
use snakepit_common::settings::{Settings, UpdateSettings};
use tch::{Kind, Tensor};

use super::{adam::Adam, helper::Helper, maths, teacher::Batch};

pub struct Student {
    objective: Objective,
    helper: Option<Helper>,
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
    pub fn new(settings: &Settings, parameters: Tensor, helper: Option<Helper>) -> Self {
        Self {
            objective: Objective { settings: settings.update, network: Network::new(&settings.design()) },
            helper,
            average: parameters.copy(),
            adam: Adam::new(&parameters, settings.update.adam_epsilon),
            parameters,
        }
    }

    pub fn online(&self, kind: Kind) -> Weights {
        self.objective.network.bind(&self.parameters, kind)
    }

    /// `online` must be the current [`Self::online`].
    pub fn learn(&mut self, online: &Weights, batch: Batch) -> Lesson {
        let (slots, objective) = (batch.slots.shallow_clone(), &self.objective);
        let marks = match &self.helper {
            None => objective.mark(online.share(), batch),
            Some(helper) => {
                let halves = batch.halves().map(|half| (online.share(), half));
                let [first, second] = helper.share(halves, |(weights, half)| objective.mark(weights, half));
                first.join(second)
            }
        };
        self.adam.step(&self.parameters, &marks.gradient, self.helper.as_ref());
        self.update_average();
        Lesson { slots, errors: marks.errors, figures: marks.figures, online: self.online(online.kind()) }
    }

    pub fn averaged(&self) -> &Tensor {
        if self.objective.settings.average_updates > 1 { &self.average } else { &self.parameters }
    }

    fn update_average(&mut self) {
        if let longest @ 2.. = self.objective.settings.average_updates {
            // Early on it spans only the latest sixteenth of the run, or it would lag far behind.
            let span = (&self.adam.steps / 16).clamp(1.0, longest as f64);
            let _ = self.average.lerp_tensor_(&self.parameters, &span.reciprocal().to_kind(Kind::Float));
        }
    }
}

struct Objective {
    settings: UpdateSettings,
    network: Network,
}

/// How the network did on a batch, or on a part of one. Parts add up to the whole.
struct Marks {
    /// One tensor for each parameter.
    gradient: Vec<Tensor>,
    errors: Tensor,
    figures: Tensor,
}

impl Objective {
    fn mark(&self, weights: Weights, batch: Batch) -> Marks {
        let leaves: Vec<Tensor> = weights.layers.iter().map(|layer| layer.set_requires_grad(true)).collect();
        let q = self.network.forward(&weights, &batch.seen);
        let values = maths::value_of(&q, &batch.actions);
        let targets = match self.settings.action_gap {
            0.0 => batch.targets,
            share => batch.targets - maths::action_gaps(&q.detach(), &batch.actions) * share,
        };
        let loss = maths::loss(self.settings.loss, &values, &targets, &batch.importance);
        let gradient = Tensor::run_backward(&[&loss], &leaves, false, false);

        let values = values.detach();
        let mean_q = values.sum(Kind::Float) / self.settings.batch_size as f64;
        Marks { gradient, figures: Tensor::stack(&[loss.detach(), mean_q], 0), errors: values - targets }
    }
}

impl Marks {
    fn join(mut self, later: Self) -> Self {
        self.gradient.iter_mut().zip(&later.gradient).for_each(|(sum, part)| *sum += part);
        Self {
            gradient: self.gradient,
            errors: Tensor::cat(&[self.errors, later.errors], 0),
            figures: self.figures + later.figures,
        }
    }
}
