//! `sepset init`: write a built-in example to edit.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sepset_launch::shell_word;
use sepset_scenario::command::write_new;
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
        for Example { file, text } in kinds.examples() {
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
    let Some(Example { file, text }) =
        kinds.examples().find(|example| name(example.file) == name(wanted))
    else {
        let names = kinds.examples().map(|example| name(example.file));
        return Err(Refusal::new(format_args!("there is no example `{wanted}`"))
            .hint(suggest(wanted, names))
            .into());
    };
    let path = args.out.as_deref().unwrap_or(Path::new(file));
    write_new(path, text)?;
    let word = shell_word(&path.to_string_lossy()).into_owned();
    say!("wrote {word}; `sepset run {word}` runs it");
    Ok(Exit::Done)
}

fn name(file: &str) -> &str {
    file.split_once('.').map_or(file, |(name, _)| name)
}
