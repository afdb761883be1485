//! Where a process is called: at `HOST:PORT` over TCP, or at `unix:PATH`.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tonic::transport::{Channel, Endpoint, Error};

use crate::Credentials;

/// Begins the address of a Unix socket.
const UNIX: &str = "unix:";

/// Large tables cross faster in fewer HTTP/2 frames than the default of 16 KiB gives.
pub const HTTP2_FRAME: u32 = 256 << 10;

/// How long TCP may take to connect, which needs only the far kernel. Its own retries back off
/// for longer than a healed partition deserves.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// A socket on which a process is called.
#[derive(Debug)]
pub enum Listener {
    /// On a network.
    Tcp(std::net::TcpListener),
    /// In a folder that its callers share.
    Unix(std::os::unix::net::UnixListener),
}

impl From<std::net::TcpListener> for Listener {
    fn from(listener: std::net::TcpListener) -> Self {
        Self::Tcp(listener)
    }
}

impl Listener {
    /// Listens at an address. A Unix socket that an earlier process left there is replaced.
    pub fn bind(address: &str) -> io::Result<Self> {
        let Some(path) = address.strip_prefix(UNIX) else {
            return std::net::TcpListener::bind(address).map(Self::Tcp);
        };
        if std::fs::symlink_metadata(path).is_ok_and(|old| old.file_type().is_socket()) {
            std::fs::remove_file(path)?;
        }
        std::os::unix::net::UnixListener::bind(path).map(Self::Unix)
    }

    pub(crate) fn incoming(self) -> io::Result<BoxStream<'static, io::Result<TcpStream>>> {
        Ok(match self {
            Self::Tcp(listener) => {
                listener.set_nonblocking(true)?;
                let next = |listener| async {
                    let stream = accept(&listener).await;
                    // The server's own `tcp_nodelay` does not reach connections that it is handed.
                    Some((stream.set_nodelay(true).map(|()| stream), listener))
                };
                stream::unfold(TcpListener::from_std(listener)?, next).boxed()
            }
            Self::Unix(listener) => {
                listener.set_nonblocking(true)?;
                let next = |listener: UnixListener| async {
                    let (stream, _) = until_accepted(|| listener.accept()).await;
                    Some((as_tcp(stream), listener))
                };
                stream::unfold(UnixListener::from_std(listener)?, next).boxed()
            }
        })
    }
}

/// Both kinds of socket are read and written alike. With one type for both, the server is compiled
/// once, and tonic finds the caller's certificate.
fn as_tcp(stream: UnixStream) -> io::Result<TcpStream> {
    TcpStream::from_std(OwnedFd::from(stream.into_std()?).into())
}

/// The next connection.
pub async fn accept(listener: &TcpListener) -> TcpStream {
    until_accepted(|| listener.accept()).await.0
}

/// A failure to accept passes, but may repeat at once, as when files have run out.
async fn until_accepted<T, F: Future<Output = io::Result<T>>>(accept: impl Fn() -> F) -> T {
    let mut told = false;
    loop {
        match accept().await {
            Ok(accepted) => return accepted,
            Err(error) if !told => tracing::warn!("cannot accept a connection for now: {error}"),
            Err(_) => {}
        }
        told = true;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// A mutually authenticated connection to the process that is called `peer`.
pub async fn connect(
    address: &str,
    peer: &str,
    credentials: &Credentials,
) -> Result<Channel, Error> {
    let path = address.strip_prefix(UNIX).map(String::from);
    let host = if path.is_some() { "localhost" } else { address };
    let endpoint = Endpoint::from_shared(format!("https://{host}"))?
        .tls_config(credentials.as_client(peer))?
        .max_frame_size(HTTP2_FRAME);
    let Some(path) = path else {
        return endpoint.connect_timeout(CONNECT_TIMEOUT).connect().await;
    };
    let dial = tower::service_fn(move |_| {
        let path = path.clone();
        async { UnixStream::connect(path).await.and_then(as_tcp).map(TokioIo::new) }
    });
    endpoint.connect_with_connector(dial).await
}
