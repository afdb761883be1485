//! `sepset cert`: certificates for separate parties, whose keys never leave them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sepset_launch::role::stored::{AUTHORITY, KEY, read_pem, write_secret};
use sepset_scenario::Refusal;
use sepset_scenario::command::taken;
use sepset_trace::folder::at;
use sepset_wire::{Authority, SigningRequest};

use crate::args::{duration, name};
use crate::exit::Exit;

const AUTHORITY_KEY: &str = "authority-key.pem";
const REQUEST: &str = "request.pem";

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

pub fn main(Args { action, keys }: &Args) -> Result<Exit> {
    match action {
        Action::Authority => {
            let authority = Authority::new()?;
            write_pair(
                keys,
                (AUTHORITY_KEY, &authority.key()),
                (AUTHORITY, authority.certificate()),
            )?;
        }
        Action::Request { name } => {
            let (key, request) = SigningRequest::generate(name)?;
            write_pair(keys, (KEY, &key), (REQUEST, &request))?;
        }
        Action::Sign { name, request: file, valid } => {
            let key = keys.join(AUTHORITY_KEY);
            let authority = Authority::from_pem(read_pem(&keys.join(AUTHORITY))?, &read_pem(&key)?)
                .map_err(|error| Refusal::new(error).within(key.display()))?;
            let request = SigningRequest::from_pem(&read_pem(file)?, name)
                .map_err(|error| Refusal::new(error).within(file.display()))?;
            print!("{}", authority.sign(&request, *valid)?);
        }
    }
    Ok(Exit::Done)
}

/// Writes a key and its public half, unless that would overwrite either.
fn write_pair(folder: &Path, secret: (&str, &str), public: (&str, &str)) -> Result<()> {
    let [kept, sent] = [secret.0, public.0].map(|name| folder.join(name));
    if let Some(path) = [&kept, &sent].into_iter().find(|path| path.exists()) {
        return Err(taken(path).hint("name another folder with --keys").into());
    }
    std::fs::create_dir_all(folder).map_err(at(folder))?;
    write_secret(&kept, secret.1)?;
    std::fs::write(&sent, public.1).map_err(at(&sent))?;
    println!("keep {} to yourself, and hand out {}", kept.display(), sent.display());
    Ok(())
}
