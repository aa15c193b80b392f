//! The target network. Its values hold until the next sync, so where states are drawn again and
//! again between syncs, each is valued only once.

use anyhow::Result;
use snakepit_common::settings::Settings;
use snakepit_network::Network;

use super::batch::Batch;
use crate::replay::{Replay, Serial};

pub struct Target {
    network: Box<dyn Network>,
    /// By slot, or empty. Each entry is good for one frame, and for one sync.
    memo: Vec<Memo>,
    syncs: u32,
    state_size: usize,
    actions: usize,
    // Kept between updates only to spare the allocator.
    unknown: (Vec<usize>, Vec<i16>),
}

#[derive(Clone, Copy, Default)]
struct Memo {
    key: (Serial, u32),
    values: [f32; 4],
}

impl Target {
    pub fn new(network: Box<dyn Network>, settings: &Settings) -> Self {
        Self {
            network,
            memo: vec![Memo::default(); Self::memo_size(settings)],
            syncs: 0,
            state_size: settings.design().sizes().state,
            actions: settings.game.actions.count(),
            unknown: Default::default(),
        }
    }

    pub fn bytes(settings: &Settings) -> u64 {
        (Self::memo_size(settings) * size_of::<Memo>()) as u64
    }

    /// A mirrored state has other values than its slot's own.
    fn memo_size(settings: &Settings) -> usize {
        let (update, capacity) = (settings.update, settings.replay.capacity);
        let draws =
            (update.target_sync_steps / update.steps_per_update).saturating_mul(update.batch_size as u64);
        if draws >= capacity as u64 && !update.mirror { capacity } else { 0 }
    }

    pub fn parameters(&self) -> Vec<f32> {
        self.network.parameters()
    }

    pub fn set_parameters(&mut self, parameters: &[f32]) {
        self.network.set_parameters(parameters);
        self.forget();
    }

    pub fn forget(&mut self) {
        self.syncs += 1;
    }

    /// Replaces `values` with the Q-values of the batch's next states.
    pub fn values(&mut self, batch: &Batch, replay: &Replay, values: &mut Vec<f32>) -> Result<()> {
        if self.memo.is_empty() {
            return self.network.values(&batch.next_states, values);
        }
        let (slots, states) = &mut self.unknown;
        slots.clear();
        states.clear();
        let next_slots = batch.going_on.iter().map(|&row| batch.transitions[row].next as usize);
        for (slot, state) in next_slots.clone().zip(batch.next_states.chunks_exact(self.state_size)) {
            let key = (replay.serial(slot), self.syncs);
            if std::mem::replace(&mut self.memo[slot].key, key) != key {
                slots.push(slot);
                states.extend_from_slice(state);
            }
        }
        self.network.values(states, values)?;
        for (&slot, values) in slots.iter().zip(values.chunks_exact(self.actions)) {
            self.memo[slot].values[..self.actions].copy_from_slice(values);
        }
        values.clear();
        next_slots.for_each(|slot| values.extend_from_slice(&self.memo[slot].values[..self.actions]));
        Ok(())
    }
}
