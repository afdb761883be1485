//! The program that a fleet's processes run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use sepset_scenario::Refusal;

use crate::containers::ROLE;
use crate::error::Result;

/// The hidden subcommand with which a launcher starts a local process.
pub const WORKER_COMMAND: &str = "sepset-worker";

static THIS_PROGRAM_SERVES: AtomicBool = AtomicBool::new(false);

/// A program that plays the agents and the coordinator of a fleet.
///
/// That is the `sepset` command, or any program that calls `sepset::main` or `sepset::worker`. It
/// must be of the launcher's release, and know the scenario's kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worker {
    program: PathBuf,
    args: Vec<OsString>,
}

impl Worker {
    /// The program at this path, or of this name on `PATH`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), args: vec![] }
    }

    /// Adds arguments that come before sepset's own, such as an interpreter's script.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Notes that this program serves as a worker when it is started as one.
    #[doc(hidden)]
    pub fn offer_this_program() {
        THIS_PROGRAM_SERVES.store(true, Ordering::Relaxed);
    }

    /// Whether these are the arguments with which a launcher or a container starts a worker.
    #[doc(hidden)]
    pub fn is_asked_for(args: impl Iterator<Item = OsString>) -> bool {
        let args: Vec<_> = args.take(3).collect();
        let words: Vec<_> = args.iter().map(|arg| arg.to_str().unwrap_or_default()).collect();
        matches!(
            words[..],
            [WORKER_COMMAND, ..] | ["agent" | "coordinator", "--role", ROLE] | ["health", ROLE, ..]
        )
    }

    /// The worker that was named, or else this program.
    pub(crate) fn or_this_program(named: Option<&Self>) -> Result<Self> {
        match named {
            Some(worker) => Ok(worker.clone()),
            None if THIS_PROGRAM_SERVES.load(Ordering::Relaxed) => {
                Ok(Self::new(std::env::current_exe()?))
            }
            // Started again, it would only do what it is doing now, and start itself once more.
            None => Err(Refusal::new("this program cannot play the processes of a fleet")
                .hint("call `sepset::worker` first thing in `main`, or name a `Worker` that can")
                .into()),
        }
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).arg(WORKER_COMMAND);
        command
    }

    /// The one file that is the whole worker, to be copied into an image.
    pub(crate) fn executable(&self) -> Result<&Path, Refusal> {
        if !self.args.is_empty() {
            let cause = "an image cannot be made from a worker that takes arguments";
            return Err(Refusal::new(cause).hint("name an image that holds sepset"));
        }
        Ok(&self.program)
    }
}

impl std::fmt::Display for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.program.display().fmt(f)
    }
}

impl<P: Into<PathBuf>> From<P> for Worker {
    fn from(program: P) -> Self {
        Self::new(program)
    }
}
