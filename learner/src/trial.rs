//! Updates on made-up games, to time a back end and to check it against another.

use std::time::{Duration, Instant};

use anyhow::Result;
use snakepit_common::settings::Settings;
use snakepit_game::wander;
use snakepit_network::Backend;

use crate::replay::{Moves, Replay, Step};
use crate::update::Updater;

const STEPS: usize = 2000;
/// Enough that a CUDA graph is recorded, and then replayed.
const FIRST_UPDATES: usize = 6;
const TIMED: Duration = Duration::from_millis(250);

pub struct Trial {
    pub updates_per_second: f64,
    /// A moving average over the first updates, which are the same on any back end.
    gradient: Vec<f32>,
}

impl Trial {
    pub fn run(settings: &Settings, backend: Backend) -> Result<Self> {
        let mut settings = *settings;
        // Priorities would let rounding change the draws. So small a replay would flatter the target
        // network's memory of its values, which is therefore left too short to be used.
        (settings.replay.capacity, settings.replay.priority_exponent) = (STEPS, 0.0);
        (settings.actors.games, settings.update.target_sync_steps) =
            (1, settings.update.target_sync_steps.min(1));
        settings.update.steps_per_update = 2;
        let (mut updater, mut replay) = (Updater::new(&settings, backend, 0)?, filled(&settings));
        (0..FIRST_UPDATES).try_for_each(|_| updater.update(&mut replay, 0.0))?;
        let (gradient, started, mut updates) = (updater.mean_gradient(), Instant::now(), 0);
        while started.elapsed() < TIMED {
            updater.update(&mut replay, 0.0)?;
            updates += 1;
        }
        Ok(Self { updates_per_second: f64::from(updates) / started.elapsed().as_secs_f64(), gradient })
    }

    /// The distance between the two gradients, over the length of `other`'s.
    pub fn difference_from(&self, other: &Self) -> f64 {
        let pairs = self
            .gradient
            .iter()
            .zip(&other.gradient)
            .map(|(&ours, &theirs)| (f64::from(ours), f64::from(theirs)));
        let (apart, length) =
            pairs.fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b).powi(2), sums.1 + b * b));
        (apart / length).sqrt()
    }
}

fn filled(settings: &Settings) -> Replay {
    let mut replay = Replay::new(settings);
    let games = (0..).flat_map(|seed| wander(settings.game, seed).into_iter().enumerate());
    for (number, board) in games.take(STEPS) {
        let mut frames = vec![0; settings.design().sizes().frame];
        settings.view.kind.capture(&board, &mut frames);
        let (action, reward, gamma) =
            ((number % 3) as u8, f32::from(board.hunger() == 0), settings.update.gamma as f32);
        let steps = vec![Step { starts_game: number == 0, action, reward, gamma, ..Step::default() }];
        replay.insert(0, Moves { steps, frames });
    }
    replay
}
