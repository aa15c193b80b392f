//! Checks everything in a tick, and turns it into the replay's frames and rewards.

use anyhow::{Context, Result, ensure};
use snakepit_common::settings::{Rewards, Settings};
use snakepit_game::{Board, End, Outcome};
use snakepit_proto::codec::{self, Move};
use snakepit_proto::{Grant, Tick};

use crate::replay::{Moves, Step};

/// One stream's games, as far as its ticks have told them.
pub struct Intake {
    settings: Settings,
    /// `None` where a game has just ended.
    boards: Vec<Option<Board>>,
    /// Each board's, which is too slow to work out for every move.
    paces: Vec<f64>,
    /// As they stand now.
    rewards: Rewards,
}

#[derive(Debug)]
pub struct Checked {
    pub moves: Moves,
    /// Of the whole games that ended on the run's own board.
    pub scores: Vec<u16>,
}

impl Intake {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: *settings, boards: Vec::new(), paces: Vec::new(), rewards: settings.rewards }
    }

    /// The size of the largest tick that can pass.
    pub fn max_tick_bytes(settings: &Settings) -> usize {
        settings.actors.games * (codec::max_bytes(settings.boards.largest(settings.game.grid())) + 9) + 1024
    }

    /// `grant` is the stream's newest.
    pub fn check(&mut self, tick: &Tick, grant: &Grant) -> Result<Checked> {
        let (count, most) = (tick.moves.len(), self.settings.actors.games);
        ensure!((1..=most).contains(&count), "a tick has {count} moves, but must have 1 to {most}");
        let values = if self.settings.replay.is_prioritised() { count } else { 0 };
        for list in [&tick.taken_values, &tick.best_values] {
            ensure!(list.len() == values, "a tick has {} values, but must have {values}", list.len());
            ensure!(list.iter().all(|value| value.is_finite()), "a value is not finite");
        }

        self.boards.resize(count, None);
        self.paces.resize(count, 1.0);
        self.rewards = self.settings.rewards.at(grant.steps, grant.progress);
        let frame_size = self.settings.design().sizes().frame;
        let (mut steps, mut frames, mut scores) =
            (Vec::with_capacity(count), vec![0; count * frame_size], Vec::new());
        let mut bytes = tick.frames.as_slice();
        for (game, frame) in frames.chunks_exact_mut(frame_size).enumerate() {
            let step = self.check_game(tick, game, &mut bytes, frame, &mut scores);
            steps.push(step.with_context(|| format!("game {game}"))?);
        }
        ensure!(bytes.is_empty(), "there are more frames than moves");
        Ok(Checked { moves: Moves { steps, frames }, scores })
    }

    #[inline]
    fn check_game(
        &mut self,
        tick: &Tick,
        game: usize,
        bytes: &mut &[u8],
        frame: &mut [i16],
        scores: &mut Vec<u16>,
    ) -> Result<Step> {
        let (rules, place) = (&self.settings.game, &mut self.boards[game]);
        let (board, starts_game) = codec::decode(place, bytes)?;
        let (grid, pace) = (board.grid(), &mut self.paces[game]);
        if starts_game {
            ensure!(self.settings.boards.allows(grid, rules.grid()), "this run does not play on {grid}");
            *pace = self.settings.boards.pace(grid);
        }
        let Move { action, outcome, is_practice } = Move::decode(tick.moves[game])?;
        ensure!(usize::from(action) < rules.actions.count(), "there is no action {action}");
        let score = board.length().checked_sub(rules.start_length).context("the snake is too short")?;
        let has_won = outcome == Outcome::Ended(End::Won);
        ensure!(!has_won || board.length() + 1 == grid.area(), "the move's flags say that it won too soon");
        self.settings.view.kind.capture(board, frame);

        let ends_game = matches!(outcome, Outcome::Ended(_));
        if ends_game {
            *place = None;
            scores
                .extend((!is_practice && grid == rules.grid()).then_some(score as u16 + u16::from(has_won)));
        }
        let [taken_value, best_value] = [&tick.taken_values, &tick.best_values]
            .map(|values| values.get(game).copied().unwrap_or_default());
        Ok(Step {
            starts_game,
            ends_game,
            action,
            reward: self.rewards.of(outcome, *pace),
            gamma: (1.0 - (1.0 - self.settings.update.gamma) * *pace) as f32,
            taken_value,
            best_value,
        })
    }
}
