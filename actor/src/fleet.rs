//! Runs actors as child processes: replaces one that dies or freezes, and leaves none behind.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use snakepit_common::net::Contact;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::warn;

use crate::child::{HEARTBEAT, own_program};

/// Counted one by one, so that a time when the parent was frozen too is only one of them.
const MISSED_HEARTBEATS: u32 = 15;
/// A child that lives longer than this has started.
const STARTING: Duration = Duration::from_secs(5);
const FAILED_STARTS: u32 = 5;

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
    let mut failed_starts = 0;
    loop {
        let started = Instant::now();
        let (status, error) =
            watch(command(&link, &options)?.spawn().context("cannot start an actor")?).await?;
        if status.success() {
            return Ok(());
        }
        // Over a network, a child waits out whatever can pass.
        if let (Some(error), Link::Network(_)) = (&error, &link) {
            bail!("{error}");
        }
        let reason = error.unwrap_or_else(|| status.to_string());
        failed_starts = if started.elapsed() < STARTING { failed_starts + 1 } else { 0 };
        ensure!(failed_starts < FAILED_STARTS, "an actor fails at every start: {reason}");
        warn!("an actor died ({reason}); starting another");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Returns how the child ended, and its error.
async fn watch(mut child: Child) -> Result<(ExitStatus, Option<String>)> {
    let mut lines = BufReader::new(child.stdout.take().context("the child has no pipe")?).lines();
    let (mut missed, mut error) = (0, None);
    while missed < MISSED_HEARTBEATS {
        match tokio::time::timeout(HEARTBEAT, lines.next_line()).await {
            Ok(Ok(Some(line))) => (missed, error) = (0, Some(line).filter(|line| !line.is_empty()).or(error)),
            Ok(_) => return Ok((child.wait().await?, error)),
            Err(_) => missed += 1,
        }
    }
    warn!("an actor is frozen; ending it");
    child.kill().await?;
    Ok((child.wait().await?, None))
}

fn command(link: &Link, options: &[String]) -> Result<Command> {
    let mut command = Command::new(own_program()?);
    command.arg0(std::env::args_os().next().unwrap_or_default()).arg("actor").args(options);
    // In a group of its own, it does not get the terminal's Ctrl-C: its parent decides when it ends.
    command.process_group(0).kill_on_drop(true).stdin(Stdio::null()).stdout(Stdio::piped());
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
