//! Shows what the programs in containers print, as that of local programs is shown.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::control_files::Tail;
use crate::role::PRINTED;

/// Follows what one process keeps of its program's output.
pub struct Echo {
    prefix: String,
    path: PathBuf,
    /// The file appears when something is first printed.
    tail: Option<Tail>,
}

impl Echo {
    pub fn new(name: &str, output: &Path) -> Self {
        Self { prefix: format!("{name} | "), path: output.join(PRINTED), tail: None }
    }

    pub fn show_new_lines(&mut self) {
        for line in self {
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }
}

/// The whole lines so far, as they are shown.
impl Iterator for Echo {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        if self.tail.is_none() {
            self.tail = Tail::open(&self.path).ok();
        }
        let line = self.tail.as_mut()?.line()?;
        Some(format!("{}{}\n", self.prefix, String::from_utf8_lossy(&line)))
    }
}
