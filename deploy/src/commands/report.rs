//! `sepset report`: a run, or two side by side, as one page.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use sepset_scenario::{Kinds, Refusal};
use sepset_trace::folder::{RunFolder, replace};

use super::trace::report_gaps;
use crate::args::steps;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder
    run: PathBuf,
    /// Another run of the same kind, to show beside it as the baseline
    #[arg(long, value_name = "RUN")]
    against: Option<PathBuf>,
    /// Where to write the page [default: report.html in the run folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the messages of these steps only, such as 700..720; a long run's are otherwise sampled
    #[arg(long, value_name = "STEPS", value_parser = steps)]
    step: Option<RangeInclusive<u32>>,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let folder = RunFolder::open(&args.run)?;
    let file = args.out.clone().unwrap_or_else(|| folder.path.join("report.html"));
    if file.exists() && file.extension().is_none_or(|extension| extension != "html") {
        let refusal = Refusal::new("it exists already, and only a page is overwritten");
        return Err(refusal.within(file.display()).hint("name an .html file with --out").into());
    }
    let against = args.against.as_ref().map(RunFolder::open).transpose()?;
    let steps = args.step.clone().unwrap_or(0..=u32::MAX);
    let (page, merges) = folder.report_of(kinds, against.as_ref(), steps)?;
    replace(&file, page.as_bytes())?;
    writeln!(std::io::stdout(), "{}", file.display())?;
    let exits: Vec<_> = merges.iter().map(report_gaps).collect();
    Ok(exits.into_iter().find(|exit| !matches!(exit, Exit::Done)).unwrap_or(Exit::Done))
}
