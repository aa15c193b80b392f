//! Many greedy games, over several threads, and their score.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use snakepit_common::settings::Design;
use snakepit_game::{End, Transcript};

use crate::greedy::Greedy;

/// The seed of the games that results are reported on. No model is ever chosen on them.
pub const FRESH_SEED: u64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub games: usize,
    pub mean_score: f64,
    pub max_score: usize,
    pub win_rate: f64,
}

impl Score {
    /// Takes each game's score and end.
    pub fn of(games: &[(usize, End)]) -> Self {
        let mean = |total: usize| total as f64 / games.len() as f64;
        Self {
            games: games.len(),
            mean_score: mean(games.iter().map(|game| game.0).sum()),
            max_score: games.iter().map(|game| game.0).max().unwrap_or(0),
            win_rate: mean(games.iter().filter(|game| game.1 == End::Won).count()),
        }
    }
}

pub struct Evaluation<'a> {
    pub design: &'a Design,
    pub games: usize,
    pub seed: u64,
    pub threads: usize,
    /// Asked between moves; true abandons the games.
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Evaluation<'_> {
    /// `None` if cancelled.
    pub fn score(&self, parameters: &[f32]) -> Option<Score> {
        let mut games = Vec::new();
        let Ok(()) = self.play(parameters, |_, game| {
            games.push((game.score, game.end));
            Ok::<_, Infallible>(())
        });
        (games.len() == self.games).then(|| Score::of(&games))
    }

    /// Hands each game to `finished` with its number, in the order in which they end. A game's
    /// apples depend only on the seed and its number.
    pub fn play<E>(
        &self,
        parameters: &[f32],
        mut finished: impl FnMut(usize, Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let (next_game, stopped) = (&AtomicUsize::new(0), &AtomicBool::new(false));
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
                            .for_each(|number| greedy.start(self.seed, number));
                        if greedy.is_empty() || stopped.load(Relaxed) || (self.cancelled)() {
                            return;
                        }
                        greedy.think();
                        greedy.advance();
                        greedy.remove_ended(|number, game| drop(sender.send((number, game))));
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
