//! Asks a running learner what it and its actors are doing.

use std::io::Write;

use anyhow::{Context, Result};
use snakepit_common::net::{Contact, HANDSHAKE_TIMEOUT};
use snakepit_proto::{StatusReply, StatusRequest, learner_client::LearnerClient};
use tabwriter::TabWriter;

use crate::progress::{activity, figures};
use crate::words::{count, or_dash, percent, time};

/// A refused certificate often shows only as a broken pipe, when that overtakes the learner's alert.
const ATTEMPTS: usize = 20;

pub async fn fetch(contact: &Contact) -> Result<StatusReply> {
    let learner = format!("the learner at {}", contact.address);
    let mut client = LearnerClient::new(contact.endpoint()?.connect_lazy());
    let mut attempts = 0;
    loop {
        let reply = tokio::time::timeout(HANDSHAKE_TIMEOUT, client.status(StatusRequest {})).await;
        let failure = match reply.ok().with_context(|| format!("{learner} does not answer"))? {
            Ok(reply) => return Ok(reply.into_inner()),
            Err(status) => contact.explain(&status).await,
        };
        attempts += 1;
        if failure.is_lasting || attempts == ATTEMPTS {
            return Err(failure.into_error(&learner));
        }
    }
}

pub fn print(status: &StatusReply, mut out: impl Write) -> Result<()> {
    let (done, left) = (percent(status.progress), or_dash(status.seconds_left, time));
    writeln!(out, "{}", activity(status))?;
    writeln!(out, "{}; {done} done, {left} left\n{}", status.device, figures(status))?;
    let mut table = TabWriter::new(out);
    if !status.actors.is_empty() {
        writeln!(table, "\nACTOR\tNAME\tADDRESS\tGAMES\tSTEPS/S\tWEIGHT LAG\tLAST SEEN")?;
    }
    for actor in &status.actors {
        let (name, rate) = (actor.name.escape_debug(), count(actor.steps_per_second));
        write!(table, "{}\t{name}\t{}\t{}\t{rate}\t", actor.id, actor.address, actor.games)?;
        writeln!(table, "{} updates\t{:.1} s ago", actor.weight_lag, actor.last_seen_seconds)?;
    }
    Ok(table.flush()?)
}
