//! `sepset convert`: write a design problem of any format as a native scenario.

use std::io::Write;
use std::path::PathBuf;

use bytesize::ByteSize;
use sepset_api::command::{Command, CommandError, MEMORY, key_and_value, write_new};
use sepset_api::{Input, Kinds, Limits, Refusal};

use crate::{Design, formats, write};

/// Write a problem in another tool's format as one native scenario
#[derive(clap::Parser)]
#[command(name = "convert")]
#[command(after_help = "Examples:\n  sepset convert problem.xml --out problem.yaml")]
pub struct Convert {
    /// A pyDCOP, XCSP, BIFXML, .wcsp, .cfn or .uai problem, or a design scenario to write out in full
    #[arg(value_name = "PROBLEM", required = true)]
    files: Vec<PathBuf>,
    /// A pyDCOP distribution file, which says who owns each variable
    #[arg(short, long, value_name = "FILE")]
    distribution: Option<PathBuf>,
    /// Override a key of the problem; VALUE is YAML
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Memory for reading the problem
    #[arg(long, value_name = "SIZE", default_value = MEMORY)]
    memory: ByteSize,
    /// Write to this new file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Command for Convert {
    fn run(self) -> Result<(), CommandError> {
        let Self { files, distribution, set, memory, out } = self;
        let limits = Limits { memory: memory.0, ..Limits::default() };
        let scenario = convert(&Input { files, distribution, set, limits, ..Input::default() })?;
        match out {
            Some(path) => write_new(&path, &scenario),
            None => Ok(std::io::stdout().write_all(scenario.as_bytes())?),
        }
    }
}

/// Restates a design problem of any format as a native scenario.
pub fn convert(input: &Input) -> Result<String, Refusal> {
    let files = input.open()?;
    let (network, faults) = formats::read(&files, input)?;
    let faults = faults.filter(|faults| !faults.is_null());
    if faults.is_some() {
        // Faults name agents and links, so only planning the fleet checks them all.
        let limits = Limits { approximate: true, ..input.limits };
        let input = Input { limits, ..input.clone() };
        input.read_files(&files, &Kinds::default().with::<Design>())?.fleet(0)?;
    }
    Ok(write::native(&network, faults.as_ref()))
}
