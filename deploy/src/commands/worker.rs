//! The hidden command with which a launcher starts its local processes.

use anyhow::Result;
use sepset_scenario::Kinds;

use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Fork this many processes that wait for a role, and exit
    #[arg(long)]
    forks: Option<usize>,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    Ok(sepset_launch::local::serve(args.forks, kinds)?.as_ref().map_or(Exit::Done, Exit::from))
}
