use rustix::process::Signal;
use serde_json::json;
use snakepit_network::model::Model;

use crate::harness::{FIXTURE, Scratch, TINY, eventually, number};

/// Three seats, and a leg of 196,608 steps.
const REPEATABLE: &str = "--deterministic --steps 700_000 --set actors.games=192 --set replay.capacity=20000 \
    --set update.steps_per_update=512 --set checkpoint.steps=1";

fn tiny_in(folder: &str) -> String {
    TINY.replace("--run-dir run", &format!("--run-dir {folder}"))
}

fn sweep(options: &str) -> String {
    format!("sweep {} --deterministic {options}", TINY.replace("--dashboard off", ""))
}

#[test]
fn a_deterministic_run_gives_one_file_with_any_actors_and_across_a_stop_and_a_kill() {
    for recipe in
        ["", "--set view.stack=2 --set run.threads=2 --set boards.min_side=4 --set boards.max_side=7"]
    {
        let scratch = Scratch::new();
        let train = |folder, options| format!("train {} {REPEATABLE} {recipe} {options}", tiny_in(folder));
        let model = |folder| std::fs::read(scratch.path(folder).join("best.safetensors")).unwrap();
        let saved_steps =
            || Some(Model::load(&scratch.path("rough/checkpoint.safetensors")).ok()?.about.steps);
        scratch.run(&train("calm", "--actors 1"));

        let mut stopped = scratch.start(&train("rough", "--actors 3"));
        stopped.wait_for_log("training in");
        stopped.signal(Signal::INT);
        stopped.succeed();
        let (before, killed) = (saved_steps(), scratch.start(&train("rough", "--actors 2")));
        eventually("a later checkpoint", || saved_steps().filter(|&steps| Some(steps) > before));
        drop(killed);
        scratch.run(&train("rough", ""));
        assert!(model("calm") == model("rough"), "{recipe}");
    }
}

#[test]
fn a_deterministic_run_takes_no_other_actor() {
    let scratch = Scratch::new();
    let run = scratch.start(&format!("train {TINY} --deterministic --steps 1e12 --listen 127.0.0.1:0"));
    scratch.refuses(
        &format!("actor --learner {}", run.wait_for_log("listening for actors on ")),
        "plays its own games",
    );
}

#[test]
fn a_run_starts_from_a_models_weights_and_takes_its_design() {
    let (scratch, options) = (Scratch::new(), "--dashboard off --steps 100 --set evaluation.final_games=5");
    let command = format!("train --init {FIXTURE} {options}");
    scratch.run(&command);
    let (old, new) = (scratch.model(FIXTURE), scratch.model("runs/quick"));
    assert!(old.parameters == new.parameters && old.about.design == new.about.design);
    scratch.run(&command);
    scratch.refuses(
        &format!("train --init {FIXTURE}/../format-2 {options}"),
        "did not begin with those weights",
    );
    scratch.refuses(&format!("{command} --run-dir other --set game.width=6"), "do not fit");
}

#[test]
fn a_run_ends_at_its_goal_and_a_higher_one_extends_it() {
    let scratch = Scratch::new();
    // The next evaluation falls due while the goal is being confirmed.
    let options = "--steps 1e12 --set evaluation.final_games=500 --set evaluation.steps=2000";
    let train = |goal| {
        let printed = scratch.run(&format!("train {TINY} {options} --until-score {goal}"));
        let (selection, summary) =
            (scratch.model("run").about.selection.unwrap(), scratch.json_lines("run/summary.json").remove(0));
        assert!(
            printed.contains("stopped at its goal")
                && selection.games == 500
                && selection.mean_score > f64::from(goal)
        );
        number(&summary["steps"])
    };
    let first = train(2);
    assert_eq!(train(2), first);
    assert!(train(8) > first);
    let missed = scratch.run(&format!("train {} --steps 3000 --until-win-rate 99%", tiny_in("short")));
    assert!(missed.contains("ran out before its goal"));
}

#[test]
fn a_sweep_outlives_a_failure_and_a_stop_and_its_runs_compare() {
    let scratch = Scratch::new();
    let command = sweep("--steps 140_000 --seeds 2 --vary update.learning_rate=2e-3,1e-9");
    let mut stopped = scratch.start(&command);
    eventually("a run", || {
        scratch.path("run/update.learning_rate=0.002,seed=1/config.toml").exists().then_some(())
    });
    stopped.signal(Signal::INT);
    stopped.fail("the same command carries on");

    let in_the_way = scratch.path("run/update.learning_rate=0.002,seed=2");
    std::fs::remove_dir_all(&in_the_way).unwrap_or_default();
    std::fs::create_dir(&in_the_way).unwrap();
    std::fs::write(in_the_way.join("summary.json"), "someone's").unwrap();
    let mut hampered = scratch.start(&command);
    hampered.fail("1 of 4 runs failed");
    assert!(hampered.log().contains("seed=2 failed: a new run would overwrite"));
    std::fs::remove_dir_all(in_the_way).unwrap();
    assert!(scratch.run(&command).contains("worse"));

    let groups = &scratch.json("compare run --json --out curves.svg")["groups"];
    assert_eq!(groups[1]["settings"], json!({"update.learning_rate": 0.002}));
    assert_eq!((&groups[0]["verdict"], &groups[1]["verdict"]), (&json!("reference"), &json!("better")));
    let summary = &scratch.json_lines("run/update.learning_rate=0.002,seed=2/summary.json")[0];
    assert_eq!(groups[1]["mean_score"]["values"][1], summary["result"]["mean_score"]);
    assert!(scratch.read("curves.svg").contains("update.learning_rate=0.002"));
}

#[test]
fn a_sweep_with_a_mistake_starts_nothing() {
    let scratch = Scratch::new();
    for (options, because) in [
        ("--vary update.gamma=0.9,7", "update.gamma is 7"),
        ("--vary update.gama=0.9", "did you mean update.gamma"),
        ("--vary update.gamma", "not KEY=A,B"),
        ("--vary replay.capacity=5e4,50000", "twice"),
        ("--vary run.seed=1,2", "give --seeds"),
        ("--vary replay.capacity=5e4,1e9 --set view.stack=16", "lower replay.capacity"),
        ("--seeds 1000 --vary game.width=4,5,6,7 --vary game.height=4,5,6", "at most 10000"),
    ] {
        scratch.refuses(&sweep(&format!("--steps 9 {options}")), because);
    }
    assert!(!scratch.path("run").exists());
}

#[test]
fn baselines_play_the_games_that_a_model_would() {
    let scratch = Scratch::new();
    let report = scratch.json("eval --baseline cycle --board 4x4 --games 9 --json --transcripts cycle.jsonl");
    assert_eq!(report["win_rate"], 1.0);
    scratch.run(&format!("eval {FIXTURE} --games 9 --transcripts model.jsonl"));
    let first_apples =
        |name| scratch.json_lines(name).iter().map(|game| game["apples"][0].clone()).collect::<Vec<_>>();
    assert_eq!(first_apples("cycle.jsonl"), first_apples("model.jsonl"));
}

#[test]
fn record_finds_evals_first_lost_game_from_any_game_on() {
    let scratch = Scratch::new();
    let model = format!("{FIXTURE}/../format-2 --board 5x4");
    scratch.run(&format!("eval {model} --games 300 --transcripts games.jsonl"));
    let games = scratch.json_lines("games.jsonl");
    let won = games.iter().position(|game| game["end"] == "won").unwrap();
    let lost = (won..).find(|&number| games[number]["end"] != "won").unwrap();
    for (options, shown) in [("", won), ("--lost", lost)] {
        let printed = scratch.run(&format!("record {model} --game {won} {options} --last 2 --out game.gif"));
        let (score, moves) = (&games[shown]["score"], games[shown]["moves"].as_str().unwrap().len());
        assert!(printed.contains(&format!("game {shown}, score {score} in {moves} moves")), "{printed}");
        assert_eq!(scratch.gif_frames("game.gif"), 3);
    }
}
