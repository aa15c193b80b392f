//! The weights from the ends of a run's cycles, which wait for the last contest.

use anyhow::Result;
use snakepit_network::archive::Tensors;

use super::contest::Candidate;

const MOST: usize = 16;
const STEPS: &str = "cycles.steps";
const WEIGHTS: &str = "cycles.weights";

/// Oldest first, and spread over the run.
#[derive(Default)]
pub struct Cycles(Vec<Candidate>);

impl Cycles {
    pub fn add(&mut self, parameters: Vec<f32>, steps: u64) {
        // The one that is nearest to the one before it makes room.
        let gap = |&i: &usize| self.0[i].steps.abs_diff(self.0[i - 1].steps);
        if let Some(crowded) = (1..self.0.len()).min_by_key(gap).filter(|_| self.0.len() >= MOST) {
            self.0.remove(crowded);
        }
        self.0.push(Candidate { parameters, steps, record: None });
    }

    pub(super) fn candidates(&self) -> impl Iterator<Item = Candidate> {
        self.0.iter().cloned()
    }

    pub fn save(&self, tensors: &mut Tensors) {
        let Some(first) = self.0.first() else { return };
        let (steps, weights): (Vec<_>, Vec<_>) =
            self.0.iter().map(|it| (it.steps, &it.parameters[..])).unzip();
        tensors.insert(STEPS, &[steps.len()], &steps);
        tensors.insert(WEIGHTS, &[steps.len(), first.parameters.len()], &weights.concat());
    }

    /// `size` is the number of weights in the network.
    pub fn restore(tensors: &mut Tensors, size: usize) -> Result<Self> {
        let mut cycles = Self::default();
        if let Some(count) = tensors.rows(STEPS) {
            let (steps, weights) = (tensors.take(STEPS, &[count])?, tensors.take(WEIGHTS, &[count, size])?);
            weights.chunks(size).zip(steps).for_each(|(weights, steps)| cycles.add(weights.into(), steps));
        }
        Ok(cycles)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_cycles_thin_out_evenly_and_come_back_from_a_checkpoint() {
        let (mut cycles, mut tensors) = (Cycles::default(), Tensors::default());
        (1..=100).for_each(|steps| cycles.add(vec![steps as f32, 0.5], steps));
        cycles.save(&mut tensors);
        let kept = Cycles::restore(&mut tensors, 2).unwrap().0;
        assert_eq!((kept.len(), kept[0].steps, kept[MOST - 1].steps), (MOST, 1, 100));
        assert!(kept.iter().all(|it| it.parameters == [it.steps as f32, 0.5]));
        assert!(kept.windows(2).all(|pair| pair[1].steps - pair[0].steps <= 16));
    }
}
