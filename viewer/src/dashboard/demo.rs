//! The game on the dashboard, played by the newest weights, a few seconds at a time. Everyone
//! watches the same game, so its cost does not grow with the audience, and is nothing without one.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use snakepit_common::settings::Design;
use snakepit_game::End;
use snakepit_network::best_action;
use snakepit_proto::Weights;
use tokio::sync::watch;

use crate::colours::{APPLE, FREE, HEAD, NECK, TAIL};
use crate::showing::Showing;
use crate::words::ending;

const MOVES: usize = 45;
const DURATION: Duration = Duration::from_secs(3);

pub struct Demo {
    design: Design,
    weights: watch::Receiver<Weights>,
    /// Made for the first viewer.
    showing: Option<Showing>,
    latest: Option<(Instant, Value)>,
}

impl Demo {
    pub fn new(design: Design, weights: watch::Receiver<Weights>) -> Self {
        Self { design, weights, showing: None, latest: None }
    }

    pub fn segment(&mut self) -> Value {
        if let Some((_, segment)) = self.latest.as_ref().filter(|(made, _)| made.elapsed() < DURATION) {
            return segment.clone();
        }
        let segment = self.play();
        self.latest = Some((Instant::now(), segment.clone()));
        segment
    }

    fn play(&mut self) -> Value {
        let (design, weights) = (&self.design, self.weights.borrow().clone());
        let parameters = weights.decode();
        let showing = self.showing.get_or_insert_with(|| Showing::new(design, &parameters, rand::random()));
        showing.set_parameters(&parameters);
        let mut moves = Vec::new();
        while moves.len() < MOVES {
            let (board, values) = (showing.game().board(), showing.values.clone());
            let (snake, apple, score, action) =
                (board.snake(), board.apple(), showing.game().score(), best_action(&values));
            showing.advance();
            let (score, end) =
                (score + usize::from(showing.end() == Some(End::Won)), showing.end().map(ending));
            moves.push(json!({ "snake": snake, "apple": apple, "score": score, "values": values, "action": action, "end": end }));
            if end.is_some() {
                showing.restart(rand::random(), 0);
                break;
            }
        }
        json!({
            "id": rand::random::<u32>(),
            "width": design.game.width,
            "height": design.game.height,
            "colours": { "free": FREE, "apple": APPLE, "head": HEAD, "neck": NECK, "tail": TAIL },
            "actions": design.game.actions.names(),
            "move_ms": DURATION.as_millis() as usize / MOVES,
            "moves": moves,
        })
    }
}
