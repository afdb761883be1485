//! Appends events to a trace, a block at a time.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use postcard::ser_flavors::Flavor;
use serde::Serialize;

use super::{Header, MAGIC, PREFIX, READ_SIZE, Reader, State, at, checksum, version1};
use crate::{StoredEvent, private};

pub struct Writer {
    path: PathBuf,
    file: Option<File>,
    /// Whatever has not been written, ending in an open block.
    pub(super) pending: Vec<u8>,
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
        postcard::serialize_with_flavor(item, Append(&mut self.pending))
            .expect("events can be encoded");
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

/// Has postcard write at the end of a buffer. Most numbers take a byte or two, for which its own
/// ways of doing so call `memcpy`.
struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// A process that panics still leaves its last events.
impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
