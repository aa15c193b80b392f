//! The replay's storage. Frames enter a ring in the order in which they arrive, from any game of any
//! actor. Stacks and returns refer to them by slot.

use snakepit_common::settings::Settings;

use super::sampler::Sampler;

pub const NO_SUCCESSOR: i32 = -1;

/// A frame's place in the order of arrival. Unlike its slot, it is never reused.
pub type Serial = u64;

/// What was done from a slot's frame, and what came of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Transition {
    /// The slot to bootstrap from.
    pub next: i32,
    /// The discounted sum of up to n rewards.
    pub reward: f32,
    /// What the next state's value is worth: gamma to the number of rewards, or 0 at a game's end.
    pub discount: f32,
    pub action: u8,
}

pub struct Ring {
    pub capacity: usize,
    pub frame_size: usize,
    pub stack: usize,
    pub written: Serial,
    /// `written % capacity`
    pub cursor: usize,
    pub frames: Vec<i16>,
    /// `[slot, stack]` of slots, oldest first.
    pub stacks: Vec<i32>,
    /// The slot of the next frame of the same game, where stacks are deeper than 1.
    pub successors: Vec<i32>,
    pub transitions: Vec<Transition>,
    /// A slot of priority 0 holds no whole transition.
    pub sampler: Sampler,
    pub drawable: usize,
}

impl Ring {
    pub fn new(settings: &Settings) -> Self {
        let (capacity, frame_size, stack) =
            (settings.replay.capacity, settings.design().sizes().frame, settings.view.stack);
        Self {
            capacity,
            frame_size,
            stack,
            written: 0,
            cursor: 0,
            frames: vec![0; capacity * frame_size],
            stacks: (0..capacity * stack).map(|place| (place / stack) as i32).collect(),
            successors: vec![NO_SUCCESSOR; capacity],
            transitions: vec![Transition::default(); capacity],
            sampler: Sampler::new(capacity),
            drawable: 0,
        }
    }

    pub fn bytes(settings: &Settings) -> u64 {
        let each =
            2 * settings.design().sizes().frame + 4 * settings.view.stack + 4 + size_of::<Transition>();
        (settings.replay.capacity * (each + Sampler::BYTES_A_SLOT)) as u64
    }

    /// The slots that hold a frame.
    pub fn filled(&self) -> usize {
        self.written.min(self.capacity as u64) as usize
    }

    /// `None` once the frame has been overwritten.
    #[inline]
    pub fn slot(&self, serial: Serial) -> Option<usize> {
        let age = (self.written - serial) as usize;
        (age <= self.capacity).then(|| self.cursor + if age <= self.cursor { 0 } else { self.capacity } - age)
    }

    /// The inverse of [`Self::slot`].
    pub fn serial(&self, slot: usize) -> Serial {
        self.written - (self.cursor + if slot < self.cursor { 0 } else { self.capacity } - slot) as u64
    }

    /// Overwrites the oldest frame, which ends its own transition and those whose stacks show it.
    #[inline]
    pub fn push(&mut self, frame: &[i16]) -> Serial {
        let slot = self.cursor;
        self.set_priority(slot, 0.0);
        if self.stack > 1 {
            let mut later = std::mem::replace(&mut self.successors[slot], NO_SUCCESSOR);
            for _ in 1..self.stack {
                let Ok(slot) = usize::try_from(later) else { break };
                self.set_priority(slot, 0.0);
                later = self.successors[slot];
            }
        }
        self.frames[slot * self.frame_size..][..self.frame_size].copy_from_slice(frame);
        self.cursor = if slot + 1 == self.capacity { 0 } else { slot + 1 };
        self.written += 1;
        self.written - 1
    }

    /// Records the stack that ends with the newest frame.
    pub fn link(&mut self, stack: &[Serial]) {
        let &[.., previous, newest] = stack else { return };
        let Some(slot) = self.slot(newest) else { return };
        if let Some(previous) = self.slot(previous).filter(|_| previous != newest) {
            self.successors[previous] = slot as i32;
        }
        for (place, &serial) in stack.iter().enumerate() {
            // A stack with a lost frame is never drawn.
            self.stacks[slot * self.stack + place] = self.slot(serial).unwrap_or(slot) as i32;
        }
    }

    #[inline]
    pub fn set_priority(&mut self, slot: usize, priority: f32) {
        self.drawable =
            self.drawable + usize::from(priority > 0.0) - usize::from(self.sampler.priority(slot) > 0.0);
        self.sampler.set(slot, priority);
    }

    /// Adds a slot's stacked frames to `states`.
    #[inline]
    pub fn gather(&self, slot: usize, states: &mut Vec<i16>) {
        let mut add =
            |slot: usize| states.extend_from_slice(&self.frames[slot * self.frame_size..][..self.frame_size]);
        self.stacks[slot * self.stack..][..self.stack - 1].iter().for_each(|&older| add(older as usize));
        add(slot);
    }
}
