//! How the two sides reach each other, and the rule that plain text stays on this machine.

pub mod credentials;
pub mod failure;
pub mod gate;

use std::error::Error;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use failure::Failure;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::Status;
use tonic::transport::{Channel, Endpoint};

/// Each side pings an idle peer this often, and gives it up after `KEEPALIVE_TIMEOUT`.
pub const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
pub const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(15);
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// `HOST:PORT`, where the host may be a name.
#[derive(Clone, Debug)]
pub struct Address(String);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let authority = text.parse::<tonic::codegen::http::uri::Authority>().ok();
        let whole = authority.is_some_and(|parts| parts.port().is_some() && !parts.host().is_empty());
        whole.then(|| Self(text.into())).ok_or("expected HOST:PORT, such as 127.0.0.1:50051")
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Address {
    /// Goes by the text alone: what another name resolves to can change after the check.
    pub fn is_loopback(&self) -> bool {
        let numeric = self.0.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_loopback());
        numeric || self.0.starts_with("localhost:")
    }
}

/// A learner's address, and this side's credentials.
#[derive(Clone, Debug)]
pub struct Contact {
    pub address: Address,
    pub credentials: Option<PathBuf>,
}

impl Contact {
    /// `side` is "learner" or "actor".
    pub fn refuse_plain_text_off_loopback(&self, side: &str) -> Result<()> {
        ensure!(
            self.credentials.is_some() || self.address.is_loopback(),
            "{} is not a loopback address, so it needs credentials: run `snakepit credentials DIR`, \
             then add `--credentials DIR/{side}`",
            self.address
        );
        Ok(())
    }

    /// Why a call through [`Self::endpoint`] failed.
    pub async fn explain(&self, status: &Status) -> Failure {
        let failure = Failure::of(status);
        let may_be_tls = !failure.is_lasting && self.credentials.is_none() && status.source().is_some();
        if may_be_tls && matches!(timeout(KEEPALIVE_INTERVAL, self.answers_in_tls()).await, Ok(Ok(true))) {
            let reason = "it expects TLS, so add `--credentials DIR/actor`".into();
            return Failure { reason, is_lasting: true };
        }
        failure
    }

    /// A gRPC client goes on writing, and so mostly meets a broken pipe before the learner's alert.
    async fn answers_in_tls(&self) -> std::io::Result<bool> {
        const ALERT: u8 = 21;
        let mut stream = TcpStream::connect(&self.address.0).await?;
        stream.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await?;
        Ok(stream.read_u8().await? == ALERT)
    }

    pub fn endpoint(&self) -> Result<Endpoint> {
        self.refuse_plain_text_off_loopback("actor")?;
        let Some(folder) = &self.credentials else {
            return Ok(tuned(Channel::from_shared(format!("http://{}", self.address))?));
        };
        tuned(Channel::from_shared(format!("https://{}", self.address))?)
            .tls_config(credentials::for_actor(folder)?)
            .with_context(|| format!("the credentials in {} are not valid", folder.display()))
    }
}

pub fn tuned(endpoint: Endpoint) -> Endpoint {
    // Room for a large model in one round trip, with grants still able to pass it.
    const WINDOW: u32 = 8 << 20;
    endpoint
        .connect_timeout(HANDSHAKE_TIMEOUT)
        .http2_keep_alive_interval(KEEPALIVE_INTERVAL)
        .keep_alive_timeout(KEEPALIVE_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(2 * WINDOW)
}
