//! `scores.csv`: a line for each training game.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::append::append;
use crate::storage::SCORES;

const HEADER: &str = "steps,score\n";

pub struct ScoreLog(fs_err::File);

impl ScoreLog {
    /// Drops the games that ended after `steps`, even from a log that is no longer wanted.
    pub fn open(folder: &Path, steps: u64, is_wanted: bool) -> io::Result<Option<Self>> {
        let path = folder.join(SCORES);
        if !is_wanted && !path.exists() {
            return Ok(None);
        }
        let mut file = fs_err::OpenOptions::new().create(true).read(true).append(true).open(path)?;
        let is_kept = |line: &str| {
            let at = line.split_once(',').and_then(|(at, _)| at.parse::<u64>().ok());
            line.ends_with('\n') && at.is_none_or(|at| at <= steps)
        };
        let (mut lines, mut line, mut length) = (BufReader::new(&file), String::new(), 0);
        while lines.read_line(&mut line)? > 0 && is_kept(&line) {
            length += line.len() as u64;
            line.clear();
        }
        file.set_len(length)?;
        if length == 0 {
            append(&mut file, HEADER.as_bytes())?;
        }
        Ok(is_wanted.then_some(Self(file)))
    }

    pub fn add(&mut self, steps: u64, scores: &[u16]) -> io::Result<()> {
        append(
            &mut self.0,
            scores.iter().map(|score| format!("{steps},{score}\n")).collect::<String>().as_bytes(),
        )
    }
}
