use crate::harness::{FIXTURE, Scratch, TINY, number};

#[test]
fn eval_reports_what_its_transcripts_hold() {
    let scratch = Scratch::new();
    let report =
        scratch.json(&format!("eval {FIXTURE} --games 50 --seed 9 --json --transcripts games.jsonl"));
    let games = scratch.json_lines("games.jsonl");
    assert_eq!(games.iter().map(|game| number(&game["score"])).sum::<f64>() / 50.0, report["mean_score"]);
    assert_eq!(games.iter().filter(|game| game["end"] == "won").count() as f64 / 50.0, report["win_rate"]);
    assert_eq!(games[0]["snake"], serde_json::json!([[2, 2], [1, 2]]));

    let moves = games[0]["moves"].as_str().unwrap().len();
    let printed = scratch.run(&format!("record {FIXTURE} --seed 9 --view --out game.gif"));
    assert!(printed.contains(&format!("score {} in {moves} moves", games[0]["score"])), "{printed}");
    assert_eq!(scratch.gif_frames("game.gif"), moves + 1);
}

#[test]
fn mistakes_are_refused_before_any_work() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("notes.txt"), "not a model").unwrap();
    let cases = [
        ("train --device cuda:99", "GPU"),
        ("doctor --device cuda:99", "GPU"),
        ("train --set replay.capasity=9", "did you mean replay.capacity"),
        ("train --set replay.capacity=1e9 --set game.width=32 --set game.height=32", "lower replay.capacity"),
        ("train --steps 5m", "whole number of steps"),
        ("train --config missing.toml", "missing.toml"),
        ("actor --learner nowhere", "HOST:PORT"),
        ("eval notes.txt", "not a snakepit-model file"),
        ("eval .", "best.safetensors"),
        (&format!("eval {FIXTURE} --board 6x6"), "only view.kind = \"local\" plays any size"),
        (&format!("eval {FIXTURE} --board 33x4"), "from 4x4 to 32x32"),
        ("train --time 10M", "write m for minutes"),
        ("train --preset pixels --set boards.min_side=6 --set boards.max_side=8", "cannot be used"),
        ("train --actors 256 --set network.width=4096 --set network.depth=16", "lower actors.count"),
        (
            &format!("export {FIXTURE} --out missing/policy.pt"),
            if cfg!(feature = "torch") { "cannot write" } else { "this is the lite flavour" },
        ),
        (&format!("watch {FIXTURE}"), "needs a terminal"),
        ("play", "needs a terminal"),
        ("eval --baseline cycle --board 7x9", "no closed tour"),
        ("train --deterministic", "give --steps"),
        ("train --deterministic --steps 9 --until-score 5", "cannot stop at a goal"),
        ("learner --deterministic --steps 9 --listen 127.0.0.1:0", "start it with `train`"),
        ("train --until-score 99", "above this board's best"),
        ("train --until-win-rate 95", "from 0 to 1"),
        ("compare .", "there is no run in"),
    ];
    for (arguments, because) in cases {
        scratch.refuses(arguments, because);
    }
    assert!(!scratch.path("runs").exists());
}

#[test]
fn every_commands_help_has_an_example_and_completes() {
    let scratch = Scratch::new();
    let (help, completions) = (scratch.run("--help"), scratch.run("completions bash"));
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.starts_with("  help"));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(commands.len(), 15);
    for command in commands {
        assert!(scratch.run(&format!("{command} --help")).contains(&format!("snakepit {command} ")));
        assert!(scratch.run(&format!("{command} -h")).contains("Example:") && completions.contains(command));
    }
}

#[test]
fn the_log_can_be_json_and_two_runs_get_two_dashboards() {
    let scratch = Scratch::new();
    let options = |folder| TINY.replace("--run-dir run --dashboard off", &format!("--run-dir {folder}"));
    let runs = ["a", "b"].map(|folder| scratch.start(&format!("train {} --log json", options(folder))));
    let [first, second] = [&runs[0], &runs[1]].map(|run| run.wait_for_log("dashboard at http://127.0.0.1:"));
    assert_ne!(first, second);
    runs[0].wait_for_log("steps_per_second");
    let lines: Vec<serde_json::Value> =
        runs[0].log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines.last().unwrap()["actors"],
        lines.iter().filter(|line| line.to_string().contains("joined")).count()
    );
}

#[test]
fn a_setting_that_a_command_cannot_use_is_reported() {
    let scratch = Scratch::new();
    let mut eval =
        scratch.start_in_shell("export SNAKEPIT_GAME_WIDTH=8", &format!("eval {FIXTURE} --games 1"));
    eval.succeed();
    assert!(eval.log().contains("SNAKEPIT_GAME_WIDTH has no effect"));
    let (learner, _) = scratch.learner("--set actors.count=3 --set run.precision=bf16");
    assert!(
        ["actors.count", "run.precision"]
            .iter()
            .all(|key| learner.log().contains(&format!("{key} has no effect")))
    );
}

#[test]
fn another_libtorch_on_the_library_path_is_not_used() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("libtorch_cpu.so"), "not a library").unwrap();
    scratch.start_in_shell("export LD_LIBRARY_PATH=$PWD", "config").succeed();
}

#[test]
fn doctor_times_each_kind_of_network() {
    let found = Scratch::new().json("doctor --device cpu --json");
    let updates = found["updates"].as_array().unwrap();
    assert_eq!((updates.len(), &found["problems"]), (4, &serde_json::json!([])));
    assert!(updates.iter().all(|row| number(&row["per_second"]) > 0.0 && number(&row["difference"]) < 1e-3));
}

#[test]
fn the_manifests_name_this_versions_images() {
    let version = env!("CARGO_PKG_VERSION");
    assert!(
        include_str!("../../../deploy/kubernetes/base/kustomization.yaml")
            .contains(&format!("newTag: {version}-lite"))
    );
    assert!(
        include_str!("../../../deploy/kubernetes/gpu/kustomization.yaml")
            .contains(&format!("snakepit:{version}-cuda"))
    );
}
