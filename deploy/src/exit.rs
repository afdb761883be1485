//! Exit codes.

use sepset_link::actor::Ending;
use sepset_model::Status;

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// The program or the machine failed, or a check did.
    Failed = 1,
    /// The input was bad, and nothing was started.
    Refused = 2,
    Infeasible = 3,
    Incomplete = 4,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Optimal | Status::Bounded | Status::Finished => Self::Done,
            Status::Failed => Self::Failed,
            Status::Infeasible => Self::Infeasible,
            Status::Incomplete => Self::Incomplete,
        }
    }
}

impl From<&Ending> for Exit {
    fn from(ending: &Ending) -> Self {
        match *ending {
            Ending::Finished(status) => status.into(),
            Ending::Stopped | Ending::Orphaned => Self::Incomplete,
            Ending::Failed(_) | Ending::Broken(_) => Self::Failed,
        }
    }
}
