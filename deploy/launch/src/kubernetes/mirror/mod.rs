//! Keeps a copy of a folder up to date over a byte stream.
//!
//! The receiver first lists what it has. The sender then sends a batch of changes whenever it is
//! asked to, in which a file that has grown costs only its new bytes.
//!
//! A file is removed from the copy only if the sender saw it go, so a sender that has lost its
//! disk erases nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use crc32fast::Hasher;
use sepset_trace::folder::at;
use sepset_trace::private;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// How long either end of a connection waits for the other's next byte.
pub const TIMEOUT: Duration = Duration::from_secs(20);

/// The most bytes of a file in one message.
const CHUNK: u64 = 256 << 10;

/// The longest message, which is the listing of a large fleet.
const LONGEST: usize = 16 << 20;

/// The extension of a file that is still being written.
const DRAFT: &str = "part";

/// Messages over a stream. The two ends take turns, so each knows the type of the next.
pub struct Connection<S> {
    stream: BufReader<S>,
    unsent: Vec<u8>,
}

impl<S: Read + Write> Connection<S> {
    pub fn new(stream: S) -> Self {
        Self { stream: BufReader::new(stream), unsent: vec![] }
    }

    /// Queues a message, which leaves before this end next waits for one.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
        self.unsent.extend((bytes.len() as u32).to_le_bytes());
        self.unsent.extend(bytes);
        if self.unsent.len() as u64 >= CHUNK { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stream.get_mut().write_all(&self.unsent)?;
        self.unsent.clear();
        self.stream.get_mut().flush()
    }

    /// Waits until the other end begins its turn, or closes the stream.
    pub fn wait(&mut self) -> io::Result<()> {
        self.flush()?;
        loop {
            match self.stream.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                filled => return filled.map(drop),
            }
        }
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.flush()?;
        let mut length = [0; 4];
        self.stream.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > LONGEST {
            return Err(io::Error::other("the other end does not speak this protocol"));
        }
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}

/// The first bytes of a file, by their number and their checksum.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Prefix {
    length: u64,
    checksum: u32,
}

impl Prefix {
    fn of(file: &File, length: u64) -> io::Result<Self> {
        let mut prefix = Self::default();
        while prefix.length < length {
            if prefix.extend(file, length)?.is_empty() {
                break;
            }
        }
        Ok(prefix)
    }

    /// Takes in the file's next chunk before `end`, and returns it.
    fn extend(&mut self, file: &File, end: u64) -> io::Result<Bytes> {
        let mut bytes = vec![0; CHUNK.min(end - self.length) as usize];
        let read = file.read_at(&mut bytes, self.length)?;
        bytes.truncate(read);
        let mut hasher = Hasher::new_with_initial(self.checksum);
        hasher.update(&bytes);
        *self = Self { length: self.length + read as u64, checksum: hasher.finalize() };
        Ok(bytes.into())
    }
}

#[derive(Serialize, Deserialize)]
enum Change {
    /// At offset 0 the file begins afresh.
    Write {
        path: PathBuf,
        offset: u64,
        bytes: Bytes,
    },
    /// The draft of this file is whole, and replaces it.
    Replace(PathBuf),
    Remove(PathBuf),
}

/// The end that has the original.
pub struct Sender {
    scope: Scope,
    /// What the receiver has of each file.
    sent: BTreeMap<PathBuf, Prefix>,
    /// Each file as it was when last sent. While it is open, no other file can get its inode.
    seen: BTreeMap<PathBuf, Option<(File, Metadata)>>,
}

impl Sender {
    /// Takes the receiver's listing.
    pub fn open(connection: &mut Connection<impl Read + Write>, scope: Scope) -> io::Result<Self> {
        Ok(Self { scope, sent: connection.receive()?, seen: BTreeMap::new() })
    }

    /// Has the next batch compare whole files, in case one was rewritten in place and also grew.
    pub fn recheck(&mut self) {
        self.seen.values_mut().for_each(|seen| *seen = None);
    }

    /// Sends a batch of changes. Files are read in the order of their paths.
    pub fn send(&mut self, connection: &mut Connection<impl Read + Write>) -> io::Result<()> {
        let files = self.scope.files()?;
        for (path, _) in self.seen.extract_if(.., |path, _| !files.contains(path)) {
            self.sent.remove(&path);
            connection.send(&Some(Change::Remove(path)))?;
        }
        for path in files {
            match self.send_file(connection, path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {} // removed since the listing
                sent => sent?,
            }
        }
        connection.send(&None::<Change>)
    }

    fn send_file(
        &mut self,
        connection: &mut Connection<impl Read + Write>,
        path: PathBuf,
    ) -> io::Result<()> {
        let original = self.scope.root.join(&path);
        let version = |file: &Metadata| (file.ino(), file.len(), file.mtime(), file.mtime_nsec());
        let before = self.seen.get(&path).and_then(Option::as_ref).map(|(_, metadata)| metadata);
        if before.map(version) == Some(version(&fs::metadata(&original)?)) {
            return Ok(());
        }
        let file = File::open(&original).map_err(at(&original))?;
        let now = file.metadata()?;
        let has_grown =
            before.is_some_and(|then| then.ino() == now.ino() && then.len() < now.len());
        let common = match self.sent.get(&path) {
            Some(&sent) if has_grown || Prefix::of(&file, sent.length)? == sent => Some(sent),
            _ => None,
        };
        let target = if common.is_some() { path.clone() } else { path.with_added_extension(DRAFT) };
        let mut sent = common.unwrap_or_default();
        let end = now.len().max(sent.length);
        loop {
            let (offset, bytes) = (sent.length, sent.extend(&file, end)?);
            let is_last = bytes.is_empty() || sent.length == end;
            connection.send(&Some(Change::Write { path: target.clone(), offset, bytes }))?;
            if is_last {
                break;
            }
        }
        if common.is_none() {
            connection.send(&Some(Change::Replace(path.clone())))?;
        }
        self.sent.insert(path.clone(), sent);
        self.seen.insert(path, Some((file, now)));
        Ok(())
    }
}

/// The end that keeps the copy, which only its owner can read.
pub struct Receiver(Scope);

impl Receiver {
    /// Sends the listing.
    pub fn open(connection: &mut Connection<impl Read + Write>, scope: Scope) -> io::Result<Self> {
        let mut listing = BTreeMap::new();
        for path in scope.files()? {
            let file = scope.root.join(&path);
            listing.insert(path, Prefix::of(&File::open(&file).map_err(at(&file))?, u64::MAX)?);
        }
        connection.send(&listing)?;
        Ok(Self(scope))
    }

    /// Applies a batch of changes, and returns the files that they touched.
    pub fn receive(
        &self,
        connection: &mut Connection<impl Read + Write>,
    ) -> io::Result<BTreeSet<PathBuf>> {
        let mut touched = BTreeSet::new();
        while let Some(change) = connection.receive()? {
            let (Change::Write { path, .. } | Change::Replace(path) | Change::Remove(path)) =
                &change;
            let file = self.0.admit(path)?;
            let applied = match &change {
                Change::Write { offset, bytes, .. } => write(&file, *offset, bytes),
                Change::Replace(_) => fs::rename(file.with_added_extension(DRAFT), &file),
                Change::Remove(_) => fs::remove_file(&file),
            };
            applied.map_err(at(&file))?;
            touched.insert(path.clone());
        }
        Ok(touched)
    }
}

fn write(path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let is_new = offset == 0;
    if let Some(folder) = path.parent().filter(|_| is_new) {
        private::create_dir(folder)?;
    }
    let file = private::options().write(true).create(is_new).truncate(is_new).open(path);
    file?.write_all_at(bytes, offset)
}

/// The files that are mirrored.
#[derive(Clone)]
pub struct Scope {
    root: PathBuf,
    /// Within the root.
    folders: &'static [&'static str],
}

impl Scope {
    /// All that is in a folder, which need not exist yet.
    pub fn all(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), folders: &[""] }
    }

    /// What a fleet's processes write to a run folder.
    pub fn outputs(run: impl Into<PathBuf>) -> Self {
        Self { root: run.into(), folders: &["agents", "coordinator"] }
    }

    fn files(&self) -> io::Result<BTreeSet<PathBuf>> {
        let mut folders: Vec<_> = self.folders.iter().map(PathBuf::from).collect();
        let mut files = BTreeSet::new();
        while let Some(folder) = folders.pop() {
            let whole = self.root.join(&folder);
            let entries = match fs::read_dir(&whole) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                entries => entries.map_err(at(&whole))?,
            };
            for entry in entries {
                let entry = entry?;
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_file() && path.extension().is_none_or(|found| found != DRAFT) {
                    files.insert(path);
                }
            }
        }
        Ok(files)
    }

    /// Where a file that the other end names lies, unless that is outside the scope.
    fn admit(&self, path: &Path) -> io::Result<PathBuf> {
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        let is_within = |folder: &&str| path.parent().is_some_and(|to| to.starts_with(folder));
        if !is_plain || !self.folders.iter().any(is_within) {
            return Err(io::Error::other(format!("the other end may not write to {path:?}")));
        }
        Ok(self.root.join(path))
    }
}

#[cfg(test)]
mod tests;
