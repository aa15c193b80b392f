//! Many games in step.

use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray1, PyArray3, PyReadonlyArray1, PyReadwriteArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use snakepit_common::settings::Settings;
use snakepit_game::view::Observer;
use snakepit_game::{Game, Outcome, derive_seed};
use snakepit_viewer::{canvas, terminal};

use crate::raise;

/// Each game's reward, whether it has ended, and its score.
type Stepped<'py> = (Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<bool>>, Bound<'py, PyArray1<i64>>);

#[pyclass]
pub struct Games {
    settings: Settings,
    observer: Observer,
    lanes: Vec<Lane>,
    /// The seed of the next game. They count up, as `eval`'s do.
    next_seed: u64,
}

struct Lane {
    game: Game,
    state: Vec<i16>,
    has_ended: bool,
}

#[pymethods]
impl Games {
    /// `changes` are `KEY=VALUE`s over the default preset.
    #[new]
    fn new(count: usize, changes: Vec<String>) -> PyResult<Self> {
        let settings = Settings::preset("quick", &changes.iter().map(String::as_str).collect::<Vec<_>>())
            .map_err(raise)?;
        let size = settings.design().sizes().state;
        let lane = |_| Lane { game: Game::new(settings.game, 0), state: vec![0; size], has_ended: true };
        let observer = Observer::new(settings.view, settings.game.grid());
        Ok(Self { settings, observer, lanes: (0..count).map(lane).collect(), next_seed: 0 })
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.settings.view.observation_shape(self.settings.game.grid())
    }

    #[getter]
    fn bounds(&self) -> [f32; 2] {
        self.settings.view.observation_bounds()
    }

    #[getter]
    fn actions(&self) -> Vec<&'static str> {
        self.settings.game.actions.names().into()
    }

    fn seed(&mut self, seed: u64) {
        self.next_seed = derive_seed(seed, 0);
    }

    /// Starts every game again, or only those that have ended.
    fn restart(&mut self, all: bool) {
        for lane in self.lanes.iter_mut().filter(|lane| all || lane.has_ended) {
            lane.restart(&self.settings, &mut self.next_seed);
        }
    }

    /// A game that has ended starts again, instead of moving.
    fn step<'py>(&mut self, py: Python<'py>, actions: PyReadonlyArray1<i64>) -> PyResult<Stepped<'py>> {
        let (actions, count) = (actions.as_array(), self.settings.game.actions.count() as i64);
        if actions.len() != self.lanes.len() || actions.iter().any(|action| !(0..count).contains(action)) {
            let rule =
                format!("expected an action from 0 to {} for each of {} games", count - 1, self.lanes.len());
            return Err(PyValueError::new_err(rule));
        }
        let Self { settings, lanes, next_seed, .. } = self;
        let play = |(lane, &action): (&mut Lane, &i64)| {
            if lane.has_ended {
                lane.restart(settings, next_seed);
                0.0
            } else {
                lane.play(action as usize, settings)
            }
        };
        let rewards = PyArray1::from_iter(py, lanes.iter_mut().zip(actions).map(play));
        let ended = PyArray1::from_iter(py, lanes.iter().map(|lane| lane.has_ended));
        Ok((rewards, ended, PyArray1::from_iter(py, lanes.iter().map(|lane| lane.game.score() as i64))))
    }

    /// Writes each game's observation into its row of `out`, or only those of `rows`.
    #[pyo3(signature = (out, rows = None))]
    fn observe(
        &mut self,
        mut out: PyReadwriteArrayDyn<f32>,
        rows: Option<PyReadonlyArray1<bool>>,
    ) -> PyResult<()> {
        let (size, rows) =
            (self.settings.design().sizes().observation(), rows.as_ref().map(|rows| rows.as_array()));
        for (i, (lane, row)) in self.lanes.iter().zip(out.as_slice_mut()?.chunks_exact_mut(size)).enumerate()
        {
            if rows.is_none_or(|rows| rows[i]) {
                self.observer.write(&lane.state, row);
            }
        }
        Ok(())
    }

    fn text(&self, game: usize) -> String {
        terminal::text(self.lanes[game].game.board())
    }

    fn picture<'py>(&self, py: Python<'py>, game: usize) -> Bound<'py, PyArray3<u8>> {
        let ([height, width], pixels) = canvas::picture(self.lanes[game].game.board());
        Array3::from_shape_fn([height, width, 3], |(y, x, part)| pixels[y * width + x][part]).into_pyarray(py)
    }
}

impl Lane {
    fn restart(&mut self, settings: &Settings, next_seed: &mut u64) {
        (self.game, self.has_ended) = (Game::new(settings.game, *next_seed), false);
        *next_seed = next_seed.wrapping_add(1);
        settings.view.observe(self.game.board(), true, &mut self.state);
    }

    /// Returns the reward.
    fn play(&mut self, action: usize, settings: &Settings) -> f32 {
        let outcome = self.game.step_within(action, settings.explore.hunger_limit);
        self.has_ended = matches!(outcome, Outcome::Ended(_));
        settings.view.observe(self.game.board(), false, &mut self.state);
        settings.rewards.of(outcome, 1.0)
    }
}
