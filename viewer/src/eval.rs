//! Plays a model's games and reports on them.

use std::fmt;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use serde::Serialize;
use snakepit_game::{Baseline, End, Grid, Rules, Transcript, derive_seed};
use snakepit_network::cores;
use snakepit_network::evaluation::{Evaluation, Score, Tally};
use snakepit_network::model::Model;

use crate::progress::style;
use crate::transcripts::Transcripts;
use crate::words::percent;

/// Standard deviations in a 95% interval.
const Z: f64 = 1.96;
/// The limit of the published AlphaSnake result.
const QUICK_WIN_MOVES: usize = 1200;

#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    score: Score,
    board: String,
    seed: u64,
    mean_score_interval: [f64; 2],
    win_rate_interval: [f64; 2],
    moves_per_win: Option<f64>,
    /// On the standard board only.
    win_rate_within_1200_moves: Option<f64>,
    ends: Ends,
    /// Games at each score, from 0 to a full board.
    histogram: Vec<usize>,
}

#[derive(Debug, Default, Serialize)]
struct Ends {
    won: usize,
    wall: usize,
    #[serde(rename = "self")]
    body: usize,
    starved: usize,
}

pub enum Player {
    Model(Model),
    Baseline(Baseline, Grid),
}

/// Transcripts are written in the order of the games' numbers.
pub fn evaluate(
    player: &Player,
    games: usize,
    seed: u64,
    mut transcripts: Option<Transcripts>,
    bar: &ProgressBar,
) -> Result<Report> {
    bar.set_style(style("{bar:32.green/dim} {human_pos} of {human_len} games, {eta} left"));
    bar.set_length(games as u64);
    let mut results = Results::new(&match player {
        Player::Model(model) => model.about.design.game,
        Player::Baseline(_, grid) => Rules::STANDARD.on(*grid),
    });
    let mut take = |number, game: Transcript| -> Result<()> {
        transcripts.iter_mut().try_for_each(|file| file.write(number, games, &game))?;
        results.add(number, &game);
        bar.inc(1);
        Ok(())
    };
    match *player {
        Player::Model(Model { ref about, ref parameters }) => {
            Evaluation { design: &about.design, games, seed, threads: cores(), goes_on: &|_, _| true }
                .play_in_order(parameters, 0, take)?;
        }
        Player::Baseline(baseline, grid) => {
            ensure!(baseline.can_play(grid), "no closed tour covers {grid}, as both of its sides are odd");
            (0..games)
                .try_for_each(|number| take(number, baseline.play(grid, derive_seed(seed, number as u64))))?;
        }
    }
    bar.finish_and_clear();
    Ok(results.report(seed))
}

struct Results {
    rules: Rules,
    tally: Tally,
    ends: Ends,
    histogram: Vec<usize>,
    win_moves: usize,
    quick_wins: usize,
}

impl Results {
    fn new(rules: &Rules) -> Self {
        let (tally, histogram) = (Tally::new(rules), vec![0; rules.full_score() + 1]);
        Self { rules: *rules, tally, ends: Ends::default(), histogram, win_moves: 0, quick_wins: 0 }
    }

    fn add(&mut self, number: usize, game: &Transcript) {
        self.tally.add(number, game);
        self.histogram[game.score] += 1;
        match game.end {
            End::Wall => self.ends.wall += 1,
            End::Body => self.ends.body += 1,
            End::Starved => self.ends.starved += 1,
            End::Won => {
                self.ends.won += 1;
                self.win_moves += game.moves.len();
                self.quick_wins += usize::from(game.moves.len() <= QUICK_WIN_MOVES);
            }
        }
    }

    fn report(self, seed: u64) -> Report {
        let Self { rules, tally, ends, histogram, win_moves, quick_wins } = self;
        let (score, count) = (tally.score(), tally.games as f64);
        let margin = Z * tally.standard_errors()[0];
        Report {
            score,
            board: rules.grid().to_string(),
            seed,
            mean_score_interval: [-margin, margin]
                .map(|off| (score.mean_score + off).clamp(0.0, rules.full_score() as f64)),
            win_rate_interval: wilson_interval(score.win_rate, count),
            moves_per_win: (ends.won > 0).then(|| win_moves as f64 / ends.won as f64),
            win_rate_within_1200_moves: (rules.grid() == Rules::STANDARD.grid())
                .then(|| quick_wins as f64 / count),
            ends,
            histogram,
        }
    }
}

impl Report {
    /// About ten bands of scores, and the wins on a row of their own.
    fn write_histogram(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let full = self.histogram.len() - 1;
        let width = full.div_ceil(10);
        let bands = self.histogram[..full].chunks(width).zip((0..).step_by(width));
        let mut rows: Vec<(String, usize)> =
            bands.map(|(band, low)| (format!("{low}-{}", low + band.len() - 1), band.iter().sum())).collect();
        rows.push((full.to_string(), self.histogram[full]));
        let tallest = rows.iter().map(|row| row.1).max().unwrap_or(1);
        for (label, games) in rows {
            write!(f, "\n{label:>9} {games:>7} {}", "█".repeat((40 * games).div_ceil(tallest)))?;
        }
        Ok(())
    }
}

/// Unlike the normal approximation, it stays honest at rates near 0 and 1.
fn wilson_interval(rate: f64, count: f64) -> [f64; 2] {
    let spread = Z * Z / count;
    let margin = Z * (rate * (1.0 - rate) / count + spread / (4.0 * count)).sqrt();
    [-margin, margin].map(|off| ((rate + spread / 2.0 + off) / (1.0 + spread)).clamp(0.0, 1.0))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Score { games, mean_score, max_score, win_rate }, ends) = (self.score, &self.ends);
        let [low, high] = self.mean_score_interval;
        let [fewest, most] = self.win_rate_interval.map(|rate| 100.0 * rate);
        writeln!(f, "games          {games} on {}, seed {}", self.board, self.seed)?;
        writeln!(f, "mean score     {mean_score:.2} (95% interval {low:.2} to {high:.2})")?;
        writeln!(f, "best score     {max_score} of {}", self.histogram.len() - 1)?;
        writeln!(f, "wins           {:.2}% (95% interval {fewest:.2}% to {most:.2}%)", 100.0 * win_rate)?;
        if let Some(moves) = self.moves_per_win {
            let quick = |rate| format!("; {} of games are won within {QUICK_WIN_MOVES}", percent(rate));
            writeln!(
                f,
                "moves per win  {moves:.0}{}",
                self.win_rate_within_1200_moves.map(quick).unwrap_or_default()
            )?;
        }
        writeln!(
            f,
            "ends           {} won, {} wall, {} self, {} starved",
            ends.won, ends.wall, ends.body, ends.starved
        )?;
        write!(f, "\n    score   games")?;
        self.write_histogram(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_matches_hand_computed_figures() {
        let games = [(14, 100, End::Won), (14, 1300, End::Won), (2, 9, End::Wall), (10, 9, End::Starved)];
        let report_on = |rules: Rules| {
            let mut results = Results::new(&rules);
            for (score, moves, end) in games {
                let (snake, apples, moves) = (Vec::new(), Vec::new(), "R".repeat(moves));
                results.add(0, &Transcript { width: 4, height: 4, snake, apples, moves, score, end });
            }
            serde_json::json!(results.report(0))
        };
        let report = report_on(Rules { width: 4, height: 4, ..Rules::STANDARD });
        assert_eq!(report["mean_score"], 10.0);
        assert_eq!(report["moves_per_win"], 700.0);
        assert_eq!(report_on(Rules::STANDARD)["win_rate_within_1200_moves"], 0.25);
        assert!(report["win_rate_within_1200_moves"].is_null());
        assert_eq!(report["ends"], serde_json::json!({"won": 2, "wall": 1, "self": 0, "starved": 1}));
        assert_eq!(report["mean_score_interval"], serde_json::json!([10.0 - 1.96 * 8f64.sqrt(), 14.0]));
    }

    #[test]
    fn a_perfect_record_still_has_an_interval() {
        let [low, high] = wilson_interval(1.0, 100.0);
        assert!((low - 0.9630).abs() < 1e-4 && high > 0.9999);
    }
}
