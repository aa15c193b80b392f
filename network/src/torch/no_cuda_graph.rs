//! Stands in for the binding in the flavours that run fp32 and eager on a GPU, or have no CUDA.

use anyhow::{Result, bail};

pub const SUPPORTED: bool = false;

pub fn has_bf16(_device: usize) -> Result<bool> {
    Ok(false)
}

pub fn use_side_stream(_device: usize) -> Result<()> {
    Ok(())
}

pub enum Graph {}

impl Graph {
    pub fn capture(_work: impl FnOnce() -> Result<()>) -> Result<Self> {
        bail!("this build has no CUDA graphs")
    }

    pub fn replay(&self) -> Result<()> {
        match *self {}
    }
}
