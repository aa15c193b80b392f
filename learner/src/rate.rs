//! A count's growth a second, over its last few measurements.

use std::collections::VecDeque;
use std::time::Instant;

#[derive(Default)]
pub struct Rate(VecDeque<(Instant, u64)>);

impl Rate {
    pub fn measure(&mut self, count: u64) -> f64 {
        if self.0.len() > 6 {
            self.0.pop_front();
        }
        self.0.push_back((Instant::now(), count));
        let (since, first) = self.0[0];
        (count - first) as f64 / since.elapsed().as_secs_f64().max(1e-3)
    }
}
