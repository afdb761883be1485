//! A trace on disk: a line with the version, and then blocks.
//!
//! A block is its length, its checksum and some postcard-encoded events; the first holds the
//! header. Each checksum carries on from the last, so a block cannot be changed, moved or left
//! out unnoticed. A kill can only tear the last block, which readers take for the end.

mod version1;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Author, StoredEvent, StoredEventKind, private};

/// The name of the trace in a process's output folder.
pub const FILE: &str = "trace";

const MAGIC: &[u8] = b"sepset trace 2\n";
/// A block's length and checksum.
const PREFIX: usize = 8;
/// How much a reader takes at a time. A merge holds this much for each process.
const READ_SIZE: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub run: String,
    pub author: Author,
}

/// What a reader found where it stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// There is no file, or nothing in it yet.
    Missing,
    /// The process has not recorded its exit: it is running, or was killed.
    Open,
    /// The process exited in good order.
    Ended,
    /// The file cannot be read further, for this reason.
    Damaged(String),
}

fn checksum(before: u32, block: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    hasher.update(block);
    hasher.finalize()
}

/// Puts the path into an error about it. The error itself stays as the source.
pub fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |source| io::Error::new(source.kind(), PathError { path: path.to_owned(), source })
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", path.display())]
struct PathError {
    path: PathBuf,
    source: io::Error,
}

pub struct Writer {
    path: PathBuf,
    file: Option<File>,
    /// Whatever has not been written, ending in an open block.
    pending: Vec<u8>,
    /// Where that block begins.
    block: usize,
    checksum: u32,
    written: u64,
}

impl Writer {
    /// A writer that carries on from the file at `path`, if there is one, whose events `seen`
    /// is shown. Another run's file, or a damaged one, is moved aside: no agent should fail to
    /// start for the sake of its trace. A new file is made when it is first needed.
    pub fn resume(
        path: PathBuf,
        header: &Header,
        mut seen: impl FnMut(StoredEvent),
    ) -> io::Result<Self> {
        version1::upgrade(&path, header)?;
        let mut reader = Reader::new(path.clone());
        while let Some(event) = reader.next()?.filter(|_| reader.header.as_ref() == Some(header)) {
            seen(event);
        }
        if matches!(reader.state, State::Damaged(_)) || reader.header.iter().any(|h| h != header) {
            fs::rename(&path, path.with_added_extension("old")).map_err(at(&path))?;
            reader = Reader::new(path.clone());
        }
        let Reader { offset: written, checksum, .. } = reader;
        let mut writer = Self { path, file: None, pending: vec![], block: 0, checksum, written };
        if reader.header.is_none() {
            writer.pending.extend(MAGIC);
            writer.open_block();
            writer.push(header);
            writer.seal();
        }
        writer.open_block();
        Ok(writer)
    }

    pub fn push(&mut self, item: &impl Serialize) {
        let pending = std::mem::take(&mut self.pending);
        self.pending = postcard::to_extend(item, pending).expect("events can be encoded");
    }

    /// The size of the events that have not been written.
    pub fn waiting(&self) -> usize {
        self.pending.len() - self.block - PREFIX
    }

    /// The size of the file, once they have.
    pub fn size(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    /// Hands what is waiting to the operating system, where it outlives the process.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.waiting() == 0 {
            return Ok(());
        }
        self.seal();
        let written = self.write().map_err(at(&self.path));
        self.pending.clear();
        self.pending.shrink_to(READ_SIZE);
        self.open_block();
        written
    }

    /// Closes the file until the next flush.
    pub fn park(&mut self) {
        self.file = None;
    }

    fn write(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                if self.written == 0 {
                    self.path.parent().map_or(Ok(()), private::create_dir)?;
                }
                let file = private::options().append(true).create(true).open(&self.path)?;
                // A kill may have left a torn block.
                if file.metadata()?.len() > self.written {
                    file.set_len(self.written)?;
                }
                self.file.insert(file)
            }
        };
        file.write_all(&self.pending)?;
        self.written += self.pending.len() as u64;
        Ok(())
    }

    fn open_block(&mut self) {
        self.block = self.pending.len();
        self.pending.extend([0; PREFIX]);
    }

    fn seal(&mut self) {
        let (prefix, block) = self.pending[self.block..].split_at_mut(PREFIX);
        self.checksum = checksum(self.checksum, block);
        prefix[..4].copy_from_slice(&(block.len() as u32).to_le_bytes());
        prefix[4..].copy_from_slice(&self.checksum.to_le_bytes());
    }
}

/// A process that panics still leaves its last events.
impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

/// Reads a file that may still be growing. It holds no descriptor, as a fleet has thousands.
pub struct Reader {
    pub path: PathBuf,
    pub header: Option<Header>,
    pub state: State,
    buffer: Vec<u8>,
    /// The part of the buffer that is left of the current block.
    unread: std::ops::Range<usize>,
    /// Where that block ends in the file.
    offset: u64,
    checksum: u32,
    is_version1: bool,
}

impl Reader {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            header: None,
            state: State::Missing,
            buffer: vec![],
            unread: 0..0,
            offset: 0,
            checksum: 0,
            is_version1: false,
        }
    }

    /// The next event, unless the file has no more for now.
    pub fn next(&mut self) -> io::Result<Option<StoredEvent>> {
        while self.unread.is_empty() || self.header.is_none() {
            if matches!(self.state, State::Damaged(_)) || !self.next_block()? {
                return Ok(None);
            }
            if self.header.is_none() {
                self.header = self.decode(|bytes| postcard::take_from_bytes(bytes));
            }
        }
        let event = match self.is_version1 {
            true => self.decode(version1::take_event),
            false => self.decode(|bytes| postcard::take_from_bytes(bytes)),
        };
        if let Some(StoredEvent { kind, .. }) = &event {
            self.state =
                if matches!(kind, StoredEventKind::End(_)) { State::Ended } else { State::Open };
        }
        Ok(event)
    }

    /// Reads no further.
    pub fn mark_damaged(&mut self, cause: impl Into<String>) {
        self.state = State::Damaged(cause.into());
        self.unread = 0..0;
    }

    fn decode<T>(&mut self, take: impl Fn(&[u8]) -> postcard::Result<(T, &[u8])>) -> Option<T> {
        let Ok((item, rest)) = take(&self.buffer[self.unread.clone()]) else {
            self.mark_damaged(format!("the block that ends at byte {} is malformed", self.offset));
            return None;
        };
        self.unread.start = self.unread.end - rest.len();
        Some(item)
    }

    fn next_block(&mut self) -> io::Result<bool> {
        let magic = if self.offset == 0 { MAGIC.len() } else { 0 };
        if !self.holds(magic + PREFIX)? {
            return Ok(false);
        }
        let (found, prefix) = self.buffer[self.unread.end..].split_at(magic);
        if self.offset == 0 {
            self.is_version1 = found == version1::MAGIC;
        }
        if found != &MAGIC[..magic] && !self.is_version1 {
            self.mark_damaged("it is not a trace of version 1 or 2, which this release reads");
            return Ok(false);
        }
        let word = |i: usize| u32::from_le_bytes(prefix[i..i + 4].try_into().expect("four bytes"));
        let (length, expected) = (word(0) as usize, word(4));
        let whole = magic + PREFIX + length;
        if !self.holds(whole)? {
            return Ok(false);
        }
        let end = self.unread.end + whole;
        if checksum(self.checksum, &self.buffer[end - length..end]) != expected {
            self.mark_damaged(format!("the block at byte {} fails its checksum", self.offset));
            return Ok(false);
        }
        (self.unread, self.checksum) = (end - length..end, expected);
        self.offset += whole as u64;
        Ok(true)
    }

    /// Whether the buffer holds this much after the current block, once it has been refilled.
    fn holds(&mut self, wanted: usize) -> io::Result<bool> {
        if self.buffer.len() - self.unread.end < wanted {
            self.unread = 0..0;
            self.buffer.clear();
            let read = File::open(&self.path).and_then(|mut file| {
                file.seek(SeekFrom::Start(self.offset))?;
                let left = file.metadata()?.len().saturating_sub(self.offset);
                // A torn or false length promises more than there is.
                let size =
                    if left < wanted as u64 { 0 } else { left.min(wanted.max(READ_SIZE) as u64) };
                self.buffer.reserve_exact(size as usize);
                file.take(size).read_to_end(&mut self.buffer)
            });
            match read {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(at(&self.path)(error))?,
                _ => {}
            }
        }
        Ok(self.buffer.len() - self.unread.end >= wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(run: &str) -> Header {
        Header { run: run.into(), author: None }
    }

    /// Appends a block for each of `steps`.
    fn append(path: &Path, steps: std::ops::Range<u32>) {
        let mut writer = Writer::resume(path.into(), &header("run"), drop).unwrap();
        for step in steps {
            writer.push(&StoredEvent { clock: 0, time: 0, step, kind: StoredEventKind::Degraded });
            writer.flush().unwrap();
        }
    }

    fn steps(reader: &mut Reader) -> Vec<u32> {
        std::iter::from_fn(|| reader.next().unwrap()).map(|event| event.step).collect()
    }

    #[test]
    fn a_file_cut_anywhere_is_read_to_the_cut_and_can_be_carried_on() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE);
        append(&path, 0..3);
        let whole = fs::read(&path).unwrap();
        for length in 0..whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            let mut follower = Reader::new(path.clone());
            let before = steps(&mut follower);
            append(&path, before.len() as u32..4);
            assert_eq!([before, steps(&mut follower)].concat(), [0, 1, 2, 3]);
        }
    }

    #[test]
    fn no_changed_byte_goes_unnoticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE);
        append(&path, 0..3);
        let whole = fs::read(&path).unwrap();
        for place in 0..whole.len() {
            let mut changed = whole.clone();
            changed[place] ^= 1;
            fs::write(&path, changed).unwrap();
            assert!(steps(&mut Reader::new(path.clone())).len() < 3, "byte {place}");
        }
    }

    #[test]
    fn another_runs_trace_is_moved_aside() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE);
        append(&path, 0..1);
        Writer::resume(path.clone(), &header("other"), |event| panic!("{event:?}")).unwrap();
        assert!(!path.exists());
        assert_eq!(steps(&mut Reader::new(path.with_added_extension("old"))), [0]);
    }
}
