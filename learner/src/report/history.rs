//! The run's curves: `metrics.jsonl`, the TensorBoard events, and a copy for the dashboard.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::Result;
use serde_json::json;
use snakepit_network::archive::replace_file;
use snakepit_proto::StatusReply;
use snakepit_proto::metrics::Row;
use tokio::sync::watch;
use tracing::warn;

use super::append::append;
use super::scores::ScoreLog;
use super::tensorboard::Events;
use crate::background::Background;
use crate::storage::{METRICS, read_rows};

pub struct History {
    pub rows: watch::Sender<Vec<Row>>,
    /// The rows that have gone to the files.
    sent: usize,
    /// The step count at which this process began.
    first_step: u64,
    /// Rows from this step on wait for an evaluation, so that the files stay in order.
    held_from: Option<u64>,
    sender: Option<mpsc::Sender<Entry>>,
    writer: Background<()>,
}

enum Entry {
    Row(Box<Row>),
    /// All the rows, since a written one has changed; and that row before and after.
    Amended(Vec<Row>, Box<[Row; 2]>),
    Scores(u64, Vec<u16>),
}

impl History {
    /// Drops what came after `steps`: a resumed run plays those steps again.
    pub fn open(folder: &Path, steps: u64, logs_scores: bool) -> Result<Self> {
        let path = folder.join(METRICS);
        let mut rows = read_rows(folder)?;
        rows.retain(|row| row.steps <= steps);
        let mut files = Files {
            metrics: rewrite(&path, &rows)?,
            path,
            events: Events::open(folder, &rows, steps)?,
            scores: ScoreLog::open(folder, steps, logs_scores)?,
        };
        let (sender, incoming) = mpsc::channel();
        let writer = Background::start(move || {
            let mut was_failing = false;
            for entry in incoming {
                let written = files.write(entry);
                if let (Err(error), false) = (&written, was_failing) {
                    warn!("cannot record metrics: {error}");
                }
                was_failing = written.is_err();
            }
        });
        let (sent, sender) = (rows.len(), Some(sender));
        Ok(Self { rows: watch::Sender::new(rows), sent, first_step: steps, held_from: None, sender, writer })
    }

    /// Keeps a row a second, and fewer as the run grows, so that a day makes about 10,000.
    pub fn offer(&mut self, status: &StatusReply) {
        let seconds = self.rows.borrow().last().map_or(0.0, |row| row.seconds);
        if status.steps > self.first_step && status.seconds >= seconds + (seconds / 1000.0).max(1.0) {
            self.add(status);
        }
        self.send_rows();
    }

    /// Makes a row for weights that are about to be evaluated.
    pub fn hold(&mut self, status: &StatusReply) {
        self.held_from = Some(status.steps);
        self.add(status);
    }

    /// Changes the row of the weights with so many steps behind them.
    pub fn amend(&mut self, steps: u64, change: impl FnOnce(&mut Row)) {
        let mut entry = None;
        self.rows.send_modify(|rows| {
            let Ok(place) = rows.binary_search_by_key(&steps, |row| row.steps) else { return };
            let before = rows[place];
            change(&mut rows[place]);
            let is_written = place < self.sent && rows[place] != before;
            entry =
                is_written.then(|| Entry::Amended(rows[..self.sent].into(), [before, rows[place]].into()));
        });
        entry.into_iter().for_each(|entry| self.send(entry));
    }

    pub fn release(&mut self) {
        self.held_from = None;
        self.send_rows();
    }

    pub fn add_scores(&self, steps: u64, scores: Vec<u16>) {
        self.send(Entry::Scores(steps, scores));
    }

    /// Returns once everything is in the files.
    pub fn close(&mut self) {
        self.release();
        self.sender = None;
        self.writer.wait();
    }

    fn add(&mut self, status: &StatusReply) {
        if self.rows.borrow().last().is_none_or(|last| last.steps < status.steps) {
            let row = Row { eval_mean_score: None, eval_win_rate: None, ..Row::from(status) };
            self.rows.send_modify(|rows| rows.push(row));
        }
    }

    fn send_rows(&mut self) {
        let rows = self.rows.borrow();
        for row in
            rows[self.sent..].iter().take_while(|row| self.held_from.is_none_or(|held| row.steps < held))
        {
            self.send(Entry::Row((*row).into()));
            self.sent += 1;
        }
    }

    fn send(&self, entry: Entry) {
        let _ = self.sender.as_ref().map(|sender| sender.send(entry));
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.close();
    }
}

struct Files {
    path: PathBuf,
    metrics: fs_err::File,
    events: Events,
    scores: Option<ScoreLog>,
}

impl Files {
    fn write(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Row(row) => {
                append(&mut self.metrics, line(&row).as_bytes())?;
                self.events.add(&row, None)?;
            }
            Entry::Amended(rows, changed) => {
                self.metrics = rewrite(&self.path, &rows)?;
                self.events.add(&changed[1], Some(&changed[0]))?;
            }
            Entry::Scores(steps, scores) => {
                self.scores.iter_mut().try_for_each(|log| log.add(steps, &scores))?
            }
        }
        Ok(())
    }
}

/// Returns the new file, for appending.
fn rewrite(path: &Path, rows: &[Row]) -> Result<fs_err::File> {
    replace_file(path, rows.iter().map(line).collect::<String>().as_bytes(), None)?;
    Ok(fs_err::OpenOptions::new().append(true).open(path)?)
}

fn line(row: &Row) -> String {
    format!("{}\n", json!(row))
}
