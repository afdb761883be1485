//! The finished runs of a sweep, a line each, from which an interrupted sweep resumes.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sepset_trace::{at, private};
use serde::{Deserialize, Serialize};

use super::SweepRun;

const FILE: &str = "sweep-journal.jsonl";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Line<R> {
    format: u32,
    /// Stands for all but the seed that decides the run.
    fingerprint: u64,
    run: R,
}

/// A folder's journal, locked against other sweeps for as long as it is open.
pub(super) struct Journal {
    path: PathBuf,
    file: Mutex<File>,
}

impl Journal {
    /// Whether a sweep has used this folder.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Opens the journal of a folder, and makes either if need be.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let path = folder.join(FILE);
        private::create_dir(folder)?;
        let file = private::options().read(true).append(true).create(true).open(&path);
        let file = file.map_err(at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { path, file: Mutex::new(file) }),
            Err(TryLockError::WouldBlock) => {
                let message = format!("another sweep is using {}", folder.display());
                Err(io::Error::new(io::ErrorKind::ResourceBusy, message))
            }
            Err(TryLockError::Error(error)) => Err(at(&path)(error)),
        }
    }

    /// Forgets every run.
    pub fn clear(&mut self) -> io::Result<()> {
        self.file().set_len(0)
    }

    /// The runs that it holds, by fingerprint and seed. An unreadable line is a run to do again.
    pub fn read(&mut self) -> io::Result<BTreeMap<(u64, u64), SweepRun>> {
        let file = self.file();
        let (mut runs, mut whole, mut line) = (BTreeMap::new(), 0, vec![]);
        let mut lines = BufReader::new(&*file);
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            if let Ok(Line::<SweepRun> { format: FORMAT, fingerprint, run }) =
                serde_json::from_slice(&line)
            {
                runs.insert((fingerprint, run.seed), run);
            }
            whole += line.len() as u64;
            line.clear();
        }
        // A line that an interruption cut short would spoil the next one.
        file.set_len(whole)?;
        Ok(runs)
    }

    pub fn record(&self, fingerprint: u64, run: &SweepRun) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { format: FORMAT, fingerprint, run })?;
        line.push(b'\n');
        let mut file = self.file.lock().expect("writing does not panic");
        file.write_all(&line).map_err(at(&self.path))
    }

    fn file(&mut self) -> &mut File {
        self.file.get_mut().expect("writing does not panic")
    }
}
