//! Draws slots in proportion to their priorities, from a sum tree.
//!
//! A node has sixteen children and holds their running sums in one cache line, so a step down the
//! tree is one vector comparison. Changes are summed up only when the next draws are due.

use rand::{Rng, RngExt};

const FAN: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Node([f32; FAN]);

struct Level {
    /// The priorities, or the totals of the nodes below. Padded with zeros to whole nodes.
    weights: Vec<Node>,
    running_sums: Vec<Node>,
    /// Nodes whose weights have changed since they were summed.
    stale: Vec<usize>,
}

/// From the leaves up.
pub struct Sampler(Vec<Level>);

impl Sampler {
    pub const BYTES_A_SLOT: usize = 9;

    pub fn new(capacity: usize) -> Self {
        let counts = std::iter::successors(Some(capacity.div_ceil(FAN)), |&nodes| {
            (nodes > 1).then(|| nodes.div_ceil(FAN))
        });
        let level = |nodes| {
            let zeros = vec![Node::default(); nodes];
            Level { weights: zeros.clone(), running_sums: zeros, stale: Vec::new() }
        };
        Self(counts.map(level).collect())
    }

    #[inline]
    pub fn priority(&self, slot: usize) -> f32 {
        self.0[0].weights[slot / FAN].0[slot % FAN]
    }

    #[inline]
    pub fn set(&mut self, slot: usize, priority: f32) {
        self.0[0].set(slot, priority);
    }

    /// Fills `slots`, with replacement. A slot of priority 0 is never drawn, and one must be above 0.
    pub fn draw(&mut self, rng: &mut impl Rng, slots: &mut [usize]) {
        self.refresh();
        slots.fill(0);
        // A fresh number at each level keeps all of its precision, and going level by level lets
        // the draws' cache misses overlap.
        for level in self.0.iter().rev() {
            for node in &mut *slots {
                let sums = &level.running_sums[*node].0;
                let point = (rng.random::<f32>() * sums[FAN - 1]).min(sums[FAN - 1].next_down());
                *node = *node * FAN + sums.iter().map(|&sum| u32::from(sum <= point)).sum::<u32>() as usize;
            }
        }
    }

    fn refresh(&mut self) {
        let mut levels = self.0.as_mut_slice();
        while let Some((level, above)) = levels.split_first_mut() {
            for node in level.stale.drain(..) {
                let mut total = 0.0;
                level.running_sums[node].0 = level.weights[node].0.map(|weight| {
                    total += weight;
                    total
                });
                above.iter_mut().take(1).for_each(|parents| parents.set(node, total));
            }
            levels = above;
        }
    }
}

impl Level {
    #[inline]
    fn set(&mut self, place: usize, weight: f32) {
        let node = place / FAN;
        self.weights[node].0[place % FAN] = weight;
        // A negative total marks a node as listed.
        let total = &mut self.running_sums[node].0[FAN - 1];
        if *total >= 0.0 {
            *total = -1.0;
            self.stale.push(node);
        }
    }
}
