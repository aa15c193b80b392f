//! A second thread for the student. Convolutions make its stage twice as long as the teacher's, and
//! libtorch's own threads would spin while the teacher needs the core.

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use snakepit_common::hardware;

use super::joined::Joined;

pub struct Helper {
    pool: ThreadPool,
    // Declared last, so that the pool has told it to stop by then.
    _thread: Option<Joined>,
}

impl Helper {
    /// `threads` is libtorch's, as for each stage.
    pub fn start(threads: usize) -> Result<Self> {
        let mut thread = None;
        let pool = ThreadPoolBuilder::new()
            .num_threads(1)
            .start_handler(move |_| hardware::use_threads(threads))
            .spawn_handler(|worker| {
                thread = Some(Joined::from(std::thread::spawn(|| worker.run())));
                Ok(())
            })
            .build()?;
        Ok(Self { pool, _thread: thread })
    }

    /// Does `work` on the first input here, and on the second over there.
    pub fn share<T: Send, R: Send>(&self, [ours, theirs]: [T; 2], work: impl Fn(T) -> R + Sync) -> [R; 2] {
        let mut their_result = None;
        let our_result = self.pool.in_place_scope(|scope| {
            scope.spawn(|_| their_result = Some(work(theirs)));
            work(ours)
        });
        [our_result, their_result.expect("a scope waits for its work")]
    }
}
