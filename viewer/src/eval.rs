//! Plays a model's games and reports on them.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use snakepit_game::{End, Rules, Transcript};
use snakepit_network::cores;
use snakepit_network::evaluation::{Evaluation, Score};
use snakepit_network::model::Model;

use crate::progress::style;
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

#[derive(Debug, Serialize)]
struct Ends {
    won: usize,
    wall: usize,
    #[serde(rename = "self")]
    body: usize,
    starved: usize,
}

/// Transcripts are written in the order of the games' numbers.
pub fn evaluate(
    model: &Model,
    games: usize,
    seed: u64,
    transcripts: Option<&Path>,
    bar: &ProgressBar,
) -> Result<Report> {
    let mut file = transcripts.map(fs_err::File::create).transpose()?.map(BufWriter::new);
    bar.set_style(style("{bar:32.green/dim} {human_pos} of {human_len} games, {eta} left"));
    bar.set_length(games as u64);

    let (mut results, mut win_moves, mut early) = (Vec::new(), Vec::new(), BTreeMap::new());
    let take = |number, game: Transcript| -> Result<()> {
        early.insert(number, game);
        while let Some(game) = early.remove(&results.len()) {
            results.push((game.score, game.end));
            win_moves.extend((game.end == End::Won).then_some(game.moves.len()));
            file.iter_mut().try_for_each(|file| writeln!(file, "{}", serde_json::json!(game)))?;
        }
        bar.inc(1);
        Ok(())
    };
    let design = &model.about.design;
    let evaluation = Evaluation { design, games, seed, threads: cores(), cancelled: &|| false };
    evaluation.play(&model.parameters, take)?;
    bar.finish_and_clear();
    file.iter_mut().try_for_each(Write::flush)?;
    Ok(Report::new(&results, &win_moves, &design.game, seed))
}

impl Report {
    fn new(games: &[(usize, End)], win_moves: &[usize], rules: &Rules, seed: u64) -> Self {
        let (score, count) = (Score::of(games), games.len() as f64);
        let (full_score, quick_wins) =
            (rules.full_score(), win_moves.iter().filter(|&&moves| moves <= QUICK_WIN_MOVES));
        let squares: f64 = games.iter().map(|game| (game.0 as f64 - score.mean_score).powi(2)).sum();
        let margin = Z * (squares / (count - 1.0).max(1.0) / count).sqrt();
        let ended = |end| games.iter().filter(|game| game.1 == end).count();
        let mut histogram = vec![0; full_score + 1];
        games.iter().for_each(|game| histogram[game.0] += 1);
        Self {
            score,
            board: rules.grid().to_string(),
            seed,
            mean_score_interval: [-margin, margin]
                .map(|off| (score.mean_score + off).clamp(0.0, full_score as f64)),
            win_rate_interval: wilson_interval(score.win_rate, count),
            moves_per_win: (!win_moves.is_empty())
                .then(|| win_moves.iter().sum::<usize>() as f64 / win_moves.len() as f64),
            win_rate_within_1200_moves: (rules.grid() == Rules::STANDARD.grid())
                .then(|| quick_wins.count() as f64 / count),
            ends: Ends {
                won: ended(End::Won),
                wall: ended(End::Wall),
                body: ended(End::Body),
                starved: ended(End::Starved),
            },
            histogram,
        }
    }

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
        let games = [(14, End::Won), (14, End::Won), (2, End::Wall), (10, End::Starved)];
        let report_on = |rules| serde_json::json!(Report::new(&games, &[100, 1300], &rules, 0));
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
