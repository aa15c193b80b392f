//! Whole updates. Most replays hold one transition, so that no test depends on what is drawn.

use snakepit_game::Game;
use snakepit_network::cpu::CpuNetwork;

use super::*;
use crate::replay::{Moves, Step};

const RATE: f64 = 1e-3;
const CPU: Backend = Backend::Cpu { threads: 1 };

fn settings(changes: &[&str]) -> Settings {
    let small = ["network.width=32", "update.batch_size=16", "update.n_step=1", "update.action_gap=0"];
    Settings::preset("quick", &[&small, changes].concat()).unwrap()
}

fn step() -> Step {
    Step { gamma: 0.5, ..Step::default() }
}

/// Parameters that favour one action, through the head's biases, which come last.
fn favouring(settings: &Settings, action: usize) -> Vec<f32> {
    let mut parameters = Layout::new(&settings.design()).initial(action as u64);
    *parameters.iter_mut().nth_back(2 - action).unwrap() = 5.0;
    parameters
}

/// Of game 0, after so many moves straight on.
fn frame(settings: &Settings, moves: usize) -> Vec<i16> {
    let (mut game, mut frame) = (Game::new(settings.game, 0), vec![0; settings.design().sizes().frame]);
    for _ in 0..moves {
        game.step(1);
    }
    settings.view.kind.capture(game.board(), &mut frame);
    frame
}

fn values(settings: &Settings, parameters: &[f32], moves: usize) -> Vec<f32> {
    let mut values = Vec::new();
    CpuNetwork::with_parameters(&settings.design(), parameters).compute(&frame(settings, moves), &mut values);
    values
}

/// The transition is the first move of game 0, straight on, for a reward of 3.
fn start(settings: &Settings) -> (Updater, Replay) {
    let (mut updater, mut replay) = (Updater::new(settings, CPU, 0).unwrap(), Replay::new(settings));
    updater.online.network().set_parameters(&favouring(settings, 0));
    updater.target.set_parameters(&favouring(settings, 2));
    for moves in 0..2 {
        let steps = vec![Step { starts_game: moves == 0, action: 1, reward: 3.0, ..step() }];
        replay.insert(0, Moves { steps, frames: frame(settings, moves) });
    }
    (updater, replay)
}

fn parameters_after(updater: &mut Updater, replay: &mut Replay, updates: usize) -> Vec<f32> {
    (0..updates).for_each(|_| updater.update(replay, RATE).unwrap());
    updater.online.network().parameters()
}

#[test]
fn the_loss_and_the_new_priority_use_the_networks_that_the_settings_name() {
    let plain = settings(&[]);
    let (online, target) = (favouring(&plain, 0), favouring(&plain, 2));
    let (now, online_next, target_next) =
        (values(&plain, &online, 0), values(&plain, &online, 1), values(&plain, &target, 1));
    assert_eq!((best_action(&online_next), best_action(&target_next)), (0, 2));
    assert!(now[0] - now[1] > 2.0);
    let cases = [
        ("update.double=true", 0.5 * target_next[0]),
        ("update.double=false", 0.5 * target_next[2]),
        ("update.target_sync_steps=0", 0.5 * online_next[0]),
        ("update.action_gap=0.25", 0.5 * target_next[0] - 0.25 * 2.0),
    ];
    for (change, later) in cases {
        let ((mut updater, mut replay), error) = (start(&settings(&[change])), 3.0 + later - now[1]);
        updater.update(&mut replay, RATE).unwrap();
        let loss = updater.take_figures().unwrap().loss;
        assert!(
            (loss / f64::from(error * error) - 1.0).abs() < 1e-4,
            "{change}: {loss} is not {error} squared"
        );
        assert!((replay.priority(0) - error.abs() - 0.01).abs() < 1e-4, "{change}");
    }
}

#[test]
fn only_transitions_that_go_on_add_a_next_value() {
    let settings = settings(&["update.batch_size=200", "update.double=false", "replay.priority_exponent=0"]);
    let (mut updater, mut replay) = start(&settings);
    let steps = vec![Step { starts_game: true, ends_game: true, reward: -7.0, ..step() }];
    replay.insert(1, Moves { steps, frames: frame(&settings, 2) });
    updater.update(&mut replay, RATE).unwrap();

    let expected = [-7.0, 3.0 + 0.5 * values(&settings, &favouring(&settings, 2), 1)[2]];
    assert!((60..140).contains(&updater.batch.going_on.len()));
    for (transition, target) in updater.batch.transitions.iter().zip(&updater.targets) {
        assert!((target - expected[usize::from(transition.action)]).abs() < 1e-4);
    }
}

#[test]
fn half_of_a_mirrored_batch_turns_the_other_way() {
    let (settings, mut batch) = (settings(&["update.mirror=true", "update.batch_size=2"]), Batch::default());
    let mut replay = Replay::new(&settings);
    for moves in 0..2 {
        replay.insert(0, Moves { steps: vec![step()], frames: frame(&settings, moves) });
    }
    batch.draw(&mut replay, &settings, &mut Pcg64Mcg::seed_from_u64(0));
    assert_eq!([0, 1].map(|row| batch.transitions[row].action), [2, 0]);
    for (states, moves) in [(batch.states, 0), (batch.next_states, 1)] {
        let mut mirrored = frame(&settings, moves);
        settings.view.kind.mirror(settings.game.grid(), &mut mirrored);
        assert_eq!(states, [mirrored, frame(&settings, moves)].concat());
    }
}

#[test]
fn remembered_target_values_last_only_until_a_sync_or_their_frames_end() {
    let mut settings = settings(&["update.steps_per_update=1", "update.double=false"]);
    (settings.replay.capacity, settings.actors.games) = (2, 1);
    assert!(Target::bytes(&settings) > 0);
    let (mut updater, mut replay) = start(&settings);
    let check = |updater: &mut Updater, replay: &mut Replay, moves| {
        parameters_after(updater, replay, 2);
        let next = values(&settings, &updater.target.parameters(), moves);
        assert!((updater.targets[0] - 3.0 - 0.5 * next[best_action(&next)]).abs() < 1e-4);
    };
    check(&mut updater, &mut replay, 1);
    updater.sync_target();
    assert_eq!(updater.target.parameters(), updater.online.network().parameters());
    check(&mut updater, &mut replay, 1);
    for moves in 2..4 {
        replay.insert(
            0,
            Moves { steps: vec![Step { reward: 3.0, ..step() }], frames: frame(&settings, moves) },
        );
    }
    check(&mut updater, &mut replay, 3);
}

#[test]
fn a_restored_updater_makes_the_same_updates() {
    let (settings, mut saved) = (settings(&[]), Tensors::default());
    let (mut original, mut replay) = start(&settings);
    parameters_after(&mut original, &mut replay, 40);
    original.save(&mut saved).unwrap();
    let mut restored = Updater::new(&settings, CPU, 5).unwrap();
    restored.restore(&mut saved, 40).unwrap();
    assert_eq!(
        parameters_after(&mut restored, &mut replay, 5),
        parameters_after(&mut original, &mut replay, 5)
    );
    assert_eq!(restored.average().unwrap(), original.average().unwrap());
}

#[test]
fn a_restarted_updater_makes_the_updates_of_a_new_one() {
    let settings = settings(&[]);
    let (mut used, mut replay) = start(&settings);
    parameters_after(&mut used, &mut replay, 40);
    used.restart(5);
    let mut new = Updater::new(&settings, CPU, 5).unwrap();
    assert_eq!(parameters_after(&mut used, &mut replay, 5), parameters_after(&mut new, &mut replay, 5));
    assert_eq!(used.average().unwrap(), new.average().unwrap());
}

#[test]
fn nothing_leaves_an_updater_that_has_diverged() {
    let (mut updater, mut replay) = start(&settings(&[]));
    updater.target.set_parameters(&vec![1e30; updater.online.network().parameters().len()]);
    let errors = [
        updater.update(&mut replay, RATE).err(),
        updater.weights(1).err(),
        updater.average().err(),
        updater.save(&mut Tensors::default()).err(),
    ];
    assert!(errors.into_iter().all(|error| error.unwrap().to_string().contains("no longer finite")));
}
