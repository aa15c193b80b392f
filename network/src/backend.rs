//! Chooses a back end, and builds networks on it.

use std::fmt;

use anyhow::Result;
use snakepit_common::settings::{Design, DeviceChoice, RunSettings, UpdateSettings};

use crate::cpu::{CpuNetwork, CpuTrainable};
use crate::model::Model;
#[cfg(feature = "torch")]
use crate::torch;
use crate::{Network, Trainable};

/// What this was built with: "lite", "cpu", "cuda" or "legacy".
pub const FLAVOUR: &str = env!("SNAKEPIT_BUILT_FLAVOUR");

/// The cores that this process may use, within its affinity and its container's quota.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[derive(Clone, Copy, Debug)]
pub enum Backend {
    /// Several threads are taken from the caller's rayon pool.
    Cpu { threads: usize },
    #[cfg(feature = "torch")]
    Torch(torch::Placement),
}

impl Backend {
    /// `None` means the CPU.
    pub fn gpu(run: &RunSettings) -> Result<Option<Self>> {
        match run.device {
            DeviceChoice::Cpu => Ok(None),
            #[cfg(feature = "torch")]
            DeviceChoice::Auto if tch::Cuda::is_available() => {
                Self::gpu(&RunSettings { device: DeviceChoice::Cuda(0), ..*run })
            }
            DeviceChoice::Auto => Ok(None),
            #[cfg(feature = "torch")]
            DeviceChoice::Cuda(index) if tch::Cuda::is_available() => {
                let placement = torch::Placement::cuda(index.into(), run.precision, run.cuda_graphs);
                Ok(Some(Self::Torch(anyhow::Context::with_context(placement, Self::flavour_advice)?)))
            }
            DeviceChoice::Cuda(_) => {
                anyhow::bail!("there is no usable GPU: {}. Or use --device cpu", Self::flavour_advice())
            }
        }
    }

    pub fn is_bf16(self) -> bool {
        match self {
            Self::Cpu { .. } => false,
            #[cfg(feature = "torch")]
            Self::Torch(placement) => placement.kind == tch::Kind::BFloat16,
        }
    }

    pub fn flavour_advice() -> String {
        format!(
            "this is the {FLAVOUR} flavour of snakepit. A K80, P100 or V100, or a driver older than 580, needs \
             SNAKEPIT_FLAVOUR=legacy; a T4 or later with driver 580 needs SNAKEPIT_FLAVOUR=cuda"
        )
    }

    /// It takes at most `update.batch_size` states at a time, on the thread that built it.
    pub fn network(self, design: &Design, update: &UpdateSettings) -> Result<Box<dyn Network>> {
        let _ = update;
        Ok(match self {
            Self::Cpu { threads } => Box::new(CpuNetwork::new(design, threads)),
            #[cfg(feature = "torch")]
            Self::Torch(placement) => {
                Box::new(torch::TorchNetwork::new(design, update.batch_size, placement)?)
            }
        })
    }

    /// As [`Self::network`], and it descends on exactly `update.batch_size` states.
    pub fn trainable(self, design: &Design, update: &UpdateSettings) -> Result<Box<dyn Trainable>> {
        Ok(match self {
            Self::Cpu { threads } => Box::new(CpuTrainable::new(design, update, threads)),
            #[cfg(feature = "torch")]
            Self::Torch(placement) => Box::new(torch::TorchTrainable::new(design, update, placement)?),
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu { threads: 1 } => write!(f, "cpu, fp32, 1 thread"),
            Self::Cpu { threads } => write!(f, "cpu, fp32, {threads} threads"),
            #[cfg(feature = "torch")]
            Self::Torch(placement) => placement.fmt(f),
        }
    }
}

#[cfg(feature = "torch")]
pub fn to_torchscript(model: &Model) -> Result<Vec<u8>> {
    torch::export(model)
}

#[cfg(not(feature = "torch"))]
pub fn to_torchscript(_: &Model) -> Result<Vec<u8>> {
    anyhow::bail!(
        "TorchScript needs libtorch, and this is the lite flavour; write a .onnx file, or build with SNAKEPIT_FLAVOUR=cpu"
    )
}
