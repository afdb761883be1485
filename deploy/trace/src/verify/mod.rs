//! Checks a run's traces against its topology, its interfaces and its result.

mod delivery;
mod links;
mod pieces;
mod steps;
#[cfg(test)]
mod tests;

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
pub enum Verdict {
    /// The rule held.
    #[default]
    Pass,
    /// Nothing breaks it, but pieces are missing that might.
    Undetermined,
    /// Something breaks it.
    Fail,
}

impl std::fmt::Display for Verdict {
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
    pub verdict: Verdict,
    /// The first few reasons for the verdict.
    pub findings: Vec<String>,
    /// How many more there are.
    pub more: u64,
}

impl Check {
    fn new(check: &'static str, rule: &'static str) -> Self {
        Self { check, rule, ..Self::default() }
    }

    fn find(&mut self, verdict: Verdict, finding: impl FnOnce() -> String) {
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
#[allow(missing_docs)]
pub struct Claim {
    pub status: Status,
    pub history: Vec<f64>,
    pub degraded: Vec<u32>,
    pub traffic: Traffic,
}

/// An event under examination.
struct Exhibit<'a> {
    names: &'a Names,
    author: Author,
    entry: &'a StoredEvent,
}

impl Exhibit<'_> {
    /// The event in words, and what is wrong with it.
    fn cite(&self, flaw: impl std::fmt::Display) -> String {
        let mut text = format!("step {}, {} ", self.entry.step, self.entry.deed.kind());
        describe(&mut text, self.names, self.author, &self.entry.deed);
        format!("{text}: {flaw}")
    }
}

/// Reads all of `merge`, and returns every check. The run's verdict is the worst of theirs.
pub fn verify(
    topology: &Topology,
    claim: Option<&Claim>,
    mut merge: Merge,
) -> io::Result<Vec<Check>> {
    let names = Names::plain(topology);
    let mut pieces = pieces::Pieces::new();
    let mut links = links::Links::new(topology);
    let mut delivery = delivery::Delivery::new();
    let mut steps = steps::Steps::new(claim);
    merge.drain(false, |author, entry| {
        let exhibit = Exhibit { names: &names, author, entry };
        pieces.take(&exhibit);
        links.take(&exhibit);
        delivery.take(&exhibit);
        steps.take(&exhibit);
        Ok(())
    })?;
    let whole = |party: Party| pieces.is_whole(party);
    let (delivery, steps) = (delivery.conclude(whole), steps.conclude(topology, whole));
    let [intact, complete] = pieces.conclude(&names, merge.sources());
    Ok([[intact, complete], links.conclude(), delivery, steps].concat())
}
