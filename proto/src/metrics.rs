//! The numbers of a status as one row, for `metrics.jsonl`, TensorBoard, Prometheus and the dashboard.

use serde::{Deserialize, Serialize};

use crate::StatusReply;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It only grows. The name is Prometheus' for it.
    Counter(&'static str),
    Gauge,
}

pub struct Column {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: Kind,
    pub read: fn(&Row) -> Option<f64>,
}

trait Reading {
    fn reading(&self) -> Option<f64>;
}

impl Reading for u64 {
    fn reading(&self) -> Option<f64> {
        Some(*self as f64)
    }
}

impl Reading for f64 {
    fn reading(&self) -> Option<f64> {
        Some(*self)
    }
}

impl Reading for Option<f64> {
    fn reading(&self) -> Option<f64> {
        *self
    }
}

fn is_missing(value: &impl Reading) -> bool {
    value.reading().is_none()
}

macro_rules! columns {
    ($($name:ident: $type:ty, $kind:expr, $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Row {
            $(#[doc = $help] #[serde(skip_serializing_if = "is_missing")] pub $name: $type,)*
        }

        pub const COLUMNS: &[Column] = {
            use Kind::*;
            &[$(Column { name: stringify!($name), help: $help, kind: $kind, read: |row| row.$name.reading() },)*]
        };
    };
}

columns! {
    steps: u64, Counter("steps_total"), "Moves taken into the replay";
    updates: u64, Counter("updates_total"), "Gradient updates";
    episodes: u64, Counter("episodes_total"), "Training games finished, practice games aside";
    seconds: f64, Counter("training_seconds_total"), "Time with an actor connected";
    progress: f64, Gauge, "Share of the budget that is spent";
    steps_per_second: f64, Gauge, "Steps a second, over the last few seconds";
    updates_per_second: f64, Gauge, "Updates a second, over the last few seconds";
    mean_score: Option<f64>, Gauge, "Mean score of the latest 256 training games";
    win_rate: Option<f64>, Gauge, "Share of those games that were won";
    best_score: u64, Gauge, "Best score of any training game";
    loss: Option<f64>, Gauge, "Mean loss of the latest updates";
    mean_q: Option<f64>, Gauge, "Mean Q-value of the latest updates";
    epsilon: f64, Gauge, "Mean epsilon over the games in flight";
    learning_rate: f64, Gauge, "Adam's rate";
    eval_mean_score: Option<f64>, Gauge, "Mean score in a greedy evaluation";
    eval_win_rate: Option<f64>, Gauge, "Win rate in that evaluation";
    result_mean_score: Option<f64>, Gauge, "Mean score of a finished run's model, on fresh games";
    result_win_rate: Option<f64>, Gauge, "Win rate on those games";
    actors: u64, Gauge, "Connected actors";
}

impl From<&StatusReply> for Row {
    fn from(status: &StatusReply) -> Self {
        Self {
            steps: status.steps,
            updates: status.updates,
            episodes: status.episodes,
            seconds: status.seconds,
            progress: status.progress,
            steps_per_second: status.steps_per_second,
            updates_per_second: status.updates_per_second,
            mean_score: status.mean_score,
            win_rate: status.win_rate,
            best_score: status.best_score.into(),
            loss: status.loss,
            mean_q: status.mean_q,
            epsilon: status.epsilon,
            learning_rate: status.learning_rate,
            eval_mean_score: status.eval_mean_score,
            eval_win_rate: status.eval_win_rate,
            actors: status.actors.len() as u64,
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_every_column() {
        let page = include_str!("../../docs/metrics.md");
        for column in super::COLUMNS {
            let row = format!("| `{}` | {} |", column.name, column.help);
            assert!(page.contains(&row), "docs/metrics.md lacks {row}");
        }
    }
}
