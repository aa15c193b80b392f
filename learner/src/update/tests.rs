//! Whole updates. Each replay holds one transition, so that no test depends on what is drawn.

use snakepit_common::game::Game;
use snakepit_common::policy::{Player, Policy};
use tch::Device;

use super::*;
use crate::replay::{Moves, Step};

const RATE: f64 = 1e-3;

fn settings(changes: &[&str]) -> Settings {
    let small = [
        "network.width=32",
        "update.batch_size=16",
        "update.n_step=1",
        "update.gamma=0.5",
        "update.mirror=false",
        "update.action_gap=0",
    ];
    Settings::preset("quick", &[&small, changes].concat()).unwrap()
}

/// Fixed parameters that favour one action, through the head's biases, which come last.
fn favouring(settings: &Settings, action: i64) -> Tensor {
    let size = Network::new(&settings.design()).size();
    let wave = (Tensor::arange(size, (Kind::Float, Device::Cpu)) * 1.7).sin() * 0.3;
    wave.index_fill(0, &Tensor::from(size - 3 + action), 5.0)
}

fn engine(settings: &Settings, device: Device, execution: Execution) -> Engine {
    let hardware = Hardware { device, kind: Kind::Float, execution, threads: 1 };
    hardware.enter().unwrap();
    let mut engine = Engine::new(settings, hardware).unwrap();
    let mut tensors = engine.save().unwrap();
    tensors.insert("online", favouring(settings, 0));
    tensors.insert("target", favouring(settings, 2));
    engine.restore(tensors, 0, 0).unwrap();
    add_transition(&mut engine, settings);
    engine
}

/// From the first board of game 0, straight on, for a reward of 3.
fn add_transition(engine: &mut Engine, settings: &Settings) {
    let mut game = Game::new(settings.game, 0);
    for starts_game in [true, false] {
        let steps = vec![Step { starts_game, action: 1, reward: 3.0, ..Step::default() }];
        engine.replay.insert(0, &Moves { steps, frames: game.frame().values().to_vec() });
        game.step(1);
    }
}

fn values(settings: &Settings, parameters: &Tensor, moves: usize) -> Vec<f32> {
    let mut player = Player::start(&settings.design(), 0);
    for _ in 0..moves {
        player.step(1);
    }
    Policy::new(&settings.design(), parameters, Kind::Float).values([&player])
}

fn parameters_after(engine: &mut Engine, updates: usize) -> Tensor {
    (0..updates).for_each(|_| engine.update(RATE).unwrap());
    host_copy(&engine.settled_student().unwrap().parameters)
}

#[test]
fn the_loss_uses_the_networks_that_the_settings_name() {
    let plain = settings(&[]);
    let (online, target) = (favouring(&plain, 0), favouring(&plain, 2));
    let (now, online_next, target_next) =
        (values(&plain, &online, 0)[1], values(&plain, &online, 1), values(&plain, &target, 1));
    let best = snakepit_common::policy::best_action;
    assert_ne!(best(&online_next), best(&target_next));
    let cases = [
        ("update.double=true", target_next[best(&online_next)]),
        ("update.double=false", target_next[best(&target_next)]),
        ("update.target_sync_steps=0", online_next[best(&online_next)]),
    ];
    for (change, bootstrap) in cases {
        let mut engine = engine(&settings(&[change]), Device::Cpu, Execution::Eager);
        engine.update(RATE).unwrap();
        let (loss, expected) =
            (engine.take_figures().unwrap().unwrap().loss, (3.0 + 0.5 * bootstrap - now).powi(2));
        assert!((loss / f64::from(expected) - 1.0).abs() < 1e-4, "{change}: {loss} is not {expected}");
    }
}

#[test]
fn a_sync_copies_the_online_network_to_the_target() {
    let mut engine = engine(&settings(&[]), Device::Cpu, Execution::Eager);
    let online = parameters_after(&mut engine, 2);
    assert_ne!(engine.teacher.target.flat(Kind::Float), online);
    engine.sync_target();
    assert_eq!(engine.teacher.target.flat(Kind::Float), online);
}

/// Half of the draws end their game, and the teacher skips the network for most of those.
#[test]
fn only_transitions_that_go_on_add_a_next_value() {
    let settings = settings(&["update.batch_size=200", "update.double=false", "replay.priority_exponent=0"]);
    let mut engine = engine(&settings, Device::Cpu, Execution::Eager);
    let steps = vec![Step { starts_game: true, ends_game: true, reward: -7.0, ..Step::default() }];
    engine.replay.insert(1, &Moves { steps, frames: Game::new(settings.game, 1).frame().values().to_vec() });
    engine.replay.flush();

    let batch = engine.teacher.prepare(&engine.replay, &engine.online);
    let next = values(&settings, &favouring(&settings, 2), 1).into_iter().fold(f32::MIN, f32::max);
    let expected = Tensor::from_slice(&[-7.0, 3.0 + 0.5 * next]).take(&batch.actions);
    assert!((40..160).contains(&batch.actions.sum(Kind::Int64).int64_value(&[])));
    assert!(batch.targets.allclose(&expected, 1e-4, 1e-4, false));
}

#[test]
fn a_helper_changes_neither_the_gradient_nor_the_lesson() {
    let settings = settings(&["update.batch_size=7", "update.action_gap=0.5"]);
    let [alone, helped] = [None, Some(Helper::start(1).unwrap())].map(|helper| {
        let mut student = Student::new(&settings, favouring(&settings, 0), helper);
        let wave = |size: i64| Tensor::arange(size, (Kind::Float, Device::Cpu)).cos();
        let slots = Tensor::arange(7, (Kind::Int64, Device::Cpu));
        let batch = teacher::Batch {
            seen: wave(7 * 484).view([7, -1]),
            actions: slots.remainder(3),
            targets: wave(7),
            importance: wave(7).abs(),
            slots,
        };
        let lesson = student.learn(&student.online(Kind::Float), batch);
        Tensor::cat(&[student.adam.first_moment, lesson.errors, lesson.figures], 0)
    });
    assert!(alone.allclose(&helped, 1e-3, 1e-4, false));
}

fn assert_agrees_with_eager(device: Device, execution: Execution) {
    let settings = settings(&["update.double=false"]);
    let [eager, other] =
        [Execution::Eager, execution].map(|how| parameters_after(&mut engine(&settings, device, how), 12));
    assert!(!eager.allclose(&favouring(&settings, 0), 0.0, 5.0 * RATE, false));
    assert!(eager.allclose(&other, 0.0, 1e-5, false));
}

#[test]
fn pipelined_and_eager_updates_agree() {
    assert_agrees_with_eager(Device::Cpu, Execution::Pipelined);
}

#[test]
#[ignore = "needs a GPU and the cuda flavour; scripts/test includes it where there is one"]
fn graph_and_eager_updates_agree() {
    assert_agrees_with_eager(Device::Cuda(0), Execution::Graph);
}

#[test]
fn a_restored_engine_makes_the_same_updates() {
    let settings = settings(&[]);
    let mut original = engine(&settings, Device::Cpu, Execution::Eager);
    let _ = parameters_after(&mut original, 40);
    let mut restored = Engine::new(&settings, original.hardware).unwrap();
    restored.restore(original.save().unwrap(), 2, 40).unwrap();
    assert_eq!(parameters_after(&mut restored, 5), parameters_after(&mut original, 5));
    assert_eq!(restored.averaged_parameters().unwrap(), original.averaged_parameters().unwrap());
}

#[test]
fn nothing_leaves_an_engine_that_has_diverged() {
    let mut engine = engine(&settings(&[]), Device::Cpu, Execution::Eager);
    let _ = engine.teacher.target.layers.last_mut().unwrap().fill_(1e30);
    engine.update(RATE).unwrap();
    let errors = [
        engine.wire_weights().err(),
        engine.averaged_parameters().err(),
        engine.save().err(),
        engine.take_figures().err(),
    ];
    assert!(errors.into_iter().all(|error| error.unwrap().to_string().contains("no longer finite")));
}
