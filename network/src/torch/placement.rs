//! Where and how libtorch computes.

use std::fmt;

use anyhow::{Context, Result, ensure};
use snakepit_common::settings::Precision;
use tch::{Cuda, Device, Kind, Tensor};

use super::cuda_graph;
use super::guard::guarded;

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub device: Device,
    /// Of the hidden layers.
    pub kind: Kind,
    pub has_graphs: bool,
}

impl Placement {
    pub const CPU: Self = Self { device: Device::Cpu, kind: Kind::Float, has_graphs: false };

    pub fn cuda(index: usize, precision: Precision, graphs: bool) -> Result<Self> {
        let (device, count) = (Device::Cuda(index), Cuda::device_count());
        ensure!((index as i64) < count, "there is no cuda:{index}: this machine has {count} GPU(s)");
        // A card that this libtorch has no kernels for is still counted, and fails only here.
        let ones = || Tensor::ones([2, 2], (Kind::Float, device));
        guarded(|| Ok(ones().matmul(&ones()).double_value(&[0, 0])))
            .with_context(|| format!("cannot drive cuda:{index}"))?;
        let has_bf16 = cuda_graph::has_bf16(index)?;
        ensure!(
            has_bf16 || precision != Precision::Bf16,
            "run.precision is \"bf16\", which needs the cuda flavour and an Ampere or later card"
        );
        let kind = if has_bf16 && precision != Precision::Fp32 { Kind::BFloat16 } else { Kind::Float };
        Ok(Self { device, kind, has_graphs: graphs && cuda_graph::SUPPORTED })
    }

    /// Readies the calling thread.
    pub(super) fn enter(self) -> Result<()> {
        // The host's share is a few small copies, on which more threads would only spin.
        tch::set_num_threads(1);
        if let Device::Cuda(index) = self.device { cuda_graph::use_side_stream(index) } else { Ok(()) }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let device =
            if let Device::Cuda(index) = self.device { format!("cuda:{index}") } else { "cpu".into() };
        let precision = if self.kind == Kind::BFloat16 { "bf16" } else { "fp32" };
        write!(f, "{device}, {precision}, {}", if self.has_graphs { "CUDA graphs" } else { "eager" })
    }
}
