//! Double DQN with prioritised replay, as pure functions of one transition.

use snakepit_common::settings::{Loss, ReplaySettings};
use snakepit_network::best_action;

/// Keeps a fatal move's large gap from feeding on itself.
const MAX_GAP: f32 = 2.0;
/// Keeps one wild value from swamping the sums of priorities.
const MAX_ERROR: f32 = 1e6;

/// One network's Q-values pick the next action, and another's value it (van Hasselt et al., 2016).
/// Double DQN passes the online and the target network's; plain DQN passes the same twice.
#[inline]
pub fn next_value(selector: &[f32], evaluator: &[f32]) -> f32 {
    evaluator[best_action(selector)]
}

/// `reward` is the discounted sum of n rewards, and `discount` is gamma to the n, or 0 if the game
/// ended among them.
#[inline]
pub fn target(reward: f32, discount: f32, next_value: f32) -> f32 {
    reward + discount * next_value
}

/// How far the taken action's value is above its target. Advantage learning (Bellemare et al., 2016)
/// lowers the target by a share of how far that action lies behind the best.
#[inline]
pub fn error(taken: f32, best: f32, target: f32, action_gap: f32) -> f32 {
    taken - (target - action_gap * (best - taken).min(MAX_GAP))
}

/// The loss, and its slope along the taken action's value.
#[inline]
pub fn loss(kind: Loss, error: f32) -> (f32, f32) {
    match kind {
        Loss::Squared => (error * error, 2.0 * error),
        Loss::Huber if error.abs() <= 1.0 => (0.5 * error * error, error),
        Loss::Huber => (error.abs() - 0.5, error.signum()),
    }
}

/// A transition is drawn in proportion to this (Schaul et al., 2016).
#[inline]
pub fn priority(error: f32, replay: &ReplaySettings) -> f32 {
    power(error.abs().min(MAX_ERROR) + replay.priority_floor as f32, replay.priority_exponent)
}

/// A drawn transition's weight in the loss, before the batch's weights are scaled to a sum of 1.
#[inline]
pub fn importance(priority: f32, replay: &ReplaySettings) -> f32 {
    power(priority, -replay.priority_correction)
}

/// The usual exponents are worth a shortcut, as this runs for every step.
#[inline]
fn power(base: f32, exponent: f64) -> f32 {
    match exponent {
        0.0 => 1.0,
        1.0 => base,
        _ => base.powf(exponent as f32),
    }
}

#[cfg(test)]
mod tests {
    use snakepit_common::settings::Settings;

    use super::*;

    #[test]
    fn double_targets_differ_from_plain_ones_where_the_networks_disagree() {
        let (online, fixed) = ([1.0, 5.0, 2.0], [8.0, 4.0, 6.0]);
        assert_eq!(target(1.0, 0.5, next_value(&online, &fixed)), 3.0);
        assert_eq!(target(1.0, 0.5, next_value(&fixed, &fixed)), 5.0);
        assert_eq!(target(2.0, 0.0, next_value(&online, &fixed)), 2.0);
    }

    #[test]
    fn the_action_gap_is_nothing_for_the_best_action_and_capped_for_the_worst() {
        assert_eq!([1.5, 1.0, -9.0].map(|taken| error(taken, 1.5, 1.0, 0.5)), [0.5, 0.25, -9.0]);
    }

    #[test]
    fn losses_and_slopes_match_hand_computed_values() {
        assert_eq!([0.5, -3.0].map(|error| loss(Loss::Squared, error)), [(0.25, 1.0), (9.0, -6.0)]);
        assert_eq!([0.5, -3.0].map(|error| loss(Loss::Huber, error)), [(0.125, 0.5), (2.5, -1.0)]);
    }

    #[test]
    fn importance_undoes_priorities_as_far_as_asked() {
        let base = Settings::preset("quick", &["replay.priority_floor=0.5"]).unwrap().replay;
        for (amount, drawn, weight) in [(0.0, 1.0, 1.0), (0.5, 2.0, 0.5), (1.0, 4.0, 0.25)] {
            let replay = ReplaySettings { priority_exponent: amount, priority_correction: amount, ..base };
            assert_eq!((priority(-3.5, &replay), importance(4.0, &replay)), (drawn, weight));
        }
    }
}
