//! Which of `eval`'s games to show, and from which move.

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use snakepit_game::End;
use snakepit_network::cores;
use snakepit_network::evaluation::Evaluation;
use snakepit_network::model::Model;

use crate::progress::style;
use crate::showing::Showing;

/// The search for a loss gives up after this many wins.
const SEARCHED_GAMES: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Selection {
    pub seed: u64,
    pub game: usize,
    /// Takes the first lost game from `game` on.
    pub only_lost: bool,
    /// Skips all but so many moves.
    pub last_moves: Option<u64>,
}

impl Selection {
    pub(crate) fn open(&self, model: &Model, bar: &ProgressBar) -> Result<Showing> {
        let number = if self.only_lost { self.find_loss(model, bar)? } else { self.game };
        let mut showing = Showing::new(&model.about.design, &model.parameters, self.seed, number);
        self.last_moves.into_iter().for_each(|moves| showing.go_to_last(moves));
        Ok(showing)
    }

    fn find_loss(&self, model: &Model, bar: &ProgressBar) -> Result<usize> {
        bar.set_style(style("{spinner} looking for a loss; {human_pos} games won so far"));
        let (design, games) = (&model.about.design, SEARCHED_GAMES);
        let evaluation =
            Evaluation { design, games, seed: self.seed, threads: cores(), goes_on: &|_, _| true };
        let searched = evaluation.play_in_order(&model.parameters, self.game, |number, game| {
            bar.inc(1);
            if game.end == End::Won { Ok(()) } else { Err(number) }
        });
        bar.finish_and_clear();
        match searched {
            Err(lost) => Ok(lost),
            Ok(()) => bail!("the model won all {games} games from number {}; try another --seed", self.game),
        }
    }
}
