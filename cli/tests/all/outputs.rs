//! `--out` and `--transcripts`.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::harness::{FIXTURE, Scratch, TINY};

#[test]
fn no_output_destroys_a_model_or_a_runs_file_by_any_path() {
    let scratch = Scratch::new();
    scratch.run(&format!("train {TINY} --steps 2000"));
    fs::copy(scratch.path("run/best.safetensors"), scratch.path("model")).unwrap();
    let links = [
        ("soft.jsonl", "run/best.safetensors"),
        ("chain.gif", "soft.jsonl"),
        ("later.csv", "run/scores.csv"),
        ("folder", "run"),
    ];
    links.iter().for_each(|(link, target)| symlink(target, scratch.path(link)).unwrap());
    fs::hard_link(scratch.path("run/metrics.jsonl"), scratch.path("hard.jsonl")).unwrap();

    let before = scratch.contents("run");
    for name in ["model", "soft.jsonl", "later.csv", "folder/metrics.jsonl", "run/../run/summary.json"] {
        scratch.refuses(&format!("eval model --games 2 --transcripts {name}"), "would destroy");
    }
    scratch.refuses("record run --out chain.gif", "would destroy");
    scratch.run("eval run --games 2 --transcripts hard.jsonl");
    assert_eq!((scratch.contents("run"), scratch.json_lines("hard.jsonl").len()), (before, 2));
}

#[test]
fn a_format_follows_its_name_or_is_refused() {
    let scratch = Scratch::new();
    scratch.refuses(&format!("record {FIXTURE} --out game.mp4"), "must end in .gif");
    scratch.refuses(&format!("export {FIXTURE} --out policy.h5"), "must end in .pt");
    scratch.refuses(&format!("eval {FIXTURE} --transcripts games.xlsx"), "must end in .jsonl");
    assert!(scratch.contents(".").is_empty());

    for name in ["games.jsonl", "games.JSON", "games.csv"] {
        scratch.run(&format!("eval {FIXTURE} --games 3 --transcripts {name}"));
    }
    let games = scratch.json_lines("games.jsonl");
    assert_eq!(scratch.json_lines("games.JSON"), [serde_json::json!(games)]);
    let last = format!("2,{},{},won", games[2]["score"], games[2]["moves"].as_str().unwrap().len());
    assert_eq!(
        scratch.read("games.csv").lines().step_by(3).collect::<Vec<_>>(),
        ["game,score,moves,end", &last]
    );
}

#[test]
fn an_output_may_be_a_link_or_a_pipe() {
    let scratch = Scratch::new();
    symlink("real.gif", scratch.path("link.gif")).unwrap();
    scratch.run(&format!("record {FIXTURE} --out link.gif"));
    assert!(scratch.path("link.gif").is_symlink());
    let piped = scratch.command(&format!("record {FIXTURE} --out /dev/stdout")).output().unwrap();
    assert_eq!(piped.stdout, fs::read(scratch.path("real.gif")).unwrap());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_and_loses_no_run() {
    let (scratch, train) = (Scratch::new(), format!("train {TINY} --steps 2000"));
    for (arguments, code) in [("config", 141), ("completions bash", 141), ("eval missing", 1), (&train, 141)]
    {
        let [out, log] = [(); 2].map(|()| Stdio::from(std::io::pipe().unwrap().1));
        let status = scratch.command(arguments).stdout(out).stderr(log).status().unwrap();
        // Another test's child may hold the far end for a moment, between its fork and its exec.
        assert!([Some(code), Some(0)].contains(&status.code()), "{arguments}: {status}");
    }
    assert!(scratch.path("run/summary.json").exists());
}
