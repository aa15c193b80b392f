use std::fs;

use rustix::process::Signal;

use crate::harness::{FIXTURE, Scratch, TINY, eventually, number};

fn steps(scratch: &Scratch) -> f64 {
    number(&scratch.json_lines("run/summary.json")[0]["steps"])
}

#[test]
fn a_stopped_or_killed_run_carries_on_with_no_repeated_rows() {
    let scratch = Scratch::new();
    let command = format!("train {TINY} --time 7s --set checkpoint.interval=700ms");
    let rows =
        || fs::read_to_string(scratch.path("run/metrics.jsonl")).map_or(0, |text| text.lines().count());
    for (signal, wanted_rows) in [(Signal::INT, 1), (Signal::KILL, 3), (Signal::TERM, 4)] {
        let mut train = scratch.start(&command);
        train.wait_for_log("joined");
        eventually("metrics", || (rows() >= wanted_rows).then_some(()));
        train.signal(signal);
        assert_eq!(train.exit().success(), signal != Signal::KILL);
        assert!(!scratch.path("run/summary.json").exists());
    }
    let mut last = scratch.start(&command);
    assert!(last.wait_for_log("resuming run at step ").parse::<u64>().unwrap() > 0);
    last.succeed();
    for pair in scratch.json_lines("run/metrics.jsonl").windows(2) {
        let [before, after] = [&pair[0], &pair[1]].map(|row| |field: &str| number(&row[field]));
        assert!(after("steps") > before("steps") && after("seconds") >= before("seconds"));
        assert!(after("epsilon") <= before("epsilon") && after("learning_rate") <= before("learning_rate"));
    }
}

#[test]
fn a_finished_run_stays_finished_until_its_budget_grows() {
    let scratch = Scratch::new();
    let printed = scratch.run(&format!("train {TINY} --steps 3000"));
    let model = fs::read(scratch.path("run/best.safetensors")).unwrap();
    assert_eq!(scratch.run(&format!("train {TINY} --steps 3000")), printed);
    assert_eq!(fs::read(scratch.path("run/best.safetensors")).unwrap(), model);

    scratch.run(&format!(
        "train {TINY} --steps 6000 --set update.learning_rate=0.5e-3 --set update.final_rate_share=1"
    ));
    assert!((6000.0..6064.0).contains(&steps(&scratch)));
    assert_eq!(scratch.json_lines("run/metrics.jsonl").last().unwrap()["learning_rate"], 0.5e-3);
    let settings = scratch.read("run/config.toml");
    scratch.refuses(&format!("train {TINY} --set update.gamma=0.5"), "update.gamma from 0.997 to 0.5");
    assert_eq!(scratch.read("run/config.toml"), settings);
}

#[test]
fn a_damaged_checkpoint_gives_way_to_the_previous_one_and_no_model_is_overwritten() {
    let scratch = Scratch::new();
    let damage = |name: &str| {
        let mut bytes = fs::read(scratch.path(name)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(scratch.path(name), bytes).unwrap();
    };
    scratch.run(&format!("train {TINY} --steps 3000"));
    let earlier = steps(&scratch);
    scratch.run(&format!("train {TINY} --steps 4000"));
    damage("run/checkpoint.safetensors");
    let mut train = scratch.start(&format!("train {TINY} --steps 5000"));
    train.succeed();
    assert!(train.log().contains("wrong checksum") && train.log().contains(&format!("at step {earlier}")));

    let checkpoints = ["run/checkpoint.safetensors", "run/checkpoint.previous.safetensors"];
    checkpoints.into_iter().for_each(damage);
    scratch.refuses(&format!("train {TINY}"), "no sound older one");
    checkpoints.iter().for_each(|name| fs::remove_file(scratch.path(name)).unwrap());
    scratch.refuses(&format!("train {TINY}"), "would overwrite run/best.safetensors");
}

#[test]
fn a_new_run_leaves_another_programs_files_alone() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("run")).unwrap();
    fs::write(scratch.path("run/config.toml"), "title = 'my blog'").unwrap();
    scratch.refuses(&format!("train {TINY}"), "would overwrite run/config.toml");
}

#[test]
fn a_second_learner_on_the_same_folder_is_refused() {
    let scratch = Scratch::new();
    let _first = scratch.learner("");
    scratch.refuses(&format!("train {TINY}"), "another learner is using run");
}

/// The promise that stored runs open in every later release.
#[test]
fn a_stored_run_of_each_format_plays_as_it_did_and_resumes() {
    for format in ["format-1", "format-2", "format-2-deterministic"] {
        let (scratch, fixture) = (Scratch::new(), format!("{FIXTURE}/../{format}"));
        fs::create_dir(scratch.path("run")).unwrap();
        for name in ["best.safetensors", "checkpoint.safetensors", "config.toml"] {
            fs::copy(format!("{fixture}/{name}"), scratch.path("run").join(name)).unwrap();
        }
        scratch.run("eval run --games 20 --transcripts games.jsonl");
        assert_eq!(scratch.read("games.jsonl"), scratch.read(&format!("{fixture}/games.jsonl")), "{format}");

        // Without the model, the result can only come from the checkpoint's weights.
        fs::remove_file(scratch.path("run/best.safetensors")).unwrap();
        let stored = scratch.read("run/config.toml");
        scratch.refuses("train --run-dir run --preset pixels", "another preset");
        scratch.run("train --run-dir run --preset quick --steps 1_005_000");
        assert!(number(&scratch.json("eval run --json")["mean_score"]) > 10.0, "{format}");
        let settings = scratch.read("run/config.toml");
        let is_kept = |line: &str| line.starts_with("budget") || settings.lines().any(|kept| kept == line);
        assert!(stored.lines().all(is_kept), "{settings}");
    }
}

#[test]
fn a_budget_below_what_is_spent_rewrites_nothing() {
    let scratch = Scratch::new();
    let stored = || {
        let mut files = scratch.contents("run");
        files.retain(|path, _| !path.to_string_lossy().contains("tfevents"));
        files
    };
    let (printed, before) = (scratch.run(&format!("train {TINY} --steps 3000")), stored());
    assert!(scratch.run(&format!("train {TINY} --steps 1000")) == printed && stored() == before);

    let mut train = scratch.start(&format!("train {TINY} --time 1h"));
    train.wait_for_log("joined");
    train.signal(Signal::INT);
    train.succeed();
    let before = stored();
    scratch.refuses(&format!("train {TINY} --steps 1000"), "already spent");
    assert!(stored() == before && !scratch.path("run/summary.json").exists());
}

#[test]
fn an_extension_keeps_the_rate_low_and_a_better_model() {
    let scratch = Scratch::new();
    scratch.run(&format!(
        "train {TINY} --steps 300k --set update.final_rate_share=0.2 --set evaluation.steps=20000"
    ));
    let (model, rows) = (scratch.model("run"), scratch.json_lines("run/metrics.jsonl").len());
    // Ruinous even at the lowest rate that the schedule allows, and so well before the next evaluation.
    let ruinous = "--set update.learning_rate=1 --set update.weight_decay=1 --set update.average_updates=1";
    scratch.run(&format!("train {TINY} --steps 700k --set evaluation.steps=200000 {ruinous}"));
    let later = &scratch.json_lines("run/metrics.jsonl")[rows..];
    assert!(later.iter().all(|row| number(&row["learning_rate"]) < 0.4001), "{later:?}");
    assert!(scratch.model("run").parameters == model.parameters);
}

#[test]
fn the_cycles_before_a_stop_still_enter_the_contest() {
    let scratch = Scratch::new();
    scratch.run(&format!(
        "train {TINY} --actors 1 --steps 8000 --set run.cycle_steps=6400 --set boards.scaling=0"
    ));
    let mut extended =
        scratch.start_in_shell("export RUST_LOG=debug", "train --run-dir run --steps 9000 --dashboard off");
    extended.succeed();
    assert!(extended.log().contains("the weights of step 6400 scored"), "{}", extended.log());
}

#[test]
fn a_best_model_that_is_missing_damaged_or_anothers_is_made_again() {
    let scratch = Scratch::new();
    scratch.run(&format!("train {} --steps 2000", TINY.replace("--run-dir run", "--run-dir other")));
    scratch.run(&format!("train {TINY} --steps 2000"));
    let (path, run) = (scratch.path("run/best.safetensors"), scratch.model("run").about.run);
    let [twin, stranger] =
        [scratch.path("other/best.safetensors"), format!("{FIXTURE}/best.safetensors").into()]
            .map(|path| fs::read(path).unwrap());
    for (bytes, aside) in [(&twin[..], "foreign"), (&stranger, "foreign.foreign"), (&twin[..999], "damaged")]
    {
        fs::write(&path, bytes).unwrap();
        scratch.run(&format!("train {TINY}"));
        assert_eq!(scratch.model("run/best.safetensors").about.run, run);
        assert!(fs::read(path.with_added_extension(aside)).unwrap() == bytes);
    }
    fs::remove_file(&path).unwrap();
    scratch.run("eval run --games 1");
    scratch.run(&format!("train {TINY}"));
    assert!(path.exists());
}

#[test]
fn settings_left_in_a_new_runs_folder_take_effect() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("run")).unwrap();
    fs::write(scratch.path("run/config.toml"), "run.budget = '2k'").unwrap();
    scratch.run(&format!("train {TINY}"));
    assert_eq!(steps(&scratch), 2048.0);
}
