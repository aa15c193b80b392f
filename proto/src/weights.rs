//! A network's parameters as the learner sends them.

use half::f16;
use prost::bytes::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Weights {
    /// The number of updates behind them.
    pub version: u64,
    pub bytes: Bytes,
}

impl Weights {
    pub fn bytes_for(parameters: usize) -> usize {
        parameters * size_of::<f16>()
    }

    /// `None` if a parameter is too large for the wire, or is not a number.
    pub fn encode(version: u64, parameters: &[f32]) -> Option<Self> {
        let mut halves = vec![f16::ZERO; parameters.len()];
        half::slice::HalfFloatSliceExt::convert_from_f32_slice(halves.as_mut_slice(), parameters);
        let is_finite = halves.iter().fold(true, |so_far, half| so_far & half.is_finite());
        let bytes: Vec<[u8; 2]> = halves.into_iter().map(f16::to_le_bytes).collect();
        is_finite.then(|| Self { version, bytes: bytes.into_flattened().into() })
    }

    pub fn decode(&self) -> Vec<f32> {
        let halves: Vec<f16> =
            self.bytes.as_chunks().0.iter().map(|&pair| f16::from_le_bytes(pair)).collect();
        half::slice::HalfFloatSliceExt::to_f32_vec(halves.as_slice())
    }
}
