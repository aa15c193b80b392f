//! The model file: a network's weights, with the game and view that they were trained for.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use snakepit_common::settings::Design;

use crate::Layout;
use crate::archive::{Format, Tensors, replace_file};
use crate::evaluation::Score;

/// The name of a run folder's best model.
pub const BEST: &str = "best.safetensors";

const FORMAT: Format = Format { name: "snakepit-model", version: 2 };

#[derive(Clone)]
pub struct Model {
    pub about: About,
    pub parameters: Vec<f32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct About {
    pub design: Design,
    /// How long it had trained.
    pub steps: u64,
    /// On the games that chose it, so a little flattering.
    pub selection: Score,
}

impl Model {
    /// `path` is a model file, or a run folder.
    pub fn load(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join(BEST) } else { path.into() };
        let model = FORMAT.read(&path).and_then(|bytes| Self::decode(&bytes));
        model.with_context(|| format!("cannot open the model {}", path.display()))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (about, mut tensors) = FORMAT.decode::<About>(bytes)?;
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
        replace_file(path, &FORMAT.encode(&self.about, &tensors)?, None)
    }
}
