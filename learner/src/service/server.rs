//! Accepts connections, within limits, and serves the learner with gRPC health and reflection.

use std::io;
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context as TaskContext, Poll};

use anyhow::{Context, Result};
use snakepit_common::net::{Contact, KEEPALIVE_INTERVAL, KEEPALIVE_TIMEOUT, credentials};
use snakepit_proto::{DESCRIPTORS, learner_server::LearnerServer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::{Connected, TcpConnectInfo, TcpIncoming};

use super::handlers::Service;
use super::{Hub, Intake, MAX_ACTORS};

/// Room for every actor and for `status` calls, inside the usual limit of 1,024 open files.
const MAX_CONNECTIONS: usize = MAX_ACTORS + 128;

/// A bound port, and the TLS that guards it.
pub struct Listener {
    socket: TcpListener,
    server: Server,
}

impl Listener {
    pub async fn bind(contact: &Contact) -> Result<Self> {
        contact.refuse_plain_text_off_loopback("learner")?;
        let mut server = server();
        if let Some(folder) = &contact.credentials {
            let invalid = || format!("the credentials in {} are not valid", folder.display());
            server = server.tls_config(credentials::for_learner(folder)?).with_context(invalid)?;
        }
        let socket = TcpListener::bind(contact.address.to_string()).await;
        let socket = socket
            .with_context(|| format!("cannot listen on {}; choose another with --listen", contact.address))?;
        Ok(Self { socket, server })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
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
    let Some(Listener { socket, mut server }) = listener else { return Ok(local.await?) };

    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let connections = TcpIncoming::from(socket).with_nodelay(Some(true)).filter_map(move |accepted| {
        let place = places.clone().try_acquire_owned().ok()?;
        Some(accepted.map(|stream| Counted { stream, _place: place }))
    });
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

/// A connection that gives its place back when it closes.
struct Counted {
    stream: TcpStream,
    _place: OwnedSemaphorePermit,
}

impl Connected for Counted {
    type ConnectInfo = TcpConnectInfo;

    fn connect_info(&self) -> TcpConnectInfo {
        self.stream.connect_info()
    }
}

impl AsyncRead for Counted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut TaskContext,
        into: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(task, into)
    }
}

impl AsyncWrite for Counted {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut TaskContext, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(task, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut TaskContext) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut TaskContext) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
