//! Shows people a trained model, or a running learner.

mod colours;
pub mod dashboard;
pub mod eval;
pub mod progress;
pub mod record;
mod showing;
pub mod status;
pub mod transcripts;
pub mod watch;
mod words;
