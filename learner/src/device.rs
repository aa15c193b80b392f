//! Chooses where and how the learner computes, and checks that the run will fit there.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use snakepit_common::hardware::{self, precision_name};
use snakepit_common::network::Network;
use snakepit_common::settings::{Convolutions, DeviceChoice, Precision, Settings};
use snakepit_common::view::View;
use snakepit_native::{FLAVOUR, cuda_graph};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tch::{Cuda, Device, Kind, TchError, Tensor};
use tracing::warn;

use crate::replay::Replay;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Execution {
    Eager,
    Graph,
    Pipelined,
}

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub device: Device,
    pub kind: Kind,
    pub execution: Execution,
    /// libtorch's threads, for each stage of the update.
    pub threads: usize,
}

impl Hardware {
    pub fn choose(settings: &Settings) -> Result<Self> {
        let hardware = match settings.run.device {
            DeviceChoice::Cpu => Self::cpu(settings),
            DeviceChoice::Cuda(index) => Self::cuda(settings, index.into())?,
            DeviceChoice::Auto if Cuda::is_available() => Self::cuda(settings, 0)?,
            DeviceChoice::Auto => {
                if std::path::Path::new("/dev/nvidiactl").exists() {
                    warn!("there is an NVIDIA card, but training is on the CPU: {}", flavour_advice());
                }
                Self::cpu(settings)
            }
        };
        hardware.check_memory(settings)?;
        Ok(hardware)
    }

    fn cpu(settings: &Settings) -> Self {
        let cores = hardware::cores();
        Self {
            device: Device::Cpu,
            kind: settings.run.precision.kind_on_cpu(),
            execution: if cores > 1 { Execution::Pipelined } else { Execution::Eager },
            threads: if settings.run.threads > 0 { settings.run.threads } else { quarter_of_the_cores() },
        }
    }

    fn cuda(settings: &Settings, index: usize) -> Result<Self> {
        let (device, count) = (Device::Cuda(index), Cuda::device_count());
        ensure!(count > 0, "there is no usable GPU: {}. Or use --device cpu", flavour_advice());
        ensure!((index as i64) < count, "there is no cuda:{index}: this machine has {count} GPU(s)");
        // A card that this libtorch has no kernels for is still counted, and fails only here.
        Tensor::f_ones([2, 2], (Kind::Float, device))
            .and_then(|ones| ones.f_matmul(&ones)?.f_double_value(&[0, 0]))
            .map_err(|error| anyhow!(first_line(&error)))
            .with_context(|| format!("cannot drive cuda:{index}: {}", flavour_advice()))?;
        let has_bf16 = cuda_graph::has_bf16(index)?;
        ensure!(
            has_bf16 || settings.run.precision != Precision::Bf16,
            "run.precision is \"bf16\", which needs the cuda flavour and an Ampere or later card"
        );
        let execution = if cuda_graph::SUPPORTED { Execution::Graph } else { Execution::Eager };
        Ok(Self { device, kind: settings.run.precision.kind(has_bf16), execution, threads: 1 })
    }

    /// Readies the thread that will own the engine.
    pub fn enter(&self) -> Result<()> {
        hardware::use_threads(self.threads);
        if let Device::Cuda(index) = self.device {
            cuda_graph::use_side_stream(index)?;
        }
        Ok(())
    }

    /// How many actors on the same machine keep this learner busy without crowding it.
    pub fn fitting_actors(&self) -> usize {
        if self.device.is_cuda() {
            hardware::cores().saturating_sub(2).max(1)
        } else {
            (hardware::cores() / 2).clamp(1, 8)
        }
    }

    fn check_memory(&self, settings: &Settings) -> Result<()> {
        let design = settings.design();
        // Writing a checkpoint takes three more copies of everything in it.
        let replay = 4 * Replay::bytes(settings);
        let network = 4 * 7 * 4 * Network::new(&design).size() as u64;
        let convolved = if design.network.convolutions == Convolutions::None { 0 } else { 25_000 };
        let each_sample =
            View::size(&design) as usize + convolved + design.network.width * design.network.depth;
        let batch =
            if self.device.is_cuda() { 0 } else { (24 * each_sample * settings.update.batch_size) as u64 };

        let system = System::new_with_specifics(
            RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
        )?;
        let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        let parts = [(replay, "replay.capacity"), (network, "network.width"), (batch, "update.batch_size")];
        let (needed, largest) = (replay + network + batch, parts.iter().max().map_or("", |part| part.1));
        ensure!(
            needed <= memory,
            "these settings need about {} of memory, and there is {}; lower {largest}",
            ByteSize(needed),
            ByteSize(memory)
        );
        Ok(())
    }

    pub fn explain_full_memory(&self, error: &TchError) -> anyhow::Error {
        anyhow!("the replay does not fit on {self}; lower replay.capacity ({})", first_line(error))
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let device =
            if let Device::Cuda(index) = self.device { format!("cuda:{index}") } else { "cpu".into() };
        let execution = match self.execution {
            Execution::Eager => "eager",
            Execution::Graph => "CUDA graph",
            Execution::Pipelined => "pipelined",
        };
        write!(f, "{device}, {}, {execution}", precision_name(self.kind))
    }
}

/// The two stages take a quarter each, and leave half to the actors.
fn quarter_of_the_cores() -> usize {
    (hardware::cores() / 4).clamp(1, 4)
}

fn flavour_advice() -> String {
    format!(
        "this is the {FLAVOUR} flavour of snakepit. A K80, P100 or V100, or a driver older than 580, needs \
         SNAKEPIT_FLAVOUR=legacy; a T4 or later with driver 580 needs SNAKEPIT_FLAVOUR=cuda"
    )
}

/// libtorch's messages go on with a stack trace.
fn first_line(error: &TchError) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
