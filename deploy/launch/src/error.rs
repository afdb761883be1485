//! Why a run, a sweep or a deployment gave no result.

use std::fmt::Display;
use std::io;

use sepset_model::Failure;
use sepset_scenario::Refusal;
use sepset_trace::folder::FolderError;
use sepset_trace::result::RunResult;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no result.
///
/// A run that starts has a result however it ends, unless its machine fails it: see its
/// [`Status`](sepset_model::Status). Each message is complete, and `source` gives the error
/// underneath, where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input was bad, and nothing was started.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A process, the container engine or the simulation could not go on.
    #[error(transparent)]
    Failed(#[from] Failure),
    /// A file or another resource of this machine could not be used.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The run has a result, but that could not be stored in its folder.
    #[error("{source}")]
    Unsaved {
        /// The result.
        result: Box<RunResult>,
        /// Why it could not be stored.
        source: io::Error,
    },
    /// It was [cancelled](crate::Cancel) before it had anything to return.
    #[error("it was cancelled")]
    Cancelled,
}

impl From<FolderError> for Error {
    fn from(error: FolderError) -> Self {
        match error {
            FolderError::Refused(refusal) => refusal.into(),
            FolderError::Io(error) => error.into(),
        }
    }
}

/// Says what was being done when an error came, and keeps that error as the source.
pub(crate) trait Context<T> {
    fn context(self, what: impl Display) -> Result<T, Failure>;
}

impl<T, E: std::error::Error + Send + Sync + 'static> Context<T> for Result<T, E> {
    fn context(self, what: impl Display) -> Result<T, Failure> {
        self.map_err(|error| Failure::new(format_args!("{what}: {error}")).with_source(error))
    }
}
