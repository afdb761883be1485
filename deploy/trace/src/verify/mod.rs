//! Checks a run's traces against its topology, its interfaces and its result.

mod delivery;
mod integrity;
mod links;
mod steps;
#[cfg(test)]
mod tests;
mod trees;

use std::io;

use sepset_model::{Party, Status, Topology, Traffic};
use serde::Serialize;

use crate::print::describe;
use crate::{Author, Merge, Names, StoredEvent};

/// The most findings that a check spells out.
const MOST_FINDINGS: usize = 5;

/// What can be said of a run, or of one rule. The worse of two is the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    /// The rule held.
    #[default]
    Pass,
    /// Nothing breaks it, but events are missing that might.
    Undetermined,
    /// Something breaks it.
    Fail,
}

impl std::fmt::Display for CheckStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One rule, and how it fared.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Check {
    /// Its name.
    pub check: &'static str,
    /// What it demands.
    pub rule: &'static str,
    /// Whether it held.
    pub verdict: CheckStatus,
    /// The first few reasons for the verdict.
    pub findings: Vec<String>,
    /// How many more there are.
    pub more: u64,
}

impl Check {
    fn new(check: &'static str, rule: &'static str) -> Self {
        Self { check, rule, ..Self::default() }
    }

    fn find(&mut self, verdict: CheckStatus, finding: impl FnOnce() -> String) {
        if verdict > self.verdict {
            (self.verdict, self.findings, self.more) = (verdict, vec![], 0);
        }
        if verdict == self.verdict {
            match self.findings.len() {
                MOST_FINDINGS => self.more += 1,
                _ => self.findings.push(finding()),
            }
        }
    }
}

/// What a run's result says of it.
#[derive(Clone, Debug)]
pub struct Claim {
    /// How the run ended.
    pub status: Status,
    /// The world utility of each step.
    pub history: Vec<f64>,
    /// The steps that a fault degraded, in order.
    pub degraded: Vec<u32>,
    /// Whether anything went missing, as the end of an interrupted run does.
    pub has_missing: bool,
    /// What the agents sent each other.
    pub traffic: Traffic,
    /// Whether the run played another again.
    pub is_replay: bool,
}

/// An event, with all that is needed to quote it in a finding.
struct NamedEvent<'a> {
    names: &'a Names,
    author: Author,
    event: &'a StoredEvent,
}

impl NamedEvent<'_> {
    /// The event in words, and what is wrong with it.
    fn cite(&self, problem: impl std::fmt::Display) -> String {
        let mut text = format!("step {}, {} ", self.event.step, self.event.kind.name());
        describe(&mut text, self.names, self.author, &self.event.kind);
        format!("{text}: {problem}")
    }
}

/// Reads all of `merge`, and returns every check. The run's verdict is the worst of theirs.
pub fn verify(
    topology: &Topology,
    claim: Option<&Claim>,
    mut merge: Merge,
) -> io::Result<Vec<Check>> {
    let names = Names::plain(topology);
    let mut integrity = integrity::Integrity::new(claim.is_some_and(|claim| claim.is_replay));
    let mut links = links::Links::new(topology);
    let mut delivery = delivery::Delivery::new();
    let mut steps = steps::Steps::new(claim);
    let mut trees = trees::Trees::new(topology, &names);
    merge.drain(false, |author, event| {
        let named = NamedEvent { names: &names, author, event };
        integrity.take(&named);
        links.take(&named);
        delivery.take(&named);
        steps.take(&named);
        trees.take(&named);
        Ok(())
    })?;
    let whole = |party: Party| integrity.is_whole(party);
    let (delivery, steps) = (delivery.conclude(whole), steps.conclude(topology, whole));
    let trees = trees.conclude((0..topology.agents.len()).map(Party::Agent).all(whole));
    let [intact, complete] = integrity.conclude(&names, merge.sources());
    let checks = [[intact, complete], links.conclude(), delivery, steps];
    Ok(checks.into_iter().flatten().chain(trees).collect())
}
