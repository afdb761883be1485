//! A child process, known by its id alone, as a forked one must be.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, waitid, waitpid,
};

/// A child that has not been reaped, so that its id is still its own. Dropping it kills it.
pub(crate) struct Child(pub(super) Pid);

impl From<process::Child> for Child {
    fn from(child: process::Child) -> Self {
        Self(Pid::from_child(&child))
    }
}

impl Child {
    /// Undoes an inherited `SIG_IGN`, under which a child's id is free as soon as it ends.
    #[allow(unsafe_code)]
    pub fn keep_until_reaped() {
        if crate::cancel::is_ignored(libc::SIGCHLD) {
            // SAFETY: the call installs no handler.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        }
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill_process(self.0, signal)?)
    }

    /// Returns once it has stopped.
    pub fn pause(&self) -> io::Result<()> {
        self.signal(Signal::STOP)?;
        let stopped = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        Ok(retry_on_intr(|| waitid(WaitId::Pid(self.0), stopped)).map(drop)?)
    }

    pub fn wait(self) -> io::Result<ExitStatus> {
        std::mem::ManuallyDrop::new(self).reap()
    }

    fn reap(&self) -> io::Result<ExitStatus> {
        let ended = retry_on_intr(|| waitpid(Some(self.0), WaitOptions::empty()))?;
        Ok(ExitStatus::from_raw(ended.expect("the call blocks until it ends").1.as_raw()))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.signal(Signal::KILL).and_then(|()| self.reap());
    }
}
