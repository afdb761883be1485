//! The source of one-time randomness, such as the masks of sealed tables.

use sepset_model::AgentId;

/// Deals correlated randomness to the agents of one attempt.
///
/// Nothing is dealt twice. If an agent or the coordinator restarts, the dealer is dropped, and a
/// new attempt begins with a new one.
pub trait Dealer: Send {
    /// A random number, which identifies the attempt in a fleet that has a launcher.
    fn id(&self) -> u64;

    /// An agent's next deal. It is empty if the agent has had its last.
    fn deal(&mut self, agent: AgentId) -> Vec<u8>;
}
