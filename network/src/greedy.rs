//! Greedy play: the network's best action under the rules, and nothing else.

use snakepit_common::settings::Design;
use snakepit_game::{Game, Recording, Transcript, derive_seed};

use crate::cpu::CpuNetwork;
use crate::{Network, best_action};

/// Any number of games in step.
pub struct Greedy {
    design: Design,
    network: CpuNetwork,
    /// Each with its number.
    games: Vec<(usize, Recording)>,
    state_size: usize,
    states: Vec<i16>,
    values: Vec<f32>,
}

impl Greedy {
    pub fn new(design: &Design, parameters: &[f32]) -> Self {
        let (network, state_size) = (CpuNetwork::with_parameters(design, parameters), design.sizes().state);
        Self {
            design: *design,
            network,
            games: Vec::new(),
            state_size,
            states: Vec::new(),
            values: Vec::new(),
        }
    }

    pub fn set_parameters(&mut self, parameters: &[f32]) {
        self.network.set_parameters(parameters);
    }

    /// The number of games that is fastest.
    pub fn batch_limit(&self) -> usize {
        self.network.batch_limit()
    }

    pub fn len(&self) -> usize {
        self.games.len()
    }

    pub fn is_empty(&self) -> bool {
        self.games.is_empty()
    }

    pub fn game(&self, place: usize) -> &Recording {
        &self.games[place].1
    }

    /// What the network sees of a game's newest frame, as a square of levels from 0 to 1.
    pub fn preview(&self, place: usize) -> Vec<f32> {
        let end = (place + 1) * self.state_size;
        self.network.encoder().preview(&self.states[end - self.design.sizes().frame..end])
    }

    /// Adds a game. Its apples depend only on the seed and its number.
    pub fn start(&mut self, seed: u64, number: usize) {
        let (game, start) =
            (Game::new(self.design.game, derive_seed(seed, number as u64)), self.states.len());
        self.states.resize(start + self.state_size, 0);
        self.design.view.observe(game.board(), true, &mut self.states[start..]);
        self.games.push((number, Recording::new(game)));
    }

    pub fn clear(&mut self) {
        self.games.clear();
        self.states.clear();
    }

    /// Works out every game's Q-values.
    pub fn think(&mut self) -> &[f32] {
        self.network.compute(&self.states, &mut self.values);
        &self.values
    }

    /// Makes the moves that the last [`Self::think`] rated best.
    pub fn advance(&mut self) {
        let rows = self.values.chunks_exact(self.design.game.actions.count());
        for (((_, game), values), state) in
            self.games.iter_mut().zip(rows).zip(self.states.chunks_exact_mut(self.state_size))
        {
            game.step(best_action(values));
            self.design.view.observe(game.game().board(), false, state);
        }
    }

    /// Hands over each game that has ended, with its number. The others may change places.
    pub fn remove_ended(&mut self, mut take: impl FnMut(usize, Transcript)) {
        for place in (0..self.games.len()).rev() {
            if self.game(place).end().is_some() {
                let (number, game) = self.games.swap_remove(place);
                let last = self.games.len() * self.state_size;
                self.states.copy_within(last.., place * self.state_size);
                self.states.truncate(last);
                game.into_transcript().into_iter().for_each(|transcript| take(number, transcript));
            }
        }
    }
}
