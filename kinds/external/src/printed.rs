//! What a program prints: shown on standard error as it happens, and kept for the run folder.

#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, MutexGuard};

/// The most that is kept between two looks. Nobody ever looks in a run that is not recorded.
const MOST_KEPT: usize = 4 << 20;

/// What a pipe holds on Linux and macOS, so that one read empties it.
const PIPE_BYTES: usize = 64 << 10;

/// How many milliseconds the start of a line waits for its end, so that agents' lines stay whole.
const LINE_PATIENCE: i32 = 100;

/// What the programs of one agent, or of the world, have printed. Clones share it.
#[derive(Clone)]
pub struct Printed {
    /// Goes before each line that is shown.
    prefix: Arc<str>,
    kept: Arc<Mutex<Kept>>,
}

#[derive(Default)]
struct Kept {
    bytes: Vec<u8>,
    left_out: usize,
}

impl Printed {
    pub fn new(name: &str) -> Self {
        Self { prefix: format!("{name} | ").into(), kept: Arc::default() }
    }

    /// All that has come since the last call.
    pub fn take(&self) -> Option<Vec<u8>> {
        let Kept { mut bytes, left_out } = std::mem::take(&mut *lock(&self.kept));
        if left_out > 0 {
            bytes.extend(format!("\n[{left_out} more bytes were not kept]\n").bytes());
        }
        (!bytes.is_empty()).then_some(bytes)
    }

    fn keep(&self, bytes: &[u8]) {
        let mut kept = lock(&self.kept);
        let fitting = bytes.len().min(MOST_KEPT - kept.bytes.len());
        kept.bytes.extend(&bytes[..fitting]);
        kept.left_out += bytes.len() - fitting;
    }
}

/// Reads the pipe that is a process's standard output and standard error, on a thread of its own.
pub struct OutputReader(Arc<(PipeReader, Mutex<Lines>)>);

struct Lines {
    printed: Printed,
    /// What has been read and not yet shown.
    pending: Vec<u8>,
    /// Whether what was last shown stopped in the middle of a line.
    is_mid_line: bool,
}

impl OutputReader {
    /// Returns the end for the process too. The thread ends when that is closed.
    pub fn start(printed: &Printed) -> io::Result<(Self, PipeWriter)> {
        let (pipe, writer) = io::pipe()?;
        let lines = Lines { printed: printed.clone(), pending: vec![], is_mid_line: false };
        let shared = Arc::new((pipe, Mutex::new(lines)));
        let reader = Self(shared.clone());
        std::thread::Builder::new().name("output".into()).spawn(move || {
            let (pipe, lines) = &*shared;
            loop {
                let wait = if lock(lines).pending.is_empty() { -1 } else { LINE_PATIENCE };
                if !is_readable(pipe, wait) {
                    lock(lines).show_all();
                } else if !lock(lines).read(pipe) {
                    return;
                }
            }
        })?;
        Ok((reader, writer))
    }

    /// Takes in all that the process has printed so far, without waiting for the thread.
    pub fn catch_up(&self) {
        let (pipe, lines) = &*self.0;
        let mut lines = lock(lines);
        lines.read(pipe);
        lines.show_all();
    }

    /// Gives what follows to another owner, as a process serves one after another.
    pub fn redirect(&self, printed: &Printed) {
        self.catch_up();
        lock(&self.0.1).printed = printed.clone();
    }
}

impl Drop for OutputReader {
    fn drop(&mut self) {
        self.catch_up();
    }
}

impl Lines {
    /// Reads what is waiting, if anything, and shows its whole lines. Says if more can come.
    fn read(&mut self, mut pipe: &PipeReader) -> bool {
        if !is_readable(pipe, 0) {
            return true;
        }
        let mut buffer = vec![0; PIPE_BYTES];
        let length = match pipe.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return true,
            read => read.unwrap_or(0),
        };
        self.printed.keep(&buffer[..length]);
        self.pending.extend(&buffer[..length]);
        match self.pending.iter().rposition(ends_line) {
            Some(last) => self.show(last + 1),
            None if self.pending.len() >= PIPE_BYTES => self.show_all(),
            None => {}
        }
        length > 0
    }

    fn show_all(&mut self) {
        self.show(self.pending.len());
    }

    fn show(&mut self, length: usize) {
        let mut text = vec![];
        for line in self.pending[..length].split_inclusive(|&byte| byte == b'\n') {
            if !self.is_mid_line {
                text.extend(self.printed.prefix.bytes());
            }
            text.extend(line);
            self.is_mid_line = !line.ends_with(b"\n");
        }
        self.pending.drain(..length);
        // Standard output is for the user's result. A closed terminal is no reason to fail.
        let _ = io::stderr().write_all(&text);
    }
}

/// A progress bar ends each of its states with a carriage return.
fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether a read would return at once, after a wait of at most this long. -1 waits for ever.
fn is_readable(pipe: &PipeReader, milliseconds: i32) -> bool {
    let mut watched = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: it is given one valid entry, whose descriptor stays open during the call.
    unsafe { libc::poll(&mut watched, 1, milliseconds) > 0 }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no panic holds it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_owner_gets_what_was_printed_in_its_time() {
        let [first, second] = ["a0", "a1"].map(Printed::new);
        let (reader, mut process) = OutputReader::start(&first).unwrap();
        process.write_all(b"one\ntw").unwrap();
        reader.redirect(&second);
        process.write_all(b"o\n").unwrap();
        drop(reader);
        assert_eq!([first.take().unwrap(), second.take().unwrap()], [&b"one\ntw"[..], b"o\n"]);
        assert_eq!(first.take(), None);
    }

    #[test]
    fn says_how_much_it_had_no_room_for() {
        let printed = Printed::new("a0");
        printed.keep(&vec![b'x'; MOST_KEPT - 2]);
        printed.keep(b"yyyyy");
        assert!(printed.take().unwrap().ends_with(b"xyy\n[3 more bytes were not kept]\n"));
    }
}
