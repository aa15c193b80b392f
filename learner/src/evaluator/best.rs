//! The run's best model, on disk and in memory.

use std::path::PathBuf;

use anyhow::{Context, Result};
use snakepit_common::settings::Design;
use snakepit_network::archive::is_damage;
use snakepit_network::model::{About, Model};
use tracing::warn;

use super::contest::Candidate;
use crate::storage::set_aside;

#[derive(Clone)]
pub struct Best {
    path: PathBuf,
    design: Design,
    run: Option<u32>,
    pub held: Option<Candidate>,
}

impl Best {
    /// A file that is damaged, or is another run's, is moved out of the way.
    pub fn open(path: PathBuf, design: Design, run: Option<u32>) -> Result<Self> {
        let mut held = None;
        match path.exists().then(|| Model::load(&path)) {
            None => {}
            Some(Ok(Model { about, parameters })) if (about.design, about.run) == (design, run) => {
                held = Some(Candidate { parameters, steps: about.steps, record: about.selection });
            }
            Some(Ok(_)) => {
                warn!(
                    "{} is another run's; it is now {}",
                    path.display(),
                    set_aside(&path, "foreign")?.display()
                );
            }
            Some(Err(error)) if is_damage(&error) => {
                warn!("{error:#}; it is now {}", set_aside(&path, "damaged")?.display());
            }
            Some(Err(error)) => return Err(error),
        }
        Ok(Self { path, design, run, held })
    }

    pub fn replace(&mut self, candidate: Candidate) -> Result<()> {
        let about =
            About { design: self.design, run: self.run, steps: candidate.steps, selection: candidate.record };
        let model = Model { about, parameters: candidate.parameters.clone() };
        model.save(&self.path).context("cannot save the best model; the last one is untouched")?;
        self.held = Some(candidate);
        Ok(())
    }
}
