//! Running the network on the CPU, over many games at once.

use tch::{Device, Kind, Tensor};

use crate::game::{Frame, Game, Outcome};
use crate::network::{Network, Weights};
use crate::settings::Design;
use crate::view::View;

/// A game, and the stack of its latest frames.
#[derive(Clone)]
pub struct Player {
    game: Game,
    stack: Vec<i16>,
}

impl Player {
    pub fn new(game: Game, stack: usize) -> Self {
        Self { stack: game.frame().values().repeat(stack), game }
    }

    pub fn start(design: &Design, seed: u64) -> Self {
        Self::new(Game::new(design.game, seed), design.view.stack)
    }

    pub fn game(&self) -> &Game {
        &self.game
    }

    pub fn step(&mut self, action: usize) -> Outcome {
        let outcome = self.game.step(action);
        let newest = self.game.frame().values();
        self.stack.drain(..newest.len());
        self.stack.extend_from_slice(newest);
        outcome
    }
}

pub struct Policy {
    design: Design,
    view: View,
    network: Network,
    weights: Weights,
}

impl Policy {
    pub fn new(design: &Design, parameters: &Tensor, kind: Kind) -> Self {
        Self::with_weights(design, Network::new(design).bind(parameters, kind))
    }

    pub fn with_weights(design: &Design, weights: Weights) -> Self {
        Self { design: *design, view: View::new(design, Device::Cpu), network: Network::new(design), weights }
    }

    pub fn set_weights(&mut self, weights: Weights) {
        self.weights = weights;
    }

    /// The most states in one pass: enough to be fast, and few enough to stay in the cache.
    pub fn batch_limit(&self) -> usize {
        if self.design.view.kind.is_picture() { 32 } else { 512 }
    }

    /// Maps `[batch, stack, frame]` to Q-values, `[batch, actions]`.
    pub fn forward(&self, frames: &Tensor) -> Tensor {
        self.network.forward(&self.weights, &self.view.see(frames, self.weights.kind()))
    }

    /// Each player's Q-values, one player after another.
    pub fn values<'a>(&self, players: impl IntoIterator<Item = &'a Player>) -> Vec<f32> {
        let players: Vec<&Player> = players.into_iter().collect();
        let actions = self.design.game.actions.count();
        let mut values = vec![0.0; players.len() * actions];
        let limit = self.batch_limit();
        for (batch, values) in players.chunks(limit).zip(values.chunks_mut(limit * actions)) {
            // oneDNN compiles and keeps a kernel for each batch size, so only a few sizes are used.
            let rows = batch.len().next_power_of_two().min(batch.len().next_multiple_of(32));
            let frames = self.frames(batch.iter().copied().cycle().take(rows));
            self.forward(&frames).copy_data(values, values.len());
        }
        values
    }

    /// See [`View::preview`].
    pub fn preview(&self, player: &Player) -> Tensor {
        self.view.preview(&self.frames([player]))
    }

    /// `[players, stack, frame]`
    pub fn frames<'a>(&self, players: impl IntoIterator<Item = &'a Player>) -> Tensor {
        let stacks: Vec<&[i16]> = players.into_iter().map(|player| player.stack.as_slice()).collect();
        let frame = Frame::size(self.design.game.grid());
        Tensor::from_slice(&stacks.concat()).view([-1, self.design.view.stack as i64, frame as i64])
    }
}

/// The first of the highest values, as `argmax` picks it.
pub fn best_action(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, action| if values[action] > values[best] { action } else { best })
}
