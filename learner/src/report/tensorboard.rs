//! Writes scalars in TensorBoard's format: `Event` messages in checksummed records.

use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use prost::Message;
use snakepit_proto::metrics::{COLUMNS, Column, Row};

use super::append::append;
use crate::storage::EVENTS;

const SESSION_START: i32 = 1;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    session_log: Option<SessionLog>,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    value: Option<f32>,
}

pub struct Events {
    file: fs_err::File,
    /// The wall time at which the run would have started, had it never paused before now.
    origin: f64,
}

impl Events {
    /// Starts a new file, which tells TensorBoard to forget what came after `steps`. One that is
    /// already reading the earlier files then carries on.
    pub fn open(folder: &Path, rows: &[Row], steps: u64) -> io::Result<Self> {
        let is_events = |entry: fs_err::DirEntry| entry.file_name().to_string_lossy().starts_with(EVENTS);
        let has_earlier = fs_err::read_dir(folder)?.flatten().any(is_events);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let path = folder.join(format!("{EVENTS}{now:.3}.snakepit"));
        let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
        let mut events = Self { file, origin: now - rows.last().map_or(0.0, |row| row.seconds) };
        events.write(&Event {
            wall_time: now,
            file_version: Some("brain.Event:2".into()),
            ..Event::default()
        })?;
        let (step, session_log) =
            (if has_earlier { steps + 1 } else { 0 }, Some(SessionLog { status: SESSION_START }));
        events.write(&Event { wall_time: now, step, session_log, ..Event::default() })?;
        rows.iter().filter(|_| !has_earlier).try_for_each(|row| events.add(row, None))?;
        Ok(events)
    }

    /// Leaves out what is as it was in the row's `written` form.
    pub fn add(&mut self, row: &Row, written: Option<&Row>) -> io::Result<()> {
        let is_new =
            |column: &Column| written.is_none_or(|written| (column.read)(written) != (column.read)(row));
        let columns = COLUMNS.iter().filter(|column| column.name != "steps" && is_new(column));
        let values = columns
            .filter_map(|column| {
                Some(Scalar { tag: column.name.into(), value: Some((column.read)(row)? as f32) })
            })
            .collect();
        self.write(&Event {
            wall_time: self.origin + row.seconds,
            step: row.steps,
            summary: Some(Summary { values }),
            ..Event::default()
        })
    }

    fn write(&mut self, event: &Event) -> io::Result<()> {
        let checksum =
            |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
        let data = event.encode_to_vec();
        let length = (data.len() as u64).to_le_bytes();
        append(&mut self.file, &[&length[..], &checksum(&length), &data, &checksum(&data)].concat())
    }
}
