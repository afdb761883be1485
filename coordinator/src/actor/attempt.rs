//! The attempt that a run is in, and the agents' tokens that it is bound to.

use sepset_link::attempt::{AttemptId, Token};
use sepset_model::AgentId;
use serde::{Deserialize, Serialize};

/// An attempt, as the journal holds it. Under a launcher it has the default id and no tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: AttemptId,
    /// The token that each agent showed last.
    pub tokens: Vec<Option<Token>>,
}

impl Attempt {
    pub fn new(agents: usize) -> Self {
        Self { id: AttemptId::default(), tokens: vec![None; agents] }
    }

    /// Takes an agent's token, and says whether it had shown another before.
    pub fn introduce(&mut self, agent: AgentId, token: Token) -> bool {
        self.tokens[agent].replace(token).is_some_and(|before| before != token)
    }
}

/// The ids of a coordinator's attempts. They count on from its token, which is new at every start,
/// so none is used twice even if the journal is lost.
pub struct AttemptIds(u64);

impl AttemptIds {
    pub fn new(Token(bytes): Token) -> Self {
        Self(u128::from_le_bytes(bytes) as u64)
    }

    pub fn next(&mut self) -> AttemptId {
        self.0 = self.0.wrapping_add(1);
        AttemptId(self.0)
    }
}
