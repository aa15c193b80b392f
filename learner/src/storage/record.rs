//! Reads what runs have recorded, while they train or after.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use snakepit_common::settings::{Layers, Settings};
use snakepit_proto::metrics::Row;

use super::folder::{METRICS, SETTINGS, Summary};

/// Enough for a folder of folders of sweeps.
const MAX_DEPTH: usize = 3;

pub struct Record {
    pub folder: PathBuf,
    pub settings: Settings,
    pub rows: Vec<Row>,
    pub summary: Option<Summary>,
}

impl Record {
    /// The runs that are, or lie within, `folders`. Each comes once, where it is first named.
    pub fn find(folders: &[PathBuf]) -> Result<Vec<Self>> {
        let (mut records, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for folder in folders {
            let runs = run_folders(folder, MAX_DEPTH)?;
            ensure!(!runs.is_empty(), "there is no run in {}", folder.display());
            for run in runs {
                if seen.insert(fs_err::canonicalize(&run)?) {
                    records.push(Self::read(&run).with_context(|| format!("cannot read {}", run.display()))?);
                }
            }
        }
        Ok(records)
    }

    fn read(folder: &Path) -> Result<Self> {
        let settings = Layers { file: Some(folder.join(SETTINGS)), ..Layers::default() }.resolve()?;
        Ok(Self { folder: folder.into(), settings, rows: read_rows(folder)?, summary: Summary::read(folder) })
    }
}

fn run_folders(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    if [SETTINGS, METRICS].iter().all(|name| folder.join(name).exists()) {
        return Ok(vec![folder.into()]);
    }
    let entries = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut within = entries.collect::<Result<Vec<_>>>()?;
    within.retain(|path| depth > 0 && path.is_dir());
    within.sort_by(|a, b| natord::compare(&a.to_string_lossy(), &b.to_string_lossy()));
    Ok(within.iter().map(|path| run_folders(path, depth - 1)).collect::<Result<Vec<_>>>()?.concat())
}

/// Leaves out a line that a crash has cut short.
pub fn read_rows(folder: &Path) -> Result<Vec<Row>> {
    Ok(rows_in(&read_metrics(folder)?).collect())
}

pub fn read_last_row(folder: &Path) -> Option<Row> {
    rows_in(&read_metrics(folder).ok()?).next_back()
}

fn read_metrics(folder: &Path) -> Result<Vec<u8>> {
    let path = folder.join(METRICS);
    Ok(if path.exists() { fs_err::read(&path)? } else { Vec::new() })
}

fn rows_in(text: &[u8]) -> impl DoubleEndedIterator<Item = Row> {
    text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}
