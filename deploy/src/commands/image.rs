//! `sepset image`: put this binary into a container image.

use anyhow::Result;
use sepset_launch::containers::docker;
use sepset_launch::containers::image::Binary;

use crate::exit::Exit;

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
    docker::reach_engine()?;
    let image = Binary::running()?.build(args.from.as_deref())?;
    if let Some(tag) = &args.tag {
        docker::run(&["image", "tag", "--", &image.tag, tag])?;
    }
    println!("{}", args.tag.as_ref().unwrap_or(&image.tag));
    Ok(Exit::Done)
}
