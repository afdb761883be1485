//! What commands show to the person who ran them.

use std::borrow::Cow;
use std::io::{
    ErrorKind, Write, {self},
};

use indicatif::{ProgressBar, ProgressStyle};

/// Standard output for a command whose exit code is a verdict, which must not depend on whether
/// anybody reads on.
pub struct Printout;

impl Write for Printout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::stdout().write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// A bar that counts `things` on standard error, if that is a terminal.
pub fn progress(count: u64, things: &str) -> ProgressBar {
    let template = format!("{{wide_bar}} {{pos}} of {{len}} {things}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    ProgressBar::new(count).with_style(style)
}

/// Text as one word of a command that is shown to be pasted into a shell.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    shlex::Quoter::new().allow_nul(true).quote(text).expect("only NUL is ever refused")
}
