//! What actors and the learner must agree on.

pub mod archive;
pub mod evaluation;
pub mod game;
pub mod hardware;
pub mod model;
pub mod net;
pub mod network;
pub mod policy;
pub mod settings;
pub mod view;
