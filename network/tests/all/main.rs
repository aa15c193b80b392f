//! The network, its back ends, its file, and greedy play.

mod evaluation;
mod model_file;
mod network;
mod shipped;
#[cfg(feature = "torch")]
mod twins;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use snakepit_common::settings::{Design, Settings};
use snakepit_game::{Board, wander};
use snakepit_network::{Layout, Trainable};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

/// Any view, board, layers and batch.
fn any_settings() -> impl Strategy<Value = Settings> {
    let views = select(vec![
        ("quick", "local", "none"),
        ("quick", "local", "none"),
        ("quick", "local", "none"),
        ("quick", "wrapped", "none"),
        ("quick", "head-centred", "none"),
        ("pixels", "centred-grey", "none"),
        ("pixels", "centred-grey", "nature"),
        ("pixels", "grey", "nature"),
        ("pixels", "grey", "pooled"),
        ("pixels", "binary", "pooled"),
    ]);
    let layers = (select(vec![8, 13, 16, 48, 64, 100, 128]), 1..4, any::<[bool; 2]>());
    (views, [4..11, 4..11], 1..4, layers, 2..150).prop_map(
        |((preset, kind, convolutions), [across, down], stack, (width, depth, [norm, dueling]), batch)| {
            let batch = if preset == "pixels" { 2 + batch / 4 } else { batch };
            let changes = format!(
                "view.kind={kind} view.stack={stack} game.width={across} game.height={down} \
                 network.convolutions={convolutions} network.width={width} network.depth={depth} \
                 network.layer_norm={norm} network.dueling={dueling} network.init=uniform \
                 update.batch_size={batch} update.weight_decay=0.5"
            );
            Settings::preset(preset, &changes.split(' ').collect::<Vec<_>>()).unwrap()
        },
    )
}

/// So many stacks of boards, one after another.
fn boards(design: &Design, count: usize, seed: u64) -> Vec<Board> {
    let all = (seed..).flat_map(|seed| wander(design.game, seed)).step_by(3);
    all.take(count * design.view.stack).collect()
}

fn states(design: &Design, count: usize, seed: u64) -> Vec<i16> {
    let mut states = vec![0; count * design.sizes().state];
    for (frame, board) in states.chunks_mut(design.sizes().frame).zip(boards(design, count, seed)) {
        design.view.kind.capture(&board, frame);
    }
    states
}

/// The first parameters, with the norms' ones and zeros stirred so that they matter too.
fn parameters(design: &Design) -> Vec<f32> {
    let (layout, mut numbers) = (Layout::new(design), Layout::new(design).initial(1));
    let norms = layout.parameters.iter().filter(|parameter| parameter.name.starts_with("norm"));
    norms.flat_map(|norm| norm.range.clone()).for_each(|i| numbers[i] += 0.3 * (i as f32).sin());
    numbers
}

/// The slope of a made-up loss, which is linear in the values.
fn slope(row: usize, action: usize) -> f32 {
    ((row * 4 + action) as f32).cos()
}

/// Returns the values from before the step.
fn descend(network: &mut dyn Trainable, states: &[i16], rate: f64) -> Vec<f32> {
    let (mut values, slopes) = (Vec::new(), |row: usize, _: &[f32], slopes: &mut [f32]| {
        slopes.iter_mut().enumerate().for_each(|(action, it)| *it = slope(row, action));
    });
    network.descend(states, &slopes, rate, &mut values).unwrap();
    values
}

/// The length of the difference, over that of `expected`.
fn distance(found: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let squares = |numbers: &mut dyn Iterator<Item = f32>| numbers.map(|x| f64::from(x).powi(2)).sum::<f64>();
    let difference = squares(&mut found.iter().zip(expected).map(|(a, b)| a - b));
    (difference / squares(&mut expected.iter().copied()).max(1e-30)).sqrt()
}
