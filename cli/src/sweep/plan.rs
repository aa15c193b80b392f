//! Works out a sweep's runs, and refuses it if any of them could not start.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use snakepit_common::settings::{Budget, Layers, Settings, schema};
use snakepit_learner::{Actors, Run};
use snakepit_network::cores;

use crate::arguments::RunOptions;

const MAX_RUNS: usize = 10_000;

pub struct Plan {
    /// Seed by seed, so that a sweep that is cut short has tried every combination.
    pub runs: Vec<Planned>,
    pub jobs: usize,
}

pub struct Planned {
    pub name: String,
    pub folder: PathBuf,
    /// For `train`.
    pub arguments: Vec<OsString>,
}

impl Plan {
    pub fn new(
        options: &RunOptions,
        folder: &Path,
        seeds: u16,
        vary: &[String],
        jobs: Option<u16>,
    ) -> Result<Self> {
        let (layers, init) = options.layers(None)?;
        let (keys, combinations) = combine(vary, seeds.into())?;
        let resolve = |changes: &Vec<String>| {
            let layers = Layers { flags: [&layers.flags[..], changes].concat(), ..layers.clone() };
            layers.resolve().map(|settings| (layers, settings))
        };
        let recipes = combinations.iter().map(resolve).collect::<Result<Vec<_>>>()?;

        // A run that goes by time gets two cores, so that its learner never waits for its actor.
        let is_timed = recipes.iter().any(|(_, settings)| matches!(settings.run.budget, Budget::Time(_)));
        let fitting = (cores() / if is_timed { 2 } else { 1 }).max(1);
        let jobs = jobs.map_or(fitting, usize::from).min(recipes.len() * usize::from(seeds));
        let share = (cores() / jobs).max(1);
        let mut names = Vec::new();
        for (_, settings) in &recipes {
            Run::fit(*settings, init.as_ref(), Actors::Local { cores: share })?;
            let name = name(settings, &keys);
            ensure!(!names.contains(&name), "--vary gives {} twice", name.join(" "));
            names.push(name);
        }

        let mut runs = Vec::new();
        for more in 0..u64::from(seeds) {
            for ((layers, settings), name) in recipes.iter().zip(&names) {
                let seed = settings.run.seed + more;
                let name = [name, &[format!("seed={seed}")][..]].concat().join(",");
                let (folder, mut arguments) = (folder.join(&name), Vec::new());
                let mut add = |flag: &str, value: OsString| {
                    arguments.push([format!("--{flag}=").into(), value].into_iter().collect())
                };
                add("run-dir", folder.clone().into());
                add("sweep-cores", share.to_string().into());
                add("seed", seed.to_string().into());
                layers.preset.iter().for_each(|preset| add("preset", preset.into()));
                layers.file.iter().for_each(|file| add("config", file.into()));
                options.init.iter().for_each(|model| add("init", model.into()));
                layers.flags.iter().for_each(|flag| add("set", flag.into()));
                runs.push(Planned { name, folder, arguments });
            }
        }
        Ok(Self { runs, jobs })
    }
}

/// Returns the keys, and each combination of their values as `KEY=VALUE`s.
fn combine(vary: &[String], seeds: usize) -> Result<(Vec<&str>, Vec<Vec<String>>)> {
    let (mut keys, mut combinations) = (Vec::new(), vec![Vec::new()]);
    for text in vary {
        let (key, values) = text.split_once('=').with_context(|| format!("--vary {text} is not KEY=A,B"))?;
        let (key, values) = (key.trim(), values.split(','));
        ensure!(key != "run.seed", "a sweep varies the seed itself; give --seeds");
        ensure!(!keys.contains(&key), "--vary names {key} twice; give its values together");
        let runs = combinations.len() * values.clone().count() * seeds;
        ensure!(runs <= MAX_RUNS, "a sweep has at most {MAX_RUNS} runs");
        let extend = |so_far: Vec<String>| {
            values.clone().map(move |value| [&so_far[..], &[format!("{key}={value}")]].concat())
        };
        combinations = combinations.into_iter().flat_map(extend).collect();
        keys.push(key);
    }
    Ok((keys, combinations))
}

/// From the checked values, so that however they were typed, a run has one folder.
fn name(settings: &Settings, varied: &[&str]) -> Vec<String> {
    let (tree, mut keys) = (json!(settings), schema::keys::<Settings>());
    keys.retain(|key| varied.contains(&key.name.as_str()));
    keys.iter().map(|key| key.assignment(&tree).replace(' ', "")).collect()
}
