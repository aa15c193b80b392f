//! The actor: plays many games of Snake on one thread, and streams the moves to the learner.

pub mod child;
mod connection;
pub mod fleet;
mod games;
mod lane;
mod session;
mod weights;

pub use connection::{Route, run};
pub use games::Games;
