//! Sorts runs into groups that differ only in their seeds, and names each by what sets it apart.

use std::path::Path;

use serde_json::{Map, Value, json};
use snakepit_common::settings::{Settings, schema};

use super::Run;

/// A group with more differences than this goes by its folder's name.
const MAX_NAMED_KEYS: usize = 3;

pub struct Group {
    pub label: String,
    /// Its values for the keys that are not the same in all groups.
    pub settings: Map<String, Value>,
    pub runs: Vec<Run>,
}

/// In the order of their first runs.
pub fn group(runs: Vec<Run>) -> Vec<Group> {
    let mut lists: Vec<(Settings, Vec<Run>)> = Vec::new();
    for run in runs {
        let mut settings = run.settings;
        settings.run.seed = 0;
        match lists.iter_mut().find(|list| list.0 == settings) {
            Some((_, list)) => list.push(run),
            None => lists.push((settings, vec![run])),
        }
    }
    let all: Vec<Value> = lists.iter().map(|list| json!(list.0)).collect();
    let mut keys = schema::keys::<Settings>();
    keys.retain(|key| all.iter().any(|other| key.value_in(other) != key.value_in(&all[0])));
    let describe = |((_, runs), own): ((_, Vec<Run>), &Value)| {
        // Among many keys, as in an ablation, only a group's changes from the first group are named.
        let named = keys
            .iter()
            .filter(|key| keys.len() <= MAX_NAMED_KEYS || key.value_in(own) != key.value_in(&all[0]));
        let named: Vec<_> = named.map(|key| key.assignment(own)).collect();
        let label =
            if (1..=MAX_NAMED_KEYS).contains(&named.len()) { named.join(" ") } else { folder_name(&runs) };
        let settings = keys.iter().map(|key| (key.name.clone(), key.value_in(own).clone())).collect();
        Group { label, settings, runs }
    };
    lists.into_iter().zip(&all).map(describe).collect()
}

/// The folder that holds all of the runs, or else the first run's.
fn folder_name(runs: &[Run]) -> String {
    let holds_all = |folder: &&Path| runs.iter().all(|run| run.folder.starts_with(folder));
    let shared =
        runs[0].folder.ancestors().take(2).find(holds_all).filter(|folder| folder.file_name().is_some());
    shared.unwrap_or(&runs[0].folder).display().to_string()
}
