//! `sepset diff`: where two runs part, and what that cost.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sepset_trace::folder::RunFolder;

use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder to compare with
    a: PathBuf,
    /// The run folder whose differences are shown
    b: PathBuf,
    /// Print the differences as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let diff = RunFolder::open(&args.a)?.diff(&RunFolder::open(&args.b)?)?;
    let text = if args.json { serde_json::to_string(&diff)? } else { diff.to_string() };
    writeln!(Printout, "{}", text.trim_end())?;
    Ok(Exit::Done)
}
