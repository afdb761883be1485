//! `sepset init`: write a built-in example to edit.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sepset_launch::shell_word;
use sepset_scenario::command::{taken, write_new};
use sepset_scenario::{Example, Kinds, Refusal, suggest};

use crate::exit::Exit;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// Which example; leave it out to list them
    example: Option<String>,
    /// The file to write [default: the example's name]
    #[arg(long, value_name = "FILE", requires = "example")]
    out: Option<PathBuf>,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let Some(wanted) = &args.example else {
        for Example { file, text } in scenarios(kinds) {
            let comment = text.lines().next().unwrap_or_default();
            writeln!(
                std::io::stdout(),
                "{:31}{}",
                name(file),
                comment.trim_matches(['#', '<', '!', '-', '>', ' '])
            )?;
        }
        return Ok(Exit::Done);
    };
    let mut files = kinds.examples().filter(|example| name(example.file) == name(wanted));
    let Some(scenario) = files.next() else {
        let names = scenarios(kinds).map(|example| name(example.file));
        return Err(Refusal::new(format_args!("there is no example `{wanted}`"))
            .hint(suggest(wanted, names))
            .into());
    };
    let path = args.out.as_deref().unwrap_or(Path::new(scenario.file));
    let programs: Vec<_> =
        files.map(|program| (path.with_file_name(program.file), program.text)).collect();
    if let Some((program, _)) = programs.iter().find(|(program, _)| program.exists()) {
        return Err(taken(program).hint("name a file in another folder with --out").into());
    }
    write_new(path, scenario.text).map_err(crate::cli::unbox)?;
    for (program, text) in &programs {
        write_new(program, text).map_err(crate::cli::unbox)?;
        say!("wrote {}", shell_word(&program.to_string_lossy()));
    }
    let word = shell_word(&path.to_string_lossy()).into_owned();
    say!("wrote {word}; `sepset run {word}` runs it");
    Ok(Exit::Done)
}

/// Files of the same name that follow a scenario are its programs.
fn scenarios(kinds: &Kinds) -> impl Iterator<Item = &'static Example> {
    let mut last = None;
    kinds.examples().filter(move |example| last.replace(name(example.file)) != last)
}

fn name(file: &str) -> &str {
    file.split_once('.').map_or(file, |(name, _)| name)
}
