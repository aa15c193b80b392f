//! What a run keeps on disk, and opening it again.

mod changes;
pub mod checkpoint;
mod folder;
mod run;

pub use folder::{METRICS, RunFolder, Summary};
pub use run::Run;
