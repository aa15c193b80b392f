//! What actors and the learner must agree on: the settings, and how to reach each other.

pub mod net;
pub mod settings;
