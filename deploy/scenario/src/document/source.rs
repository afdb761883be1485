//! The text of a file, kept so that refusals can quote it.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Refusal;
use crate::names::compose;
use crate::refusal::Position;

/// The size of the largest file that is read.
const MOST_BYTES: u64 = 256 << 20;

/// Text, and the name that refusals give it.
pub struct Source {
    pub name: String,
    pub text: String,
    pub folder: PathBuf,
    /// The value of an option has no lines to point at.
    is_option: bool,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let name = path.display().to_string();
        let unreadable = |error| Refusal::new(format!("cannot be read: {error}")).within(&name);
        if path.is_dir() {
            let refusal = Refusal::new("this is a folder, where a file is needed").within(&name);
            return Err(suggest_extension(refusal, path));
        }
        let file = File::open(path).map_err(|error| suggest_extension(unreadable(error), path))?;
        let size = file.metadata().map_err(unreadable)?.len();
        check_size(&name, size)?;
        // A pipe reports no size, so the read has its own limit.
        let mut text = String::with_capacity(size as usize);
        file.take(MOST_BYTES + 1).read_to_string(&mut text).map_err(unreadable)?;
        Ok(Self { folder: folder_of(path), ..Self::new(name, text)? })
    }

    pub fn new(name: String, mut text: String) -> Result<Self, Refusal> {
        check_size(&name, text.len() as u64)?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let mut source = Self { folder: folder_of(Path::new(&name)), name, text, is_option: false };
        // XML names no files. YAML does, and so is normalised a scalar at a time.
        if source.is_xml() {
            compose(&mut source.text);
        }
        Ok(source)
    }

    pub fn option(name: String, text: &str) -> Result<Self, Refusal> {
        Ok(Self { is_option: true, ..Self::new(name, text.to_owned())? })
    }

    pub fn is_xml(&self) -> bool {
        let start = self.text.trim_ascii_start();
        start.starts_with('<') && !start.starts_with("<<")
    }

    /// Where `part` starts, if it is a slice of this text.
    pub fn position_of(&self, part: &str) -> Option<Position> {
        let offset = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        (offset < self.text.len()).then_some(Position(offset as u32))
    }

    /// Gives a refusal this place, unless it has one.
    pub fn locate(&self, refusal: Refusal, position: Position) -> Refusal {
        if self.is_option {
            refusal.within(&self.name)
        } else {
            refusal.located(&self.name, &self.text, position)
        }
    }

    pub fn refuse(&self, position: Position, cause: impl Display) -> Refusal {
        self.locate(Refusal::new(cause), position)
    }
}

fn suggest_extension(refusal: Refusal, path: &Path) -> Refusal {
    let longer = ["yaml", "yml", "json", "xml"].map(|ending| path.with_added_extension(ending));
    match longer.iter().find(|file| file.is_file()) {
        Some(file) => refusal.hint(format_args!("did you mean `{}`?", file.display())),
        None => refusal,
    }
}

fn folder_of(path: &Path) -> PathBuf {
    path.parent().map(Path::to_owned).unwrap_or_default()
}

fn check_size(name: &str, bytes: u64) -> Result<(), Refusal> {
    if bytes > MOST_BYTES {
        let cause = format!("the file is larger than the limit of {} MiB", MOST_BYTES >> 20);
        return Err(Refusal::new(cause).within(name));
    }
    Ok(())
}
