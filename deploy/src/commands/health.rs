//! `sepset health`: a container's probe. The engines' own cannot speak mutual TLS.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sepset_launch::PORT;
use sepset_launch::role::stored;

use crate::exit::Exit;

const TIMEOUT: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Args {
    /// The folder that the process was given as its --role
    #[arg(value_name = "ROLE")]
    role: PathBuf,
    /// Where it listens
    #[arg(long, value_name = "HOST:PORT", default_value_t = format!("127.0.0.1:{PORT}"))]
    address: String,
}

pub fn main(Args { role, address }: &Args) -> Result<Exit> {
    let name = stored::role(role)?.participant.name().to_owned();
    let credentials = stored::credentials(role, &name)?;
    let probe = async {
        let probe = sepset_wire::probe(address, &name, &credentials);
        tokio::time::timeout(TIMEOUT, probe).await?.map_err(|error| anyhow!(error))
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(probe).with_context(|| format!("{name} does not answer at {address}"))?;
    Ok(Exit::Done)
}
