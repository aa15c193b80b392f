//! A run folder through seeded sequences of all that can happen to it.

use std::fs;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustix::process::Signal;

use crate::harness::{Scratch, TINY, number};

/// What the test knows to have been stored.
#[derive(Default)]
struct Known {
    budget: u64,
    sync_interval: u64,
    steps: u64,
    /// The steps and episodes of each row of `metrics.jsonl`, up to `steps`.
    rows: Vec<(u64, u64)>,
    /// The steps behind the best model, and the games behind its record.
    model: Option<(u64, usize)>,
}

#[test]
fn nothing_stored_is_lost_and_the_records_agree() {
    for seed in 0..3 {
        let (scratch, mut rng) = (Scratch::new(), Pcg64Mcg::seed_from_u64(seed));
        let mut known = Known { budget: 20_000, sync_interval: 10, ..Known::default() };
        let often = "--set checkpoint.interval=100ms --set evaluation.steps=16000 --set run.log_scores=true";
        scratch.run(&format!("train {TINY} {often} --steps 20000"));
        for turn in 0..14 {
            let what = act(&scratch, &mut known, &mut rng);
            println!("seed {seed}, turn {turn}: {what}");
            check(&scratch, &mut known);
        }
    }
}

fn act(scratch: &Scratch, known: &mut Known, rng: &mut Pcg64Mcg) -> &'static str {
    const TRAIN: &str = "train --run-dir run --dashboard off";
    let edit = |from: String, to: String| {
        fs::write(scratch.path("run/config.toml"), scratch.read("run/config.toml").replace(&from, &to))
            .unwrap();
    };
    match rng.random_range(0..7) {
        stop @ 0..3 => {
            known.budget += 60_000;
            let mut train = scratch.start(&format!("{TRAIN} --steps {}", known.budget));
            train.wait_for_log("training in");
            std::thread::sleep(Duration::from_millis(rng.random_range(0..250)));
            train.signal([Signal::INT, Signal::KILL, Signal::KILL][stop]);
            assert!(train.exit().success() || stop > 0, "{}", train.log());
            ["extended and stopped", "extended and killed"][stop.min(1)]
        }
        3 => {
            scratch.run(TRAIN);
            assert!(scratch.path("run/summary.json").exists());
            "finished"
        }
        4 => {
            edit(
                format!("sync_interval = {}", known.sync_interval),
                format!("sync_interval = {}", known.sync_interval + 1),
            );
            known.sync_interval += 1;
            "edited"
        }
        5 => {
            let before = scratch.contents("run");
            edit("n_step = 16".into(), "n_step = 15".into());
            scratch.refuses(TRAIN, "update.n_step from 16 to 15");
            edit("n_step = 15".into(), "n_step = 16".into());
            assert!(scratch.contents("run") == before);
            "refused an edit"
        }
        _ => {
            let before = scratch.contents("run");
            scratch.run("record run --out game.gif --speed 1000");
            if cfg!(feature = "torch") {
                scratch.run("export run/checkpoint.safetensors --out policy.pt");
            }
            assert!(scratch.contents("run") == before);
            "exported"
        }
    }
}

fn check(scratch: &Scratch, known: &mut Known) {
    let settings = scratch.read("run/config.toml");
    for line in [format!("budget = {}", known.budget), format!("sync_interval = {}", known.sync_interval)] {
        assert!(settings.lines().any(|stored| stored == line), "{line}");
    }
    // A kill may fall between a checkpoint's two renames.
    let newest = ["run/checkpoint.safetensors", "run/checkpoint.previous.safetensors"]
        .into_iter()
        .find(|name| scratch.path(name).exists());
    let (checkpoint, best) =
        (scratch.model(newest.unwrap()).about, scratch.model("run/best.safetensors").about);
    assert!(checkpoint.steps >= known.steps && best.run == checkpoint.run);
    known.steps = checkpoint.steps;

    // A record is never traded for a shorter one.
    let record = (best.steps, best.selection.unwrap().games);
    assert!(known.model.replace(record).is_none_or(|old| old.0 != record.0 || old.1 <= record.1));

    let rows = scratch.json_lines("run/metrics.jsonl");
    let counts: Vec<(u64, u64)> =
        rows.iter().map(|row| (number(&row["steps"]) as u64, number(&row["episodes"]) as u64)).collect();
    assert!(
        counts.starts_with(&known.rows) && counts.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1),
        "{counts:?}"
    );
    known.rows = counts.iter().copied().filter(|row| row.0 <= known.steps).collect();

    if scratch.path("run/summary.json").exists() {
        let summary = &scratch.json_lines("run/summary.json")[0];
        assert!(
            known.steps >= known.budget
                && summary["steps"] == known.steps
                && rows.last().unwrap()["steps"] == known.steps
        );
        assert_eq!(scratch.json("eval run --games 20 --json")["mean_score"], summary["result"]["mean_score"]);
        let row = rows.iter().find(|row| row["steps"] == best.steps);
        assert!(row.is_none_or(|row| row["result_mean_score"] == summary["result"]["mean_score"]));
        let scores = scratch.read("run/scores.csv");
        let ends = scores.lines().skip(1).map(|line| line.split_once(',').unwrap().0.parse::<u64>().unwrap());
        assert!(ends.clone().is_sorted() && ends.count() as f64 <= number(&summary["episodes"]));
    }
}
