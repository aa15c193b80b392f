//! Greedy games under a model's own rules: the network's best action and nothing else.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::game::{End, Frame, Outcome, derive_seed};
use crate::hardware;
use crate::policy::{Player, Policy, best_action};
use crate::settings::Design;

/// The seed of the games that results are reported on. No model is ever chosen on them.
pub const FRESH_SEED: u64 = 0;

/// One finished game. Its JSON is a line of `eval --transcripts`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Transcript {
    pub width: usize,
    pub height: usize,
    pub snake: Vec<[usize; 2]>,
    pub apples: Vec<[usize; 2]>,
    pub moves: String,
    pub score: usize,
    pub end: End,
}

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
    pub kind: Kind,
    pub games: usize,
    pub seed: u64,
    pub threads: usize,
    /// Asked between moves; true abandons the games.
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Evaluation<'_> {
    /// `None` if cancelled.
    pub fn score(&self, parameters: &Tensor) -> Option<Score> {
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
        parameters: &Tensor,
        mut finished: impl FnMut(usize, Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let (next_game, stopped) = (&AtomicUsize::new(0), &AtomicBool::new(false));
        let (sender, transcripts) = std::sync::mpsc::sync_channel(1024);
        std::thread::scope(|scope| {
            for _ in 0..self.threads.min(self.games) {
                let (parameters, sender) = (parameters.shallow_clone(), sender.clone());
                scope.spawn(move || {
                    hardware::use_threads(1);
                    let policy = Policy::new(self.design, &parameters, self.kind);
                    let at_once = policy.batch_limit().min(self.games.div_ceil(self.threads));
                    let mut numbers = std::iter::repeat_with(|| next_game.fetch_add(1, Relaxed))
                        .take_while(|&number| number < self.games)
                        .map(|number| Recorded::start(self.design, self.seed, number));
                    let mut games = Vec::new();
                    loop {
                        games.extend(numbers.by_ref().take(at_once - games.len()));
                        if games.is_empty() || stopped.load(Relaxed) || (self.cancelled)() {
                            return;
                        }
                        self.move_all(&policy, &mut games, |ended| drop(sender.send(ended)));
                    }
                });
            }
            drop(sender);
            let result = transcripts.into_iter().try_for_each(|(number, game)| finished(number, game));
            stopped.store(true, Relaxed);
            result
        })
    }

    fn move_all(&self, policy: &Policy, games: &mut Vec<Recorded>, ended: impl Fn((usize, Transcript))) {
        let values = policy.values(games.iter().map(|game| &game.player));
        let mut actions = values.chunks(self.design.game.actions.count()).map(best_action);
        games.retain_mut(|game| {
            let transcript = actions.next().and_then(|action| game.step(action));
            transcript.map(|transcript| ended((game.number, transcript))).is_none()
        });
    }
}

struct Recorded {
    number: usize,
    player: Player,
    start: Frame,
    apples: Vec<usize>,
    moves: String,
}

impl Recorded {
    fn start(design: &Design, seed: u64, number: usize) -> Self {
        let player = Player::start(design, derive_seed(seed, number as u64));
        let start = player.game().frame().clone();
        Self { number, player, apples: vec![start.apple()], start, moves: String::new() }
    }

    /// Gives the transcript when the move ends the game.
    fn step(&mut self, action: usize) -> Option<Transcript> {
        self.moves.push(self.player.game().direction(action).letter());
        match self.player.step(action) {
            Outcome::Moved => None,
            Outcome::Ate => {
                self.apples.push(self.player.game().frame().apple());
                None
            }
            Outcome::Ended(end) => Some(self.transcript(end)),
        }
    }

    fn transcript(&mut self, end: End) -> Transcript {
        let grid = self.start.grid();
        let places = |cells: &[usize]| cells.iter().map(|&cell| grid.xy(cell)).collect();
        Transcript {
            width: grid.width,
            height: grid.height,
            snake: places(&self.start.snake()),
            apples: places(&self.apples),
            moves: std::mem::take(&mut self.moves),
            score: self.player.game().score(),
            end,
        }
    }
}
