//! Fits a run to this machine: its device, its share of the cores, and its memory.

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use snakepit_common::settings::{DeviceChoice, Settings};
use snakepit_network::{Backend, Layout, cores};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tracing::warn;

use crate::replay::Replay;
use crate::update::Target;

/// Learning from a sample costs about as much as this many passes through the network: two for its
/// target, and one forwards and one back.
const PASSES_A_SAMPLE: f64 = 4.5;

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub backend: Backend,
    /// The threads that share each update.
    pub threads: usize,
    /// The actors on the same machine that keep this learner busy without crowding it.
    pub local_actors: usize,
}

impl Hardware {
    pub fn choose(settings: &Settings) -> Result<Self> {
        let gpu = Backend::gpu(settings.run.device, settings.run.precision)?;
        if gpu.is_none()
            && settings.run.device == DeviceChoice::Auto
            && std::path::Path::new("/dev/nvidiactl").exists()
        {
            warn!("there is an NVIDIA card, but training is on the CPU: {}", Backend::flavour_advice());
        }
        let (threads, actors) = if gpu.is_some() {
            (1, cores().saturating_sub(2).max(1))
        } else {
            share_cores(settings, cores())
        };
        let local_actors = if settings.actors.count > 0 { settings.actors.count } else { actors };
        let hardware = Self { backend: gpu.unwrap_or(Backend::Cpu { threads }), threads, local_actors };
        hardware.check_memory(settings)?;
        Ok(hardware)
    }

    /// Runs `work` where its updates can use all the threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.threads == 1 {
            work()
        } else {
            rayon::ThreadPoolBuilder::new().num_threads(self.threads).build()?.install(work)
        }
    }

    fn check_memory(&self, settings: &Settings) -> Result<()> {
        let sizes = settings.design().sizes();
        // Writing a checkpoint takes two more copies of everything in it.
        let replay = 3 * Replay::bytes(settings) + Target::bytes(settings);
        let network =
            ((3 * 5 + self.threads + self.local_actors) * 4 * Layout::new(&settings.design()).size()) as u64;
        let queue = (2 * sizes.frame as u64 + 16) * settings.actors.games as u64 * settings.actors.lead;
        let batch = (6 * sizes.state * settings.update.batch_size) as u64;

        let system = System::new_with_specifics(
            RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
        )?;
        let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        let parts = [
            (replay, "replay.capacity"),
            (network, "network.width"),
            (queue, "actors.lead"),
            (batch, "update.batch_size"),
        ];
        let (needed, largest) =
            (parts.iter().map(|part| part.0).sum(), parts.iter().max().map_or("", |part| part.1));
        ensure!(
            needed <= memory,
            "these settings need about {} of memory, and there is {}; lower {largest}",
            ByteSize(needed),
            ByteSize(memory)
        );
        Ok(())
    }
}

/// A CPU learner's threads, and its actors, in proportion to their work.
fn share_cores(settings: &Settings, cores: usize) -> (usize, usize) {
    let update = settings.update;
    let playing = update.steps_per_update as f64 / (PASSES_A_SAMPLE * update.batch_size as f64);
    // With fewer samples than this, a thread would mostly wait for the others.
    let most = update.batch_size / if settings.view.kind.is_picture() { 4 } else { 64 };
    let fair = (cores as f64 / (1.0 + playing) + 0.7) as usize;
    let threads = if settings.run.threads > 0 { settings.run.threads } else { fair.min(most).max(1) };
    (threads, ((threads as f64 * playing).ceil() as usize).min(cores.saturating_sub(threads)).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_go_where_the_work_is() {
        let cases = [
            ("quick", 1, (1, 1)),
            ("quick", 2, (1, 1)),
            ("quick", 4, (2, 2)),
            ("quick", 64, (4, 4)),
            ("pixels", 2, (2, 1)),
            ("classic-ddqn", 2, (2, 1)),
            ("classic-ddqn", 64, (8, 1)),
        ];
        for (preset, cores, expected) in cases {
            assert_eq!(
                share_cores(&Settings::preset(preset, &[]).unwrap(), cores),
                expected,
                "{preset} on {cores}"
            );
        }
    }
}
