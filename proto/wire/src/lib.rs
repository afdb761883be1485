//! The `sepset.v1` gRPC protocol, and the driver that runs an actor over it.

mod actor_thread;
mod codec;
mod driver;
mod hello;
mod identity;
mod readers;
mod socket;
mod tls;
mod transport;

pub use driver::{Host, Orders, drive};
pub use identity::{Authority, Credentials, IdentityError, SigningRequest};
pub use socket::{Listener, accept, connect};
pub use tls::{Caller, TlsServer, TlsStream};
pub use transport::{Endpoint, probe};

/// The generated types of `sepset.v1`.
#[allow(missing_docs, clippy::doc_markdown, clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("sepset.v1");
}
