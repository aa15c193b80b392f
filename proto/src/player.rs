//! The contract between a deterministic run and its games, which it plays in its own process.

use anyhow::Result;

use crate::{Grant, Tick};

/// What an actor does for one seat, without the stream.
pub trait Player: Send {
    fn set_parameters(&mut self, parameters: &[f32]);

    /// Makes one move in every game that `grant` gives this seat.
    fn tick(&mut self, grant: &Grant) -> Tick;

    /// Adds each game's position to `positions`. Checkpoints hold these bytes.
    fn save(&self, positions: &mut Vec<u8>);

    /// Has the seat's games go on from the front of `positions`, as far as those reach.
    fn restore(&mut self, grant: &Grant, positions: &mut &[u8]) -> Result<()>;
}
