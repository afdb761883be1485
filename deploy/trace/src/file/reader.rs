//! Reads a trace's events back, checking each block.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::{Header, MAGIC, PREFIX, READ_SIZE, State, at, checksum, version1};
use crate::{StoredEvent, StoredEventKind};

/// Reads a file that may still be growing. It holds no descriptor, as a fleet has thousands.
pub struct Reader {
    pub path: PathBuf,
    pub header: Option<Header>,
    pub state: State,
    buffer: Vec<u8>,
    /// The part of the buffer that is left of the current block.
    unread: std::ops::Range<usize>,
    /// Where that block ends in the file.
    pub(super) offset: u64,
    pub(super) checksum: u32,
    pub(super) is_version1: bool,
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
