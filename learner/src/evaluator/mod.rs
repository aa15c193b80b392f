//! Evaluates the weights greedily from time to time, off the training thread, and keeps the best.

mod best;
mod contest;
mod cycles;
mod selector;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use best::Best;
use contest::{Candidate, Limits};
pub use cycles::Cycles;
use selector::Selector;
use snakepit_common::settings::Settings;
use snakepit_network::evaluation::Score;
use tokio_util::sync::CancellationToken;

use crate::background::Background;
use crate::counters::Counters;
use crate::report::GamesPlayed;

/// The last choice may play one move for so many steps of training.
const STEPS_A_MOVE: u64 = 5;
/// A choice at a stop must end before a supervisor loses patience.
const STOP_TIME: Duration = Duration::from_secs(5);
const STOP_GAMES: usize = 64;
const STOP_MOVES: u64 = 2_000_000;
/// The last choice also tries the weights from the end of each of these shares of the budget.
const SNAPSHOTS: [f64; 2] = [0.85, 0.95];

/// The steps behind some weights, and their score.
pub type Scored = (u64, Score);

pub struct Evaluator {
    selector: Selector,
    cancel: CancellationToken,
    snapshots: BTreeMap<usize, Candidate>,
    pub cycles: Cycles,
    /// The steps and updates of the weights that were last evaluated.
    evaluated: (u64, u64),
    running: Background<(Selector, Option<Scored>)>,
}

impl Evaluator {
    pub fn new(
        settings: &Settings,
        best: Best,
        cycles: Cycles,
        counters: &Counters,
        played: GamesPlayed,
    ) -> Self {
        Self {
            selector: Selector::new(*settings, best, played),
            cancel: CancellationToken::new(),
            snapshots: BTreeMap::new(),
            cycles,
            evaluated: (counters.steps, counters.updates),
            running: Background::default(),
        }
    }

    pub fn has_reached_goal(&self) -> bool {
        self.selector.has_reached_goal
    }

    /// Whether it is time for the next evaluation. One that goes by steps may be due before the last
    /// has ended. The best model never falls further behind than the checkpoint before the newest.
    pub fn is_due(&self, counters: &Counters, last_checkpoint: u64) -> bool {
        let (Selector { settings, ended, rested, .. }, (steps, updates)) = (&self.selector, self.evaluated);
        let every = settings.evaluation;
        if counters.updates == updates || counters.steps == steps || self.has_reached_goal() {
            return false;
        }
        if every.steps > 0 {
            return counters.steps >= (steps + 1).next_multiple_of(every.steps);
        }
        // Like the rows of metrics, evaluations thin out as a run grows.
        let interval = every.interval.max(Duration::from_secs_f64(counters.seconds / 1000.0));
        let is_wanted = ended.elapsed() >= interval || steps < last_checkpoint;
        self.running.is_idle() && is_wanted && Instant::now() >= *rested
    }

    /// The last evaluation must have been collected.
    pub fn start(&mut self, parameters: Vec<f32>, counters: &Counters, progress: f64) {
        self.evaluated = (counters.steps, counters.updates);
        let (mut selector, cancel) = (self.selector.clone(), self.cancel.clone());
        let candidate = Candidate { parameters, steps: counters.steps, record: None };
        if let Some(share) = SNAPSHOTS.iter().position(|&end| (end - 0.1..end).contains(&progress)) {
            self.snapshots.insert(share, candidate.clone());
        }
        self.running = Background::start(move || {
            let scored = selector.evaluate(candidate, &|| !cancel.is_cancelled());
            (selector, scored)
        });
    }

    pub fn has_ended(&self) -> bool {
        self.running.has_ended()
    }

    /// Waits for an evaluation that goes by steps, as none of those may be left out. Abandons any other.
    pub fn finish(&mut self, stop: &CancellationToken) -> Option<Scored> {
        while self.selector.settings.evaluation.steps > 0 && self.running.is_running() && !stop.is_cancelled()
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.abandon()
    }

    /// Waits for the evaluation that is under way, if any.
    pub fn collect(&mut self) -> Option<Scored> {
        let scored;
        (self.selector, scored) = self.running.wait()?;
        scored
    }

    /// Abandons the evaluation that is under way, unless it has just ended.
    pub fn abandon(&mut self) -> Option<Scored> {
        self.cancel.cancel();
        let scored = self.collect();
        self.cancel = CancellationToken::new();
        scored
    }

    /// A short choice between the best model and the last weights. Returns the last weights' score.
    pub fn choose_at_stop(&mut self, last: Vec<f32>, steps: u64) -> Result<Option<Score>> {
        let (last, started) = (Candidate { parameters: last, steps, record: None }, Instant::now());
        let limits = Limits { first_round: STOP_GAMES, allowance: (steps / STEPS_A_MOVE).min(STOP_MOVES) };
        let score = self.selector.choose(vec![last.clone()], limits, &|| started.elapsed() < STOP_TIME)?;
        if self.selector.best.held.is_none() {
            self.selector.best.replace(last)?;
        }
        Ok(score)
    }

    /// The last choice. Returns the last weights' score if they played, and the winner's on fresh
    /// games; `None` if `stop` came first.
    pub fn conclude(
        &mut self,
        last: Vec<f32>,
        steps: u64,
        stop: &CancellationToken,
    ) -> Result<Option<(Option<Score>, Scored)>> {
        let (last, goes_on) = (Candidate { parameters: last, steps, record: None }, &|| !stop.is_cancelled());
        let Self { selector, snapshots, cycles, .. } = self;
        if selector.has_reached_goal {
            return Ok(selector.result(goes_on).map(|result| (None, result)));
        }
        if selector.settings.run.deterministic {
            // Which other weights were evaluated is a matter of timing.
            selector.best.replace(last)?;
            return Ok(selector.result(goes_on).map(|result| (Some(result.1), result)));
        }
        let candidates =
            cycles.candidates().chain(std::mem::take(snapshots).into_values()).chain([last]).collect();
        let limits =
            Limits { first_round: selector.settings.evaluation.final_games, allowance: steps / STEPS_A_MOVE };
        let last = selector.choose(candidates, limits, goes_on)?;
        Ok(last.and_then(|last| Some((Some(last), selector.result(goes_on)?))))
    }
}

impl Drop for Evaluator {
    fn drop(&mut self) {
        self.abandon();
    }
}
