//! Sample positions, for checking one computation against another.

use rand::{SeedableRng, seq::IteratorRandom};
use rand_pcg::Pcg64Mcg;

use crate::{Board, Game, Outcome, Rules};

/// The boards of one game of random moves, which avoid collisions while they can.
pub fn wander(rules: Rules, seed: u64) -> Vec<Board> {
    let (mut game, mut rng) = (Game::new(rules, seed), Pcg64Mcg::seed_from_u64(seed));
    let mut boards = vec![game.board().clone()];
    while let Some(action) =
        (0..rules.actions.count()).filter(|&action| !game.collides(action)).choose(&mut rng)
        && !matches!(game.step(action), Outcome::Ended(_))
    {
        boards.push(game.board().clone());
    }
    boards
}
