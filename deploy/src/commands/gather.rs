//! `sepset gather`: do for a deployed fleet what a launcher does when its run ends.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sepset_launch::Gather;

use crate::exit::Exit;
use crate::terminal::{Printout, Updates};

#[derive(clap::Args)]
pub struct Args {
    /// The folder `run` of a deployment
    run: PathBuf,
    /// The Kubernetes namespace in which the fleet was created, if `deploy` was not told it
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let mut gather = Gather::new(&args.run);
    if let Some(namespace) = &args.namespace {
        gather = gather.namespace(namespace);
    }
    let mut updates = Updates::of("run");
    let result = gather.observe(move |update| updates.show(update)).run()?;
    let text = if args.json { serde_json::to_string(&result)? } else { format!("{result:#}") };
    writeln!(Printout, "{}", text.trim_end())?;
    Ok(result.status.into())
}
