use rustix::process::{Signal, kill_process};

use crate::harness::{Scratch, TINY, actor_count, eventually, living_status, number};

#[test]
fn train_replaces_a_dead_actor_and_leaves_none_behind_when_killed() {
    let scratch = Scratch::new();
    let train = scratch.start(&format!("train {TINY} --actors 2"));
    train.wait_for_log("\"local-2\" (local) joined");
    let victim = train.children()[0];
    kill_process(victim, Signal::KILL).unwrap();
    let actors = eventually("a new actor", || {
        Some(train.children()).filter(|now| now.len() == 2 && !now.contains(&victim))
    });
    // A frozen actor cannot notice that its socket has closed.
    kill_process(actors.into_iter().min_by_key(|pid| pid.as_raw_pid()).unwrap(), Signal::STOP).unwrap();
    let actors = train.children();
    train.signal(Signal::KILL);
    eventually("the actors to die", || actors.iter().all(|&pid| living_status(pid).is_none()).then_some(()));
}

#[test]
fn an_actor_outlives_its_learner_and_takes_the_next_runs_settings() {
    let scratch = Scratch::new();
    let (first, address) = scratch.learner("");
    let mut actor = scratch.start(&format!("actor --learner {address}"));
    scratch.status(&address, |status| number(&status["updates"]) > 0.0);
    drop(first);
    actor.wait_for_log("waiting for the learner");

    let other = TINY.replace("--run-dir run", "--run-dir other");
    scratch.run(&format!(
        "learner {other} --listen {address} --steps 3000 --set game.width=7 --set view.stack=2"
    ));
    actor.succeed();
}

#[test]
fn a_frozen_actor_is_dropped_and_rejoins_when_it_thaws() {
    let scratch = Scratch::new();
    let (_learner, address) = scratch.learner("--time 1h");
    let actor = scratch.start(&format!("actor --learner {address}"));
    scratch.status(&address, |status| actor_count(status) == 1);
    actor.signal(Signal::STOP);
    let steps = number(&scratch.status(&address, |status| actor_count(status) == 0)["steps"]);
    actor.signal(Signal::CONT);
    scratch.status(&address, |status| number(&status["steps"]) > steps);
}

#[test]
fn a_run_that_diverges_stops_and_leaves_a_sound_checkpoint() {
    let scratch = Scratch::new();
    let wild = "--set network.layer_norm=false --set network.depth=16 --set network.width=256";
    scratch.refuses(&format!("train {TINY} {wild} --set update.learning_rate=1"), "no longer finite");
    scratch.run(&format!("train {TINY} {wild} --steps 2000 --set update.learning_rate=1e-4"));
}

#[test]
fn a_stopped_child_is_replaced_and_the_others_go_on() {
    let scratch = Scratch::new();
    let (_learner, address) = scratch.learner("--time 1h");
    let fleet = scratch.start(&format!("actor --learner {address} --count 2"));
    scratch.status(&address, |status| actor_count(status) == 2);
    let before = fleet.children();
    kill_process(before[0], Signal::TERM).unwrap();
    let after = eventually("a new actor", || {
        Some(fleet.children()).filter(|now| now.len() == 2 && !now.contains(&before[0]))
    });
    assert!(after.contains(&before[1]));
}

#[test]
fn a_frozen_child_is_replaced_even_if_it_is_the_only_one() {
    let scratch = Scratch::new();
    let train = scratch.start(&format!("train {TINY} --time 1h --actors 1"));
    train.wait_for_log("joined");
    let frozen = train.children()[0];
    kill_process(frozen, Signal::STOP).unwrap();
    eventually("a new actor", || (train.log().matches("joined").count() == 2).then_some(()));
    assert!(living_status(frozen).is_none());
}

#[test]
fn a_child_that_fails_at_every_start_ends_the_command_after_saving() {
    let scratch = Scratch::new();
    let mut train = scratch.start(&format!("train {TINY} --time 1h --actors 1 --set checkpoint.interval=1m"));
    eventually("a model", || scratch.path("run/best.safetensors").exists().then_some(()));
    eventually("the end", || {
        train.children().into_iter().for_each(|child| kill_process(child, Signal::KILL).unwrap_or_default());
        train.log().contains("error:").then_some(())
    });
    train.fail("fails at every start: signal: 9");
    assert!(scratch.model("run/checkpoint.safetensors").about.steps > 0);
}
