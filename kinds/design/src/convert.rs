//! `sepset convert`: write a design problem of any format as a native scenario.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sepset_api::command::{Command, key_and_value, write_new};
use sepset_api::{Input, Refusal};

use crate::{Native, formats};

/// Write a pyDCOP, XCSP or BIFXML problem as one native scenario
#[derive(clap::Parser)]
#[command(name = "convert")]
#[command(after_help = "Examples:\n  sepset convert problem.xml --out problem.yaml")]
pub struct Convert {
    /// A pyDCOP problem or its parts, an XCSP problem, or a design scenario that names other files
    #[arg(value_name = "PROBLEM", required = true)]
    files: Vec<PathBuf>,
    /// A pyDCOP distribution file, which says who owns each variable
    #[arg(short, long, value_name = "FILE")]
    distribution: Option<PathBuf>,
    /// Override a key of the problem; VALUE is YAML
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Write to this new file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Command for Convert {
    fn run(self) -> Result<()> {
        let Self { files, distribution, set, out } = self;
        let scenario = convert(&Input { files, distribution, set, ..Input::default() })?;
        match out {
            Some(path) => write_new(&path, &scenario),
            None => Ok(std::io::stdout().write_all(scenario.as_bytes())?),
        }
    }
}

/// Restates a design problem of any format as a native scenario.
pub fn convert(input: &Input) -> Result<String, Refusal> {
    let (network, faults) = formats::network_in(&input.open()?, input)?;
    let mut scenario = Native(&network).to_string();
    if let Some(faults) = faults.filter(|faults| !faults.is_null()) {
        faults.items()?;
        scenario += &format!("faults: {}\n", faults.read::<serde_json::Value>()?);
    }
    Ok(scenario)
}
