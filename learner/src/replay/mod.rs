//! The replay memory: preallocated tensors on the learner's device, each frame stored once.

mod ledger;
mod sampler;
mod saving;
#[cfg(test)]
mod tests;

use ledger::{Ledger, Transition};
use sampler::Sampler;
use snakepit_common::game::Frame;
use snakepit_common::settings::Settings;
use tch::{Device, Kind, Tensor};

pub type StreamId = u64;

/// One move in one game, made from a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub starts_game: bool,
    pub action: u8,
    pub reward: f32,
    pub ends_game: bool,
    /// The actor's Q-values for this frame.
    pub taken_value: f32,
    pub best_value: f32,
}

/// One step in each of a stream's games, and their frames one after another.
#[derive(Debug, Default)]
pub struct Moves {
    pub steps: Vec<Step>,
    pub frames: Vec<i16>,
}

/// Each tensor is `[batch]`, but for the frames.
pub struct Sample {
    pub slots: Tensor,
    /// `[2, batch, stack, frame]`: the states, then the states that they bootstrap from.
    pub frames: Tensor,
    pub actions: Tensor,
    /// The discounted sum of up to n rewards.
    pub rewards: Tensor,
    /// What the second state's value is worth: gamma to the number of rewards, or 0 at a game's end.
    pub discounts: Tensor,
    pub priorities: Tensor,
}

pub struct Replay {
    settings: Settings,
    ledger: Ledger,
    staged: Staged,
    sampler: Sampler,
    frames: Tensor,
    /// `[capacity, stack]` of slots, oldest first.
    stacks: Tensor,
    actions: Tensor,
    next: Tensor,
    /// `[capacity, 2]`: reward and discount.
    returns: Tensor,
}

/// Consecutive slots on their way to the device.
#[derive(Default)]
struct Staged {
    frames: Vec<i16>,
    stacks: Vec<i32>,
    actions: Vec<u8>,
}

impl Replay {
    pub fn new(settings: &Settings, device: Device) -> Result<Self, tch::TchError> {
        let capacity = settings.replay.capacity as i64;
        let column = |width: usize, kind| Tensor::f_zeros([capacity, width as i64], (kind, device));
        Ok(Self {
            frames: column(Frame::size(settings.game.grid()), Kind::Int16)?,
            stacks: column(settings.view.stack, Kind::Int)?,
            actions: column(1, Kind::Uint8)?,
            next: column(1, Kind::Int)?,
            returns: column(2, Kind::Float)?,
            sampler: Sampler::new(settings.replay.capacity, device),
            ledger: Ledger::new(settings),
            staged: Staged::default(),
            settings: *settings,
        })
    }

    /// The memory of a replay with these settings, on the device and the host together.
    pub fn bytes(settings: &Settings) -> u64 {
        let device = 2 * Frame::size(settings.game.grid()) + 4 * settings.view.stack + 1 + 4 + 8 + 4;
        (settings.replay.capacity * (device + size_of::<Transition>() + 4)) as u64
    }

    pub fn can_sample(&self) -> bool {
        self.ledger.ring.drawable > 0
    }

    /// The moves can be drawn after the next [`Self::flush`].
    pub fn insert(&mut self, stream: StreamId, moves: &Moves) {
        self.ledger.set_lanes(stream, moves.steps.len());
        let frame = Frame::size(self.settings.game.grid());
        let mut done = 0;
        while done < moves.steps.len() {
            let room = self.settings.replay.capacity - self.ledger.ring.slot(self.ledger.ring.written);
            let end = moves.steps.len().min(done + room);
            self.ledger.append(stream, done, &moves.steps[done..end], &mut self.staged.stacks);
            self.staged.frames.extend_from_slice(&moves.frames[done * frame..end * frame]);
            self.staged.actions.extend(moves.steps[done..end].iter().map(|step| step.action));
            // Flushing at the ring's end keeps what is staged in one piece.
            if end - done == room {
                self.flush();
            }
            done = end;
        }
    }

    pub fn close(&mut self, stream: StreamId) {
        self.ledger.set_lanes(stream, 0);
    }

    /// Copies what is new to the device, in place, so that a CUDA graph sees it.
    pub fn flush(&mut self) {
        let (ring, staged) = (&mut self.ledger.ring, std::mem::take(&mut self.staged));
        if let count @ 1.. = staged.actions.len() as i64 {
            let first = ring.slot(ring.written - count as u64) as i64;
            let write =
                |column: &Tensor, rows: Tensor| column.narrow(0, first, count).copy_(&rows.view([count, -1]));
            write(&self.frames, Tensor::from_slice(&staged.frames));
            write(&self.stacks, Tensor::from_slice(&staged.stacks));
            write(&self.actions, Tensor::from_slice(&staged.actions));
        }
        if !ring.changed.is_empty() {
            let device = self.frames.device();
            let changed = || ring.changed.iter().map(|&slot| ring.transitions[slot as usize]);
            let next: Vec<i32> = changed().map(|t| t.next).collect();
            let numbers: Vec<f32> = changed().flat_map(|t| [t.reward, t.discount, t.priority]).collect();
            let slots = Tensor::from_slice(&ring.changed).to(device);
            let numbers = Tensor::from_slice(&numbers).to(device).view([-1, 3]);
            let _ = self.next.index_copy_(0, &slots, &Tensor::from_slice(&next).to(device).unsqueeze(1));
            let _ = self.returns.index_copy_(0, &slots, &numbers.narrow(1, 0, 2));
            self.sampler.set(&slots, &numbers.select(1, 2));
            ring.changed.clear();
        }
    }

    pub fn sample(&self, count: usize) -> Sample {
        self.gather(self.sampler.draw(count as i64))
    }

    fn gather(&self, slots: Tensor) -> Sample {
        let both = Tensor::cat(&[&slots, &self.next.take(&slots)], 0);
        let members = self.stacks.index_select(0, &both).view([-1]);
        let shape = [2, -1, self.settings.view.stack as i64];
        let returns = self.returns.index_select(0, &slots);
        Sample {
            frames: self.frames.index_select(0, &members).unflatten(0, shape),
            actions: self.actions.take(&slots).to_kind(Kind::Int64),
            rewards: returns.select(1, 0),
            discounts: returns.select(1, 1),
            priorities: self.sampler.priorities().take(&slots),
            slots,
        }
    }

    pub fn reprioritise(&mut self, slots: &Tensor, errors: &Tensor) {
        let replay = self.settings.replay;
        if replay.is_prioritised() {
            let priorities =
                (errors.abs() + replay.priority_floor).pow_tensor_scalar(replay.priority_exponent);
            // A slot may have been overwritten since it was drawn, and must not come back to life.
            let drawable = self.sampler.priorities().take(slots).sign();
            self.sampler.set(slots, &(priorities * drawable));
        }
    }
}
