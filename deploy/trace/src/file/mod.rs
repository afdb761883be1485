//! A trace on disk: a line with the version, and then blocks.
//!
//! A block is its length, its checksum and some postcard-encoded events; the first holds the
//! header. Each checksum carries on from the last, so a block cannot be changed, moved or left
//! out unnoticed. A kill can only tear the last block, which readers take for the end.

mod reader;
mod version1;
mod writer;

use std::io;
use std::path::{Path, PathBuf};

pub use reader::Reader;
use serde::{Deserialize, Serialize};
pub use writer::Writer;

use crate::Author;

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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{StoredEvent, StoredEventKind};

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
