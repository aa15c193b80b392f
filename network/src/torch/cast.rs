//! Changes a tensor's kind in code that an export traces.

use tch::{Kind, Tensor};

pub trait Cast {
    /// Unlike `to_kind`, it leaves no device in a trace, which would tie the export to the CPU.
    fn cast(&self, kind: Kind) -> Tensor;
}

impl Cast for Tensor {
    fn cast(&self, kind: Kind) -> Tensor {
        self.to_dtype(kind, false, false)
    }
}
