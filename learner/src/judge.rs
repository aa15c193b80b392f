//! Evaluates the weights greedily from time to time, off the training thread, and keeps the best.

use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Context, Result};
use snakepit_common::evaluation::{Evaluation, FRESH_SEED, Score};
use snakepit_common::game::derive_seed;
use snakepit_common::hardware;
use snakepit_common::model::{About, Model};
use snakepit_common::settings::Settings;
use tch::{Kind, Tensor};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::counters::Counters;

/// The pause after an evaluation, in multiples of the time that it took.
const REST: u32 = 19;

pub struct Judge {
    bench: Bench,
    /// The saved model's score.
    best: Option<Score>,
    pub latest: Option<Score>,
    judged_updates: u64,
    due: Instant,
    running: Option<JoinHandle<Option<Verdict>>>,
}

#[derive(Clone)]
struct Bench {
    settings: Settings,
    path: PathBuf,
    cancel: CancellationToken,
}

struct Verdict {
    score: Score,
    saved: bool,
    next_due: Instant,
}

impl Judge {
    /// `path` is the best model's, and may already hold one.
    pub fn new(settings: &Settings, path: PathBuf) -> Self {
        let saved = path.exists().then(|| Model::load(&path));
        let saved = saved
            .and_then(|model| model.inspect_err(|error| warn!("{error:#}; the next will replace it")).ok());
        Self {
            bench: Bench { settings: *settings, path, cancel: CancellationToken::new() },
            best: saved.map(|model| model.about.selection),
            latest: None,
            judged_updates: 0,
            due: Instant::now() + settings.evaluation.interval,
            running: None,
        }
    }

    /// Takes in a finished evaluation, and says whether it is time for the next.
    pub fn is_due(&mut self, updates: u64) -> bool {
        if self.running.as_ref().is_some_and(JoinHandle::is_finished) {
            self.take_verdict();
        }
        self.running.is_none() && updates > self.judged_updates && Instant::now() >= self.due
    }

    pub fn start(&mut self, parameters: Tensor, counters: &Counters) {
        self.judged_updates = counters.updates;
        let (bench, best, steps) = (self.bench.clone(), self.best, counters.steps);
        self.running = Some(std::thread::spawn(move || {
            let (started, evaluation) = (Instant::now(), bench.settings.evaluation);
            let kind = bench.settings.run.precision.kind_on_cpu();
            let score = bench.play(&parameters, evaluation.games, bench.selection_seed(steps), kind, 1)?;
            let next_due = Instant::now() + evaluation.interval.max(REST * started.elapsed());
            let is_best = best.is_none_or(|best| bench.merit(&score) >= bench.merit(&best));
            let saved = is_best
                && bench.save(parameters, steps, score).inspect_err(|error| warn!("{error:#}")).is_ok();
            Some(Verdict { score, saved, next_due })
        }));
    }

    /// Abandons an evaluation that is under way.
    pub fn stop(&mut self) {
        self.bench.cancel.cancel();
        self.take_verdict();
    }

    /// Keeps the last weights unless the saved model beats them over the same, larger set of games:
    /// its own score is the luckiest of many small samples. Then scores the winner on fresh games.
    /// `None` if `cancel` came first.
    pub fn conclude(&mut self, last: Tensor, steps: u64, cancel: CancellationToken) -> Result<Option<Score>> {
        self.stop();
        let bench = Bench { cancel, ..self.bench.clone() };
        let (games, cores) = (bench.settings.evaluation.final_games, hardware::cores());
        let kind = bench.settings.run.precision.kind_on_cpu();
        let mut candidates = Vec::new();
        let saved = self.best.map(|_| Model::load(&bench.path)).transpose()?;
        for (parameters, age) in
            saved.map(|model| (model.parameters, model.about.steps)).into_iter().chain([(last, steps)])
        {
            let Some(score) = bench.play(&parameters, games, bench.selection_seed(!steps), kind, cores)
            else {
                return Ok(None);
            };
            candidates.push((parameters, age, score));
        }
        let winner = candidates.into_iter().max_by(|a, b| bench.merit(&a.2).total_cmp(&bench.merit(&b.2)));
        let (parameters, age, score) = winner.context("the last weights are always a candidate")?;
        bench.save(parameters.shallow_clone(), age, score)?;
        Ok(bench.play(&parameters, games, FRESH_SEED, Kind::Float, cores))
    }

    fn take_verdict(&mut self) {
        if let Some(Ok(Some(verdict))) = self.running.take().map(JoinHandle::join) {
            self.latest = Some(verdict.score);
            self.best = if verdict.saved { self.latest } else { self.best };
            self.due = verdict.next_due;
        }
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Bench {
    fn play(
        &self,
        parameters: &Tensor,
        games: usize,
        seed: u64,
        kind: Kind,
        threads: usize,
    ) -> Option<Score> {
        let (design, cancelled) = (&self.settings.design(), &|| self.cancel.is_cancelled());
        Evaluation { design, kind, games, seed, threads, cancelled }.score(parameters)
    }

    fn selection_seed(&self, steps: u64) -> u64 {
        derive_seed(!self.settings.run.seed, steps)
    }

    /// A win counts as a second full board, since near the top mean scores barely differ.
    fn merit(&self, score: &Score) -> f64 {
        score.mean_score + score.win_rate * self.settings.game.full_score() as f64
    }

    fn save(&self, parameters: Tensor, steps: u64, selection: Score) -> Result<()> {
        let model = Model { about: About { design: self.settings.design(), steps, selection }, parameters };
        model.save(&self.path).context("cannot save the best model; the last one is untouched")
    }
}
