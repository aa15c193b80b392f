//! The replay memory, on the host. Each frame is stored once; stacks and n-step returns never cross
//! a game's start, a stream, or the ring's write head.

mod lane;
mod returns;
mod ring;
mod sampler;
mod saving;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use lane::Step;
use rand::Rng;
use ring::Ring;
pub use ring::{Serial, Transition};
use snakepit_common::settings::Settings;
pub use stream::Moves;
use stream::Stream;

use crate::dqn;

pub type StreamId = u64;

pub struct Replay {
    settings: Settings,
    ring: Ring,
    streams: HashMap<StreamId, Stream>,
}

impl Replay {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: *settings, ring: Ring::new(settings), streams: HashMap::new() }
    }

    /// The memory of a replay with these settings.
    pub fn bytes(settings: &Settings) -> u64 {
        Ring::bytes(settings)
    }

    /// Abandons the stream's games past the end of `moves`.
    pub fn insert(&mut self, stream: StreamId, moves: Moves) {
        self.streams.entry(stream).or_default().insert(moves, &mut self.ring, &self.settings);
    }

    pub fn close(&mut self, stream: StreamId) {
        self.insert(stream, Moves::default());
        self.streams.remove(&stream);
    }

    pub fn can_draw(&self) -> bool {
        self.ring.drawable > 0
    }

    /// Fills `slots`, with replacement. They hold until the next insert.
    pub fn draw(&mut self, rng: &mut impl Rng, slots: &mut [usize]) {
        self.ring.sampler.draw(rng, slots);
    }

    pub fn transition(&self, slot: usize) -> Transition {
        self.ring.transitions[slot]
    }

    pub fn priority(&self, slot: usize) -> f32 {
        self.ring.sampler.priority(slot)
    }

    /// Tells a slot's frame from those that held it before.
    pub fn serial(&self, slot: usize) -> Serial {
        self.ring.serial(slot)
    }

    /// Adds a slot's state to `states`.
    pub fn gather(&self, slot: usize, states: &mut Vec<i16>) {
        self.ring.gather(slot, states);
    }

    pub fn reprioritise(&mut self, slot: usize, error: f32) {
        self.ring.set_priority(slot, dqn::priority(error, &self.settings.replay));
    }
}
