//! The model file: a network's weights, with the game and view that they were trained for.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use snakepit_common::settings::Design;

use crate::Layout;
use crate::archive::{self, Format, Tensors, replace_file};
use crate::evaluation::Score;

/// The names of a run folder's best model, and of its newest checkpoint.
pub const BEST: &str = "best.safetensors";
pub const CHECKPOINT: &str = "checkpoint.safetensors";

#[derive(Clone)]
pub struct Model {
    pub about: About,
    pub parameters: Vec<f32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct About {
    pub design: Design,
    /// Tells its run from others. Format 1 has none.
    pub run: Option<u32>,
    /// How long it had trained.
    pub steps: u64,
    /// On the games that chose it, if any did, so a little flattering.
    pub selection: Option<Score>,
}

/// As much of a checkpoint's description as a model needs.
#[derive(Deserialize)]
struct Checkpointed {
    settings: Design,
    run: Option<u32>,
    counters: Trained,
}

#[derive(Deserialize)]
struct Trained {
    steps: u64,
}

impl Model {
    /// `path` is a model file or a checkpoint. A run folder stands for its best model, or for its
    /// checkpoint until there is one.
    pub fn load(path: &Path) -> Result<Self> {
        let own = [BEST, CHECKPOINT].map(|name| path.join(name)).into_iter().find(|file| file.exists());
        let path = if path.is_dir() { own.unwrap_or(path.join(BEST)) } else { path.into() };
        let model = archive::read(&path).and_then(|bytes| Self::decode(&bytes));
        model.with_context(|| format!("cannot open the model {}", path.display()))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        if Format::CHECKPOINT.is_start_of(bytes) {
            let (Checkpointed { settings: design, run, counters }, mut tensors) =
                Format::CHECKPOINT.decode(bytes)?;
            design.check()?;
            let parameters = tensors.take("average", &[Layout::new(&design).size()])?;
            return Ok(Self {
                about: About { design, run, steps: counters.steps, selection: None },
                parameters,
            });
        }
        let (about, mut tensors) = Format::MODEL.decode::<About>(bytes)?;
        about.design.check()?;
        let mut parameters = Vec::new();
        for parameter in Layout::new(&about.design).parameters {
            parameters.extend(tensors.take::<f32>(&parameter.name, &parameter.shape)?);
        }
        Ok(Self { about, parameters })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut tensors = Tensors::default();
        for parameter in Layout::new(&self.about.design).parameters {
            tensors.insert(&parameter.name, &parameter.shape, &self.parameters[parameter.range]);
        }
        replace_file(path, &Format::MODEL.encode(&self.about, &tensors)?, None)
    }
}
