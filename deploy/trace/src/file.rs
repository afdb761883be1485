//! A trace on disk: a line with the version, and then blocks.
//!
//! A block is its length, its checksum and some postcard-encoded entries; the first holds the
//! header. Each checksum carries on from the last, so a block cannot be changed, moved or left
//! out unnoticed. A kill can only tear the last block, which readers take for the end.

use std::fs::{
    File, {self},
};
use std::io::{
    ErrorKind, Read, Seek, SeekFrom, Write, {self},
};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Author, StoredEvent, StoredEventKind};

/// The name of the trace in a process's output folder.
pub const FILE: &str = "trace";

const MAGIC: &[u8] = b"sepset trace 1\n";
/// A block's length and checksum.
const PREFIX: usize = 8;
/// How much a reader takes at a time. A merge holds this much for each process.
const GULP: usize = 16 << 10;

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
    /// The last life has not ended: it is running, or was killed.
    Open,
    /// The last life ended in good order.
    Ended,
    /// The file cannot be read further, for this reason.
    Damaged(String),
}

fn checksum(before: u32, block: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    hasher.update(block);
    hasher.finalize()
}

/// Puts the path into an error about it.
pub fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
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
    /// A writer that carries on from the file at `path`, if there is one, whose entries `seen`
    /// is shown. Another run's file, or a damaged one, is moved aside: no agent should fail to
    /// start for the sake of its trace. A new file is made when it is first needed.
    pub fn resume(
        path: PathBuf,
        header: &Header,
        mut seen: impl FnMut(StoredEvent),
    ) -> io::Result<Self> {
        let mut reader = Reader::new(path.clone());
        while let Some(entry) = reader.next()?.filter(|_| reader.header.as_ref() == Some(header)) {
            seen(entry);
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
        self.pending = postcard::to_extend(item, pending).expect("entries can be encoded");
    }

    /// The size of the entries that have not been written.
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
        self.pending.shrink_to(GULP);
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
                    self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                }
                let file = File::options().append(true).create(true).open(&self.path)?;
                // An earlier life may have left a torn block.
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
}

impl Reader {
    pub fn new(path: PathBuf) -> Self {
        let (header, state) = (None, State::Missing);
        Self { path, header, state, buffer: vec![], unread: 0..0, offset: 0, checksum: 0 }
    }

    /// The next entry, unless the file has no more for now.
    pub fn next(&mut self) -> io::Result<Option<StoredEvent>> {
        while self.unread.is_empty() || self.header.is_none() {
            if matches!(self.state, State::Damaged(_)) || !self.next_block()? {
                return Ok(None);
            }
            if self.header.is_none() {
                self.header = self.decode();
            }
        }
        let entry: Option<StoredEvent> = self.decode();
        if let Some(StoredEvent { deed, .. }) = &entry {
            self.state =
                if matches!(deed, StoredEventKind::End(_)) { State::Ended } else { State::Open };
        }
        Ok(entry)
    }

    /// Reads no further.
    pub fn condemn(&mut self, cause: impl Into<String>) {
        self.state = State::Damaged(cause.into());
        self.unread = 0..0;
    }

    fn decode<T: for<'a> Deserialize<'a>>(&mut self) -> Option<T> {
        let Ok((item, rest)) = postcard::take_from_bytes(&self.buffer[self.unread.clone()]) else {
            self.condemn(format!("the block that ends at byte {} is malformed", self.offset));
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
        if found != &MAGIC[..magic] {
            self.condemn("it is not a trace of version 1, which this release reads");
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
            self.condemn(format!("the block at byte {} fails its checksum", self.offset));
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
                let gulp = if left < wanted as u64 { 0 } else { left.min(wanted.max(GULP) as u64) };
                self.buffer.reserve_exact(gulp as usize);
                file.take(gulp).read_to_end(&mut self.buffer)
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
            writer.push(&StoredEvent { clock: 0, time: 0, step, deed: StoredEventKind::Degraded });
            writer.flush().unwrap();
        }
    }

    fn steps(reader: &mut Reader) -> Vec<u32> {
        std::iter::from_fn(|| reader.next().unwrap()).map(|entry| entry.step).collect()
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
        Writer::resume(path.clone(), &header("other"), |entry| panic!("{entry:?}")).unwrap();
        assert!(!path.exists());
        assert_eq!(steps(&mut Reader::new(path.with_added_extension("old"))), [0]);
    }
}
