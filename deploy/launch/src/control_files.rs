//! A control channel made of two files, for a process in a container.
//!
//! Orders are appended to one and notices to the other, a line of JSON each. Files need no way
//! through the container's networks, outlive a restart, and keep private choices out of the
//! engine's logs. The launcher locks the orders, so that a process can tell when it has gone.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::Duration;

use sepset_link::actor::Order;
use sepset_trace::folder::at;
use serde::de::DeserializeOwned;

use crate::json_line;
use crate::role::NoticeSink;

/// In the role's folder, which the process cannot write to.
pub(crate) const ORDERS: &str = "orders.jsonl";
/// In its output folder.
pub(crate) const NOTICES: &str = "notices.jsonl";

/// How often each end looks for new lines.
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// Follows a file as it grows.
pub(crate) struct Tail {
    reader: BufReader<File>,
    line: Vec<u8>,
}

impl Tail {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { reader: BufReader::new(File::open(path).map_err(at(path))?), line: vec![] })
    }

    /// The next line without its end, once it is whole.
    pub fn line(&mut self) -> Option<Vec<u8>> {
        self.reader.read_until(b'\n', &mut self.line).ok()?;
        self.line.pop_if(|last| *last == b'\n')?;
        Some(std::mem::take(&mut self.line))
    }

    /// The next line as JSON. One that a kill has torn is passed over.
    pub fn poll<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Ok(value) = serde_json::from_slice(&self.line()?) {
                return Some(value);
            }
        }
    }
}

/// The process's end of the orders. After a restart it reads them all again, and so learns of its cuts.
pub struct Inbox {
    tail: Tail,
    /// Some shared file systems do not show the lock, and a launcher is then never thought gone.
    seen_locked: bool,
}

impl Inbox {
    /// Opens the orders in a role's folder.
    pub fn open(role: &Path) -> io::Result<Self> {
        Ok(Self { tail: Tail::open(&role.join(ORDERS))?, seen_locked: false })
    }

    pub(crate) fn poll(&mut self) -> Option<Order> {
        self.tail.poll()
    }

    pub(crate) fn is_abandoned(&mut self) -> bool {
        let tried = self.tail.reader.get_ref().try_lock_shared();
        self.seen_locked |= matches!(tried, Err(TryLockError::WouldBlock));
        self.seen_locked && tried.is_ok()
    }
}

/// The process's end of the notices.
pub fn notice_sink(output: &Path) -> io::Result<NoticeSink> {
    let path = output.join(NOTICES);
    let mut file = File::options().append(true).open(&path).map_err(at(&path))?;
    // This ends any line that was torn before a restart.
    file.write_all(b"\n").map_err(at(&path))?;
    Ok(Box::new(move |notice| file.write_all(&json_line(notice)).map_err(at(&path))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_arrive_whole_until_the_launcher_goes() {
        let folder = tempfile::tempdir().unwrap();
        let mut launcher = File::create(folder.path().join(ORDERS)).unwrap();
        launcher.lock().unwrap();
        let mut inbox = Inbox::open(folder.path()).unwrap();

        launcher.write_all(b"{\"torn\n{\"proceed\"").unwrap();
        assert_eq!(inbox.poll(), None);
        launcher.write_all(b":7}\n").unwrap();
        assert_eq!(inbox.poll(), Some(Order::Proceed(7)));

        assert!(!inbox.is_abandoned());
        launcher.unlock().unwrap();
        assert!(inbox.is_abandoned());
    }
}
