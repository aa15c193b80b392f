//! Writes scalars in TensorBoard's format: `Event` messages in checksummed records.

use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use prost::Message;
use snakepit_proto::metrics::{COLUMNS, Row};

use super::append::append;

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".snakepit";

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
    /// The wall time at which the run would have started, had it never paused.
    origin: f64,
}

impl Events {
    /// Starts a new file that holds `rows`, in place of this run's earlier ones, which may hold
    /// steps that were lost.
    pub fn replace(folder: &Path, rows: &[Row]) -> io::Result<Self> {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            if entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            {
                fs_err::remove_file(entry.path())?;
            }
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let path = folder.join(format!("{PREFIX}{now:.3}{SUFFIX}"));
        let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
        let mut events = Self { file, origin: now - rows.last().map_or(0.0, |row| row.seconds) };
        events.write(&Event {
            wall_time: events.origin,
            file_version: Some("brain.Event:2".into()),
            ..Event::default()
        })?;
        rows.iter().try_for_each(|row| events.add(row))?;
        Ok(events)
    }

    pub fn add(&mut self, row: &Row) -> io::Result<()> {
        let columns = COLUMNS.iter().filter(|column| column.name != "steps");
        let values = columns
            .filter_map(|column| {
                Some(Scalar { tag: column.name.into(), value: Some((column.read)(row)? as f32) })
            })
            .collect();
        self.write(&Event {
            wall_time: self.origin + row.seconds,
            step: row.steps,
            file_version: None,
            summary: Some(Summary { values }),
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
