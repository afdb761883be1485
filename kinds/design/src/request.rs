//! What a user asks of a solve: how to search, and what to find out beside the best design.

use sepset_api::{Document, Input, Limits, Node, Refusal};

use crate::methods::analysis::Questions;
use crate::methods::sealed::{Tables, needs_open_tables};
use crate::methods::search::Algorithm;

/// The most rounds that can be asked for.
const MOST_ROUNDS: u32 = 10_000_000;

/// The most designs that can be asked for.
const MOST_DESIGNS: usize = 1000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// Naming one has even a narrow problem searched.
    pub algorithm: Option<Algorithm>,
    pub rounds: Option<u32>,
    pub questions: Questions,
    /// Unless it is given, they are open under a launcher and sealed between parties.
    pub tables: Option<Tables>,
}

impl Request {
    const KEYS: [&str; 5] = ["algorithm", "rounds", "top", "explain", "tables"];

    pub fn read(root: &Node) -> Result<Self, Refusal> {
        let [algorithm, rounds, top, explain, tables] =
            Self::KEYS.map(|key| root.get(key).filter(|node| !node.is_null()));
        let count = |_| root.bounded("rounds", 1, 1..=MOST_ROUNDS);
        Ok(Self {
            algorithm: algorithm.map(Node::read).transpose()?,
            rounds: rounds.map(count).transpose()?,
            tables: tables.map(Node::read).transpose()?,
            questions: Questions {
                top: top.map(|_| root.bounded("top", 1, 1..=MOST_DESIGNS)).transpose()?,
                explain: explain.map(Node::read).transpose()?.unwrap_or_default(),
            },
        })
    }

    /// Whether a problem that cannot be solved exactly is searched, and not refused.
    pub fn may_search(&self, limits: &Limits) -> bool {
        limits.approximate || limits.time.is_some() || self.rounds.is_some()
    }

    /// Whether pruning may stand in for whole tables.
    pub fn may_prune(&self) -> bool {
        !self.questions.any() && self.tables != Some(Tables::Sealed)
    }

    /// Refuses what cannot be done with sealed tables.
    pub fn admit_sealed(&self) -> Result<(), Refusal> {
        let asked = [
            ("a search", self.algorithm.is_some() || self.rounds.is_some()),
            ("`top`", self.questions.top.is_some()),
            ("`explain`", self.questions.explain),
        ];
        let first = asked.into_iter().find(|&(_, is_asked)| is_asked);
        first.map_or(Ok(()), |(what, _)| Err(needs_open_tables(what)))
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
