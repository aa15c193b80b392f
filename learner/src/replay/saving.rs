//! The replay's part of a checkpoint. Steps that still wait for their returns are left undrawable:
//! their streams do not survive a restart.

use anyhow::{Result, ensure};
use snakepit_network::archive::Tensors;

use super::ring::NO_SUCCESSOR;
use super::{Replay, Transition};

impl Replay {
    pub fn save(&self, tensors: &mut Tensors) {
        let ring = &self.ring;
        let filled = ring.written.min(ring.capacity as u64) as usize;
        let transitions = || ring.transitions[..filled].iter();
        let returns: Vec<f32> = transitions().flat_map(|t| [t.reward, t.discount]).collect();
        tensors.insert("replay.frames", &[filled, ring.frame_size], &ring.frames[..filled * ring.frame_size]);
        tensors.insert("replay.stacks", &[filled, ring.stack], &ring.stacks[..filled * ring.stack]);
        tensors.insert("replay.actions", &[filled, 1], &transitions().map(|t| t.action).collect::<Vec<_>>());
        tensors.insert("replay.next", &[filled, 1], &transitions().map(|t| t.next).collect::<Vec<_>>());
        tensors.insert("replay.returns", &[filled, 2], &returns);
        tensors.insert(
            "replay.priorities",
            &[filled],
            &(0..filled).map(|slot| self.priority(slot)).collect::<Vec<_>>(),
        );
        tensors.insert("replay.written", &[], &[ring.written]);
        tensors.insert("replay.successors", &[filled], &ring.successors[..filled]);
    }

    pub fn restore(&mut self, tensors: &mut Tensors, steps: u64) -> Result<()> {
        // In format 1, each step's frame went in exactly once.
        let written = tensors.take("replay.written", &[]).map_or(steps, |written| written[0]);
        ensure!(written < 1 << 62, "the replay holds a value out of range");
        let (ring, game, view) = (&mut self.ring, self.settings.game, self.settings.view.kind);
        let filled = written.min(ring.capacity as u64) as usize;
        let frames: Vec<i16> = tensors.take("replay.frames", &[filled, ring.frame_size])?;
        let stacks: Vec<i32> = tensors.take("replay.stacks", &[filled, ring.stack])?;
        let actions: Vec<u8> = tensors.take("replay.actions", &[filled, 1])?;
        let next: Vec<i32> = tensors.take("replay.next", &[filled, 1])?;
        let returns: Vec<f32> = tensors.take("replay.returns", &[filled, 2])?;
        let priorities: Vec<f32> = tensors.take("replay.priorities", &[filled])?;
        let successors: Vec<i32> = tensors.take("replay.successors", &[filled])?;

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
