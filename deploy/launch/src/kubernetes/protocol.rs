//! What the pods of a fleet, its storage pod and its launcher tell each other.
//!
//! A role's pod and the launcher are both clients of the storage pod. After a greeting they work
//! in rounds: the client sends a batch of [mirrored](super::mirror) files, and the storage pod
//! answers with one of its own and the fleet's [`Phase`].

use std::io::{self, ErrorKind};
use std::path::Path;

use sepset_model::Party;
use sepset_trace::folder::at;
use sepset_trace::private;
use serde::{Deserialize, Serialize};

/// The version of all this, which a launcher checks first.
pub const VERSION: u32 = 1;

/// In a role's output folder. It sorts first, so in any batch the other files are at least as new.
pub const STATUS: &str = ".pod.json";

/// How far a fleet has got. It only ever moves on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    /// The launcher waits for every pod, and no process has started.
    Waiting,
    Running,
    /// Every process is to stop, and none is to start.
    Over,
}

/// How a role's pod introduces itself.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub party: Party,
    /// Tells this pod's volume from those that the role had before.
    pub volume: String,
    /// Whether the volume is new, and so has to be filled from the storage pod.
    pub is_new: bool,
}

/// The answer to a [`Hello`], which is repeated for as long as the fleet waits.
#[derive(Serialize, Deserialize)]
pub enum Welcome {
    Phase(Phase),
    /// A newer pod plays this role.
    Replaced,
}

/// What a launcher has a pod do to its process. It stands among the process's own orders.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessOrder {
    Kill,
    Restart,
    Pause,
    Resume,
}

/// The state of a role's process, which a new pod takes up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessState {
    #[default]
    Running,
    Paused,
    Killed,
    /// It ended by itself, with this wait status.
    Exited(i32),
    /// It was stopped, or never started, because the run was over.
    Stopped,
}

/// What a role's pod reports. It reaches the storage pod after the files that it speaks of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// How many lines of orders are in force.
    pub orders: usize,
    pub process: ProcessState,
    /// The pod was deleted in good order, and no other has taken over yet.
    pub is_vacant: bool,
}

impl Status {
    /// The status in a role's output folder, once its pod has reached the storage pod.
    pub fn read(output: &Path) -> io::Result<Option<Self>> {
        let path = output.join(STATUS);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            // A node that lost power may have left it empty.
            read => Ok(Some(serde_json::from_slice(&read.map_err(at(&path))?).unwrap_or_default())),
        }
    }

    pub fn write(&self, output: &Path) -> io::Result<()> {
        private::create_dir(output)?;
        private::replace(&output.join(STATUS), &serde_json::to_vec(self)?)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.process, ProcessState::Exited(_) | ProcessState::Stopped)
    }
}

/// The name on the storage pod's certificate. No agent can have it, as the run's id is random.
pub fn storage_name(run: &str) -> String {
    format!("storage {run}")
}
