//! What a user asks of a search: the keys `algorithm` and `rounds`.

use sepset_api::{Document, Input, Node, Refusal};

use crate::methods::search::Algorithm;

/// The most rounds that can be asked for.
const MOST_ROUNDS: u32 = 10_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// Naming one has even a narrow problem searched.
    pub algorithm: Option<Algorithm>,
    pub rounds: Option<u32>,
}

impl Request {
    const KEYS: [&str; 2] = ["algorithm", "rounds"];

    pub fn read(root: &Node) -> Result<Self, Refusal> {
        let [algorithm, rounds] =
            Self::KEYS.map(|key| root.get(key).filter(|node| !node.is_null()));
        let count = |_| root.bounded("rounds", 1, 1..=MOST_ROUNDS);
        Ok(Self {
            algorithm: algorithm.map(Node::read).transpose()?,
            rounds: rounds.map(count).transpose()?,
        })
    }

    /// The request in `--set`, and the rest of the input. Other tools' files have no such keys.
    pub fn split(input: &Input) -> Result<(Self, Input), Refusal> {
        let (mut document, mut rest) = (Document::parse("--set", "")?, input.clone());
        for (key, value) in rest.set.extract_if(.., |(key, _)| Self::KEYS.contains(&key.as_str())) {
            document.set(&key, &value)?;
        }
        Ok((Self::read(document.root())?, rest))
    }
}
