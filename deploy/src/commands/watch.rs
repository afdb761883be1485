//! `sepset watch`: the report's page, live.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result};
use sepset_launch::random_id;
use sepset_scenario::{Kinds, Refusal};
use sepset_trace::folder::RunFolder;
use sepset_trace::serve::RunServer;

use crate::exit::Exit;
use crate::terminal::say;

/// Fixes the token. It is no option, because other users can see a command line.
const TOKEN: &str = "SEPSET_WATCH_TOKEN";

#[derive(clap::Args)]
pub struct Args {
    /// The run folder
    run: PathBuf,
    /// The port on loopback [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let folder = RunFolder::open(&args.run)?;
    let token = token()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .with_context(|| format!("cannot listen on port {}", args.port))?;
    say!("watching at http://{}/{token}/ until Ctrl-C", listener.local_addr()?);
    match RunServer::whole(folder, kinds, token).serve(listener)? {}
}

fn token() -> Result<String> {
    let Some(token) = std::env::var_os(TOKEN) else { return Ok(random_id()?) };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    match token.into_string() {
        Ok(token) if token.len() >= 16 && token.chars().all(is_plain) => Ok(token),
        _ => Err(Refusal::new("it must be 16 or more letters, digits, `-` or `_`")
            .within(TOKEN)
            .into()),
    }
}
