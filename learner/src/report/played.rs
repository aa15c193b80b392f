//! How far an evaluation has come, for the status.

use std::sync::Arc;

use crate::service::Hub;

#[derive(Clone)]
pub struct GamesPlayed(pub Arc<Hub>);

impl GamesPlayed {
    /// In whole hundredths, so that watchers are not woken for every game.
    pub fn set(&self, played: usize, games: usize) {
        let now = ((played - played % (games / 100).max(1)) as u64, games as u64);
        let shown = |status: &snakepit_proto::StatusReply| (status.eval_games_played, status.eval_games);
        if shown(&self.0.status.borrow()) != now {
            self.0.status.send_modify(|status| (status.eval_games_played, status.eval_games) = now);
        }
    }
}
