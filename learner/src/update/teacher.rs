//! The first half of an update: draw transitions, and work out what their values should be.

use snakepit_common::network::{Network, Weights};
use snakepit_common::settings::Settings;
use snakepit_common::view::{Mirror, View};
use tch::{Device, Tensor};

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
        let update = self.settings.update;
        let sample = replay.sample(update.batch_size);
        if let Some(mirror) = &self.mirror {
            mirror_half(mirror, &sample);
        }
        let kind = online.hidden.kind();
        let next = self.view.see(&sample.frames.get(1), kind);
        let has_target_network = update.target_sync_steps > 0;
        let judge = self.network.forward(if has_target_network { &self.target } else { online }, &next);
        let chooser = (update.double && has_target_network).then(|| self.network.forward(online, &next));
        Batch {
            seen: self.view.see(&sample.frames.get(0), kind),
            targets: maths::targets(
                &sample.rewards,
                &sample.discounts,
                chooser.as_ref().unwrap_or(&judge),
                &judge,
            ),
            importance: maths::importance(&sample.priorities, self.settings.replay.priority_correction),
            actions: sample.actions,
            slots: sample.slots,
        }
    }
}

/// The draws are independent, so the first half is as random as any.
fn mirror_half(mirror: &Mirror, sample: &Sample) {
    let half = sample.actions.size()[0] / 2;
    let (mut frames, mut actions) = (sample.frames.narrow(1, 0, half), sample.actions.narrow(0, 0, half));
    frames.copy_(&mirror.frames(&frames));
    actions.copy_(&mirror.actions(&actions));
}
