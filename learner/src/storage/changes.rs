//! Which settings may change when a run resumes.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use snakepit_common::settings::{Layers, Settings, schema};
use tracing::info;

use super::stored_settings;

/// The saved weights, returns or priorities would mean something else under other values of these.
const FIXED: [&str; 10] = [
    "run.seed",
    "game.",
    "rewards.",
    "view.",
    "network.",
    "replay.capacity",
    "replay.priority_exponent",
    "replay.priority_floor",
    "update.gamma",
    "update.n_step",
];

/// Resolves the settings for the run in `folder`. A run that began under an earlier release's preset
/// keeps that preset, so the same command still carries it on.
pub fn settings_for(layers: &Layers, folder: &Path) -> Result<Settings> {
    let current = layers.resolve();
    let Ok(saved) = stored_settings(folder) else { return current };
    let can_resume = |wanted: &Settings| Changes::between(&saved, wanted).refused.is_empty();
    if current.as_ref().is_ok_and(can_resume) {
        return current;
    }
    let earlier = layers.resolve_earlier().find(can_resume);
    earlier
        .inspect(|_| info!("this run keeps the earlier {} preset that it began with", layers.preset))
        .map_or(current, Ok)
}

/// Refuses the changes that cannot take effect, and logs the others.
pub fn check_changes(saved: &Settings, wanted: &Settings) -> Result<()> {
    let Changes { refused, accepted } = Changes::between(saved, wanted);
    ensure!(
        refused.is_empty(),
        "a run cannot change {}. Start a new run with another --run-dir, or carry this one on by \
         passing its config.toml to --config",
        refused.join(", ")
    );
    accepted.iter().for_each(|change| info!("changing {change}"));
    Ok(())
}

#[derive(Default)]
struct Changes {
    refused: Vec<String>,
    accepted: Vec<String>,
}

impl Changes {
    fn between(saved: &Settings, wanted: &Settings) -> Self {
        let (saved, wanted, mut changes) = (json!(saved), json!(wanted), Self::default());
        for key in schema::keys::<Settings>() {
            let (old, new) = (key.value_in(&saved), key.value_in(&wanted));
            if old != new {
                let is_fixed = FIXED.iter().any(|fixed| key.name.starts_with(fixed));
                if is_fixed { &mut changes.refused } else { &mut changes.accepted }
                    .push(format!("{} from {old} to {new}", key.name));
            }
        }
        changes
    }
}
