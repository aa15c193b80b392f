//! Shows people a trained model, a running learner, or how runs compare.

pub mod canvas;
mod colours;
pub mod compare;
pub mod dashboard;
pub mod eval;
pub mod play;
pub mod progress;
pub mod record;
mod selection;
mod showing;
pub mod status;
pub mod terminal;
pub mod transcripts;
pub mod watch;
mod words;

pub use selection::Selection;
