//! Mutual TLS over a blocking socket, for a fleet's connections that are not gRPC.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection};

use crate::socket::CONNECT_TIMEOUT;
use crate::transport::BoxError;
use crate::{Credentials, identity};

/// The client's end of a connection.
pub struct TlsStream(rustls::StreamOwned<ClientConnection, TcpStream>);

impl TlsStream {
    /// Connects to the process that is called `peer`. No read or write waits longer than `timeout`.
    pub fn connect(
        address: &str,
        peer: &str,
        credentials: &Credentials,
        timeout: Duration,
    ) -> io::Result<Self> {
        let address = address.to_socket_addrs()?.next().ok_or(ErrorKind::AddrNotAvailable)?;
        let socket = configure(TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)?, timeout)?;
        let session = client(credentials, peer).map_err(io::Error::other)?;
        Ok(Self(rustls::StreamOwned::new(session, socket)))
    }
}

impl Read for TlsStream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}

impl Write for TlsStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Admits only certificates of its own authority.
pub struct TlsServer(Arc<ServerConfig>);

/// Whoever is at the far end of a connection that a [`TlsServer`] has accepted.
pub struct Caller(CertificateDer<'static>);

impl Caller {
    /// Whether the authority vouches that this is `name`.
    pub fn is(&self, name: &str) -> bool {
        identity::bears(&self.0, name)
    }
}

impl TlsServer {
    /// A server with this identity.
    pub fn new(credentials: &Credentials) -> io::Result<Self> {
        server(credentials).map(|config| Self(config.into())).map_err(io::Error::other)
    }

    /// Completes the handshake. No read or write waits longer than `timeout`.
    pub fn accept(
        &self,
        socket: TcpStream,
        timeout: Duration,
    ) -> io::Result<(impl Read + Write + use<>, Caller)> {
        let mut socket = configure(socket, timeout)?;
        let mut session = ServerConnection::new(self.0.clone()).map_err(io::Error::other)?;
        session.complete_io(&mut socket)?;
        let certificate = session.peer_certificates().and_then(<[_]>::first);
        let caller = Caller(certificate.ok_or(ErrorKind::PermissionDenied)?.clone());
        Ok((rustls::StreamOwned::new(session, socket), caller))
    }
}

fn configure(socket: TcpStream, timeout: Duration) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(timeout))?;
    socket.set_write_timeout(Some(timeout))?;
    Ok(socket)
}

fn client(credentials: &Credentials, peer: &str) -> Result<ClientConnection, BoxError> {
    let (roots, chain, key) = parse(credentials)?;
    let config = ClientConfig::builder_with_provider(identity::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_client_auth_cert(chain, key)?;
    Ok(ClientConnection::new(config.into(), ServerName::try_from(identity::host_name(peer))?)?)
}

fn server(credentials: &Credentials) -> Result<ServerConfig, BoxError> {
    let (roots, chain, key) = parse(credentials)?;
    let callers = WebPkiClientVerifier::builder_with_provider(roots.into(), identity::provider());
    Ok(ServerConfig::builder_with_provider(identity::provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(callers.build()?)
        .with_single_cert(chain, key)?)
}

type Parsed = (RootCertStore, Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

fn parse(credentials: &Credentials) -> Result<Parsed, BoxError> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(credentials.authority.as_bytes())?)?;
    let certificate = CertificateDer::from_pem_slice(credentials.certificate.as_bytes())?;
    Ok((roots, vec![certificate], PrivateKeyDer::from_pem_slice(credentials.key.as_bytes())?))
}
