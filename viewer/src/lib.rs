//! Shows people a trained model, or a running learner.

mod colours;
pub mod eval;
pub mod export;
pub mod progress;
pub mod record;
mod showing;
pub mod status;
pub mod watch;
mod words;
