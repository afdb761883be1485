//! `sepset cert`: certificates for separate parties, whose keys never leave them.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use sepset_launch::role::keys::{self, KeyFiles};

use crate::args::{duration, name};
use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The folder of one's own keys
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    keys: PathBuf,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make the authority that all parties trust: authority.pem to hand out, and its key to keep
    Authority,
    /// Make a party's key.pem to keep, and request.pem to send to the authority
    Request {
        /// The party's name in the manifest, or `coordinator`
        #[arg(value_parser = name)]
        name: String,
    },
    /// As the authority, print the certificate.pem that answers a request
    Sign {
        /// The party that the request is known to have come from
        #[arg(value_parser = name)]
        name: String,
        /// Its request.pem
        request: PathBuf,
        /// How long the certificate holds
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30days")]
        valid: Duration,
    },
}

pub fn main(Args { action, keys: folder }: &Args) -> Result<Exit> {
    let advise = |KeyFiles { secret, public }| {
        format!("keep {} to yourself, and hand out {}\n", secret.display(), public.display())
    };
    let text = match action {
        Action::Authority => advise(keys::create_authority(folder)?),
        Action::Request { name } => advise(keys::create_request(folder, name)?),
        Action::Sign { name, request, valid } => keys::sign(folder, name, request, *valid)?,
    };
    write!(Printout, "{text}")?;
    Ok(Exit::Done)
}
