use crate::harness::{Scratch, TINY, actor_count, number};

#[test]
fn train_learns_a_small_board_within_a_step_budget() {
    let scratch = Scratch::new();
    let options = "--deterministic --steps 300_000 --actors 2 --set network.width=128 --set update.target_sync_steps=3000 --set evaluation.final_games=200";
    let mut train = scratch.start(&format!("train {TINY} {options}"));
    let printed = train.succeed();
    assert!(train.log().contains(" on cpu, ") && printed.contains("run/best.safetensors"));

    let (summary, report) =
        (&scratch.json_lines("run/summary.json")[0], scratch.json("eval run --games 200 --json"));
    // Random play scores under 1 of the 14.
    assert!(number(&report["mean_score"]) > 9.0, "{report}");
    assert_eq!(report["mean_score"], summary["result"]["mean_score"]);
    let steps = number(&summary["steps"]);
    assert!((300_000.0..300_064.0).contains(&steps));
    assert_eq!(number(&summary["updates"]), ((steps - 1000.0) / 128.0).floor());
}

#[test]
fn every_preset_trains_and_its_model_evaluates() {
    for (preset, batch) in [
        ("quick", 64),
        ("any-board", 64),
        ("swift", 64),
        ("perfect", 64),
        ("pixels", 8),
        ("classic-ddqn", 8),
        ("classic-dqn", 8),
    ] {
        let scratch = Scratch::new();
        scratch.run(&format!(
            "train --preset {preset} --device cpu --steps 400 --set replay.warmup_steps=300 --set replay.capacity=2000 \
             --set actors.games=8 --set update.batch_size={batch} --set update.steps_per_update=20 \
             --set evaluation.final_games=2 --set game.patience=5"
        ));
        assert_eq!(scratch.json_lines(&format!("runs/{preset}/summary.json"))[0]["updates"], 5, "{preset}");
        assert_eq!(scratch.json(&format!("eval runs/{preset} --games 3 --json"))["games"], 3);
    }
}

#[test]
fn a_learner_shares_its_games_between_separate_actors_which_exit_when_it_finishes() {
    let scratch = Scratch::new();
    let (mut learner, address) = scratch.learner("--time 8s");
    assert_eq!(scratch.status(&address, |_| true)["phase"], "waiting for actors");
    let mut actors = ["--name solo", "--name pair --count 2"]
        .map(|options| scratch.start(&format!("actor --learner {address} {options}")));

    let status = scratch.status(&address, |status| {
        actor_count(status) == 3 && (0..3).all(|i| number(&status["actors"][i]["steps"]) > 2000.0)
    });
    let field = |name| (0..3).map(|i| number(&status["actors"][i][name])).sum::<f64>();
    assert_eq!(field("games"), 64.0);
    assert!(field("bytes_received") / field("steps") < 32.0);
    assert!(scratch.run(&format!("status --learner {address}")).contains("pair-2"));
    actors.iter_mut().for_each(|actor| drop(actor.succeed()));
    assert!(learner.succeed().contains("fresh games"));
}

#[test]
fn a_model_larger_than_one_grpc_message_reaches_the_actors() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("train {TINY} --steps 1500 --set network.width=1600 --set evaluation.final_games=1"));
    assert!(std::fs::metadata(scratch.path("run/best.safetensors")).unwrap().len() / 2 > 4 << 20);
}

#[test]
fn each_evaluation_and_each_game_is_logged_once_at_its_own_step() {
    let scratch = Scratch::new();
    scratch.run(&format!(
        "train {TINY} --steps 32000 --actors 1 --set evaluation.steps=6400 --set run.log_scores=true"
    ));
    let (rows, summary) =
        (scratch.json_lines("run/metrics.jsonl"), &scratch.json_lines("run/summary.json")[0]);
    let steps_with = |field| {
        rows.iter()
            .filter(|row| row.get(field).is_some())
            .map(|row| number(&row["steps"]) as u64)
            .collect::<Vec<_>>()
    };
    assert_eq!(steps_with("eval_mean_score"), [6400, 12_800, 19_200, 25_600, 32_000]);
    assert_eq!(steps_with("result_mean_score"), [scratch.model("run").about.steps]);
    assert_eq!(summary["episodes"], scratch.read("run/scores.csv").lines().count() - 1);
}

#[test]
fn a_cycle_starts_over_as_a_beginner_only_if_all_of_it_fits() {
    let scratch = Scratch::new();
    let cycles = "--set run.cycle_steps=32000 --set run.cycles_restart=true --set run.cycles_skip=0.9 --set boards.scaling=0";
    let schedules =
        "--set explore.fall_steps=16000 --set update.learning_rate=1e-3 --set update.final_rate_share=0";
    scratch.run(&format!(
        "train {TINY} --actors 1 --steps 90k --set evaluation.steps=3200 {cycles} {schedules}"
    ));
    let rows = scratch.json_lines("run/metrics.jsonl");
    let at = |steps: u64| {
        let row = rows.iter().find(|row| row["steps"] == steps).unwrap();
        [number(&row["epsilon"]), number(&row["learning_rate"])]
    };
    assert!(at(3200)[0] > 0.75 && at(35_200) == at(3200) && at(60_800) == at(28_800));
    assert!(at(67_200)[0] < 0.01 && at(67_200)[1] < 0.2e-3);
}

#[test]
fn one_model_plays_any_board() {
    let scratch = Scratch::new();
    scratch.run(&format!("train {TINY} --steps 3000 --set boards.min_side=4 --set boards.max_side=9"));
    for board in ["4x32", "7x7"] {
        let report =
            scratch.json(&format!("eval run --board {board} --games 5 --json --transcripts games.jsonl"));
        let game = &scratch.json_lines("games.jsonl")[0];
        assert_eq!(
            (&report["board"], format!("{}x{}", game["width"], game["height"])),
            (&board.into(), board.into())
        );
    }
}
