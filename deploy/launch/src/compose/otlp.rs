//! Carries spans from containers, which have no way out, to the launcher's collector.
//!
//! A process exports to its own loopback. From there the bytes cross a Unix socket in its role's
//! folder, and the launcher passes them on. So the collector is all that a container can reach,
//! and `localhost` means what it does to the user.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::AsRawFd;
use std::path::Path;

use sepset_trace::telemetry;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use super::project::chown_to_container;

/// In a role's folder, if spans are exported.
const SOCKET: &str = "otlp";

/// Where a process in a container exports to.
const LOOPBACK: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 7071);

/// The collector that the launcher's variables name.
pub(super) struct Collector {
    /// Its `HOST:PORT`.
    address: String,
    /// The variable that names it to a container, and its value there.
    pub variable: (&'static str, String),
}

impl Collector {
    /// There is none unless spans are to be exported over plain HTTP.
    pub fn from_env() -> Option<Self> {
        let (name, url) = telemetry::collector()?;
        let rest = url.strip_prefix("http://")?;
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let address = if has_port { host.into() } else { format!("{host}:80") };
        Some(Self { address, variable: (name, format!("http://{LOOPBACK}{path}")) })
    }

    /// Passes on whatever arrives at the socket in a role's folder, for as long as the runtime runs.
    pub fn serve(&self, role: &Path) -> io::Result<()> {
        // A socket's path may have only about 100 bytes, and this one is short wherever the role is.
        let folder = File::open(role)?;
        let listener =
            UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()))?;
        chown_to_container(&role.join(SOCKET))?;
        let address = self.address.clone();
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let far = TcpStream::connect(address.clone());
                tokio::spawn(async move { copy_bidirectional(&mut near, &mut far.await?).await });
            }
        });
        Ok(())
    }
}

/// The container's end, if the launcher has left a socket in `role`. It has a thread of its own.
pub(crate) fn forward(role: &Path) -> io::Result<()> {
    let socket = role.join(SOCKET);
    if !socket.exists() {
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind(LOOPBACK))?;
    let forward = async move {
        loop {
            let (mut near, far) =
                (sepset_wire::accept(&listener).await, UnixStream::connect(socket.clone()));
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far.await?).await });
        }
    };
    std::thread::Builder::new()
        .name("otlp-relay".into())
        .spawn(move || runtime.block_on(forward))
        .map(drop)
}
