//! Many greedy games, over several threads, and their score.

mod score;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

pub use score::{Score, Tally};
use snakepit_common::settings::Design;
use snakepit_game::Transcript;

use crate::greedy::Greedy;

/// The seed of the games that results are reported on. No model is ever chosen on them.
pub const FRESH_SEED: u64 = 0;

/// A game that can be played again, move for move.
#[derive(Clone)]
pub struct Rematch {
    pub parameters: Vec<f32>,
    /// The training behind those weights.
    pub steps: u64,
    pub seed: u64,
    pub number: usize,
}

pub struct Evaluation<'a> {
    pub design: &'a Design,
    pub games: usize,
    pub seed: u64,
    pub threads: usize,
    /// Asked between moves, with the games that have ended and their whole number. False abandons them.
    pub goes_on: &'a (dyn Fn(usize, usize) -> bool + Sync),
}

impl Evaluation<'_> {
    /// `None` if abandoned.
    pub fn tally(&self, parameters: &[f32]) -> Option<Tally> {
        let mut tally = Tally::new(&self.design.game);
        let Ok(()) = self.play(parameters, 0, |number, game| {
            tally.add(number, &game);
            Ok::<_, Infallible>(())
        });
        (tally.games == self.games).then_some(tally)
    }

    /// As [`Self::play`], in the order of the games' numbers.
    pub fn play_in_order<E>(
        &self,
        parameters: &[f32],
        first: usize,
        mut finished: impl FnMut(usize, Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut next, mut early) = (first, BTreeMap::new());
        self.play(parameters, first, |number, game| {
            early.insert(number, game);
            while let Some(game) = early.remove(&next) {
                finished(next, game)?;
                next += 1;
            }
            Ok(())
        })
    }

    /// Hands each game to `finished` with its number, counted from `first`, in the order in which
    /// they end. A game's apples depend only on the seed and its number.
    pub fn play<E>(
        &self,
        parameters: &[f32],
        first: usize,
        mut finished: impl FnMut(usize, Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let (next_game, ended, stopped) =
            (&AtomicUsize::new(0), &AtomicUsize::new(0), &AtomicBool::new(false));
        let (sender, transcripts) = std::sync::mpsc::sync_channel(1024);
        std::thread::scope(|scope| {
            for _ in 0..self.threads.min(self.games) {
                let sender = sender.clone();
                scope.spawn(move || {
                    let mut greedy = Greedy::new(self.design, parameters);
                    let at_once = greedy.batch_limit().min(self.games.div_ceil(self.threads));
                    let mut numbers = std::iter::repeat_with(|| next_game.fetch_add(1, Relaxed))
                        .take_while(|&number| number < self.games);
                    loop {
                        numbers
                            .by_ref()
                            .take(at_once - greedy.len())
                            .for_each(|number| greedy.start(self.seed, first + number));
                        if greedy.is_empty()
                            || stopped.load(Relaxed)
                            || !(self.goes_on)(ended.load(Relaxed), self.games)
                        {
                            return;
                        }
                        greedy.think();
                        greedy.advance();
                        greedy.remove_ended(|number, game| {
                            ended.fetch_add(1, Relaxed);
                            let _ = sender.send((number, game));
                        });
                    }
                });
            }
            drop(sender);
            let result = transcripts.into_iter().try_for_each(|(number, game)| finished(number, game));
            stopped.store(true, Relaxed);
            result
        })
    }
}
