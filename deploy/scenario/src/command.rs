//! Commands that a kind adds to the command line, and what they share with the built-in ones.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use sepset_model::Failure;

use crate::Refusal;

/// The default of every `--memory`.
pub const MEMORY: &str = "4GiB";

/// Any error of a command. A [`Refusal`] exits with 2, and any other with 1.
pub type CommandError = Box<dyn std::error::Error + Send + Sync>;

/// The arguments of a command, and what it does with them.
pub trait Command: clap::Parser {
    /// Carries the command out.
    fn run(self) -> Result<(), CommandError>;
}

/// A [`Command`] of any type.
#[derive(Clone, Copy)]
pub struct Subcommand {
    /// Gives its name, help and arguments.
    pub define: fn() -> clap::Command,
    /// Carries it out.
    pub run: fn(&clap::ArgMatches) -> Result<(), CommandError>,
}

impl Subcommand {
    /// The subcommand for `C`.
    pub const fn of<C: Command>() -> Self {
        Self { define: C::command, run: |matches| C::from_arg_matches(matches)?.run() }
    }
}

/// Parses an argument of the form `KEY=VALUE`.
pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}

/// Lines of equally many cells, in columns. The first `names` columns are set to the left.
pub fn aligned(lines: &[Vec<String>], names: usize) -> String {
    let widest = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..lines.first().map_or(0, Vec::len)).filter_map(widest).collect();
    let pad = |(column, cell): (usize, &String)| {
        let gap = " ".repeat(widths[column] - cell.chars().count());
        if column < names { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
    };
    let line = |cells: &Vec<_>| cells.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ");
    lines.iter().map(|cells| format!("{}\n", line(cells).trim_end())).collect()
}

/// Refuses to overwrite a file or a folder.
pub fn taken(path: &Path) -> Refusal {
    Refusal::new("it exists already, and is not overwritten").within(path.display())
}

/// Writes the file that `--out` names, unless it exists.
pub fn write_new(path: &Path, text: &str) -> Result<(), CommandError> {
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(taken(path).hint("name another file with --out").into())
        }
        written => Ok(written.map_err(|error| Failure::from(error).about(path.display()))?),
    }
}
