//! The discounted sum of a sliding window of rewards, at a cost that does not grow with its length.

/// A sum of rewards, and the discount for what follows them.
type Sum = (f32, f32);

const EMPTY: Sum = (0.0, 1.0);

/// A queue made of two stacks. Subtracting the oldest reward instead would magnify rounding errors.
pub struct Returns {
    /// For each of the older rewards, from it to the end of these. The oldest is last.
    older: Vec<Sum>,
    newer: Vec<f32>,
    newer_sum: Sum,
    gamma: f32,
}

impl Default for Returns {
    fn default() -> Self {
        Self { older: Vec::new(), newer: Vec::new(), newer_sum: EMPTY, gamma: 1.0 }
    }
}

impl Returns {
    /// `gamma` may change only while this is empty.
    #[inline]
    pub fn push(&mut self, reward: f32, gamma: f32) {
        self.newer.push(reward);
        (self.newer_sum, self.gamma) = (join(self.newer_sum, (reward, gamma)), gamma);
    }

    /// The sum of all the rewards, before the oldest goes.
    #[inline]
    pub fn pop(&mut self) -> Sum {
        if self.older.is_empty() {
            let (mut sum, gamma) = (EMPTY, self.gamma);
            self.older.extend(self.newer.drain(..).rev().map(|reward| {
                sum = join((reward, gamma), sum);
                sum
            }));
            self.newer_sum = EMPTY;
        }
        join(self.older.pop().unwrap_or(EMPTY), self.newer_sum)
    }
}

#[inline]
fn join((first, discount): Sum, (then, more): Sum) -> Sum {
    (first + discount * then, discount * more)
}
