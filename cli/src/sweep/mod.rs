//! Runs a sweep: each run is a `train` process of its own, so that one's failure is only its own.

mod plan;

use std::io::stdout;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
pub use plan::Plan;
use plan::Planned;
use snakepit_actor::child::own_program;
use snakepit_learner::{Record, Summary, read_last_row};
use snakepit_viewer::compare::{self, Comparison, Measure};
use snakepit_viewer::progress::style;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::console::Console;
use crate::signals::on_stop;

const LOG: &str = "train.log";
/// A run's length on the progress bar.
const BAR_STEPS: u64 = 1000;

pub async fn run(Plan { runs, jobs }: Plan, console: &Console) -> Result<ExitCode> {
    let (stop, bar, all) = (&on_stop()?, &console.bar, runs.len());
    info!("{all} runs, {jobs} at a time");
    bar.set_style(style("{bar:32.green/dim} {percent:>3}% of the sweep, {eta} left"));
    bar.set_length(all as u64 * BAR_STEPS);
    let waiting = stream::iter(&runs).take_while(|_| async { !stop.is_cancelled() });
    let outcomes =
        waiting.map(|run| async move { (run, train(run, stop, bar).await) }).buffer_unordered(jobs);
    let (mut outcomes, mut ended, mut failed) = (std::pin::pin!(outcomes), 0, 0);
    while let Some((Planned { name, .. }, outcome)) = outcomes.next().await {
        ended += 1;
        match outcome {
            Ok(Summary { result, .. }) => info!(
                "{ended} of {all}: {name}: mean score {:.1}, {:.2}% wins",
                result.mean_score,
                100.0 * result.win_rate
            ),
            Err(_) if stop.is_cancelled() => {}
            Err(error) => {
                failed += 1;
                warn!("{ended} of {all}: {name} failed: {error:#}");
            }
        }
    }
    bar.finish_and_clear();
    ensure!(!stop.is_cancelled(), "the sweep is stopped and saved; the same command carries on");
    let finished: Vec<_> =
        runs.iter().map(|run| run.folder.clone()).filter(|folder| Summary::read(folder).is_some()).collect();
    if !finished.is_empty() {
        comparison(&finished, Measure::Score)?.print(stdout())?;
    }
    ensure!(
        failed == 0,
        "{failed} of {all} runs failed; each has a {LOG}, and the same command tries them again"
    );
    Ok(ExitCode::SUCCESS)
}

async fn train(
    Planned { folder, arguments, .. }: &Planned,
    stop: &CancellationToken,
    bar: &ProgressBar,
) -> Result<Summary> {
    fs_err::create_dir_all(folder)?;
    let log = fs_err::OpenOptions::new().create(true).append(true).open(folder.join(LOG))?.into_file();
    let mut command = Command::new(own_program()?);
    command
        .arg0("snakepit")
        .args(["train", "--dashboard=off", "--log=text", "--stopped-status=1"])
        .args(arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?;
    // Closing this stops the run, and so it closes with this process, however that ends.
    let (mut lifeline, mut shown) = (child.stdin.take(), 0);
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            () = stop.cancelled(), if lifeline.is_some() => lifeline = None,
            () = tokio::time::sleep(Duration::from_secs(1)), if !bar.is_hidden() => {
                let progress = read_last_row(folder).map_or(0.0, |row| row.progress);
                let more = ((progress * BAR_STEPS as f64) as u64).saturating_sub(shown);
                shown += more;
                bar.inc(more);
            }
        }
    };
    bar.inc(BAR_STEPS.saturating_sub(shown));
    Summary::read(folder).filter(|_| status.success()).with_context(|| {
        let log = fs_err::read_to_string(folder.join(LOG)).unwrap_or_default();
        log.lines()
            .last()
            .and_then(|line| line.strip_prefix("error: "))
            .map_or(status.to_string(), str::to_owned)
    })
}

pub fn comparison(folders: &[PathBuf], measure: Measure) -> Result<Comparison> {
    let run = |Record { folder, settings, rows, summary }| compare::Run {
        folder,
        settings,
        rows,
        result: summary.map(|summary| summary.result),
    };
    Ok(Comparison::new(Record::find(folders)?.into_iter().map(run).collect(), measure))
}
