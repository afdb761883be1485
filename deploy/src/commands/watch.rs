//! `sepset watch`: the report's page, live.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result};
use sepset_trace::folder::RunFolder;
use sepset_trace::serve::RunServer;

use crate::exit::Exit;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder
    run: PathBuf,
    /// The port on loopback [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub fn main(args: &Args) -> Result<Exit> {
    let folder = RunFolder::open(&args.run)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .with_context(|| format!("cannot listen on port {}", args.port))?;
    say!("watching at http://{}/ until Ctrl-C", listener.local_addr()?);
    match RunServer::whole(folder).serve(listener)? {}
}
