//! Accepts a limited number of connections, and closes those that fall idle. Without both, anyone
//! could use up the file descriptors that saving a run needs.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_io_timeout::TimeoutStream;
use tonic::transport::server::{Connected, TcpConnectInfo};

pub struct Gate {
    listener: TcpListener,
    places: Arc<Semaphore>,
    idle_limit: Duration,
}

impl Gate {
    pub fn new(listener: TcpListener, places: usize, idle_limit: Duration) -> Self {
        Self { listener, places: Arc::new(Semaphore::new(places)), idle_limit }
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// A connection past the limit is closed at once.
    pub async fn accept(&self) -> (Connection, SocketAddr) {
        loop {
            let Ok((stream, peer)) = self.listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            if let (Ok(place), Ok(())) = (self.places.clone().try_acquire_owned(), stream.set_nodelay(true)) {
                let mut stream = TimeoutStream::new(stream);
                stream.set_read_timeout(Some(self.idle_limit));
                stream.set_write_timeout(Some(self.idle_limit));
                return (Connection { stream: Box::pin(stream), _place: place }, peer);
            }
        }
    }
}

/// Gives its place back when it closes.
pub struct Connection {
    stream: Pin<Box<TimeoutStream<TcpStream>>>,
    _place: OwnedSemaphorePermit,
}

impl Connected for Connection {
    type ConnectInfo = TcpConnectInfo;

    fn connect_info(&self) -> TcpConnectInfo {
        self.stream.get_ref().connect_info()
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context, into: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_read(task, into)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream.as_mut().poll_write(task, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_shutdown(task)
    }
}
