//! One actor's games on their way into the ring.
//!
//! The others may lap the ring while a slow actor's steps still wait for their returns. So its
//! latest ticks are kept, and the frames that are waited on go in again.

use std::collections::VecDeque;

use snakepit_common::settings::Settings;

use super::lane::{Lane, Step};
use super::ring::{Ring, Serial};

/// One step in each of a stream's games, and the frames before them, one after another.
#[derive(Clone, Debug, Default)]
pub struct Moves {
    pub steps: Vec<Step>,
    pub frames: Vec<i16>,
}

#[derive(Default)]
pub struct Stream {
    lanes: Vec<Lane>,
    /// Oldest first, each with the serial from which its frames last went in.
    recent: VecDeque<(Serial, Vec<i16>)>,
}

impl Stream {
    /// Abandons the games past the end of `moves`.
    pub fn insert(&mut self, moves: Moves, ring: &mut Ring, settings: &Settings) {
        let n_step = settings.update.n_step_at(ring.written);
        let span = n_step + ring.stack - 1;
        // Halfway from the age that keeping pace gives to being overwritten.
        let too_old = (span * settings.actors.games + ring.capacity) / 2;
        if self
            .recent
            .front()
            .is_some_and(|oldest| (ring.written - oldest.0) as usize + moves.steps.len() > too_old)
        {
            self.renew(ring);
        }
        let (first, lanes) = (ring.written, &mut self.lanes);
        lanes.iter_mut().skip(moves.steps.len()).for_each(|lane| lane.cut(ring, settings));
        lanes.resize_with(moves.steps.len(), Lane::default);
        for ((lane, &step), frame) in
            lanes.iter_mut().zip(&moves.steps).zip(moves.frames.chunks_exact(ring.frame_size))
        {
            lane.append(step, frame, n_step, ring, settings);
        }
        while self.recent.len() >= span {
            self.recent.pop_front();
        }
        self.recent.push_back((first, moves.frames));
    }

    fn renew(&mut self, ring: &mut Ring) {
        let (ticks, size) = (self.recent.len(), ring.frame_size);
        for (age, (serial, frames)) in (0..ticks).rev().zip(&mut self.recent) {
            *serial = ring.written;
            for (lane, frame) in self.lanes.iter_mut().zip(frames.chunks_exact(size)) {
                lane.renew(age, frame, ring);
            }
        }
    }
}
