//! Finding the learner, again and again, and telling passing failures from lasting ones.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::{BackoffBuilder, ExponentialBuilder};
use hyper_util::rt::TokioIo;
use snakepit_common::net::{self, Contact, failure::Failure};
use tonic::Status;
use tonic::transport::{Channel, Endpoint};
use tracing::{info, warn};

use crate::session::Session;

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();

pub enum Route {
    /// With how long the learner may be out of reach, if not for ever.
    Network(Contact, Option<Duration>),
    /// One end of a socket pair, from the `train` that started this process. It has no address,
    /// so nobody else can join through it, and it cannot be opened again.
    Inherited(UnixStream),
}

/// Plays until the run finishes, or fails for a reason that waiting will not mend.
pub async fn run(route: Route, name: &str) -> Result<()> {
    match route {
        Route::Network(contact, patience) => keep_joining(&contact, patience, name).await,
        Route::Inherited(socket) => {
            let Some(mut session) = Session::join(channel_over(socket).await?, name).await? else {
                return Ok(());
            };
            session.lift_download_limit();
            session.play().await.map_err(|status| Failure::of(&status).into_error("the learner"))
        }
    }
}

async fn keep_joining(contact: &Contact, patience: Option<Duration>, name: &str) -> Result<()> {
    let endpoint = contact.endpoint()?;
    let learner = format!("the learner at {}", contact.address);
    let (mut delays, mut last_reason) = (BACKOFF.build(), String::new());
    let mut last_heard = Instant::now();
    loop {
        let attempt = async {
            let Some(session) = Session::join(endpoint.connect_lazy(), name).await? else { return Ok(()) };
            info!("joined {learner}");
            (delays, last_reason) = (BACKOFF.build(), String::new());
            session.play().await.inspect_err(|_| last_heard = Instant::now())
        };
        let status: Status = match attempt.await {
            Ok(()) => break,
            Err(status) => status,
        };
        let failure = contact.explain(&status).await;
        if failure.is_lasting || patience.is_some_and(|patience| last_heard.elapsed() >= patience) {
            return Err(failure.into_error(&learner));
        }
        if failure.reason != last_reason {
            warn!("waiting for {learner}: {}", failure.reason);
            last_reason = failure.reason;
        }
        tokio::time::sleep(delays.next().unwrap_or_default()).await;
    }
    info!("the run is finished");
    Ok(())
}

async fn channel_over(socket: UnixStream) -> Result<Channel> {
    socket.set_nonblocking(true)?;
    let mut socket = Some(tokio::net::UnixStream::from_std(socket)?);
    let connector = tower::service_fn(move |_| {
        std::future::ready(socket.take().map(TokioIo::new).context("the connection is closed"))
    });
    Ok(net::tuned(Endpoint::from_static("http://train")).connect_with_connector(connector).await?)
}
