//! Accepts connections, within limits, and serves the learner with gRPC health and reflection.

use std::io;
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use snakepit_common::net::gate::Gate;
use snakepit_common::net::{Contact, KEEPALIVE_INTERVAL, KEEPALIVE_TIMEOUT, credentials};
use snakepit_proto::{DESCRIPTORS, learner_server::LearnerServer};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::service::Routes;
use tonic::transport::Server;

use super::handlers::Service;
use super::{Hub, Intake, MAX_ACTORS};

/// Room for every actor, and for `status` calls.
const MAX_CONNECTIONS: usize = MAX_ACTORS + 128;
/// Longer than the pings of a live peer ever leave.
const IDLE_LIMIT: Duration = Duration::from_secs(30);

/// A bound port, and the TLS that guards it.
pub struct Listener {
    gate: Gate,
    server: Server,
}

impl Listener {
    /// Its connections may use so many file descriptors.
    pub async fn bind(contact: &Contact, descriptors: usize) -> Result<Self> {
        contact.refuse_plain_text_off_loopback("learner")?;
        let mut server = server();
        if let Some(folder) = &contact.credentials {
            let invalid = || format!("the credentials in {} are not valid", folder.display());
            server = server.tls_config(credentials::for_learner(folder)?).with_context(invalid)?;
        }
        let socket = TcpListener::bind(contact.address.to_string()).await;
        let socket = socket
            .with_context(|| format!("cannot listen on {}; choose another with --listen", contact.address))?;
        Ok(Self { gate: Gate::new(socket, descriptors.min(MAX_CONNECTIONS), IDLE_LIMIT), server })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.gate.address()
    }
}

/// Serves the network's actors and `train`'s own, until the future is dropped.
pub async fn serve(
    hub: Arc<Hub>,
    listener: Option<Listener>,
    local: mpsc::UnboundedReceiver<UnixStream>,
) -> Result<()> {
    let routes = routes(hub).await?;
    let local = UnboundedReceiverStream::new(local).map(|socket| {
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket)
    });
    let local = server().add_routes(routes.clone()).serve_with_incoming(local.chain(tokio_stream::pending()));
    let Some(Listener { gate, mut server }) = listener else { return Ok(local.await?) };

    let connections =
        futures_util::stream::unfold(gate, async |gate| Some((io::Result::Ok(gate.accept().await.0), gate)));
    tokio::try_join!(local, server.add_routes(routes).serve_with_incoming(connections))?;
    Ok(())
}

fn server() -> Server {
    Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE_INTERVAL))
        .http2_keepalive_timeout(Some(KEEPALIVE_TIMEOUT))
        .initial_stream_window_size(4 << 20)
        .initial_connection_window_size(4 << 20)
        .max_concurrent_streams(8)
}

async fn routes(hub: Arc<Hub>) -> Result<Routes> {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<LearnerServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let largest = Intake::max_tick_bytes(&hub.settings);
    Ok(Routes::new(LearnerServer::new(Service(hub)).max_decoding_message_size(largest))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?))
}
