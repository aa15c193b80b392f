//! The run's curves: `metrics.jsonl`, the TensorBoard events, and a copy for the dashboard.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc;
use std::thread::JoinHandle;

use anyhow::Result;
use serde_json::{Map, Value, json};
use snakepit_common::archive::replace_file;
use snakepit_proto::StatusReply;
use tokio::sync::watch;
use tracing::warn;

use super::tensorboard::Events;
use crate::storage::METRICS;

/// The numbers of a status, by name.
pub type Row = Map<String, Value>;

pub fn row_of(status: &StatusReply) -> Row {
    let Value::Object(mut row) = json!(status) else { return Row::new() };
    row["actors"] = status.actors.len().into();
    row.retain(|name, value| value.is_number() && name != "seconds_left");
    row
}

pub struct History {
    pub rows: watch::Sender<Vec<Row>>,
    /// The steps and seconds of the last row.
    last: (u64, f64),
    writer: Option<(mpsc::Sender<Row>, JoinHandle<()>)>,
}

impl History {
    /// Drops the rows after `steps`: a resumed run plays those steps again.
    pub fn open(folder: &Path, steps: u64) -> Result<Self> {
        let path = folder.join(METRICS);
        let text = if path.exists() { fs_err::read(&path)? } else { Vec::new() };
        let rows =
            text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Row>(line).ok());
        let rows: Vec<Row> = rows
            .filter(|row| row.get("steps").and_then(Value::as_u64).is_some_and(|at| at <= steps))
            .collect();
        replace_file(&path, rows.iter().map(line).collect::<String>().as_bytes(), None)?;
        let mut file = fs_err::OpenOptions::new().append(true).open(path)?;
        let mut events = Events::replace(folder, &rows)?;

        let (sender, incoming) = mpsc::channel::<Row>();
        let thread = std::thread::spawn(move || {
            let mut was_failing = false;
            for row in incoming {
                let written = append(&mut file, line(&row).as_bytes()).and_then(|()| events.add(&row));
                if let (Err(error), false) = (&written, was_failing) {
                    warn!("cannot record metrics: {error}");
                }
                was_failing = written.is_err();
            }
        });
        Ok(Self { rows: watch::Sender::new(rows), last: (steps, 0.0), writer: Some((sender, thread)) })
    }

    /// Keeps a row a second, and fewer as the run grows, so that a day makes about 5,000.
    pub fn offer(&mut self, status: &StatusReply) {
        let (steps, seconds) = self.last;
        let is_due = status.seconds >= seconds + (seconds / 1000.0).max(1.0) || status.progress >= 1.0;
        if let Some((writer, _)) = self.writer.as_ref().filter(|_| is_due && status.steps > steps) {
            self.last = (status.steps, status.seconds);
            let row = row_of(status);
            let _ = writer.send(row.clone());
            self.rows.send_modify(|rows| rows.push(row));
        }
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn line(row: &Row) -> String {
    format!("{}\n", json!(row))
}

/// Adds a whole record or, on a full disk, nothing.
pub(super) fn append(file: &mut fs_err::File, record: &[u8]) -> std::io::Result<()> {
    let length = file.metadata()?.len();
    file.write_all(record).inspect_err(|_| drop(file.set_len(length)))
}
