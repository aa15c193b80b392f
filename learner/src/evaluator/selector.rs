//! Scores sets of weights, and keeps the best as the run's model.

use std::time::{Duration, Instant};

use anyhow::Result;
use snakepit_common::settings::Settings;
use snakepit_game::derive_seed;
use snakepit_network::cores;
use snakepit_network::evaluation::{FRESH_SEED, Rematch, Score, Tally};
use tracing::warn;

use super::contest::{Candidate, Contest, Limits};
use super::{Best, Scored};
use crate::report::GamesPlayed;

/// The pause after an evaluation, in multiples of the time that it took.
const REST: u32 = 19;
/// The same after a goal fails to be confirmed. It is shorter, as a run that has met one is wasting its time.
const REST_AFTER_A_MISS: u32 = 3;
/// Standard errors by which a goal must be passed, so that other games are likely to agree.
const MARGIN: f64 = 2.0;

/// False abandons the games.
pub type GoesOn<'a> = &'a (dyn Fn() -> bool + Sync);

/// A periodic evaluation takes this to its thread, and brings it back.
#[derive(Clone)]
pub struct Selector {
    pub settings: Settings,
    pub best: Best,
    pub has_reached_goal: bool,
    played: GamesPlayed,
    pub ended: Instant,
    pub rested: Instant,
    /// Matching a long record and confirming a goal are dearer than an evaluation, and have pauses of their own.
    may_challenge: Instant,
    may_confirm: Instant,
}

impl Selector {
    pub fn new(settings: Settings, best: Best, played: GamesPlayed) -> Self {
        let [ended, rested, may_challenge, may_confirm] = [Instant::now(); 4];
        Self { settings, best, has_reached_goal: false, played, ended, rested, may_challenge, may_confirm }
    }

    pub fn evaluate(&mut self, candidate: Candidate, goes_on: GoesOn) -> Option<Scored> {
        let (started, steps, games) = (Instant::now(), candidate.steps, self.settings.evaluation.games);
        let (tally, seed) = self.contest(steps, 1, goes_on, |contest| {
            Some((contest.play(&candidate, games, contest.seed)?, contest.seed))
        })?;
        let (score, rest): (_, Duration) = (tally.score(), REST * started.elapsed());
        if let Some(number) = tally.lost {
            self.played.lost(Rematch { parameters: candidate.parameters.clone(), steps, seed, number });
        }
        let confirmed = self.confirm_goal(&candidate, &tally, goes_on);
        if let Some(record) = confirmed.or_else(|| self.challenge(&candidate, score, goes_on)) {
            match self.best.replace(Candidate { record: Some(record), ..candidate }) {
                Ok(()) => self.has_reached_goal = confirmed.is_some(),
                Err(error) => warn!("{error:#}"),
            }
        }
        (self.ended, self.rested) = (Instant::now(), Instant::now() + rest);
        Some((steps, score))
    }

    /// The candidate's record, if it is at least as good as the best model.
    fn challenge(&mut self, candidate: &Candidate, score: Score, goes_on: GoesOn) -> Option<Score> {
        let (started, rules) = (Instant::now(), &self.settings.game);
        match self.best.held.as_ref().and_then(|best| best.record) {
            Some(record) if record.games <= score.games => {
                Some(score).filter(|_| score.shortfall(rules) <= record.shortfall(rules))
            }
            Some(_) if started < self.may_challenge => None,
            Some(record) => {
                let matched =
                    self.contest(!candidate.steps, 1, goes_on, |contest| contest.matches(candidate, &record));
                self.may_challenge = Instant::now() + REST * started.elapsed();
                matched
            }
            None => Some(score),
        }
    }

    /// The candidate's record, if it meets the run's goal in `first`, and clearly in many more games.
    fn confirm_goal(&mut self, candidate: &Candidate, first: &Tally, goes_on: GoesOn) -> Option<Score> {
        let (started, goal) = (Instant::now(), self.settings.run.goal()?);
        if started < self.may_confirm || !meets(first, goal, 0.0) {
            return None;
        }
        let games = self.settings.evaluation.final_games;
        let tally = self
            .contest(candidate.steps, 1, goes_on, |contest| contest.play(candidate, games, !contest.seed))?;
        self.may_confirm = Instant::now() + REST_AFTER_A_MISS * started.elapsed();
        meets(&tally, goal, MARGIN).then(|| tally.score())
    }

    /// Keeps the best of `candidates` and the saved model. Returns the last candidate's score.
    pub fn choose(
        &mut self,
        mut candidates: Vec<Candidate>,
        mut limits: Limits,
        goes_on: GoesOn,
    ) -> Result<Option<Score>> {
        let steps = candidates.last().map_or(0, |last| last.steps);
        if let Some(best) = self.best.held.clone() {
            match candidates.iter_mut().find(|candidate| candidate.parameters == best.parameters) {
                Some(same) => *same = best,
                None => candidates.insert(0, best),
            }
        }
        limits.first_round = limits.first_round.min(self.settings.evaluation.games);
        let chosen = self.contest(!steps, cores(), goes_on, |contest| contest.choose(candidates, limits));
        chosen.map(|(winner, last)| self.best.replace(winner).map(|()| last)).transpose()
    }

    /// The best model's score on the games that results are reported on.
    pub fn result(&self, goes_on: GoesOn) -> Option<Scored> {
        let (best, games) = (self.best.held.as_ref()?, self.settings.evaluation.final_games);
        let tally =
            self.contest(best.steps, cores(), goes_on, |contest| contest.play(best, games, FRESH_SEED))?;
        Some((best.steps, tally.score()))
    }

    fn contest<T>(&self, number: u64, threads: usize, goes_on: GoesOn, work: impl FnOnce(Contest) -> T) -> T {
        let (design, seed) = (&self.settings.design(), derive_seed(!self.settings.run.seed, number));
        let goes_on = &|played, games| {
            self.played.set(played, games);
            goes_on()
        };
        let result = work(Contest { design, seed, threads, goes_on });
        self.played.set(0, 0);
        result
    }
}

/// By so many standard errors.
fn meets(tally: &Tally, [least_score, least_win_rate]: [f64; 2], margin: f64) -> bool {
    let (score, [score_error, win_rate_error]) = (tally.score(), tally.standard_errors());
    let surely = |mean: f64, error: f64| (mean - margin * error).max(0.0);
    surely(score.mean_score, score_error) >= least_score
        && surely(score.win_rate, win_rate_error) >= least_win_rate
}
