//! Compares runs that differ in their settings, across seeds: as a table, JSON or learning curves.

mod curves;
mod groups;
mod statistics;

use std::io::{self, Write};
use std::path::PathBuf;

use groups::Group;
use serde::Serialize;
use serde_json::{Value, json};
use snakepit_common::settings::Settings;
use snakepit_network::evaluation::Score;
use snakepit_proto::metrics::Row;
use statistics::Estimate;
use statrs::statistics::Statistics;
use tabwriter::TabWriter;

use crate::words::{count, or_dash};

pub struct Run {
    pub folder: PathBuf,
    pub settings: Settings,
    pub rows: Vec<Row>,
    /// On fresh games; `None` until it is finished.
    pub result: Option<Score>,
}

/// What groups are judged and drawn by.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Score,
    Wins,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Steps,
    Time,
}

/// How a group stands to the first one that has a result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Reference,
    Better,
    Worse,
    WithinNoise,
    TooFewRuns,
}

pub struct Comparison {
    groups: Vec<Group>,
    measure: Measure,
}

impl Measure {
    fn name(self) -> &'static str {
        if self == Self::Score { "mean score" } else { "wins" }
    }

    fn most(self, group: &Group) -> f64 {
        if self == Self::Score { group.runs[0].settings.game.full_score() as f64 } else { 1.0 }
    }

    fn show(self, value: f64, decimals: usize) -> String {
        if self == Self::Score {
            format!("{value:.decimals$}")
        } else {
            format!("{:.decimals$}%", 100.0 * value)
        }
    }

    fn estimate(self, group: &Group) -> Option<Estimate> {
        let results = group.runs.iter().filter_map(|run| run.result);
        let values = results.map(|score| if self == Self::Score { score.mean_score } else { score.win_rate });
        Estimate::new(values.collect(), self.most(group))
    }
}

impl Group {
    fn finished(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.result.is_some())
    }

    /// The mean at the end of the finished runs.
    fn spent(&self, read: fn(&Row) -> f64) -> Option<f64> {
        let ends = self.finished().filter_map(|run| run.rows.last().map(read));
        Some(ends.mean()).filter(|mean| !mean.is_nan())
    }
}

impl Comparison {
    pub fn new(runs: Vec<Run>, measure: Measure) -> Self {
        Self { groups: groups::group(runs), measure }
    }

    fn verdict(&self, group: &Group) -> Verdict {
        let reference = self.groups.iter().find_map(|first| Some((first, self.measure.estimate(first)?)));
        let Some(((first, theirs), ours)) = reference.zip(self.measure.estimate(group)) else {
            return Verdict::TooFewRuns;
        };
        match ours.differs_from(&theirs) {
            _ if std::ptr::eq(first, group) => Verdict::Reference,
            None => Verdict::TooFewRuns,
            Some(false) => Verdict::WithinNoise,
            Some(true) if ours.mean > theirs.mean => Verdict::Better,
            Some(true) => Verdict::Worse,
        }
    }

    pub fn to_json(&self) -> Value {
        let describe = |group: &Group| {
            let folders = |is_finished: bool| -> Vec<_> {
                let runs = group.runs.iter().filter(|run| run.result.is_some() == is_finished);
                runs.map(|run| run.folder.to_string_lossy()).collect()
            };
            json!({
                "label": group.label,
                "settings": group.settings,
                "runs": folders(true),
                "unfinished": folders(false),
                "steps": group.spent(|row| row.steps as f64),
                "seconds": group.spent(|row| row.seconds),
                "mean_score": Measure::Score.estimate(group),
                "win_rate": Measure::Wins.estimate(group),
                "verdict": self.verdict(group),
            })
        };
        json!({ "groups": self.groups.iter().map(describe).collect::<Vec<_>>() })
    }

    pub fn print(&self, out: impl Write) -> io::Result<()> {
        let mut table = TabWriter::new(out);
        writeln!(table, "group\truns\tsteps\tseconds\tmean score\twins\tby {}", self.measure.name())?;
        for group in &self.groups {
            let [score, wins] = [Measure::Score, Measure::Wins].map(|measure| {
                let Some(Estimate { mean, interval, .. }) = measure.estimate(group) else {
                    return "-".into();
                };
                let range =
                    interval.map(|ends| format!(" ({})", ends.map(|end| measure.show(end, 2)).join(" to ")));
                measure.show(mean, 2) + &range.unwrap_or_default()
            });
            let (finished, all) = (group.finished().count(), group.runs.len());
            let runs = if finished < all { format!("{finished} of {all}") } else { all.to_string() };
            let steps = or_dash(group.spent(|row| row.steps as f64), count);
            let seconds = or_dash(group.spent(|row| row.seconds), |seconds| format!("{seconds:.1}"));
            let verdict = match self.verdict(group) {
                Verdict::Reference => "the reference",
                Verdict::Better => "better",
                Verdict::Worse => "worse",
                Verdict::WithinNoise => "within the noise",
                Verdict::TooFewRuns => "too few finished runs to tell",
            };
            writeln!(table, "{}\t{runs}\t{steps}\t{seconds}\t{score}\t{wins}\t{verdict}", group.label)?;
        }
        writeln!(
            table,
            "\nScores are finished runs' on fresh games. Brackets hold 95% intervals across runs."
        )?;
        table.flush()
    }
}

#[cfg(test)]
mod tests;
