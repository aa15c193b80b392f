//! What a run keeps on disk, and opening it again.

mod changes;
pub mod checkpoint;
mod folder;
mod record;
mod run;

pub use folder::{EVENTS, METRICS, RunFolder, SCORES, Summary, is_part_of_a_run, set_aside};
pub use record::{Record, read_last_row, read_rows};
pub use run::Run;
