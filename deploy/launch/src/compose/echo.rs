//! Shows what the programs in containers print, as that of local programs is shown.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::control_files::Tail;
use crate::role::PRINTED;

/// Follows what one process keeps of its program's output.
pub struct Echo {
    prefix: String,
    path: PathBuf,
    /// The file appears when something is first printed.
    tail: Option<Tail>,
}

impl Echo {
    /// What a resumed run printed before is not shown again.
    pub fn new(name: &str, output: &Path) -> Self {
        let path = output.join(PRINTED);
        let mut echo = Self { prefix: format!("{name} | "), path, tail: None };
        while echo.line().is_some() {}
        echo
    }

    pub fn show_new_lines(&mut self) {
        while let Some(line) = self.line() {
            let _ = io::stderr().write_all(&[self.prefix.as_bytes(), &line, b"\n"].concat());
        }
    }

    fn line(&mut self) -> Option<Vec<u8>> {
        if self.tail.is_none() {
            self.tail = Tail::open(&self.path).ok();
        }
        self.tail.as_mut()?.line()
    }
}
