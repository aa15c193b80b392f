//! The replay's bookkeeping, on the host: which slots make up each stack and each n-step return.
//!
//! Frames enter a ring in the order in which they arrive, from any game of any actor. A step waits
//! until its return is known, and only then becomes a transition that can be drawn.

use std::collections::{HashMap, VecDeque};

use snakepit_common::settings::Settings;

use super::{Step, StreamId};

/// Keeps one wild value from an actor from swamping the sums of priorities.
const MAX_ERROR: f32 = 1e6;
pub const NO_SUCCESSOR: i32 = -1;

/// What a slot's step led to. A priority of 0 means that it cannot be drawn.
#[derive(Clone, Copy, Default)]
pub struct Transition {
    pub next: i32,
    pub reward: f32,
    pub discount: f32,
    pub priority: f32,
}

/// A frame's place in the order of arrival. Unlike its slot, it is never reused.
type Serial = u64;

#[derive(Default)]
struct Lane {
    /// The latest frame's stack; empty between games.
    stack: Vec<Serial>,
    waiting: VecDeque<Waiting>,
}

#[derive(Clone, Copy)]
struct Waiting {
    serial: Serial,
    oldest_in_stack: Serial,
    step: Step,
}

pub struct Ledger {
    streams: HashMap<StreamId, Vec<Lane>>,
    pub ring: Ring,
}

pub struct Ring {
    settings: Settings,
    pub written: Serial,
    /// As first written: later priorities live on the device alone.
    pub transitions: Vec<Transition>,
    /// The slot of the next frame of the same game.
    pub successors: Vec<i32>,
    pub drawable: usize,
    /// Slots whose transitions the device has not seen.
    pub changed: Vec<i64>,
}

impl Ledger {
    pub fn new(settings: &Settings) -> Self {
        let capacity = settings.replay.capacity;
        let ring = Ring {
            settings: *settings,
            written: 0,
            transitions: vec![Transition::default(); capacity],
            successors: vec![NO_SUCCESSOR; capacity],
            drawable: 0,
            changed: Vec::new(),
        };
        Self { streams: HashMap::new(), ring }
    }

    /// Abandons the stream's games past the first `count`.
    pub fn set_lanes(&mut self, stream: StreamId, count: usize) {
        let lanes = self.streams.entry(stream).or_default();
        lanes.iter_mut().skip(count).for_each(|lane| self.ring.cut(lane));
        lanes.resize_with(count, Lane::default);
        if count == 0 {
            self.streams.remove(&stream);
        }
    }

    /// Gives each step's frame the next slot, from lane `first` on, and adds its stack to `stacks`.
    pub fn append(&mut self, stream: StreamId, first: usize, steps: &[Step], stacks: &mut Vec<i32>) {
        let lanes = self.streams.get_mut(&stream).into_iter().flatten().skip(first);
        for (lane, &step) in lanes.zip(steps) {
            self.ring.append(lane, step, stacks);
        }
    }
}

impl Ring {
    pub fn slot(&self, serial: Serial) -> usize {
        (serial % self.transitions.len() as u64) as usize
    }

    fn holds(&self, serial: Serial) -> bool {
        serial + self.transitions.len() as u64 >= self.written
    }

    fn append(&mut self, lane: &mut Lane, step: Step, stacks: &mut Vec<i32>) {
        if step.starts_game {
            self.cut(lane);
        }
        let serial = self.claim_slot();
        match lane.stack.last() {
            None => lane.stack.resize(self.settings.view.stack, serial),
            Some(&previous) => {
                if self.holds(previous) {
                    let slot = self.slot(previous);
                    self.successors[slot] = self.slot(serial) as i32;
                }
                lane.stack.remove(0);
                lane.stack.push(serial);
            }
        }
        stacks.extend(lane.stack.iter().map(|&serial| self.slot(serial) as i32));

        let newest = Waiting { serial, oldest_in_stack: lane.stack[0], step };
        if lane.waiting.len() == self.settings.update.n_step {
            self.complete_first(&mut lane.waiting, Some(newest));
        }
        lane.waiting.push_back(newest);
        if step.ends_game {
            self.complete_all(lane, None);
        }
    }

    /// Overwrites the oldest frame, which ends its own transition and those whose stacks show it.
    fn claim_slot(&mut self) -> Serial {
        let claimed = self.slot(self.written);
        let mut slot = claimed as i32;
        for _ in 0..self.settings.view.stack {
            self.set(slot as usize, Transition::default());
            slot = self.successors[slot as usize];
            if slot == NO_SUCCESSOR {
                break;
            }
        }
        self.successors[claimed] = NO_SUCCESSOR;
        self.written += 1;
        self.written - 1
    }

    /// A game stops without ending. Its last frame is all that is known of the future, so the
    /// steps before it bootstrap from there, with shortened discounts.
    fn cut(&mut self, lane: &mut Lane) {
        let last = lane.waiting.pop_back();
        self.complete_all(lane, last);
    }

    fn complete_all(&mut self, lane: &mut Lane, next: Option<Waiting>) {
        while !lane.waiting.is_empty() {
            self.complete_first(&mut lane.waiting, next);
        }
        lane.stack.clear();
    }

    /// Sums the rewards of all that wait, up to `next`, or to the game's end if there is none.
    fn complete_first(&mut self, waiting: &mut VecDeque<Waiting>, next: Option<Waiting>) {
        let gamma = self.settings.update.gamma as f32;
        let (reward, discount) = waiting.iter().fold((0.0, 1.0), |(sum, discount), later| {
            (sum + discount * later.step.reward, discount * gamma)
        });
        let Some(first) = waiting.pop_front().filter(|first| self.holds(first.oldest_in_stack)) else {
            return;
        };
        let (next, discount) = next.map_or((first, 0.0), |next| (next, discount));

        let error = (reward + discount * next.step.best_value - first.step.taken_value).abs().min(MAX_ERROR);
        let replay = self.settings.replay;
        let priority = (error + replay.priority_floor as f32).powf(replay.priority_exponent as f32);
        let transition = Transition { next: self.slot(next.serial) as i32, reward, discount, priority };
        self.set(self.slot(first.serial), transition);
    }

    fn set(&mut self, slot: usize, transition: Transition) {
        let was_drawable = self.transitions[slot].priority > 0.0;
        if was_drawable || transition.priority > 0.0 {
            self.drawable =
                self.drawable + usize::from(transition.priority > 0.0) - usize::from(was_drawable);
            self.transitions[slot] = transition;
            self.changed.push(slot as i64);
        }
    }
}
