//! Traces: what each process of a fleet did, in one format on every back end.
//!
//! A [`Recorder`] writes one process's [`StoredEvent`]s to its own file. A [`Merge`] reads the files of
//! a run back in causal order, and everything else here is a fold over that.

pub mod diff;
mod event;
mod file;
pub mod folder;
mod inspect;
mod lock;
mod merge;
mod metrics;
mod names;
mod payload;
pub mod print;
pub mod private;
mod recorder;
mod report;
pub mod result;
pub mod serve;
pub mod struck;
pub mod telemetry;
mod totals;
pub mod verify;

#[cfg(test)]
mod fixture;

pub use event::{Author, MessageOp, StoredEnding, StoredEvent, StoredEventKind};
pub use file::{FILE, State, at};
pub use lock::Lock;
pub use merge::{Merge, Source};
use metrics::Metrics;
pub use names::Names;
pub use payload::{StoredMessage, StoredPayload};
pub use recorder::{Recorder, Recording};
pub use totals::{Flow, Flows, LinkCounts};
