//! The model file: a network's weights, with the game and view that they were trained for.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::archive::{Format, Tensors, replace_file};
use crate::evaluation::Score;
use crate::network::Network;
use crate::policy::Policy;
use crate::settings::Design;

/// The name of a run folder's best model.
pub const BEST: &str = "best.safetensors";

const FORMAT: Format = Format { name: "snakepit-model", version: 1 };

pub struct Model {
    pub about: About,
    /// Flat, fp32, on the CPU.
    pub parameters: Tensor,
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
        let mut parts = Vec::new();
        for parameter in Network::new(&about.design).parameters() {
            parts.push(tensors.take(&parameter.name, Kind::Float, &parameter.shape)?.flatten(0, -1));
        }
        Ok(Self { about, parameters: Tensor::cat(&parts, 0) })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let network = Network::new(&self.about.design);
        let mut tensors = Tensors::default();
        for (parameter, tensor) in network.parameters().iter().zip(network.unflatten(&self.parameters)) {
            tensors.insert(&parameter.name, tensor);
        }
        replace_file(path, &FORMAT.encode(&self.about, &tensors)?, None)
    }

    /// In fp32, so that a model makes the same moves on every machine.
    pub fn policy(&self) -> Policy {
        Policy::new(&self.about.design, &self.parameters, Kind::Float)
    }
}
