//! The replay's part of a checkpoint. Steps that still wait for their returns are left undrawable:
//! their streams do not survive a restart.

use anyhow::{Result, ensure};
use snakepit_network::archive::Tensors;

use super::ring::NO_SUCCESSOR;
use super::{Replay, Transition};

const FRAMES: &str = "replay.frames";
const STACKS: &str = "replay.stacks";
const ACTIONS: &str = "replay.actions";
const NEXT: &str = "replay.next";
const RETURNS: &str = "replay.returns";
const PRIORITIES: &str = "replay.priorities";
const WRITTEN: &str = "replay.written";
const SUCCESSORS: &str = "replay.successors";

impl Replay {
    /// Returns work for another thread, which makes [`Self::save`] into its result several times quicker.
    pub fn prepare_to_save(&self) -> impl FnOnce() -> Tensors + use<> {
        let (filled, frame, stack) = (self.ring.filled(), 2 * self.ring.frame_size, 4 * self.ring.stack);
        let parts =
            [(FRAMES, frame), (STACKS, stack), (NEXT, 4), (RETURNS, 8), (PRIORITIES, 4), (SUCCESSORS, 4)];
        move || {
            let mut tensors = Tensors::default();
            parts.iter().for_each(|(name, bytes)| tensors.prepare(name, filled * bytes));
            tensors
        }
    }

    pub fn save(&self, tensors: &mut Tensors) {
        let (ring, filled) = (&self.ring, self.ring.filled());
        let transitions = || ring.transitions[..filled].iter();
        tensors.insert(FRAMES, &[filled, ring.frame_size], &ring.frames[..filled * ring.frame_size]);
        tensors.insert(STACKS, &[filled, ring.stack], &ring.stacks[..filled * ring.stack]);
        tensors.collect(ACTIONS, &[filled, 1], transitions().map(|t| t.action));
        tensors.collect(NEXT, &[filled, 1], transitions().map(|t| t.next));
        tensors.collect(RETURNS, &[filled, 2], transitions().flat_map(|t| [t.reward, t.discount]));
        tensors.collect(PRIORITIES, &[filled], (0..filled).map(|slot| self.priority(slot)));
        tensors.insert(WRITTEN, &[], &[ring.written]);
        tensors.insert(SUCCESSORS, &[filled], &ring.successors[..filled]);
    }

    pub fn restore(&mut self, tensors: &mut Tensors, steps: u64) -> Result<()> {
        // In format 1, each step's frame went in exactly once.
        let written = tensors.take(WRITTEN, &[]).map_or(steps, |written| written[0]);
        ensure!(written < 1 << 62, "the replay holds a value out of range");
        let (ring, game, view) = (&mut self.ring, self.settings.game, self.settings.view.kind);
        let filled = written.min(ring.capacity as u64) as usize;
        let frames: Vec<i16> = tensors.take(FRAMES, &[filled, ring.frame_size])?;
        let stacks: Vec<i32> = tensors.take(STACKS, &[filled, ring.stack])?;
        let actions: Vec<u8> = tensors.take(ACTIONS, &[filled, 1])?;
        let next: Vec<i32> = tensors.take(NEXT, &[filled, 1])?;
        let returns: Vec<f32> = tensors.take(RETURNS, &[filled, 2])?;
        let priorities: Vec<f32> = tensors.take(PRIORITIES, &[filled])?;
        let successors: Vec<i32> = tensors.take(SUCCESSORS, &[filled])?;

        // A value out of range would stop the run long after the file was read.
        let is_slot = |slot: &i32| (0..filled as i32).contains(slot);
        let is_in_range = frames.chunks(ring.frame_size).all(|frame| view.is_in_range(game.grid(), frame))
            && actions.iter().all(|&action| usize::from(action) < game.actions.count())
            && stacks.iter().chain(&next).all(is_slot)
            && successors.iter().all(|slot| *slot == NO_SUCCESSOR || is_slot(slot))
            && priorities.iter().all(|&priority| priority == 0.0 || (1e-20..1e20).contains(&priority));
        ensure!(is_in_range, "the replay holds a value out of range");

        (ring.written, ring.cursor) = (written, (written % ring.capacity as u64) as usize);
        ring.frames[..frames.len()].copy_from_slice(&frames);
        ring.stacks[..stacks.len()].copy_from_slice(&stacks);
        ring.successors[..filled].copy_from_slice(&successors);
        for (slot, &[reward, discount]) in returns.as_chunks().0.iter().enumerate() {
            ring.transitions[slot] = Transition { next: next[slot], reward, discount, action: actions[slot] };
            ring.set_priority(slot, priorities[slot]);
        }
        Ok(())
    }
}
