//! `sepset gather`: do for a deployed fleet what a launcher does when its run ends.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    /// The folder `run` of a deployment whose fleet has ended
    run: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let result = sepset_launch::gather(&args.run)?;
    let text = if args.json { serde_json::to_string(&result)? } else { format!("{result:#}") };
    writeln!(Printout, "{}", text.trim_end())?;
    Ok(result.status.into())
}
