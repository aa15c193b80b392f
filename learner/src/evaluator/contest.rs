//! Chooses between sets of weights, on as many games as the difference between them needs.

use snakepit_common::settings::Design;
use snakepit_game::derive_seed;
use snakepit_network::evaluation::{Evaluation, Score, Tally};
use tracing::debug;

/// Standard errors by which a candidate must trail to be dropped as worse.
const CLEARLY: f64 = 2.5;
/// A win rate is known to about a third of its losses once there are this many.
const ENOUGH_LOSSES: usize = 10;

#[derive(Clone)]
pub struct Candidate {
    pub parameters: Vec<f32>,
    pub steps: u64,
    /// Its score from an earlier choice, which fewer games must not overturn.
    pub record: Option<Score>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The games of the first round, which is always played. Each later round doubles the total.
    pub first_round: usize,
    /// The moves that all rounds together may take.
    pub allowance: u64,
}

pub struct Contest<'a> {
    pub design: &'a Design,
    pub seed: u64,
    pub threads: usize,
    /// Called after each move with the round's games played, and its size. False abandons the round.
    pub goes_on: &'a (dyn Fn(usize, usize) -> bool + Sync),
}

impl Contest<'_> {
    /// Returns the winner with its new record, and the last candidate's score. Ties go to the later
    /// candidate. `None` if the first round was abandoned.
    pub fn choose(&self, candidates: Vec<Candidate>, limits: Limits) -> Option<(Candidate, Score)> {
        let last = candidates.len().checked_sub(1)?;
        let mut tallies = vec![Tally::new(&self.design.game); candidates.len()];
        let mut standing: Vec<usize> = (0..=last).collect();
        for round in 0.. {
            let games = tallies[standing[0]].games.max(limits.first_round);
            let play = |&i: &usize| self.play(&candidates[i], games, derive_seed(self.seed, round));
            let Some(played) = standing.iter().map(play).collect::<Option<Vec<Tally>>>() else { break };
            standing.iter().zip(played).for_each(|(&i, tally)| tallies[i].merge(&tally));
            let records: Vec<_> = candidates.iter().map(|candidate| candidate.record).collect();
            if !narrow(&mut standing, &tallies, &records, limits.allowance) {
                break;
            }
        }
        for (candidate, tally) in candidates.iter().zip(&tallies) {
            debug!("the weights of step {} scored {:?}", candidate.steps, tally.score());
        }
        let winner = standing[0];
        let score = Some(tallies[winner]).filter(|tally| tally.games > 0)?.score();
        let mut chosen = candidates.into_iter().nth(winner)?;
        chosen.record = chosen.record.filter(|record| record.games > score.games).or(Some(score));
        Some((chosen, tallies[last].score()))
    }

    /// Whether a challenger does as well as `record`, over as many games. It gives up as soon as it
    /// cannot.
    pub fn matches(&self, challenger: &Candidate, record: &Score) -> Option<Score> {
        let mut tally = Tally::new(&self.design.game);
        let allowed = record.shortfall(&self.design.game) * record.games as f64 + 1e-6;
        let finished =
            self.evaluation(record.games, self.seed).play(&challenger.parameters, 0, |number, game| {
                tally.add(number, &game);
                if tally.shortfall() <= allowed { Ok(()) } else { Err(()) }
            });
        (finished.is_ok() && tally.games == record.games).then(|| tally.score())
    }

    pub fn play(&self, candidate: &Candidate, games: usize, seed: u64) -> Option<Tally> {
        self.evaluation(games, seed).tally(&candidate.parameters)
    }

    fn evaluation(&self, games: usize, seed: u64) -> Evaluation<'_> {
        Evaluation { design: self.design, games, seed, threads: self.threads, goes_on: self.goes_on }
    }
}

/// Puts the candidate that would win now first, and drops those that need play no more. Returns
/// whether to play another round.
fn narrow(standing: &mut Vec<usize>, tallies: &[Tally], records: &[Option<Score>], allowance: u64) -> bool {
    standing.sort_by(|&a, &b| tallies[a].shortfall().total_cmp(&tallies[b].shortfall()).then(b.cmp(&a)));
    let leader = tallies[standing[0]];
    standing.retain(|&i| tallies[i].standard_errors_behind(&leader) <= CLEARLY);
    standing.sort_by_key(|&i| records[i].is_none_or(|record| record.games <= 2 * leader.games));

    let spent: u64 = tallies.iter().map(|tally| tally.moves).sum();
    let fits =
        |standing: &[usize]| spent + standing.iter().map(|&i| tallies[i].moves).sum::<u64>() <= allowance;
    while standing.len() > 1 && !fits(standing) {
        standing.pop();
    }
    let first = tallies[standing[0]];
    fits(standing) && (standing.len() > 1 || first.games - first.wins < ENOUGH_LOSSES)
}

#[cfg(test)]
mod tests;
