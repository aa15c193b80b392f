//! The update: draw a batch, work out its targets, descend, and give the replay new priorities.

mod batch;
mod target;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use batch::{Batch, refill};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use snakepit_common::settings::Settings;
use snakepit_network::adam::AdamState;
use snakepit_network::archive::Tensors;
use snakepit_network::{Backend, Layout, Trainable, best_action};
use snakepit_proto::Weights;
pub use target::Target;

use crate::dqn;
use crate::replay::Replay;

const DIVERGED: &str = "the loss is no longer finite, so the run stops here. The best model and the \
    last checkpoint are sound: run again with a lower update.learning_rate";

const SAVED: [&str; 5] = ["online", "target", "adam.first_moment", "adam.second_moment", "average"];

/// The online and the target network, and what passes between them and the replay.
pub struct Updater {
    settings: Settings,
    online: Box<dyn Trainable>,
    target: Target,
    rng: Pcg64Mcg,
    /// The sums of the figures since they were last taken, and the updates behind them.
    totals: (Figures, u64),
    // Kept between updates only to spare the allocator.
    batch: Batch,
    targets: Vec<f32>,
    values: [Vec<f32>; 2],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub loss: f64,
    pub mean_q: f64,
}

impl Updater {
    /// `seed` is for the first weights and the draws.
    pub fn new(settings: &Settings, backend: Backend, seed: u64) -> Result<Self> {
        let design = settings.design();
        let mut updater = Self {
            settings: *settings,
            online: backend.trainable(&design, &settings.update)?,
            target: Target::new(backend.network(&design, &settings.update)?, settings),
            rng: Pcg64Mcg::seed_from_u64(!seed),
            totals: Default::default(),
            batch: Batch::default(),
            targets: Vec::new(),
            values: Default::default(),
        };
        updater.start_from(&Layout::new(&design).initial(seed));
        Ok(updater)
    }

    pub fn start_from(&mut self, parameters: &[f32]) {
        self.online.network().set_parameters(parameters);
        self.sync_target();
    }

    /// Begins again from random weights, with an optimiser that remembers nothing.
    pub fn restart(&mut self, seed: u64) {
        let parameters = Layout::new(&self.settings.design()).initial(seed);
        self.start_from(&parameters);
        let [first_moment, second_moment] = [(); 2].map(|()| vec![0.0; parameters.len()]);
        self.online.set_adam_state(&AdamState { steps: 0, first_moment, second_moment, average: parameters });
    }

    /// Forgets all that a checkpoint would not hold.
    pub fn reseed(&mut self, seed: u64) {
        self.rng = Pcg64Mcg::seed_from_u64(!seed);
        self.target.forget();
    }

    pub fn update(&mut self, replay: &mut Replay, rate: f64) -> Result<()> {
        self.batch.draw(replay, &self.settings, &mut self.rng);
        self.find_targets(replay)?;

        let Self { settings, online, batch, targets, values: [values, _], totals: (totals, count), .. } =
            self;
        let action = |row: usize| usize::from(batch.transitions[row].action);
        let error = |row: usize, values: &[f32]| {
            dqn::error(
                values[action(row)],
                values[best_action(values)],
                targets[row],
                settings.update.action_gap as f32,
            )
        };
        let slopes = |row: usize, values: &[f32], slopes: &mut [f32]| {
            slopes[action(row)] = batch.weights[row] * dqn::loss(settings.update.loss, error(row, values)).1;
        };
        online.descend(&batch.states, &slopes, rate, values)?;

        let (mut loss, mut q) = (0.0, 0.0);
        for (row, values) in values.chunks_exact(settings.game.actions.count()).enumerate() {
            let error = error(row, values);
            loss += batch.weights[row] * dqn::loss(settings.update.loss, error).0;
            q += values[action(row)];
            replay.reprioritise(batch.slots[row], error);
        }
        ensure!(loss.is_finite(), DIVERGED);
        totals.loss += f64::from(loss);
        totals.mean_q += f64::from(q) / batch.slots.len() as f64;
        *count += 1;
        Ok(())
    }

    fn find_targets(&mut self, replay: &Replay) -> Result<()> {
        let Self { settings, online, target, batch, targets, values: [online_values, target_values], .. } =
            self;
        let has_target = settings.update.target_sync_steps > 0;
        if has_target {
            target.values(batch, replay, target_values)?;
        }
        let online_selects = settings.update.double || !has_target;
        if online_selects {
            online.network().values(&batch.next_states, online_values)?;
        }
        let rows = |is_online| {
            if is_online { &*online_values } else { &*target_values }
                .chunks_exact(settings.game.actions.count())
        };
        refill(targets, batch.transitions.iter().map(|transition| transition.reward));
        for ((&row, selector), evaluator) in
            batch.going_on.iter().zip(rows(online_selects)).zip(rows(!has_target))
        {
            let transition = batch.transitions[row];
            targets[row] =
                dqn::target(transition.reward, transition.discount, dqn::next_value(selector, evaluator));
        }
        Ok(())
    }

    pub fn sync_target(&mut self) {
        self.target.set_parameters(&self.online.network().parameters());
    }

    /// The means since the last call; `None` if there was no update.
    pub fn take_figures(&mut self) -> Option<Figures> {
        let (Figures { loss, mean_q }, count) = std::mem::take(&mut self.totals);
        (count > 0).then(|| Figures { loss: loss / count as f64, mean_q: mean_q / count as f64 })
    }

    /// The weights for the actors. Like all that leaves here, they are checked first.
    pub fn weights(&mut self, version: u64) -> Result<Weights> {
        Weights::encode(version, &self.online.network().parameters()).context(DIVERGED)
    }

    /// The weights to evaluate and keep.
    pub fn average(&self) -> Result<Vec<f32>> {
        checked(self.online.average())
    }

    /// Adam's moving average of the gradient.
    pub fn mean_gradient(&self) -> Vec<f32> {
        self.online.adam_state().first_moment
    }

    pub fn save(&mut self, tensors: &mut Tensors) -> Result<()> {
        let AdamState { first_moment, second_moment, average, .. } = self.online.adam_state();
        let all = [
            self.online.network().parameters(),
            self.target.parameters(),
            first_moment,
            second_moment,
            average,
        ];
        for (name, numbers) in SAVED.into_iter().zip(all) {
            tensors.insert(name, &[numbers.len()], &checked(numbers)?);
        }
        Ok(())
    }

    pub fn restore(&mut self, tensors: &mut Tensors, updates: u64) -> Result<()> {
        let size = Layout::new(&self.settings.design()).size();
        let [online, target, first, second, average] = SAVED.map(|name| tensors.take(name, &[size]));
        self.online.network().set_parameters(&online?);
        self.target.set_parameters(&target?);
        let state =
            AdamState { steps: updates, first_moment: first?, second_moment: second?, average: average? };
        self.online.set_adam_state(&state);
        Ok(())
    }
}

fn checked(numbers: Vec<f32>) -> Result<Vec<f32>> {
    ensure!(numbers.iter().all(|number| number.is_finite()), DIVERGED);
    Ok(numbers)
}
