//! The Q-network: a small interface, the two back ends that fill it, the model file, and greedy play.
//!
//! Parameters cross the interface as one flat slice, in the order of [`Layout`]. States are a
//! view's stacked frames, one after another, and values are `[state, action]`.

pub mod adam;
pub mod archive;
mod backend;
pub mod cpu;
pub mod evaluation;
pub mod greedy;
mod interface;
mod layout;
pub mod model;
mod onnx;
#[cfg(feature = "torch")]
pub mod torch;

pub use backend::{Backend, FLAVOUR, cores, to_torchscript};
pub use interface::{Network, OutOfMemory, Slopes, Trainable, best_action};
pub use layout::{Layout, Parameter};
pub use onnx::to_onnx;
