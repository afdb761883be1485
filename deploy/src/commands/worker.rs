//! The hidden command with which a launcher starts its local processes, and a cluster its pods.

use std::time::Duration;

use anyhow::Result;
use sepset_launch::{kubernetes, local};
use sepset_scenario::Kinds;

use crate::args::wait;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Fork this many processes that wait for a role, and exit
    #[arg(long)]
    forks: Option<usize>,
    #[command(subcommand)]
    in_pod: Option<InPod>,
}

#[derive(clap::Subcommand)]
enum InPod {
    /// Be the first process of a role's pod
    Pod {
        /// The storage pod's address
        #[arg(long, value_name = "HOST:PORT")]
        storage: String,
        /// Look for a launcher's orders this often
        #[arg(long, value_name = "DURATION", value_parser = wait)]
        interval: Option<Duration>,
    },
    /// Be the storage pod
    Storage,
    /// Serve a launcher from the storage pod, on standard input and output
    Attach,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    match &args.in_pod {
        None => {
            return Ok(local::serve(args.forks, kinds)?.as_ref().map_or(Exit::Done, Exit::from));
        }
        Some(InPod::Pod { storage, interval }) => kubernetes::play(storage, *interval)?,
        Some(InPod::Storage) => kubernetes::serve()?,
        Some(InPod::Attach) => kubernetes::attach()?,
    }
    Ok(Exit::Done)
}
