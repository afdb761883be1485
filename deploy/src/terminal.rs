//! What commands show to the person who ran them.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike};
use sepset_launch::{Update, shell_word};

/// As `eprintln!`, which would panic if standard error were closed or full.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}
pub(crate) use say;

/// The command's real standard output, once that has been reserved.
static RESERVED: OnceLock<File> = OnceLock::new();

/// Keeps standard output for [`Printout`], and sends all else that is printed to standard error.
///
/// A world or a policy that runs in this process may print, and must not spoil the result.
pub fn reserve_stdout() -> io::Result<()> {
    io::stdout().flush()?;
    let _ = RESERVED.set(io::stdout().as_fd().try_clone_to_owned()?.into());
    Ok(rustix::stdio::dup2_stdout(io::stderr())?)
}

/// Standard output. An exit code must not depend on whether anybody reads on, so a reader that
/// has gone is no error.
pub struct Printout;

impl Write for Printout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match RESERVED.get() {
            Some(mut file) => file.write(bytes),
            None => io::stdout().write(bytes),
        };
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if RESERVED.get().is_some() { Ok(()) } else { io::stdout().flush() }
    }
}

/// A bar that counts `things` on standard error, if that is a terminal. `u32::MAX` is no end.
pub fn progress(count: u64, things: &str) -> ProgressBar {
    let template = match count == u64::from(u32::MAX) {
        true => format!("{{pos}} {things} in {{elapsed}}{{msg}}"),
        false => format!("{{wide_bar}} {{pos}} of {{len}} {things}, {{eta}} left{{msg}}"),
    };
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    let bar = ProgressBar::new(count).with_style(style);
    if !bar.is_hidden() {
        let terminal = Box::new(NarrowTerm(Term::buffered_stderr()));
        bar.set_draw_target(ProgressDrawTarget::term_like_with_hz(terminal, REDRAWS_PER_SECOND));
    }
    bar
}

const REDRAWS_PER_SECOND: u8 = 20;

/// A terminal, less the columns in which it echoes Ctrl-C.
///
/// After a bar of the full width, `^C` wraps to a new line, and that is cleared in the bar's place.
#[derive(Debug)]
struct NarrowTerm(Term);

impl TermLike for NarrowTerm {
    fn width(&self) -> u16 {
        self.0.width().saturating_sub("^C".len() as u16).max(1)
    }

    fn height(&self) -> u16 {
        self.0.height()
    }

    fn move_cursor_up(&self, lines: usize) -> io::Result<()> {
        self.0.move_cursor_up(lines)
    }

    fn move_cursor_down(&self, lines: usize) -> io::Result<()> {
        self.0.move_cursor_down(lines)
    }

    fn move_cursor_right(&self, columns: usize) -> io::Result<()> {
        self.0.move_cursor_right(columns)
    }

    fn move_cursor_left(&self, columns: usize) -> io::Result<()> {
        self.0.move_cursor_left(columns)
    }

    fn write_line(&self, line: &str) -> io::Result<()> {
        self.0.write_line(line)
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.write_str(text)
    }

    fn clear_line(&self) -> io::Result<()> {
        self.0.clear_line()
    }

    fn flush(&self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Shows the updates of a run, a sweep or a deployment on standard error.
pub struct Updates {
    /// What its folder is called.
    noun: &'static str,
    folder: String,
    bar: Option<ProgressBar>,
    /// What follows the bar.
    status: String,
}

impl Updates {
    pub fn of(noun: &'static str) -> Self {
        Self { noun, folder: String::new(), bar: None, status: String::new() }
    }

    pub fn show(&mut self, update: Update) {
        let text = match update {
            Update::Steps { done, total } => return self.count(done.into(), total.into(), "steps"),
            Update::Runs { done, total } => return self.count(done as u64, total as u64, "runs"),
            Update::Status(status) => {
                self.status = format!("; {status}");
                return self.bar.iter().for_each(|bar| bar.set_message(self.status.clone()));
            }
            Update::Folder(path) => {
                self.folder = path.display().to_string();
                format!("{} folder: {}", self.noun, self.folder)
            }
            Update::Held => {
                let run = shell_word(&self.folder);
                format!("the fleet is connected; `sepset fault {run} go` starts it")
            }
            Update::Info(text) => text,
            Update::Note(note) => format!("note: {note}"),
            Update::Failure(failure) => return self.above_bar(|| tracing::error!("{failure}")),
            Update::Log(text) => text.trim_end().into(),
            _ => return,
        };
        self.above_bar(|| say!("{text}"));
    }

    fn above_bar(&self, write: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn count(&mut self, done: u64, total: u64, things: &str) {
        if total > 1 {
            // What was done before it began must not count towards its speed.
            let start =
                || progress(total, things).with_position(done).with_message(self.status.clone());
            self.bar.get_or_insert_with(start).set_position(done);
        }
    }
}

impl Drop for Updates {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
