//! The game on the dashboard, played by the newest weights, a few seconds at a time. Everyone
//! watches the same game, so its cost does not grow with the audience, and is nothing without one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use snakepit_common::game::Outcome;
use snakepit_common::hardware;
use snakepit_common::network::Network;
use snakepit_common::policy::{Player, Policy, best_action};

use crate::service::Hub;

const MOVES: usize = 45;
const DURATION: Duration = Duration::from_secs(3);

pub struct Demo {
    hub: Arc<Hub>,
    player: Player,
    latest: Option<(Instant, Value)>,
}

impl Demo {
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { player: Player::start(&hub.settings.design(), rand::random()), hub, latest: None }
    }

    pub fn segment(&mut self) -> Result<Value> {
        if let Some((_, segment)) = self.latest.as_ref().filter(|(made, _)| made.elapsed() < DURATION) {
            return Ok(segment.clone());
        }
        let segment = self.play()?;
        self.latest = Some((Instant::now(), segment.clone()));
        Ok(segment)
    }

    fn play(&mut self) -> Result<Value> {
        hardware::use_threads(1);
        let (design, bytes) = (self.hub.settings.design(), self.hub.weights.borrow().bytes.clone());
        let parameters = Network::new(&design).read_wire(&bytes)?;
        let policy = Policy::new(&design, &parameters, self.hub.settings.run.precision.kind_on_cpu());
        let mut moves = Vec::new();
        while moves.len() < MOVES {
            let (values, game) = (policy.values([&self.player]), self.player.game());
            let action = best_action(&values);
            let (snake, apple, score) = (game.frame().snake(), game.frame().apple(), game.score());
            let end = if let Outcome::Ended(end) = self.player.step(action) { Some(end) } else { None };
            moves.push(json!({ "snake": snake, "apple": apple, "score": score, "values": values, "action": action, "end": end }));
            if end.is_some() {
                self.player = Player::start(&design, rand::random());
                break;
            }
        }
        Ok(json!({
            "id": rand::random::<u32>(),
            "width": design.game.width,
            "height": design.game.height,
            "actions": design.game.actions.names(),
            "move_ms": DURATION.as_millis() as usize / MOVES,
            "moves": moves,
        }))
    }
}
