//! Evaluates the weights greedily from time to time, off the training thread, and keeps the best.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use snakepit_common::settings::Settings;
use snakepit_game::derive_seed;
use snakepit_network::cores;
use snakepit_network::evaluation::{Evaluation, FRESH_SEED, Score};
use snakepit_network::model::{About, Model};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::background::Background;
use crate::counters::Counters;

/// The pause after an evaluation, in multiples of the time that it took.
const REST: u32 = 19;

pub struct Evaluator {
    selection: Selection,
    /// The saved model's score.
    best: Option<Score>,
    pub latest: Option<Score>,
    evaluated_updates: u64,
    due: Instant,
    running: Background<Option<Evaluated>>,
}

#[derive(Clone)]
struct Selection {
    settings: Settings,
    path: PathBuf,
    cancel: CancellationToken,
}

struct Evaluated {
    score: Score,
    saved: bool,
    next_due: Instant,
}

impl Evaluator {
    /// `path` is the best model's, and may already hold one.
    pub fn new(settings: &Settings, path: PathBuf) -> Self {
        let saved = path.exists().then(|| Model::load(&path));
        let saved = saved
            .and_then(|model| model.inspect_err(|error| warn!("{error:#}; the next will replace it")).ok());
        Self {
            selection: Selection { settings: *settings, path, cancel: CancellationToken::new() },
            best: saved.map(|model| model.about.selection),
            latest: None,
            evaluated_updates: 0,
            due: Instant::now() + settings.evaluation.interval,
            running: Background::default(),
        }
    }

    /// Takes in a finished evaluation, and says whether it is time for the next.
    pub fn is_due(&mut self, updates: u64) -> bool {
        if !self.running.is_running() {
            self.collect();
        }
        self.running.is_idle() && updates > self.evaluated_updates && Instant::now() >= self.due
    }

    pub fn start(&mut self, parameters: Vec<f32>, counters: &Counters) {
        self.evaluated_updates = counters.updates;
        let (selection, best, steps) = (self.selection.clone(), self.best, counters.steps);
        self.running = Background::start(move || {
            let (started, evaluation) = (Instant::now(), selection.settings.evaluation);
            let score = selection.play(&parameters, evaluation.games, selection.seed(steps), 1)?;
            let next_due = Instant::now() + evaluation.interval.max(REST * started.elapsed());
            let is_best = best.is_none_or(|best| selection.merit(&score) >= selection.merit(&best));
            let saved = is_best
                && selection.save(parameters, steps, score).inspect_err(|error| warn!("{error:#}")).is_ok();
            Some(Evaluated { score, saved, next_due })
        });
    }

    /// Abandons an evaluation that is under way.
    pub fn stop(&mut self) {
        self.selection.cancel.cancel();
        self.collect();
    }

    /// Keeps the last weights unless the saved model beats them over the same, larger set of games:
    /// its own score is the luckiest of many small samples. Then scores the winner on fresh games.
    /// `None` if `cancel` came first.
    pub fn conclude(
        &mut self,
        last: Vec<f32>,
        steps: u64,
        cancel: CancellationToken,
    ) -> Result<Option<Score>> {
        self.stop();
        let selection = Selection { cancel, ..self.selection.clone() };
        let (games, cores) = (selection.settings.evaluation.final_games, cores());
        let mut candidates = Vec::new();
        let saved = self.best.map(|_| Model::load(&selection.path)).transpose()?;
        for (parameters, age) in
            saved.map(|model| (model.parameters, model.about.steps)).into_iter().chain([(last, steps)])
        {
            let Some(score) = selection.play(&parameters, games, selection.seed(!steps), cores) else {
                return Ok(None);
            };
            candidates.push((parameters, age, score));
        }
        let winner =
            candidates.into_iter().max_by(|a, b| selection.merit(&a.2).total_cmp(&selection.merit(&b.2)));
        let (parameters, age, score) = winner.context("the last weights are always a candidate")?;
        selection.save(parameters.clone(), age, score)?;
        Ok(selection.play(&parameters, games, FRESH_SEED, cores))
    }

    fn collect(&mut self) {
        if let Some(Some(evaluated)) = self.running.wait() {
            self.latest = Some(evaluated.score);
            self.best = if evaluated.saved { self.latest } else { self.best };
            self.due = evaluated.next_due;
        }
    }
}

impl Drop for Evaluator {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Selection {
    fn play(&self, parameters: &[f32], games: usize, seed: u64, threads: usize) -> Option<Score> {
        let (design, cancelled) = (&self.settings.design(), &|| self.cancel.is_cancelled());
        Evaluation { design, games, seed, threads, cancelled }.score(parameters)
    }

    fn seed(&self, steps: u64) -> u64 {
        derive_seed(!self.settings.run.seed, steps)
    }

    /// A win counts as a second full board, since near the top mean scores barely differ.
    fn merit(&self, score: &Score) -> f64 {
        score.mean_score + score.win_rate * self.settings.game.full_score() as f64
    }

    fn save(&self, parameters: Vec<f32>, steps: u64, selection: Score) -> Result<()> {
        let model = Model { about: About { design: self.settings.design(), steps, selection }, parameters };
        model.save(&self.path).context("cannot save the best model; the last one is untouched")
    }
}
