//! Times the `sepset` command beside its baselines. docs/performance.md has the method.
//!
//! `cargo bench --bench suite -- [SECTION…] [FILE…]` runs some sections, or all. Files are timed
//! beside the generated problems.

mod bare;
mod calls;
mod commands;
mod containers;
mod fleet;
mod graphs;
mod measure;
mod models;
mod peers;
mod problems;
mod recording;
mod sealed;
mod traces;
mod wide;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use measure::Bench;

type Section = fn(&Bench) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    ("start", fleet::start),
    ("steps", fleet::steps),
    ("table", fleet::table),
    ("long", fleet::long),
    ("graphs", graphs::graphs),
    ("peers", peers::peers),
    ("wide", wide::wide),
    ("sealed", sealed::sealed),
    ("commands", commands::commands),
    ("recording", recording::recording),
    ("models", models::models),
    ("compose", containers::compose),
    ("kubernetes", containers::kubernetes),
    ("traces", traces::traces),
];

fn main() -> Result<ExitCode> {
    if std::env::var_os(graphs::AS_COMMAND).is_some() {
        return Ok(graphs::command());
    }
    if let Ok(brief) = std::env::var(bare::BRIEF) {
        return bare::play(&brief).map(|()| ExitCode::SUCCESS);
    }
    let words = std::env::args().skip(1).filter(|word| !word.starts_with("--"));
    let (chosen, files): (Vec<_>, Vec<_>) =
        words.partition(|word| SECTIONS.iter().any(|(name, _)| name == word));
    let files = files.into_iter().map(|file| PathBuf::from(file).canonicalize());
    let bench = Bench::new(files.collect::<Result<_, _>>()?)?;
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            println!("\n## {name}\n");
            section(&bench)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
