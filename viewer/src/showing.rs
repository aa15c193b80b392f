//! One greedy game, a move at a time. With the same seed it is `eval`'s first game.

use snakepit_common::game::{End, Game, Outcome, derive_seed};
use snakepit_common::model::Model;
use snakepit_common::policy::{Player, Policy, best_action};

pub struct Showing<'a> {
    policy: &'a Policy,
    pub player: Player,
    /// The Q-values of the board as it stands.
    pub values: Vec<f32>,
    pub end: Option<End>,
}

impl<'a> Showing<'a> {
    pub fn start(model: &Model, policy: &'a Policy, seed: u64, number: u64) -> Self {
        let player = Player::start(&model.about.design, derive_seed(seed, number));
        Self { policy, values: policy.values([&player]), player, end: None }
    }

    pub fn game(&self) -> &Game {
        self.player.game()
    }

    pub fn advance(&mut self) {
        match self.player.step(best_action(&self.values)) {
            Outcome::Ended(end) => self.end = Some(end),
            Outcome::Moved | Outcome::Ate => self.values = self.policy.values([&self.player]),
        }
    }

    pub fn summary(&self) -> String {
        let end = match self.end {
            None => "",
            Some(End::Won) => ": won",
            Some(End::Wall) => ": hit the wall",
            Some(End::Body) => ": hit itself",
            Some(End::Starved) => ": starved",
        };
        format!("score {} in {} moves{end}", self.game().score(), self.game().moves())
    }
}
