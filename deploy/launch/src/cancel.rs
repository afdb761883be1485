//! Stopping a run or a sweep from outside.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// A flag that stops the runs and sweeps that were given it. Its clones are the same flag.
///
/// A cancelled run ends as `incomplete` with the steps so far, and a search with its best design.
/// A simulator looks at the flag between calls of the world and the policies, so a long call is not
/// cut short.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A flag that is not set.
    pub fn new() -> Self {
        Self::default()
    }

    /// A flag that SIGINT, SIGTERM and SIGHUP set, in place of ending the process.
    ///
    /// The handlers stay for as long as the process does. Under `nohup`, SIGHUP stays ignored.
    pub fn on_signals() -> io::Result<Self> {
        let cancel = Self::new();
        for signal in stop_signals() {
            signal_hook::flag::register(signal, cancel.0.clone())?;
        }
        Ok(cancel)
    }

    /// Sets the flag.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

/// The signals that ask a process to stop in good order.
pub(crate) fn stop_signals() -> impl Iterator<Item = libc::c_int> {
    [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP))
}

/// Whether this process was told to ignore a signal.
#[allow(unsafe_code)]
pub(crate) fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: the call changes nothing, and only fills a plain struct.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
