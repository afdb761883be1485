//! What a process keeps on disk for its next life: a checkpoint, or a journal.
//!
//! Each file is a run of records, and each record is its length and then its bytes. The first
//! names the format and the run. Writes are not synced: they outlive a process, not a power cut.

use std::fs::{
    File, {self},
};
use std::io::{
    ErrorKind, Write, {self},
};
use std::path::{Path, PathBuf};

use sepset_trace::folder::{FORMAT, at, replace};

const CHECKPOINT: &str = "checkpoint";
const JOURNAL: &str = "journal";

/// The size past which a checkpoint file is begun afresh.
const MOST_APPENDED: usize = 64 << 10;

/// The durable state in one process's output folder.
pub struct Store {
    folder: PathBuf,
    header: Vec<u8>,
    journal: Option<File>,
    /// The checkpoint file that this life began, and its size.
    checkpoints: Option<(File, usize)>,
}

impl Store {
    pub fn new(folder: &Path, run: &str) -> Self {
        let header = record(format!("sepset {FORMAT} {run}").as_bytes());
        Self { folder: folder.to_owned(), header, journal: None, checkpoints: None }
    }

    /// The last checkpoint of an earlier life.
    pub fn checkpoint(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.read(CHECKPOINT)?.and_then(|(mut records, _)| records.pop()))
    }

    /// Appends a checkpoint, which costs a fraction of replacing the file. The last whole one counts.
    pub fn save_checkpoint(&mut self, saved: &[u8]) -> io::Result<()> {
        let (path, record) = (self.folder.join(CHECKPOINT), record(saved));
        if let Some((file, size)) = &mut self.checkpoints
            && *size + record.len() <= MOST_APPENDED
        {
            *size += record.len();
            return file.write_all(&record).map_err(at(&path));
        }
        fs::create_dir_all(&self.folder).map_err(at(&self.folder))?;
        replace(&path, &[&self.header[..], &record].concat())?;
        let file = File::options().append(true).open(&path).map_err(at(&path))?;
        self.checkpoints = Some((file, record.len()));
        Ok(())
    }

    /// The journal as it stands, if a coordinator has started one.
    pub fn journal(&self) -> io::Result<Option<Vec<Vec<u8>>>> {
        Ok(self.read(JOURNAL)?.map(|(entries, _)| entries))
    }

    /// Has a coordinator that closed no turn gather its fleet afresh, as nobody may have started.
    pub fn discard_empty_journal(&self) -> io::Result<()> {
        let path = self.folder.join(JOURNAL);
        match fs::metadata(&path) {
            Ok(found) if found.len() <= self.header.len() as u64 => {
                fs::remove_file(&path).map_err(at(&path))
            }
            _ => Ok(()),
        }
    }

    /// Opens the journal for appending, and returns what an earlier life wrote.
    pub fn resume_journal(&mut self) -> io::Result<Option<Vec<Vec<u8>>>> {
        let path = self.folder.join(JOURNAL);
        let earlier = self.read(JOURNAL)?;
        if earlier.is_none() {
            fs::create_dir_all(&self.folder).map_err(at(&self.folder))?;
            replace(&path, &self.header)?;
        }
        let file = File::options().append(true).open(&path).map_err(at(&path))?;
        // A crash may have torn the last entry. No agent was told that its turn had closed.
        earlier.as_ref().map_or(Ok(()), |&(_, whole)| file.set_len(whole)).map_err(at(&path))?;
        self.journal = Some(file);
        Ok(earlier.map(|(entries, _)| entries))
    }

    pub fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        let file = self.journal.as_mut().expect("a coordinator resumes its journal first");
        file.write_all(&record(entry)).map_err(|error| at(&self.folder.join(JOURNAL))(error))
    }

    /// A file's whole records after the header, and where they end.
    fn read(&self, name: &str) -> io::Result<Option<(Vec<Vec<u8>>, u64)>> {
        let path = self.folder.join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(at(&path))?,
        };
        let foreign =
            || at(&path)(io::Error::other("it belongs to another run; give this one a new folder"));
        let mut rest = bytes.strip_prefix(&self.header[..]).ok_or_else(foreign)?;
        let mut records = vec![];
        while let Ok((record, after)) = postcard::take_from_bytes::<&[u8]>(rest) {
            records.push(record.to_vec());
            rest = after;
        }
        Ok(Some((records, (bytes.len() - rest.len()) as u64)))
    }
}

fn record(bytes: &[u8]) -> Vec<u8> {
    let length = postcard::to_stdvec(&bytes.len()).expect("a number can be encoded");
    [&length, bytes].concat()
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
        first.journal.as_ref().unwrap().write_all(&record(b"torn")[..3]).unwrap();

        let mut second = Store::new(folder.path(), "run");
        assert_eq!(second.resume_journal().unwrap().unwrap(), [b"whole"]);
        second.append(b"later").unwrap();
        assert_eq!(second.journal().unwrap().unwrap(), [b"whole", b"later"]);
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

    #[test]
    fn another_runs_checkpoint_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        Store::new(folder.path(), "one").save_checkpoint(b"learned").unwrap();
        assert_eq!(Store::new(folder.path(), "one").checkpoint().unwrap().unwrap(), b"learned");
        let error = Store::new(folder.path(), "two").checkpoint().unwrap_err();
        assert!(error.to_string().contains("another run"), "{error}");
    }
}
