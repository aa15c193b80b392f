//! Fits a run to this machine: its device, its share of the cores, and its memory.

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use snakepit_common::settings::{DeviceChoice, Precision, Settings};
use snakepit_network::{Backend, FLAVOUR, Layout, cores};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};
use tracing::{info, warn};

use crate::replay::Replay;
use crate::trial::Trial;
use crate::update::Target;

/// Learning from a sample costs about as much as this many passes through the network: two for its
/// target, and one forwards and one back.
const PASSES_A_SAMPLE: f64 = 4.5;

/// A GPU also frees cores for actors, so the CPU must be this many times as fast.
const CLEARLY: f64 = 1.25;

/// What a process holds before it does any work.
const PROCESS_BYTES: u64 = if matches!(FLAVOUR.as_bytes(), b"lite") { 5 << 20 } else { 60 << 20 };

/// Whether the learner starts actors of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actors {
    /// The run may count on so many cores.
    Local {
        cores: usize,
    },
    Elsewhere,
}

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub backend: Backend,
    /// The threads that share each update.
    pub threads: usize,
    /// The actors on the same machine that keep this learner busy without crowding it.
    pub local_actors: usize,
}

impl Hardware {
    pub fn choose(settings: &Settings, place: Actors) -> Result<Self> {
        let share = if let Actors::Local { cores } = place { cores } else { cores() };
        let mut hardware = Self::cpu(settings, share);
        let gpu = if settings.run.deterministic {
            ensure!(
                place != Actors::Elsewhere,
                "a deterministic run plays its own games; start it with `train`"
            );
            // The parts of a batch round differently, so their number must not follow a sweep's sharing.
            hardware.backend = Self::cpu(settings, cores()).backend;
            None
        } else {
            hardware.better_gpu(settings)?
        };
        if let Some(backend) = gpu {
            hardware = Self { backend, threads: 1, local_actors: share.saturating_sub(2).max(1) };
        }
        hardware.local_actors = match (place, settings.actors.count) {
            (Actors::Elsewhere, _) => 0,
            (_, 0) => hardware.local_actors,
            (_, count) => count,
        };
        let unused = [
            (
                place == Actors::Elsewhere && settings.actors.count > 0,
                "actors.count",
                "only `train` starts actors",
            ),
            (
                gpu.is_none() && settings.run.precision == Precision::Bf16,
                "run.precision",
                "a CPU computes in fp32",
            ),
            (gpu.is_some() && settings.run.threads > 0, "run.threads", "the updates run on the GPU"),
        ];
        for (_, key, reason) in unused.into_iter().filter(|unused| unused.0) {
            warn!("{key} has no effect: {reason}");
        }
        hardware.check_memory(settings)?;
        Ok(hardware)
    }

    pub(crate) fn cpu(settings: &Settings, cores: usize) -> Self {
        let (threads, local_actors) = share_cores(settings, cores);
        Self { backend: Backend::Cpu { threads }, threads, local_actors }
    }

    /// The GPU that was asked for, or that "auto" finds worth using.
    fn better_gpu(&self, settings: &Settings) -> Result<Option<Backend>> {
        let (gpu, is_auto) = (Backend::gpu(&settings.run)?, settings.run.device == DeviceChoice::Auto);
        if gpu.is_none() && is_auto && std::path::Path::new("/dev/nvidiactl").exists() {
            warn!("there is an NVIDIA card, but training is on the CPU: {}", Backend::flavour_advice());
        }
        Ok(match gpu {
            Some(gpu) if is_auto && self.is_clearly_faster_than(gpu, settings)? => None,
            gpu => gpu,
        })
    }

    /// A small network's update can take less time than the trips to a GPU.
    fn is_clearly_faster_than(&self, gpu: Backend, settings: &Settings) -> Result<bool> {
        self.check_memory(settings)?;
        let ours = self.install(|| Trial::run(settings, self.backend))?.updates_per_second;
        let theirs = Trial::run(settings, gpu)?.updates_per_second;
        let is_faster = ours > CLEARLY * theirs;
        info!(
            "the GPU makes {theirs:.0} updates/s and the CPU {ours:.0}, so the device is the {}",
            if is_faster { "CPU" } else { "GPU" }
        );
        Ok(is_faster)
    }

    /// Runs `work` where its updates can use all the threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        match self.backend {
            Backend::Cpu { threads: 2.. } => {
                rayon::ThreadPoolBuilder::new().num_threads(self.threads).build()?.install(work)
            }
            _ => work(),
        }
    }

    fn check_memory(&self, settings: &Settings) -> Result<()> {
        let sizes = settings.design().sizes();
        // Writing a checkpoint takes two more copies of everything in it.
        let replay = 3 * Replay::bytes(settings) + Target::bytes(settings);
        let network = ((3 * 5 + self.threads) * 4 * Layout::new(&settings.design()).size()) as u64;
        let ticks = settings.actors.lead + (settings.update.n_step + settings.view.stack) as u64;
        let queue = (2 * sizes.frame as u64 + 24) * settings.actors.games as u64 * ticks;
        let batch = (6 * sizes.state * settings.update.batch_size) as u64;
        // An actor holds three forms of the weights, and each game's way back for a retry.
        let (explore, board) = (settings.explore, settings.boards.largest(settings.game.grid()));
        let way_back = settings.boards.stretch(explore.retry_moves, board) as f64 * explore.retry_spread;
        let game = 2 * sizes.state + 8 * board.area() + 12 * way_back as usize;
        let actor = PROCESS_BYTES + 10 * Layout::new(&settings.design()).size() as u64;
        let actors = self.local_actors as u64 * actor
            + (self.local_actors.min(1) * settings.actors.games * game) as u64;

        let memory = memory()?;
        let parts = [
            (replay, "replay.capacity"),
            (network, "network.width"),
            (queue, "actors.lead"),
            (batch, "update.batch_size"),
            (actors, "actors.count or actors.games"),
        ];
        let (needed, largest) = (
            PROCESS_BYTES + parts.iter().map(|part| part.0).sum::<u64>(),
            parts.iter().max().map_or("", |part| part.1),
        );
        ensure!(
            needed <= memory,
            "these settings need about {} of memory, and there is {}; lower {largest}",
            ByteSize(needed),
            ByteSize(memory)
        );
        Ok(())
    }
}

/// In bytes, within the limits of this process's control group.
pub fn memory() -> Result<u64> {
    let mut system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    )?;
    let own = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let limits = [system.process(own).and_then(|process| process.cgroup_limits()), system.cgroup_limits()];
    Ok(limits.into_iter().flatten().map(|limits| limits.total_memory).fold(system.total_memory(), u64::min))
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
            ("pixels", 2, (1, 1)),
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
