//! Training time, which leaves out the time that the process spends suspended.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// The longest that the trainer waits, for moves or for a core, between two laps.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

pub struct Clock {
    wall: Instant,
    cpu: Duration,
}

impl Clock {
    pub fn start() -> Self {
        let cpu = clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default();
        Self { wall: Instant::now(), cpu }
    }

    /// The time since the last lap. No signal marks a frozen container, so a suspension is known
    /// only as a long time with no work in it.
    pub fn lap(&mut self) -> Duration {
        let last = std::mem::replace(self, Self::start());
        (self.wall - last.wall).min(self.cpu.saturating_sub(last.cpu) + LONGEST_WAIT)
    }
}
