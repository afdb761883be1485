//! What a process keeps on disk for a restart: its checkpoints, or the journal.
//!
//! Appends are not synced. A power cut may lose the last records, and reading falls back to those
//! before them.

mod records;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use records::{Contents, Encoder};
use sepset_trace::folder::{at, remove, replace};
use sepset_trace::private;
use tempfile::NamedTempFile;

const CHECKPOINT: &str = "checkpoint";
const JOURNAL: &str = "journal";
const RESUMED: &str = "resumed";

/// The size past which a checkpoint file is begun afresh.
const MOST_APPENDED: usize = 64 << 10;

/// The durable state in one process's output folder.
pub struct Store {
    folder: PathBuf,
    run: String,
    journal: Option<Appender>,
    checkpoints: Option<Appender>,
}

/// A file that is open for more records.
struct Appender {
    path: PathBuf,
    file: File,
    encoder: Encoder,
    size: usize,
}

impl Store {
    /// The store of one run in `folder`. Nothing is read or written yet.
    pub fn new(folder: &Path, run: &str) -> Self {
        Self { folder: folder.to_owned(), run: run.into(), journal: None, checkpoints: None }
    }

    /// The recent checkpoints that are intact, oldest first.
    pub fn checkpoints(&self) -> io::Result<Vec<Vec<u8>>> {
        Ok(self.read(CHECKPOINT)?.unwrap_or_default().records)
    }

    /// The last checkpoint that is intact.
    pub fn checkpoint(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.checkpoints()?.pop())
    }

    /// Appends a checkpoint, which costs a fraction of replacing the file.
    pub fn save_checkpoint(&mut self, saved: &[u8]) -> io::Result<()> {
        match &mut self.checkpoints {
            Some(file) if file.size + saved.len() <= MOST_APPENDED => file.append(saved)?,
            _ => self.checkpoints = Some(self.create(CHECKPOINT, &[saved])?),
        }
        Ok(())
    }

    /// Removes every checkpoint.
    pub(crate) fn discard_checkpoints(&mut self) -> io::Result<()> {
        self.checkpoints = None;
        remove(&self.folder.join(CHECKPOINT))
    }

    /// The journal's intact entries, if a coordinator has started one.
    pub fn journal(&self) -> io::Result<Option<Vec<Vec<u8>>>> {
        Ok(self.read(JOURNAL)?.map(|contents| contents.records))
    }

    /// Opens the journal for appending, and returns its intact entries if it existed.
    ///
    /// It is written afresh in the current format. A damaged one is kept as `journal.damaged`.
    pub fn resume_journal(&mut self) -> io::Result<Option<Vec<Vec<u8>>>> {
        let earlier = self.read(JOURNAL)?;
        if earlier.as_ref().is_some_and(|contents| contents.damaged > 0) {
            let path = self.folder.join(JOURNAL);
            fs::copy(&path, path.with_extension("damaged")).map_err(at(&path))?;
        }
        let entries = earlier.map(|contents| contents.records);
        self.journal = Some(self.create(JOURNAL, entries.as_deref().unwrap_or_default())?);
        Ok(entries)
    }

    /// Notes that the whole fleet starts again after this many entries of the journal.
    pub(crate) fn mark_resumed(&self, entries: usize) -> io::Result<()> {
        replace(&self.folder.join(RESUMED), entries.to_string().as_bytes())
    }

    /// The last such mark.
    pub(crate) fn resumed_at(&self) -> Option<u32> {
        fs::read_to_string(self.folder.join(RESUMED)).ok()?.parse().ok()
    }

    /// Appends an entry to the journal, which must have been [resumed](Self::resume_journal).
    pub fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        self.journal.as_mut().expect("a coordinator resumes its journal first").append(entry)
    }

    fn create(&self, name: &str, records: &[impl AsRef<[u8]>]) -> io::Result<Appender> {
        let (path, (encoder, bytes)) = (self.folder.join(name), Encoder::begin(&self.run, records));
        private::create_dir(&self.folder)?;
        match name {
            // A power cut now must not cost the entries that were safely on the disk before.
            JOURNAL if !records.is_empty() => replace_durably(&path, &bytes)?,
            _ => replace(&path, &bytes)?,
        }
        let file = File::options().append(true).open(&path).map_err(at(&path))?;
        Ok(Appender { path, file, encoder, size: bytes.len() })
    }

    fn read(&self, name: &str) -> io::Result<Option<Contents>> {
        let path = self.folder.join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(at(&path))?,
        };
        let contents = records::decode(&bytes, &self.run).map_err(at(&path))?;
        if contents.damaged > 0 {
            let (path, intact, damaged) =
                (path.display(), contents.records.len(), contents.damaged);
            tracing::warn!("{path}: {damaged} damaged bytes are ignored, after {intact} records");
        }
        Ok(Some(contents))
    }
}

/// Writes a private file whole or not at all, and returns once it is on the disk.
pub(super) fn replace_durably(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("a file is in a folder");
    let write = || {
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(contents)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(at(path))
}

impl Appender {
    fn append(&mut self, record: &[u8]) -> io::Result<()> {
        let bytes = self.encoder.encode(record);
        self.size += bytes.len();
        self.file.write_all(&bytes).map_err(|error| at(&self.path)(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_entry_is_dropped_and_the_journal_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let mut first = Store::new(folder.path(), "run");
        assert_eq!(first.resume_journal().unwrap(), None);
        first.append(b"whole").unwrap();
        first.journal.unwrap().file.write_all(b"\x04to").unwrap();

        let mut second = Store::new(folder.path(), "run");
        assert_eq!(second.resume_journal().unwrap().unwrap(), [b"whole"]);
        second.append(b"later").unwrap();
        assert_eq!(second.journal().unwrap().unwrap(), [b"whole", b"later"]);
        assert!(fs::read(folder.path().join("journal.damaged")).unwrap().ends_with(b"\x04to"));
    }

    #[test]
    fn the_last_checkpoint_counts_and_the_file_stays_small() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::new(folder.path(), "run");
        for turn in 0..200 {
            store.save_checkpoint(&[turn; 1000]).unwrap();
            assert_eq!(store.checkpoint().unwrap().unwrap(), [turn; 1000]);
        }
        assert!(folder.path().join(CHECKPOINT).metadata().unwrap().len() < 70_000);
    }
}
