//! The transitions of one update, laid out for the networks.

use rand::Rng;
use snakepit_common::settings::Settings;

use crate::dqn;
use crate::replay::{Replay, Transition};

#[derive(Default)]
pub struct Batch {
    pub slots: Vec<usize>,
    pub transitions: Vec<Transition>,
    /// Each transition's share of the loss.
    pub weights: Vec<f32>,
    pub states: Vec<i16>,
    /// The rows whose games go on. The others need no next value, and priorities draw many of those.
    pub going_on: Vec<usize>,
    /// One for each of `going_on`.
    pub next_states: Vec<i16>,
}

impl Batch {
    pub fn draw(&mut self, replay: &mut Replay, settings: &Settings, rng: &mut impl Rng) {
        let Self { slots, transitions, weights, states, going_on, next_states } = self;
        slots.resize(settings.update.batch_size, 0);
        replay.draw(rng, slots);
        refill(transitions, slots.iter().map(|&slot| replay.transition(slot)));
        refill(going_on, (0..slots.len()).filter(|&row| transitions[row].discount > 0.0));
        refill(weights, slots.iter().map(|&slot| dqn::importance(replay.priority(slot), &settings.replay)));
        let total: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);

        states.clear();
        next_states.clear();
        slots.iter().for_each(|&slot| replay.gather(slot, states));
        going_on.iter().for_each(|&row| replay.gather(transitions[row].next as usize, next_states));
        if settings.update.mirror {
            self.mirror_half(settings);
        }
    }

    /// The draws are independent, so the first half is as random as any.
    fn mirror_half(&mut self, settings: &Settings) {
        let (half, sizes, game) = (self.slots.len() / 2, settings.design().sizes(), settings.game);
        let going_on = self.going_on.partition_point(|&row| row < half);
        for states in
            [&mut self.states[..half * sizes.state], &mut self.next_states[..going_on * sizes.state]]
        {
            states.chunks_mut(sizes.frame).for_each(|frame| settings.view.kind.mirror(game.grid(), frame));
        }
        for transition in &mut self.transitions[..half] {
            transition.action = game.actions.mirrored(transition.action.into()) as u8;
        }
    }
}

pub fn refill<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) {
    list.clear();
    list.extend(items);
}
