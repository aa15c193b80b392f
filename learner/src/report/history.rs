//! The run's curves: `metrics.jsonl`, the TensorBoard events, and a copy for the dashboard.

use std::path::Path;
use std::sync::mpsc;

use anyhow::Result;
use serde_json::json;
use snakepit_network::archive::replace_file;
use snakepit_proto::StatusReply;
use snakepit_proto::metrics::Row;
use tokio::sync::watch;
use tracing::warn;

use super::append::append;
use super::tensorboard::Events;
use crate::background::Background;
use crate::storage::METRICS;

pub struct History {
    pub rows: watch::Sender<Vec<Row>>,
    /// The steps and seconds of the last row.
    last: (u64, f64),
    sender: mpsc::Sender<Row>,
    // Declared last, so that its channel has closed by then.
    _writer: Background<()>,
}

impl History {
    /// Drops the rows after `steps`: a resumed run plays those steps again.
    pub fn open(folder: &Path, steps: u64) -> Result<Self> {
        let path = folder.join(METRICS);
        let text = if path.exists() { fs_err::read(&path)? } else { Vec::new() };
        let rows =
            text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Row>(line).ok());
        let rows: Vec<Row> = rows.filter(|row| row.steps <= steps).collect();
        replace_file(&path, rows.iter().map(line).collect::<String>().as_bytes(), None)?;
        let mut file = fs_err::OpenOptions::new().append(true).open(path)?;
        let mut events = Events::replace(folder, &rows)?;

        let (sender, incoming) = mpsc::channel::<Row>();
        let writer = Background::start(move || {
            let mut was_failing = false;
            for row in incoming {
                let written = append(&mut file, line(&row).as_bytes()).and_then(|()| events.add(&row));
                if let (Err(error), false) = (&written, was_failing) {
                    warn!("cannot record metrics: {error}");
                }
                was_failing = written.is_err();
            }
        });
        Ok(Self { rows: watch::Sender::new(rows), last: (steps, 0.0), sender, _writer: writer })
    }

    /// Keeps a row a second, and fewer as the run grows, so that a day makes about 5,000.
    pub fn offer(&mut self, status: &StatusReply) {
        let (steps, seconds) = self.last;
        let is_due = status.seconds >= seconds + (seconds / 1000.0).max(1.0) || status.progress >= 1.0;
        if is_due && status.steps > steps {
            self.last = (status.steps, status.seconds);
            let row = Row::from(status);
            let _ = self.sender.send(row);
            self.rows.send_modify(|rows| rows.push(row));
        }
    }
}

fn line(row: &Row) -> String {
    format!("{}\n", json!(row))
}
