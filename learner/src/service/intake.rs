//! Checks everything in a tick before it reaches the replay.

use anyhow::{Context, Result, ensure};
use snakepit_common::game::{End, Frame, Outcome, codec};
use snakepit_common::settings::Settings;
use snakepit_proto::{Tick, move_bits};

use crate::replay::{Moves, Step};

/// One stream's games, as far as its ticks have told them.
pub struct Intake {
    settings: Settings,
    /// `None` where a game has just ended.
    boards: Vec<Option<Frame>>,
}

#[derive(Debug)]
pub struct Checked {
    pub moves: Moves,
    /// Of the games that ended, practice games aside.
    pub scores: Vec<u16>,
}

impl Intake {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: *settings, boards: Vec::new() }
    }

    /// The size of the largest tick that can pass.
    pub fn max_tick_bytes(settings: &Settings) -> usize {
        settings.actors.games * (codec::max_bytes(settings.game.grid()) + 13) + 1024
    }

    pub fn check(&mut self, tick: &Tick) -> Result<Checked> {
        let (count, most) = (tick.moves.len(), self.settings.actors.games);
        ensure!((1..=most).contains(&count), "a tick has {count} moves, but must have 1 to {most}");
        ensure!(tick.rewards.len() == count, "a tick has {count} moves, but {} rewards", tick.rewards.len());
        let values = if self.settings.replay.is_prioritised() { count } else { 0 };
        for list in [&tick.taken_values, &tick.best_values] {
            ensure!(list.len() == values, "a tick has {} values, but must have {values}", list.len());
            ensure!(list.iter().all(|value| value.is_finite()), "a value is not finite");
        }

        self.boards.resize(count, None);
        let frames = Vec::with_capacity(count * Frame::size(self.settings.game.grid()));
        let mut checked =
            Checked { moves: Moves { steps: Vec::with_capacity(count), frames }, scores: Vec::new() };
        let mut bytes = tick.frames.as_slice();
        for game in 0..count {
            self.check_game(tick, game, &mut bytes, &mut checked).with_context(|| format!("game {game}"))?;
        }
        ensure!(bytes.is_empty(), "there are more frames than moves");
        Ok(checked)
    }

    fn check_game(
        &mut self,
        tick: &Tick,
        game: usize,
        bytes: &mut &[u8],
        checked: &mut Checked,
    ) -> Result<()> {
        let rules = &self.settings.game;
        let (frame, starts_game) = codec::decode(rules.grid(), self.boards[game].take(), bytes)?;
        let (bits, reward) = (tick.moves[game], tick.rewards[game]);
        let action = bits & move_bits::ACTION;
        ensure!(usize::from(action) < rules.actions.count(), "there is no action {action}");
        let score = frame.length().checked_sub(rules.start_length).context("the snake is too short")?;

        const WON: u8 = move_bits::ENDED | move_bits::WON;
        let ending = bits & !(move_bits::ACTION | move_bits::PRACTICE);
        let outcomes: &[Outcome] = match ending {
            0 => &[Outcome::Moved, Outcome::Ate],
            move_bits::ENDED => &[Outcome::Ended(End::Body)],
            WON if score + 1 == rules.full_score() => &[Outcome::Ended(End::Won)],
            _ => anyhow::bail!("the move's flags, {bits}, are not possible"),
        };
        let is_possible = outcomes.iter().any(|&outcome| self.settings.rewards.of(outcome) == reward);
        ensure!(is_possible, "the move cannot have the reward {reward}");

        let ends_game = ending != 0;
        if ends_game && bits & move_bits::PRACTICE == 0 {
            checked.scores.push(score as u16 + u16::from(ending == WON));
        }
        let [taken_value, best_value] = [&tick.taken_values, &tick.best_values]
            .map(|values| values.get(game).copied().unwrap_or_default());
        checked.moves.steps.push(Step { starts_game, action, reward, ends_game, taken_value, best_value });
        checked.moves.frames.extend_from_slice(frame.values());
        self.boards[game] = (!ends_game).then_some(frame);
        Ok(())
    }
}
