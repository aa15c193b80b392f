//! Sharing work between threads.

use rayon::prelude::*;

/// With one thread, no pool is ever started.
pub fn share_out<T: Send>(threads: usize, jobs: impl Iterator<Item = T>, work: impl Fn(T) + Send + Sync) {
    if threads == 1 { jobs.for_each(work) } else { jobs.collect::<Vec<_>>().into_par_iter().for_each(work) }
}
