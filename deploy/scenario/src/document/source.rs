//! The text of a file, kept so that refusals can quote it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::names::compose;
use crate::refusal::Position;
use crate::{Budget, Refusal};

/// The size of the largest file that is read.
const MOST_BYTES: u64 = 256 << 20;

/// How some files that are not text begin, what they are, and what to do with them.
const NOT_TEXT: [(&[u8], &str, &str); 8] = [
    (b"\x1f\x8b", "compressed with gzip", "unpack it with `gunzip`"),
    (b"\xfd7zXZ", "compressed with xz", "unpack it with `unxz`"),
    (b"BZh", "compressed with bzip2", "unpack it with `bunzip2`"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with `unzstd`"),
    (b"PK\x03\x04", "a zip archive or an .xlsx or .ods workbook", "unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an .xls workbook", "save it as CSV"),
    (b"\xff\xfe", "in UTF-16", "save it as UTF-8"),
    (b"\xfe\xff", "in UTF-16", "save it as UTF-8"),
];

/// Text, and the name that refusals give it.
pub struct Source {
    /// The file's path, or what stands for one.
    pub name: String,
    /// The text, without a byte-order mark.
    pub text: String,
    /// Where the paths in it start from.
    pub folder: PathBuf,
    /// What the text was claimed from, as all that is parsed from it must be.
    pub budget: Budget,
    /// The value of an option has no lines to point at.
    pub(super) is_option: bool,
}

impl Source {
    /// Reads a file of UTF-8 text.
    pub fn read(path: &Path, budget: &Budget) -> Result<Self, Refusal> {
        let name = path.display().to_string();
        let unreadable = |error: io::Error| {
            Refusal::new(format!("cannot be read: {error}")).with_source(error).within(&name)
        };
        if path.is_dir() {
            let refusal = Refusal::new("this is a folder, where a file is needed").within(&name);
            return Err(suggest_extension(refusal, path));
        }
        let file = File::open(path).map_err(|error| suggest_extension(unreadable(error), path))?;
        let size = file.metadata().map_err(unreadable)?.len();
        check_size(&name, size, budget)?;
        // A pipe reports no size, so the read has its own limit.
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(MOST_BYTES.min(budget.left()) + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        check_size(&name, bytes.len() as u64, budget)?;
        let text = String::from_utf8(bytes).map_err(|error| {
            not_text(error.as_bytes(), error.utf8_error().valid_up_to()).within(&name)
        })?;
        Ok(Self { folder: folder_of(path), ..Self::new(name, text, budget)? })
    }

    /// Takes in a text. Files that it names are sought beside `name`.
    pub fn new(name: String, mut text: String, budget: &Budget) -> Result<Self, Refusal> {
        check_size(&name, text.len() as u64, budget)?;
        budget.claim(text.len(), 1)?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let (folder, budget) = (folder_of(Path::new(&name)), budget.clone());
        let mut source = Self { name, text, folder, budget, is_option: false };
        // XML names no files. YAML does, and so is normalised a scalar at a time.
        if source.is_xml() {
            compose(&mut source.text);
            // The XML parser would copy each text to drop these, and lose its place in the file.
            if source.text.contains('\r') {
                source.text = source.text.replace("\r\n", "\n");
            }
        }
        Ok(source)
    }

    /// The value of an option that overrides a key of `overridden`.
    pub(super) fn option(name: String, text: &str, overridden: &Source) -> Result<Self, Refusal> {
        let source = Self::new(name, text.to_owned(), &overridden.budget.fork())?;
        Ok(Self { folder: overridden.folder.clone(), is_option: true, ..source })
    }

    /// Whether the text starts as XML does.
    pub fn is_xml(&self) -> bool {
        let start = self.text.trim_ascii_start();
        start.starts_with('<') && !start.starts_with("<<")
    }

    /// Whether the name ends in a dot and `extension`, in any letter case.
    pub fn has_extension(&self, extension: &str) -> bool {
        Path::new(&self.name).extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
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

    /// A refusal that points at `position`.
    pub fn refuse(&self, position: Position, cause: impl Display) -> Refusal {
        self.locate(Refusal::new(cause), position)
    }
}

/// Says what a file is, of which only the first `valid` bytes are UTF-8.
fn not_text(bytes: &[u8], valid: usize) -> Refusal {
    if let Some((_, what, hint)) = NOT_TEXT.iter().find(|(start, ..)| bytes.starts_with(start)) {
        return Refusal::new(format!("this file is {what}")).hint(hint);
    }
    let line = 1 + bytes[..valid].iter().filter(|&&byte| byte == b'\n').count();
    Refusal::new(format!("line {line} is not valid UTF-8")).hint("save the file as UTF-8")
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

fn check_size(name: &str, bytes: u64, budget: &Budget) -> Result<(), Refusal> {
    if bytes > MOST_BYTES {
        let cause = format!("the file is larger than the limit of {} MiB", MOST_BYTES >> 20);
        return Err(Refusal::new(cause).within(name));
    }
    budget.check(bytes as usize, 1).map_err(|refusal| refusal.within(name))
}
