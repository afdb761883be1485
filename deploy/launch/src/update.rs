//! What a run or a sweep tells its caller while it lasts.

use std::path::PathBuf;

/// Something that whoever waits for a run or a sweep may want to show.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// The folder that everything is recorded in has been made or opened.
    Folder(PathBuf),
    /// The fleet is connected, and is held until `sepset fault RUN go`.
    Held,
    /// A run has played some of its steps. It says so about ten times a second at most.
    Steps {
        /// How many it has played.
        done: u32,
        /// How many it has at most. It is `u32::MAX` if only the time limits them.
        total: u32,
    },
    /// How a run stands, such as a search's best value and gap. It says so when that changes.
    Status(String),
    /// A sweep has finished some of its runs, counting those that it reuses.
    Runs {
        /// How many it has finished.
        done: usize,
        /// How many it has.
        total: usize,
    },
    /// What is going on, such as the start of containers.
    Info(String),
    /// Something that is likely a mistake, but no reason to stop.
    Note(String),
    /// A world or a policy has failed. The result says so too.
    Failure(String),
    /// What a container wrote to its standard output and error.
    Log(String),
}

/// A function that is told of each [`Update`].
pub type Observer<'a> = Box<dyn FnMut(Update) + Send + 'a>;
