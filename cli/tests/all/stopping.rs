//! Every way of stopping saves.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{Scratch, TINY, eventually, number};

const RARELY: &str = "--time 1h --set evaluation.interval=1h --set checkpoint.interval=1m";

#[test]
fn each_signal_leaves_a_checkpoint_and_a_model_as_good() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2] {
        let scratch = Scratch::new();
        let (mut learner, address) = scratch.learner(RARELY);
        let _actor = scratch.start(&format!("actor --learner {address}"));
        let steps = number(&scratch.status(&address, |status| number(&status["updates"]) > 0.0)["steps"]);
        learner.signal(signal);
        learner.succeed();
        let [best, checkpoint] =
            ["best", "checkpoint"].map(|name| scratch.model(&format!("run/{name}.safetensors")));
        assert!(best.about.steps as f64 >= steps && best.parameters == checkpoint.parameters, "{signal:?}");
    }
}

#[test]
fn nohup_keeps_a_run_going() {
    let scratch = Scratch::new();
    let mut train = scratch.start_in_shell("trap '' HUP", &format!("train {TINY} --time 2s"));
    train.wait_for_log("joined");
    train.signal(Signal::HUP);
    assert!(train.succeed().contains("fresh games"));
}

#[test]
fn time_spent_suspended_is_not_training_time() {
    let scratch = Scratch::new();
    let mut train = scratch.start(&format!("train {TINY} --time 2s"));
    train.wait_for_log("joined");
    train.signal(Signal::STOP);
    std::thread::sleep(Duration::from_secs(4));
    train.signal(Signal::CONT);
    train.succeed();
    assert!((2.0..2.3).contains(&number(&scratch.json_lines("run/summary.json")[0]["seconds"])));
}

#[test]
fn a_time_budget_ends_with_updates_still_owed() {
    let scratch = Scratch::new();
    let slow = "--set update.steps_per_update=1 --set actors.games=4000 --set replay.capacity=100000 --set network.width=256";
    scratch.run(&format!("train {TINY} {slow} --time 500ms"));
    assert!(number(&scratch.json_lines("run/summary.json")[0]["seconds"]) < 0.8);
}

#[test]
fn actors_hear_of_the_end_only_once_the_result_is_stored() {
    let scratch = Scratch::new();
    let (_learner, address) = scratch.learner("--steps 5000 --set evaluation.final_games=20000");
    scratch.run(&format!("actor --learner {address}"));
    assert!(scratch.path("run/summary.json").exists());
}

#[test]
fn idle_connections_are_closed_and_cannot_block_saving() {
    let scratch = Scratch::new();
    let options = TINY.replace("--dashboard off", "--dashboard 127.0.0.1:0 --listen 127.0.0.1:0");
    let mut train = scratch.start_in_shell("ulimit -n 160", &format!("train {options} {RARELY} --actors 1"));
    let [port, page] =
        ["listening for actors on ", "dashboard at http://"].map(|text| train.wait_for_log(text));
    train.wait_for_log("joined");
    let flood = |address: &str| (0..200).map(|_| TcpStream::connect(address).unwrap()).collect::<Vec<_>>();
    let _idle = [flood(&port), flood(&page)];
    let ask = |host: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(&page).ok()?, String::new());
        write!(stream, "GET /api/status HTTP/1.0\r\nHost: {host}\r\n\r\n").ok()?;
        stream.read_to_string(&mut reply).ok()?;
        reply.split(' ').nth(1).map(String::from)
    };
    let codes = ["localhost:9999", "elsewhere.example"].map(|host| eventually("an answer", || ask(host)));
    assert_eq!(codes, ["200", "421"]);

    let _more = flood(&page);
    train.signal(Signal::TERM);
    train.succeed();
    assert!(scratch.model("run/checkpoint.safetensors").about.steps > 0);
}

#[test]
fn a_scheduler_can_tell_a_stop_from_the_end_and_actors_give_up() {
    let scratch = Scratch::new();
    let (mut learner, address) = scratch.learner("--time 1h --stopped-status 75");
    let [mut stopped, mut left] = ["--stopped-status 76", "--give-up-after 1s --count 2"]
        .map(|options| scratch.start(&format!("actor --learner {address} {options}")));
    scratch.status(&address, |status| crate::harness::actor_count(status) == 3);
    for (process, code) in [(&mut stopped, 76), (&mut learner, 75)] {
        process.signal(Signal::USR1);
        assert_eq!(process.exit().code(), Some(code));
    }
    left.fail("cannot work with the learner");
    Scratch::new().run(&format!("train {TINY} --steps 2000 --stopped-status 75"));
}
