//! One game's steps on their way into the ring. A step waits until its n-step return is known, and
//! only then becomes a transition that can be drawn.

use std::collections::VecDeque;

use snakepit_common::settings::Settings;

use super::returns::Returns;
use super::ring::{Ring, Serial, Transition};
use crate::dqn;

/// One move in one game.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub starts_game: bool,
    pub ends_game: bool,
    pub action: u8,
    pub reward: f32,
    /// The discount for a move, which is the same all through a game.
    pub gamma: f32,
    /// The actor's Q-values for the frame before the move.
    pub taken_value: f32,
    pub best_value: f32,
}

#[derive(Clone, Copy)]
struct Waiting {
    serial: Serial,
    /// How many frames have arrived between the oldest in its stack and its own.
    stack_span: u32,
    action: u8,
    taken_value: f32,
    best_value: f32,
}

#[derive(Default)]
pub struct Lane {
    /// The latest frame's stack, if that is deeper than 1; empty between games.
    stack: Vec<Serial>,
    waiting: VecDeque<Waiting>,
    /// The rewards of all that wait, but the newest, whose own is apart: a cut leaves it out.
    returns: Returns,
    newest_reward: f32,
    /// The steps of this game so far.
    age: usize,
}

impl Lane {
    #[inline]
    pub fn append(&mut self, step: Step, frame: &[i16], n_step: usize, ring: &mut Ring, settings: &Settings) {
        if step.starts_game {
            self.cut(ring, settings);
        }
        let (serial, stack_span) = self.push(frame, ring);
        self.age += 1;
        let Step { action, taken_value, best_value, .. } = step;
        let newest = Waiting { serial, stack_span, action, taken_value, best_value };
        if !self.waiting.is_empty() {
            self.returns.push(self.newest_reward, step.gamma);
        }
        while self.waiting.len() >= n_step {
            self.complete_first(Some(newest), ring, settings);
        }
        self.waiting.push_back(newest);
        self.newest_reward = step.reward;
        if step.ends_game {
            self.returns.push(step.reward, step.gamma);
            self.complete_all(None, ring, settings);
        }
    }

    /// Puts the frame from so many steps before the newest in again, if a waiting step needs it.
    /// Frames must come oldest first.
    pub fn renew(&mut self, steps_ago: usize, frame: &[i16], ring: &mut Ring) {
        let needed = self.age.min(self.waiting.len() + ring.stack - 1);
        if steps_ago + 1 == needed {
            self.stack.clear();
        }
        if steps_ago < needed {
            let (serial, stack_span) = self.push(frame, ring);
            if let Some(waiting) = self.waiting.iter_mut().nth_back(steps_ago) {
                *waiting = Waiting { serial, stack_span, ..*waiting };
            }
        }
    }

    /// Returns the frame's serial, and its stack's span.
    #[inline]
    fn push(&mut self, frame: &[i16], ring: &mut Ring) -> (Serial, u32) {
        let serial = ring.push(frame);
        if ring.stack == 1 {
            return (serial, 0);
        }
        self.stack.resize(ring.stack + 1, serial);
        self.stack.remove(0);
        ring.link(&self.stack);
        (serial, (serial - self.stack[0]).try_into().unwrap_or(u32::MAX))
    }

    /// A game stops without ending. Its last frame is all that is known of the future, so the
    /// steps before it bootstrap from there, with shortened discounts.
    pub fn cut(&mut self, ring: &mut Ring, settings: &Settings) {
        let last = self.waiting.pop_back();
        self.complete_all(last, ring, settings);
    }

    fn complete_all(&mut self, next: Option<Waiting>, ring: &mut Ring, settings: &Settings) {
        while !self.waiting.is_empty() {
            self.complete_first(next, ring, settings);
        }
        self.stack.clear();
        self.age = 0;
    }

    /// Sums the rewards of all that wait, up to `next`, or to the game's end if there is none.
    #[inline]
    fn complete_first(&mut self, next: Option<Waiting>, ring: &mut Ring, settings: &Settings) {
        let (reward, discount) = self.returns.pop();
        let Some(first) = self.waiting.pop_front() else { return };
        let (next, discount) = next.map_or((first, 0.0), |next| (next, discount));
        let serials = [first.serial - u64::from(first.stack_span), first.serial, next.serial];
        let [Some(_), Some(slot), Some(next_slot)] = serials.map(|serial| ring.slot(serial)) else { return };

        let target = dqn::target(reward, discount, next.best_value);
        let error =
            dqn::error(first.taken_value, first.best_value, target, settings.update.action_gap as f32);
        ring.transitions[slot] =
            Transition { next: next_slot as i32, reward, discount, action: first.action };
        ring.set_priority(slot, dqn::priority(error, &settings.replay));
    }
}
