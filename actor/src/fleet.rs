//! Runs actors as child processes: restarts one that dies, and leaves none behind.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, getppid, set_parent_process_death_signal};
use snakepit_common::net::Contact;
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::warn;

/// How a child reaches the learner.
#[derive(Clone)]
pub enum Link {
    Network(Contact),
    /// Each child gets one end of a new socket pair as its standard input; the other end goes here.
    Local(mpsc::UnboundedSender<UnixStream>),
}

/// Ends when every actor has seen the run finish, or one has a lasting error. Dropping the future
/// kills them all. `options` are passed on to each.
pub async fn run(count: usize, link: Link, name: &str, options: &[String]) -> Result<()> {
    let mut actors = JoinSet::new();
    for number in 1..=count {
        let identity = [format!("--name={name}-{number}"), format!("--parent={}", std::process::id())];
        actors.spawn(keep_alive(link.clone(), [options, &identity].concat()));
    }
    while let Some(result) = actors.join_next().await {
        result??;
    }
    Ok(())
}

async fn keep_alive(link: Link, options: Vec<String>) -> Result<()> {
    loop {
        let mut child = command(&link, &options)?.spawn().context("cannot start an actor")?;
        let status = child.wait().await?;
        match (status.code(), &link) {
            (Some(0), _) => return Ok(()),
            (Some(_), Link::Network(_)) => bail!("an actor gave up, for the reason above"),
            _ => warn!("an actor died ({status}); starting another"),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn command(link: &Link, options: &[String]) -> Result<Command> {
    // Unlike its path, this still runs the same program after the file is replaced by a new build.
    let mut command = Command::new("/proc/self/exe");
    command.arg0(std::env::args_os().next().unwrap_or_default()).arg("actor").args(options);
    // In a group of its own, it does not get the terminal's Ctrl-C: its parent decides when it ends.
    command.process_group(0).kill_on_drop(true).stdin(Stdio::null());
    match link {
        Link::Network(contact) => {
            command.arg(format!("--learner={}", contact.address));
            command.args(
                contact.credentials.iter().flat_map(|folder| ["--credentials".as_ref(), folder.as_os_str()]),
            );
        }
        Link::Local(learner) => {
            let (ours, theirs) = UnixStream::pair()?;
            let _ = learner.send(ours);
            command.arg("--inherited").stdin(OwnedFd::from(theirs));
        }
    }
    Ok(command)
}

/// Called in a child: has the kernel kill it when its parent dies, however that happens.
pub fn die_with(parent: i32) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    ensure!(getppid() == Pid::from_raw(parent), "the process that started this actor is gone");
    // Started as /proc/self/exe, it would show as "exe" in `top`.
    Ok(std::fs::write("/proc/self/comm", "snakepit")?)
}
