//! One test program for the crate: each links libtorch, which takes a while.

mod codec;
mod evaluation;
mod model_file;
mod network;
mod rules;
mod settings;
mod views;

use proptest::test_runner::{Config, RngSeed};
use rand::{SeedableRng, seq::IteratorRandom};
use rand_pcg::Pcg64Mcg;
use snakepit_common::game::{Frame, Game, Outcome};
use snakepit_common::settings::{Rules, Settings};

fn preset(name: &str, changes: &[&str]) -> Settings {
    Settings::preset(name, changes).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `snake` is head first.
fn frame(rules: &Rules, snake: &[[usize; 2]], apple: [usize; 2]) -> Frame {
    let cell = |&[x, y]: &[usize; 2]| rules.grid().cell(x, y).unwrap();
    Frame::new(rules.grid(), &snake.iter().map(cell).collect::<Vec<_>>(), cell(&apple)).unwrap()
}

/// The boards of a game of random moves that avoid collisions while they can.
fn wander(rules: Rules, seed: u64) -> Vec<Frame> {
    let (mut game, mut rng) = (Game::new(rules, seed), Pcg64Mcg::seed_from_u64(seed));
    let mut frames = vec![game.frame().clone()];
    while let Some(action) =
        (0..rules.actions.count()).filter(|&action| !game.collides(action)).choose(&mut rng)
    {
        if matches!(game.step(action), Outcome::Ended(_)) {
            break;
        }
        frames.push(game.frame().clone());
    }
    frames
}
