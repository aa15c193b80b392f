//! A count's growth a second, over the last few seconds.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Rate(VecDeque<(Instant, u64)>);

impl Rate {
    pub fn measure(&mut self, count: u64) -> f64 {
        while self.0.get(1).is_some_and(|(when, _)| when.elapsed() >= WINDOW) {
            self.0.pop_front();
        }
        self.0.push_back((Instant::now(), count));
        let (since, first) = self.0[0];
        (count - first) as f64 / since.elapsed().as_secs_f64().max(1e-3)
    }
}
