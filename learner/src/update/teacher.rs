//! The first half of an update: draw transitions, and work out what their values should be.

use snakepit_common::network::{Network, Weights};
use snakepit_common::settings::Settings;
use snakepit_common::view::{Mirror, View};
use tch::{Device, Kind, Tensor};

use super::maths;
use crate::replay::{Replay, Sample};

/// Each tensor's first axis is the batch.
pub struct Batch {
    pub slots: Tensor,
    /// The view of each state.
    pub seen: Tensor,
    pub actions: Tensor,
    pub targets: Tensor,
    pub importance: Tensor,
}

pub struct Teacher {
    settings: Settings,
    view: View,
    mirror: Option<Mirror>,
    network: Network,
    pub target: Weights,
}

impl Teacher {
    pub fn new(settings: &Settings, target: Weights, device: Device) -> Self {
        Self {
            settings: *settings,
            view: View::new(&settings.design(), device),
            mirror: settings.update.mirror.then(|| Mirror::new(&settings.game, device)),
            network: Network::new(&settings.design()),
            target,
        }
    }

    pub fn prepare(&self, replay: &Replay, online: &Weights) -> Batch {
        let sample = replay.sample(self.settings.update.batch_size);
        if let Some(mirror) = &self.mirror {
            mirror_half(mirror, &sample);
        }
        Batch {
            seen: self.view.see(&sample.frames.get(0), online.kind()),
            targets: self.targets(&sample, online),
            importance: maths::importance(&sample.priorities, self.settings.replay.priority_correction),
            actions: sample.actions,
            slots: sample.slots,
        }
    }

    fn targets(&self, sample: &Sample, online: &Weights) -> Tensor {
        let update = self.settings.update;
        let rows = rows_to_bootstrap(&sample.discounts);
        let [frames, rewards, discounts] =
            [&sample.frames.get(1), &sample.rewards, &sample.discounts].map(|all| all.index_select(0, &rows));
        let next = self.view.see(&frames, online.kind());
        let has_target_network = update.target_sync_steps > 0;
        let judge = self.network.forward(if has_target_network { &self.target } else { online }, &next);
        let chooser = (update.double && has_target_network).then(|| self.network.forward(online, &next));
        let targets = maths::targets(&rewards, &discounts, chooser.as_ref().unwrap_or(&judge), &judge);
        sample.rewards.index_copy(0, &rows, &targets)
    }
}

impl Batch {
    pub fn halves(&self) -> [Self; 2] {
        let middle = self.slots.size()[0] / 2;
        [(0, Some(middle)), (middle, None)].map(|(start, end)| {
            let [slots, seen, actions, targets, importance] =
                [&self.slots, &self.seen, &self.actions, &self.targets, &self.importance]
                    .map(|all| all.slice(0, start, end, 1));
            Self { slots, seen, actions, targets, importance }
        })
    }
}

/// A transition that ends its game needs no next value, and priorities draw many of those. A GPU
/// takes every row all the same, as a graph's shapes are fixed.
fn rows_to_bootstrap(discounts: &Tensor) -> Tensor {
    let batch = discounts.numel();
    if discounts.device().is_cuda() {
        return Tensor::arange(batch as i64, (Kind::Int64, discounts.device()));
    }
    // oneDNN compiles and keeps a kernel for each batch size, so only a few sizes are used.
    let needed = discounts.count_nonzero(None).int64_value(&[]).max(1) as usize;
    discounts.topk(needed.next_multiple_of(batch.div_ceil(16)).min(batch) as i64, 0, true, false).1
}

/// The draws are independent, so the first half is as random as any.
fn mirror_half(mirror: &Mirror, sample: &Sample) {
    let half = sample.actions.size()[0] / 2;
    let (mut frames, mut actions) = (sample.frames.narrow(1, 0, half), sample.actions.narrow(0, 0, half));
    frames.copy_(&mirror.frames(&frames));
    actions.copy_(&mirror.actions(&actions));
}
