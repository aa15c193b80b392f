//! The dashboard's two games, a few seconds at a time. Everyone watches the same ones, so their cost
//! does not grow with the audience, and is nothing without one.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use snakepit_common::settings::Design;
use snakepit_game::End;
use snakepit_network::best_action;
use snakepit_network::evaluation::Rematch;
use snakepit_proto::Weights;
use tokio::sync::watch;

use crate::colours::{APPLE, FREE, HEAD, NECK, TAIL};
use crate::showing::Showing;
use crate::words::{count, ending};

const MOVES: usize = 45;
const DURATION: Duration = Duration::from_secs(3);
/// A loss is shown more slowly.
const LOSS_DURATION: Duration = Duration::from_secs(8);
/// Finding a loss's last moves means playing it twice. The pause after that is this many times as long.
const REST: u32 = 100;

pub struct Games {
    design: Design,
    weights: watch::Receiver<Weights>,
    losses: watch::Receiver<Option<Rematch>>,
    /// Made for the first viewer.
    showing: Option<Showing>,
    /// The latest segments, and when each is out of date.
    live: (Value, Instant),
    lost: (Value, Instant),
}

impl Games {
    pub fn new(
        design: Design,
        weights: watch::Receiver<Weights>,
        mut losses: watch::Receiver<Option<Rematch>>,
    ) -> Self {
        losses.mark_changed();
        let none = (Value::Null, Instant::now());
        Self { design, weights, losses, showing: None, live: none.clone(), lost: none }
    }

    /// The next moves of a game that the newest weights play.
    pub fn live(&mut self) -> Value {
        if Instant::now() >= self.live.1 {
            let parameters = self.weights.borrow().clone().decode();
            let showing = self
                .showing
                .get_or_insert_with(|| Showing::new(&self.design, &parameters, rand::random(), 0));
            showing.set_parameters(&parameters);
            if showing.end().is_some() {
                showing.start(showing.number + 1);
            }
            self.live = (segment(showing, DURATION), Instant::now() + DURATION);
        }
        self.live.0.clone()
    }

    /// The last moves of the latest evaluation game that was lost; null until there is one.
    pub fn lost(&mut self) -> Value {
        let started = Instant::now();
        let is_wanted =
            started >= self.lost.1 && self.losses.has_changed().is_ok_and(|has_changed| has_changed);
        let loss = is_wanted.then(|| self.losses.borrow_and_update().clone()).flatten();
        if let Some(Rematch { parameters, steps, seed, number }) = loss {
            let mut showing = Showing::new(&self.design, &parameters, seed, number);
            showing.go_to_last(MOVES as u64);
            let mut segment = segment(&mut showing, LOSS_DURATION);
            segment["when"] = format!("at step {}", count(steps as f64)).into();
            self.lost = (segment, started + LOSS_DURATION.max(REST * started.elapsed()));
        }
        self.lost.0.clone()
    }
}

fn segment(showing: &mut Showing, duration: Duration) -> Value {
    let mut moves = Vec::new();
    while moves.len() < MOVES && showing.end().is_none() {
        let (board, values) = (showing.game().board(), showing.values.clone());
        let (snake, apple, score, action) =
            (board.snake(), board.apple(), showing.game().score(), best_action(&values));
        showing.advance();
        let (score, end) = (score + usize::from(showing.end() == Some(End::Won)), showing.end().map(ending));
        moves.push(json!({ "snake": snake, "apple": apple, "score": score, "values": values, "action": action, "end": end }));
    }
    let rules = showing.game().rules();
    json!({
        "id": rand::random::<u32>(),
        "width": rules.width,
        "height": rules.height,
        "colours": { "free": FREE, "apple": APPLE, "head": HEAD, "neck": NECK, "tail": TAIL },
        "actions": rules.actions.names(),
        "move_ms": duration.as_millis() as usize / MOVES,
        "moves": moves,
    })
}
