//! Whether anything is still writing to a folder. The system frees a lock however its holder ends.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use sepset_scenario::Refusal;

use crate::folder::FolderError;
use crate::{at, private};

const FILE: &str = "lock";

/// Somebody who only asks whether a lock is held holds it for an instant.
const TRIES: u32 = 10;
const PAUSE: Duration = Duration::from_millis(10);

/// Marks a folder as in use, until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes a folder's lock, unless another process has it.
    pub fn take(folder: &Path) -> Result<Self, FolderError> {
        let path = folder.join(FILE);
        let file = private::options().append(true).create(true).open(&path).map_err(at(&path))?;
        for _ in 0..TRIES {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                // A file system without locks is no reason not to run.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(Self(file)),
            }
        }
        Err(Refusal::new("its run is still going on").within(folder.display()).into())
    }

    /// Whether anything has ever taken a folder's lock.
    pub(crate) fn was_taken(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Whether a folder's lock is held, or may be.
    pub(crate) fn is_held(folder: &Path) -> bool {
        File::open(folder.join(FILE)).is_ok_and(|file| file.try_lock_shared().is_err())
    }
}

impl Drop for Lock {
    /// Closing would not do, while a child that another thread is starting has a copy of the file.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
