//! A supervised actor's side of [`crate::fleet`]. Its standard output goes to its parent: an empty
//! line as a heartbeat, and its error if it fails. All that only Linux offers is here too.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::{Pid, getppid};

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);

/// Runs `work` for as long as the parent lives. Returns whether it succeeded.
pub async fn supervised(parent: i32, work: impl Future<Output = Result<()>>) -> bool {
    let beating = async {
        #[cfg(target_os = "linux")]
        {
            // This ends even a frozen child. Elsewhere the next heartbeat fails.
            let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
            // Started as /proc/self/exe, it would show as "exe" in `top`.
            let _ = std::fs::write("/proc/self/comm", "snakepit");
        }
        loop {
            ensure!(getppid() == Pid::from_raw(parent), "the process that started this actor is gone");
            writeln!(stdout())?;
            tokio::time::sleep(HEARTBEAT).await;
        }
    };
    let result = tokio::select! {
        biased;
        result = beating => result,
        result = work => result,
    };
    result.inspect_err(|error| drop(writeln!(stdout(), "{error:#}"))).is_ok()
}

pub fn own_program() -> std::io::Result<PathBuf> {
    // Unlike its path, this still runs the same program after the file is replaced by a new build.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
