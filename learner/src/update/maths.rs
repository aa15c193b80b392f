//! Double DQN (van Hasselt et al., 2016) on plain tensors. Q-values are `[batch, actions]`, and
//! everything else is `[batch]`.

use snakepit_common::settings::Loss;
use tch::{Kind, Reduction, Tensor};

/// `chooser` picks the next action and `judge` values it. Double DQN passes the online and the
/// target network's Q-values; plain DQN passes the same twice. A discount of 0 ends the game.
pub fn targets(rewards: &Tensor, discounts: &Tensor, chooser: &Tensor, judge: &Tensor) -> Tensor {
    rewards + discounts * value_of(judge, &chooser.argmax(1, false))
}

pub fn value_of(q: &Tensor, actions: &Tensor) -> Tensor {
    q.gather(1, &actions.unsqueeze(1), false).squeeze_dim(1)
}

/// How far each action lies behind the best (Bellemare et al., 2016). The cap keeps a fatal move's
/// large gap from feeding on itself.
pub fn action_gaps(q: &Tensor, actions: &Tensor) -> Tensor {
    (q.max_dim(1, false).0 - value_of(q, actions)).clamp_max(2.0)
}

/// Importance-sampling weights (Schaul et al., 2016), scaled to a sum of 1.
pub fn importance(priorities: &Tensor, correction: f64) -> Tensor {
    let weights = priorities.pow_tensor_scalar(-correction);
    &weights / weights.sum(Kind::Float)
}

pub fn loss(kind: Loss, values: &Tensor, targets: &Tensor, importance: &Tensor) -> Tensor {
    let each = match kind {
        Loss::Squared => values.mse_loss(targets, Reduction::None),
        Loss::Huber => values.huber_loss(targets, Reduction::None, 1.0),
    };
    (each * importance).sum(Kind::Float)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(values: &[f32]) -> Tensor {
        Tensor::from_slice(values)
    }

    fn numbers(tensor: Tensor) -> Vec<f32> {
        tensor.view([-1]).try_into().unwrap()
    }

    #[test]
    fn double_targets_differ_from_plain_ones_where_the_networks_disagree() {
        let online = row(&[1., 5., 2., 9., 0., 0., 3., 1., 2.]).view([3, 3]);
        let target = row(&[8., 4., 6., 2., 10., 0., 7., 7., 7.]).view([3, 3]);
        let (rewards, discounts) = (row(&[1., -1., 2.]), row(&[0.5, 0.25, 0.]));
        assert_eq!(numbers(targets(&rewards, &discounts, &online, &target)), [3., -0.5, 2.]);
        assert_eq!(numbers(targets(&rewards, &discounts, &target, &target)), [5., 1.5, 2.]);
    }

    #[test]
    fn losses_match_hand_computed_values() {
        let (values, targets, weights) = (row(&[0.5, 3.]), row(&[0., 0.]), row(&[0.75, 0.25]));
        assert_eq!(numbers(loss(Loss::Squared, &values, &targets, &weights)), [0.75 * 0.25 + 0.25 * 9.]);
        assert_eq!(numbers(loss(Loss::Huber, &values, &targets, &weights)), [0.75 * 0.125 + 0.25 * 2.5]);
    }

    #[test]
    fn importance_undoes_priorities_as_far_as_asked() {
        assert_eq!(numbers(importance(&row(&[1., 4.]), 0.0)), [0.5, 0.5]);
        assert_eq!(numbers(importance(&row(&[1., 4.]), 1.0)), [0.8, 0.2]);
    }

    #[test]
    fn action_gaps_are_zero_for_the_best_action_and_capped_for_the_worst() {
        let q = row(&[1., 1.5, -9.]).repeat([3, 1]);
        assert_eq!(numbers(action_gaps(&q, &Tensor::from_slice(&[0i64, 1, 2]))), [0.5, 0., 2.]);
    }
}
