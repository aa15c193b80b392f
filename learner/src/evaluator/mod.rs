//! Evaluates the weights greedily from time to time, off the training thread, and keeps the best.

mod best;
mod contest;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use best::Best;
use contest::{Candidate, Contest};
use snakepit_common::settings::Settings;
use snakepit_game::derive_seed;
use snakepit_network::cores;
use snakepit_network::evaluation::{FRESH_SEED, Score};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::background::Background;
use crate::counters::Counters;
use crate::report::GamesPlayed;

/// The pause after an evaluation, in multiples of the time that it took.
const REST: u32 = 19;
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
    state: State,
    snapshots: BTreeMap<usize, Candidate>,
    /// The steps and updates of the weights that were last evaluated.
    evaluated: (u64, u64),
    running: Background<(State, Option<Scored>)>,
}

/// What an evaluation takes to its thread, and brings back.
#[derive(Clone)]
struct State {
    settings: Settings,
    best: Best,
    played: GamesPlayed,
    cancel: CancellationToken,
    ended: Instant,
    rested: Instant,
    /// Matching a long record is dearer than an evaluation, and has a pause of its own.
    may_challenge: Instant,
}

impl Evaluator {
    pub fn new(settings: &Settings, best: Best, counters: &Counters, played: GamesPlayed) -> Self {
        let (now, cancel) = (Instant::now(), CancellationToken::new());
        Self {
            state: State {
                settings: *settings,
                best,
                played,
                cancel,
                ended: now,
                rested: now,
                may_challenge: now,
            },
            snapshots: BTreeMap::new(),
            evaluated: (counters.steps, counters.updates),
            running: Background::default(),
        }
    }

    /// Whether it is time for the next evaluation. One that goes by steps may be due before the last
    /// has ended. The best model never falls further behind than the checkpoint before the newest.
    pub fn is_due(&self, counters: &Counters, last_checkpoint: u64) -> bool {
        let (State { settings, ended, rested, .. }, (steps, updates)) = (&self.state, self.evaluated);
        let every = settings.evaluation;
        if counters.updates == updates || counters.steps == steps {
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
        let (mut state, candidate) =
            (self.state.clone(), Candidate { parameters, steps: counters.steps, record: None });
        if let Some(share) = SNAPSHOTS.iter().position(|&end| (end - 0.1..end).contains(&progress)) {
            self.snapshots.insert(share, candidate.clone());
        }
        self.running = Background::start(move || {
            let scored = state.evaluate(candidate);
            (state, scored)
        });
    }

    pub fn has_ended(&self) -> bool {
        !self.running.is_idle() && !self.running.is_running()
    }

    /// Waits for an evaluation that goes by steps, as none of those may be left out. Abandons any other.
    pub fn finish(&mut self, stop: &CancellationToken) -> Option<Scored> {
        while self.state.settings.evaluation.steps > 0 && self.running.is_running() && !stop.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.abandon()
    }

    /// Waits for the evaluation that is under way, if any.
    pub fn collect(&mut self) -> Option<Scored> {
        let scored;
        (self.state, scored) = self.running.wait()?;
        scored
    }

    /// Abandons the evaluation that is under way, unless it has just ended.
    pub fn abandon(&mut self) -> Option<Scored> {
        self.state.cancel.cancel();
        let scored = self.collect();
        self.state.cancel = CancellationToken::new();
        scored
    }

    /// A short choice between the best model and the last weights. Returns the last weights' score.
    pub fn choose_at_stop(&mut self, last: Vec<f32>, steps: u64) -> Result<Option<Score>> {
        let (last, started) = (Candidate { parameters: last, steps, record: None }, Instant::now());
        let limits = (STOP_GAMES, (steps / STEPS_A_MOVE).min(STOP_MOVES));
        let score = self.state.choose(vec![last.clone()], limits, &|| started.elapsed() < STOP_TIME)?;
        if self.state.best.held.is_none() {
            self.state.best.replace(last)?;
        }
        Ok(score)
    }

    /// The last choice. Returns the last weights' score, and the winner's on fresh games; `None` if
    /// `stop` came first.
    pub fn conclude(
        &mut self,
        last: Vec<f32>,
        steps: u64,
        stop: &CancellationToken,
    ) -> Result<Option<(Score, Scored)>> {
        let mut candidates: Vec<Candidate> = std::mem::take(&mut self.snapshots).into_values().collect();
        candidates.push(Candidate { parameters: last, steps, record: None });
        let (games, goes_on) = (self.state.settings.evaluation.final_games, || !stop.is_cancelled());
        let last = self.state.choose(candidates, (games, steps / STEPS_A_MOVE), &goes_on)?;
        let result = self.state.best.held.as_ref().and_then(|best| {
            let tally = self
                .state
                .contest(best.steps, cores(), &goes_on, |contest| contest.play(best, games, FRESH_SEED))?;
            Some((best.steps, tally.score()))
        });
        Ok(last.zip(result))
    }
}

impl Drop for Evaluator {
    fn drop(&mut self) {
        self.abandon();
    }
}

impl State {
    fn evaluate(&mut self, candidate: Candidate) -> Option<Scored> {
        let (started, steps, rules) = (Instant::now(), candidate.steps, &self.settings.game);
        let (games, goes_on) = (self.settings.evaluation.games, || !self.cancel.is_cancelled());
        let score = self
            .contest(steps, 1, &goes_on, |contest| contest.play(&candidate, games, contest.seed))?
            .score();
        let challenged = Instant::now();
        let record = match self.best.held.as_ref().and_then(|best| best.record) {
            Some(record) if record.games <= games => {
                Some(score).filter(|_| score.shortfall(rules) <= record.shortfall(rules))
            }
            Some(_) if started < self.may_challenge => None,
            Some(record) => {
                let matched =
                    self.contest(!steps, 1, &goes_on, |contest| contest.matches(&candidate, &record));
                self.may_challenge = Instant::now() + REST * challenged.elapsed();
                matched
            }
            None => Some(score),
        };
        if record.is_some() {
            self.best.replace(Candidate { record, ..candidate }).unwrap_or_else(|error| warn!("{error:#}"));
        }
        (self.ended, self.rested) = (Instant::now(), Instant::now() + REST * (challenged - started));
        Some((steps, score))
    }

    /// Keeps the best of `candidates` and the saved model. Returns the last candidate's score.
    fn choose(
        &mut self,
        mut candidates: Vec<Candidate>,
        (first_round, allowance): (usize, u64),
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Score>> {
        let steps = candidates.last().map_or(0, |last| last.steps);
        if let Some(best) = self.best.held.clone() {
            match candidates.iter_mut().find(|candidate| candidate.parameters == best.parameters) {
                Some(same) => *same = best,
                None => candidates.insert(0, best),
            }
        }
        let first_round = first_round.min(self.settings.evaluation.games);
        let chosen = self.contest(!steps, cores(), goes_on, |contest| {
            Contest { first_round, allowance, ..contest }.choose(candidates)
        });
        chosen.map(|(winner, last)| self.best.replace(winner).map(|()| last)).transpose()
    }

    fn contest<T>(
        &self,
        number: u64,
        threads: usize,
        goes_on: &(dyn Fn() -> bool + Sync),
        work: impl FnOnce(Contest) -> T,
    ) -> T {
        let (design, seed) = (&self.settings.design(), derive_seed(!self.settings.run.seed, number));
        let goes_on = &|played, games| {
            self.played.set(played, games);
            goes_on()
        };
        let result = work(Contest { design, seed, threads, first_round: 0, allowance: 0, goes_on });
        self.played.set(0, 0);
        result
    }
}
