//! What an evaluation shows of itself: how far it has come, and a game that it lost.

use std::sync::Arc;

use snakepit_network::evaluation::Rematch;

use crate::service::Hub;

#[derive(Clone)]
pub struct GamesPlayed(pub Arc<Hub>);

impl GamesPlayed {
    pub fn lost(&self, game: Rematch) {
        self.0.losses.send_replace(Some(game));
    }

    /// In whole hundredths, so that watchers are not woken for every game.
    pub fn set(&self, played: usize, games: usize) {
        let now = ((played - played % (games / 100).max(1)) as u64, games as u64);
        let shown = |status: &snakepit_proto::StatusReply| (status.eval_games_played, status.eval_games);
        if shown(&self.0.status.borrow()) != now {
            self.0.status.send_modify(|status| (status.eval_games_played, status.eval_games) = now);
        }
    }
}
