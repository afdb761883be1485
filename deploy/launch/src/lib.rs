//! Runs a fleet on a back end, or writes what a container engine needs to run it.
//!
//! [`Run`] and [`Deploy`] are the ways in. Each back end has a module of its own, and [`role`] is
//! the other side: what one process of a fleet does.

mod cancel;
pub mod compose;
mod containers;
mod control_files;
mod deploy;
mod error;
pub mod fault_server;
mod gather;
pub mod kubernetes;
mod launch;
mod launcher_trace;
pub mod local;
mod options;
mod replay;
mod resume;
pub mod role;
mod run;
mod sim;
mod snapshot;
mod stop;
mod update;
mod worker;

pub use cancel::Cancel;
pub use containers::PORT;
pub use deploy::{Deploy, Target};
pub use error::Error;
pub use gather::Gather;
pub use kubernetes::Cluster;
pub use options::TraceOptions;
pub use run::{BackEnd, Run};
use sepset_model::Party;
pub use update::{Observer, Update};
pub use worker::{WORKER_COMMAND, Worker};

/// 128 random bits, in hex.
pub fn random_id() -> std::io::Result<String> {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits).map_err(std::io::Error::other)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bits)))
}

/// Text as one word of a command that is shown to be pasted into a shell.
pub fn shell_word(text: &str) -> std::borrow::Cow<'_, str> {
    shlex::Quoter::new().allow_nul(true).quote(text).expect("only NUL is ever refused")
}

/// The coordinator, and then this many agents.
fn parties(agents: usize) -> impl Iterator<Item = Party> {
    std::iter::once(Party::Coordinator).chain((0..agents).map(Party::Agent))
}

/// A value as one line of JSON, which is how a launcher and its processes talk.
fn json_line(value: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("control messages are JSON");
    line.push(b'\n');
    line
}
