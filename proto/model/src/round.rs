//! The words that worlds and policies share about one round.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Anything that is handed from one process to another.
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// When something happens. A step is one round, or several where a planner replans within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    /// Steps since the run began.
    pub step: u32,
    /// Rounds since the run began.
    pub round: u32,
}

/// Numbers the messages of one exchange: a link carries one message each way in a wave.
pub type Wave = u32;

/// What an agent is told after a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback<A> {
    /// The action that the world applied. A restarted agent may not remember it.
    pub action: A,
    /// The agent's own reward, in worlds that pay one.
    pub reward: f64,
    /// The world utility of the step, if the coordinator broadcasts it.
    pub world_utility: Option<f64>,
}

/// Variables and the states chosen for them, by name.
pub type Choices = Vec<(String, String)>;
