//! The rules of Snake, and what a network sees of a board. No I/O, and no async.

mod baseline;
mod board;
mod game;
mod grid;
mod rules;
mod simd;
mod transcript;
pub mod view;
mod wander;

pub use baseline::Baseline;
pub use board::{Board, Undo};
pub use game::{End, Game, Outcome, derive_seed};
pub use grid::{Cell, Direction, Grid};
pub use rules::{Actions, Reversal, Rules, Start};
pub use simd::{widest_vectors, with_widest_vectors};
pub use transcript::{Recording, Transcript};
pub use wander::wander;
