//! Turns the trainer's counters into a status, twice a second, for everything that shows progress.

mod append;
mod history;
mod played;
mod scores;
mod tensorboard;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use history::History;
pub use played::GamesPlayed;
use snakepit_common::settings::Budget;
use snakepit_network::Backend;
use snakepit_network::evaluation::Score;
use snakepit_proto::StatusReply;

use crate::counters::Counters;
use crate::rate::Rate;
use crate::service::Hub;
use crate::update::Figures;

const INTERVAL: Duration = Duration::from_millis(500);

/// The actors are the bottleneck when the trainer spends this share of its time waiting for them.
const STARVED: f64 = 0.25;

pub struct Reporter {
    hub: Arc<Hub>,
    backend: Backend,
    pub history: History,
    last: Instant,
    waited: Duration,
    figures: Option<Figures>,
    evaluation: Option<Score>,
    step_rate: Rate,
    update_rate: Rate,
    wait_rate: Rate,
}

impl Reporter {
    pub fn open(hub: Arc<Hub>, backend: Backend, folder: &Path, steps: u64) -> Result<Self> {
        Ok(Self {
            history: History::open(folder, steps, hub.settings.run.log_scores)?,
            hub,
            backend,
            last: Instant::now(),
            waited: Duration::ZERO,
            figures: None,
            evaluation: None,
            step_rate: Rate::default(),
            update_rate: Rate::default(),
            wait_rate: Rate::default(),
        })
    }

    pub fn is_due(&self) -> bool {
        self.last.elapsed() >= INTERVAL
    }

    pub fn waited(&mut self, time: Duration) {
        self.waited += time;
    }

    /// Records the evaluation that a row was held for, or that there will be none.
    pub fn evaluated(&mut self, scored: Option<(u64, Score)>) {
        if let Some((steps, score)) = scored {
            self.evaluation = Some(score);
            self.history.amend(steps, |row| {
                (row.eval_mean_score, row.eval_win_rate) = (Some(score.mean_score), Some(score.win_rate))
            });
        }
        self.history.release();
    }

    /// Records the model's score on fresh games.
    pub fn concluded(&mut self, (steps, score): (u64, Score)) {
        self.history.amend(steps, |row| {
            (row.result_mean_score, row.result_win_rate) = (Some(score.mean_score), Some(score.win_rate))
        });
    }

    /// Keeps a row for the latest status, whose weights are about to be evaluated.
    pub fn hold(&mut self) {
        self.history.hold(&self.hub.status.borrow());
    }

    /// Keeps a row for the latest status, if one is due.
    pub fn offer(&mut self) {
        self.history.offer(&self.hub.status.borrow());
    }

    /// Makes a new status. `schedule` is how far the schedules have come.
    pub fn report(&mut self, counters: &Counters, schedule: f64, figures: Option<Figures>) -> &mut Self {
        self.last = Instant::now();
        self.figures = figures.or(self.figures);
        let Counters { steps, updates, episodes, seconds, .. } = *counters;
        let settings = &self.hub.settings;
        let progress = counters.progress(settings.run.budget);
        let steps_per_second = self.step_rate.measure(steps);
        let waiting_share = self.wait_rate.measure(self.waited.as_micros() as u64) / 1e6;
        let updates_per_second = self.update_rate.measure(updates);
        let pace =
            updates_per_second * settings.update.steps_per_update as f64 / (1.0 - waiting_share).max(0.05);
        self.hub.roster.set_pace(pace);
        let StatusReply { eval_games, eval_games_played, .. } = *self.hub.status.borrow();
        let (actors, playing) = (self.hub.roster.statuses(updates), settings.actors);
        // Twice the longest wait for new weights and for a tick's turn, so that chance does not reach it.
        let usual_lag = 2
            * (playing.sync_interval
                + playing.lead * playing.games as u64 / settings.update.steps_per_update);
        let status = StatusReply {
            phase: self.phase(counters, progress).into(),
            device: self.backend.to_string(),
            steps,
            updates,
            episodes,
            seconds,
            progress,
            seconds_left: match settings.run.budget {
                Budget::Time(budget) => Some((budget.as_secs_f64() - seconds).max(0.0)),
                Budget::Steps(budget) => {
                    (steps_per_second > 0.0).then(|| budget.saturating_sub(steps) as f64 / steps_per_second)
                }
            },
            steps_per_second,
            updates_per_second,
            mean_score: counters.recent_mean(|score| score as f64),
            win_rate: counters.recent_mean(|score| f64::from(score == settings.game.full_score())),
            best_score: counters.best_score.into(),
            loss: self.figures.map(|figures| figures.loss),
            mean_q: self.figures.map(|figures| figures.mean_q),
            epsilon: self.mean_epsilon(counters.age()),
            learning_rate: settings.update.rate_at(schedule),
            bottleneck: if waiting_share > STARVED { "actors" } else { "learner" }.into(),
            eval_mean_score: self.evaluation.map(|score| score.mean_score),
            eval_win_rate: self.evaluation.map(|score| score.win_rate),
            lagging_actors: actors.iter().filter(|actor| actor.weight_lag > usual_lag).count() as u32,
            actors,
            eval_games,
            eval_games_played,
        };
        self.hub.status.send_replace(status);
        self
    }

    fn phase(&self, counters: &Counters, progress: f64) -> &'static str {
        if self.hub.finished.is_cancelled() {
            "finished"
        } else if progress >= 1.0 {
            "choosing the model"
        } else if self.hub.roster.is_empty() {
            "waiting for actors"
        } else if counters.steps < self.hub.settings.replay.warmup_steps {
            "filling the replay"
        } else {
            "training"
        }
    }

    fn mean_epsilon(&self, steps: u64) -> f64 {
        let (explore, games) = (self.hub.settings.explore, self.hub.settings.actors.games);
        let finals = (0..games).map(|game| explore.final_epsilon(game, games));
        finals.map(explore.epsilon_at(steps)).sum::<f64>() / games as f64
    }
}
