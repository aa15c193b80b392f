//! Shares out a learner's file descriptors, so that no crowd of peers can keep it from saving.

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use snakepit_viewer::dashboard;

/// For the runtime, the run's files and a GPU's driver.
const OWN_DESCRIPTORS: usize = 96;
/// Its socket, its pipe, and the handle that tells of its exit.
const DESCRIPTORS_A_CHILD: usize = 3;

/// Returns the file descriptors that the gRPC port may use, and as many again for local actors. The
/// rest are kept for the dashboard and for saving.
pub fn raise_limit() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let allowed = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
    (allowed.saturating_sub(dashboard::MAX_CONNECTIONS + OWN_DESCRIPTORS) / 2).max(2 * DESCRIPTORS_A_CHILD)
}

pub fn check_room_for(local_actors: usize, spare: usize) -> Result<()> {
    ensure!(
        DESCRIPTORS_A_CHILD * local_actors <= spare,
        "{local_actors} actors need more open files than this process may have; raise `ulimit -n`"
    );
    Ok(())
}
