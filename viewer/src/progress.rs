//! A learner's progress: a live display on a terminal, and log lines anywhere else.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use snakepit_common::settings::Budget;
use snakepit_proto::StatusReply;
use tokio::sync::watch;
use tracing::info;

use crate::words::{count, or_dash, percent, time};

const LOG_INTERVAL: Duration = Duration::from_secs(5);
const BAR_STEPS: f64 = 1000.0;

/// Draws on `bar`, or logs if that is hidden, until the run is finished. `waiting_for` says what
/// actors have to do.
pub async fn show(
    bar: &ProgressBar,
    mut statuses: watch::Receiver<StatusReply>,
    budget: Budget,
    waiting_for: &str,
) {
    bar.set_style(style("{bar:32.green/dim} {percent:>3}% of {prefix}{msg}"));
    bar.set_length(BAR_STEPS as u64);
    bar.set_prefix(budget.to_string());
    let mut logged = Instant::now();
    loop {
        let status = statuses.borrow_and_update().clone();
        if status.phase == "finished" {
            bar.finish_and_clear();
            return;
        }
        let doing = if status.phase == "waiting for actors" {
            format!("waiting for {waiting_for}")
        } else {
            activity(&status)
        };
        if !bar.is_hidden() {
            bar.set_position((status.progress * BAR_STEPS) as u64);
            bar.set_message(format!(
                ", {} left\n{}\n{doing}",
                or_dash(status.seconds_left, time),
                figures(&status)
            ));
        } else if logged.elapsed() >= LOG_INTERVAL {
            logged = Instant::now();
            log(&status, &doing);
        }
        if statuses.changed().await.is_err() {
            return;
        }
    }
}

pub fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is fixed").progress_chars("━╸─")
}

pub(crate) fn activity(status: &StatusReply) -> String {
    let (actors, played, games) = (status.actors.len(), status.eval_games_played, status.eval_games);
    let evaluating = if games > 0 { format!("; evaluated {played} of {games} games") } else { String::new() };
    if actors == 0 || status.progress >= 1.0 {
        return format!("{}{evaluating}", status.phase);
    }
    let lagging = status.lagging_actors;
    let lag = if lagging > 0 { format!("; the weights of {lagging} are late") } else { String::new() };
    let plural = if actors == 1 { "" } else { "s" };
    format!(
        "{} with {actors} actor{plural}; the bottleneck is the {}{lag}{evaluating}",
        status.phase, status.bottleneck
    )
}

/// Two lines.
pub(crate) fn figures(status: &StatusReply) -> String {
    let score = |score| format!("{score:.1}");
    format!(
        "{} steps   {} steps/s   {} updates/s\nmean score {}   best {}   wins {}   greedy {}, wins {}",
        count(status.steps as f64),
        count(status.steps_per_second),
        count(status.updates_per_second),
        or_dash(status.mean_score, score),
        status.best_score,
        or_dash(status.win_rate, percent),
        or_dash(status.eval_mean_score, score),
        or_dash(status.eval_win_rate, percent),
    )
}

fn log(status: &StatusReply, doing: &str) {
    if status.actors.is_empty() || status.progress >= 1.0 {
        return info!("{doing}");
    }
    let rounded = |number: f64| (number * 1000.0).round() / 1000.0;
    info!(
        progress = rounded(status.progress),
        seconds_left = status.seconds_left.map(|seconds| seconds as u64),
        steps = status.steps,
        steps_per_second = status.steps_per_second as u64,
        updates_per_second = status.updates_per_second as u64,
        actors = status.actors.len(),
        mean_score = status.mean_score.map(rounded),
        best_score = status.best_score,
        win_rate = status.win_rate.map(rounded),
        lagging_actors = (status.lagging_actors > 0).then_some(status.lagging_actors),
        eval_games_left = (status.eval_games > 0).then(|| status.eval_games - status.eval_games_played),
        bottleneck = %status.bottleneck,
        "{}",
        status.phase
    );
}
