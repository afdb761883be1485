//! The `sepset.v1` gRPC protocol, and the driver that runs an actor over it.

mod codec;
mod driver;
mod hello;
mod identity;
mod transport;

pub use driver::{Host, Orders, drive};
pub use identity::{Authority, Credentials, IdentityError, SigningRequest};
pub use transport::{Endpoint, accept, connect, probe};

/// The generated types of `sepset.v1`.
#[allow(missing_docs, clippy::doc_markdown, clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("sepset.v1");
}
