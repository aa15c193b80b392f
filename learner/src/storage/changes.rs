//! Which settings may change when a run resumes.

use anyhow::{Result, ensure};
use serde_json::json;
use snakepit_common::settings::{Settings, schema};
use tracing::info;

/// The saved weights, returns or priorities would mean something else under other values of these.
const FIXED: [&str; 11] = [
    "run.seed",
    "game.",
    "boards.scaling",
    "rewards.",
    "view.",
    "network.",
    "replay.capacity",
    "replay.priority_exponent",
    "replay.priority_floor",
    "update.gamma",
    "update.n_step",
];

/// Refuses the changes that cannot take effect, and logs the others.
pub fn check_changes(saved: &Settings, wanted: &Settings) -> Result<()> {
    let Changes { refused, accepted } = Changes::between(saved, wanted);
    ensure!(
        refused.is_empty(),
        "a run cannot change {}. Leave that as it was, or start a new run with another --run-dir",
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
