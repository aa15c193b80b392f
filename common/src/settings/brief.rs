//! The part of the settings that an actor is told.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BoardSettings, Design, ExploreSettings, schema};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub design: Design,
    pub boards: BoardSettings,
    pub explore: ExploreSettings,
    /// Games in flight, over all actors.
    pub games: usize,
    /// Whether ticks carry Q-values, from which the learner takes first priorities.
    pub sends_values: bool,
    pub weights_mb_per_second: f64,
}

impl Brief {
    pub fn from_json(json: &str) -> Result<Self> {
        let brief: Self = serde_json::from_str(json)?;
        schema::check_ranges(&brief)?;
        brief.design.check()?;
        brief.boards.check(&brief.design)?;
        Ok(brief)
    }
}
