//! Every setting of a run, and the checks that they make sense together.

mod amounts;
mod boards;
mod brief;
mod choices;
mod design;
mod layers;
mod schedule;
pub mod schema;
mod training;

use std::time::Duration;

pub use amounts::{parse_steps, parse_time};
use anyhow::{Result, ensure};
pub use boards::BoardSettings;
pub use brief::Brief;
pub use choices::{Budget, DeviceChoice};
pub use design::*;
pub use layers::{Layers, PRESETS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use snakepit_game::Rules;
use snakepit_game::view::View;
pub use training::*;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub run: RunSettings,
    pub game: Rules,
    #[serde(default)]
    pub boards: BoardSettings,
    pub rewards: Rewards,
    pub view: View,
    pub network: NetworkSettings,
    pub replay: ReplaySettings,
    pub update: UpdateSettings,
    pub explore: ExploreSettings,
    pub actors: ActorSettings,
    pub evaluation: EvaluationSettings,
    pub checkpoint: CheckpointSettings,
}

impl Settings {
    /// A preset with some `KEY=VALUE` changes.
    pub fn preset(name: &str, changes: &[&str]) -> Result<Self> {
        let flags = changes.iter().map(|change| change.to_string()).collect();
        Layers { preset: Some(name.into()), flags, ..Layers::default() }.resolve()
    }

    pub fn design(&self) -> Design {
        Design { game: self.game, view: self.view, network: self.network }
    }

    pub fn brief(&self) -> Brief {
        Brief {
            design: self.design(),
            boards: self.boards,
            explore: self.explore,
            games: self.actors.games,
            sends_values: self.replay.is_prioritised(),
            weights_mb_per_second: self.actors.weights_mb_per_second,
        }
    }

    pub fn to_toml(&self) -> Result<String> {
        Ok(toml::to_string(self)?)
    }

    pub fn check(&self) -> Result<()> {
        schema::check_ranges(self)?;
        self.design().check_fit()?;
        self.boards.check(&self.design())?;
        self.run.check(self.game.full_score())?;
        ensure!(
            self.explore.epsilon_low <= self.explore.epsilon_high,
            "explore.epsilon_low must not be above explore.epsilon_high"
        );
        ensure!(
            self.checkpoint.interval >= Duration::from_millis(100),
            "checkpoint.interval must be at least 100ms"
        );
        // A game's newest frames wait for their returns. If they filled the replay, nothing could
        // ever be sampled.
        let waiting = self.actors.games * (self.update.n_step + self.view.stack);
        let needed = waiting + self.update.batch_size;
        ensure!(
            self.replay.capacity >= needed,
            "replay.capacity is {}, but must be at least {needed}: actors.games x (update.n_step + \
             view.stack) + update.batch_size. Raise it, or lower one of those",
            self.replay.capacity
        );
        Ok(())
    }
}
