//! The error of worlds and policies.

use std::error::Error;
use std::fmt::{self, Display};
use std::sync::Arc;

/// Why a policy, a world or a run cannot go on.
///
/// Its message is complete, because only the message leaves the process. Within the process,
/// `source` gives the error that caused it. Two failures are equal if their messages are.
#[derive(Clone, Debug)]
pub struct Failure(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl Failure {
    /// A failure with this cause.
    pub fn new(cause: impl Display) -> Self {
        Self(Box::new(Details { message: cause.to_string(), source: None }))
    }

    /// A failure that has an error's message, and that error as its source.
    pub fn from_error(error: impl Error + Send + Sync + 'static) -> Self {
        Self::new(&error).with_source(error)
    }

    /// Keeps the error that caused it.
    #[must_use]
    pub fn with_source(mut self, source: impl Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Says what the cause is about, such as an agent's name.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl PartialEq for Failure {
    fn eq(&self, other: &Self) -> bool {
        self.0.message == other.0.message
    }
}

impl Eq for Failure {}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::from_error(error)
    }
}
