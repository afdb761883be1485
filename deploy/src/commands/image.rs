//! `sepset image`: put this binary into a container image.

use std::io::Write;

use anyhow::Result;
use sepset_launch::compose::build_image;

use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    /// Give the image this name as well, to push it
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
    /// Add sepset to this image, under /opt/sepset
    #[arg(long, value_name = "IMAGE")]
    from: Option<String>,
}

pub fn main(args: &Args) -> Result<Exit> {
    writeln!(Printout, "{}", build_image(args.from.as_deref(), args.tag.as_deref())?)?;
    Ok(Exit::Done)
}
