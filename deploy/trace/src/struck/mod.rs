//! The faults that really struck a run, and all that is needed to play it again.

mod blame;
mod collector;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io;
use std::ops::RangeInclusive;

use blame::Blame;
pub(crate) use collector::FaultCollector;
use sepset_link::fault::{Fault, FaultKind};
use sepset_link::incident::Incident;
use sepset_model::{Party, Status};
use sepset_scenario::command::aligned;
use sepset_scenario::{Refusal, faults, listed, suggest};
use serde::{Deserialize, Serialize};

use crate::file::FILE;
use crate::folder::{FolderError, RunFolder};

/// The name under which lateness that no fault explains is listed.
const TIMING: &str = "timing";

/// A fault that struck a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Struck {
    /// The fault. `None` stands for lateness that no fault explains, as a busy machine causes.
    pub fault: Option<Fault>,
    /// The steps in which it was in force.
    pub steps: Vec<RangeInclusive<u32>>,
}

impl Struck {
    /// The key that names its kind.
    pub fn name(&self) -> &'static str {
        self.fault.as_ref().map_or(TIMING, Fault::name)
    }

    /// The fault as a scenario would state it.
    pub fn describe(&self, agents: &[String]) -> String {
        match &self.fault {
            Some(fault) => faults::describe(fault, agents),
            None => format!("{TIMING}: lateness that no fault explains"),
        }
    }

    fn is_announced(&self) -> bool {
        self.fault.as_ref().is_some_and(Fault::is_announced)
    }
}

/// What struck a run: its scripted faults, those of `sepset fault`, and what they did.
#[derive(Clone, Debug)]
pub struct FaultRecord {
    /// The faults. They are numbered from 1 in this order.
    pub struck: Vec<Struck>,
    agents: Vec<String>,
    is_best_effort: bool,
    /// Each incident with its process and its step.
    incidents: Vec<(Party, u32, Incident)>,
    /// The step before which the run was cut short, if it was.
    end: Option<u32>,
}

/// A [`FaultRecord`] with some faults left out, as the simulator takes it.
#[derive(Debug)]
pub struct Replay {
    /// The faults that are drawn from the seed again.
    pub faults: Vec<Fault>,
    /// The others, whose effects are the incidents.
    pub unannounced: Vec<Struck>,
    /// The kinds that strike otherwise than in the run, or that are wholly drawn again.
    pub recounted: BTreeSet<&'static str>,
    /// What each process lacked.
    pub incidents: Vec<(Party, Incident)>,
    /// The step before which it ends, if the run was cut short.
    pub end: Option<u32>,
}

impl RunFolder {
    /// The faults that have struck the run so far.
    pub fn faults(&self) -> Result<FaultRecord, FolderError> {
        let (mut collector, mut merge) = (FaultCollector::default(), self.merge());
        merge.drain(false, |author, event| {
            collector.take(author, event).map_err(|error| {
                let path = self.trace(author).join(FILE);
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            })
        })?;
        if let Some(error) = crate::inspect::damage(&merge) {
            return Err(error.into());
        }
        let was_stopped = |status| matches!(status, Status::Incomplete | Status::Bounded);
        let cut_short = self.result()?.filter(|result| was_stopped(result.status));
        Ok(collector.finish(&self.manifest, cut_short.map(|result| result.steps as u32)))
    }
}

impl FaultRecord {
    /// The record of a replay that lacks some faults, each given by its number or its kind's name.
    #[doc(hidden)]
    pub fn replay(&self, without: &[String]) -> Result<Replay, Refusal> {
        let mut is_kept = vec![true; self.struck.len()];
        for name in without {
            let is_named = |&(index, struck): &(usize, &Struck)| {
                name.parse() == Ok(index + 1) || name == struck.name()
            };
            let named: Vec<_> = self.struck.iter().enumerate().filter(is_named).collect();
            if named.is_empty() {
                let refusal = Refusal::new(format_args!("no fault `{name}` struck that run"));
                let hint = match name.parse::<usize>() {
                    Err(_) if !self.struck.is_empty() => {
                        suggest(name, self.struck.iter().map(Struck::name))
                    }
                    _ => "`sepset fault RUN list` numbers those that did".into(),
                };
                return Err(refusal.within("--without").hint(hint));
            }
            named.into_iter().for_each(|(index, _)| is_kept[index] = false);
        }
        let (mut faults, mut unannounced) = (vec![], vec![]);
        for (struck, &is_kept) in self.struck.iter().zip(&is_kept) {
            match struck.fault.clone().filter(Fault::is_announced) {
                // One that is left out keeps its place, on which the draws of the others depend.
                Some(mut fault) => {
                    fault.period.until = if is_kept { fault.period.until } else { Some(0) };
                    faults.push(fault);
                }
                None if is_kept => unannounced.push(struck.clone()),
                None => {}
            }
        }
        let is_recounted = |&(struck, &is_kept): &(&Struck, &bool)| {
            !is_kept || unannounced.iter().all(|other| other.name() != struck.name())
        };
        let recounted = self.struck.iter().zip(&is_kept).filter(is_recounted);
        let recounted = recounted.map(|(struck, _)| struck.name()).collect();
        faults.extend(self.is_best_effort.then(|| FaultKind::BestEffort.always()));
        let incidents = match without {
            [] => self.incidents.iter().map(|(party, _, what)| (*party, what.clone())).collect(),
            _ => Blame::new(&self.struck, &self.incidents).remaining(&self.incidents, &is_kept),
        };
        let end = self.end.filter(|_| without.is_empty());
        Ok(Replay { faults, unannounced, recounted, incidents, end })
    }

    /// The faults as a numbered table, as `sepset fault RUN list` prints it.
    pub fn table(&self) -> String {
        if self.struck.is_empty() {
            return "No fault has struck this run.\n".into();
        }
        let line = |(number, struck): (usize, &Struck)| {
            vec![number.to_string(), struck.describe(&self.agents), step_ranges(&struck.steps)]
        };
        let heading = ["", "fault", "steps"].map(String::from).to_vec();
        aligned(
            &[heading].into_iter().chain((1..).zip(&self.struck).map(line)).collect::<Vec<_>>(),
            3,
        )
    }
}

fn step_ranges(ranges: &[RangeInclusive<u32>]) -> String {
    let words = |range: &RangeInclusive<u32>| {
        let mut words = range.start().to_string();
        if range.end() > range.start() {
            let _ = write!(words, "..{}", range.end());
        }
        words
    };
    if ranges.is_empty() { "none".into() } else { listed(ranges.iter().map(words), 6) }
}

/// Adds a step that is no earlier than any before.
fn add_step(ranges: &mut Vec<RangeInclusive<u32>>, step: u32) {
    match ranges.last_mut() {
        Some(last) if step <= last.end().saturating_add(1) => *last = *last.start()..=step,
        _ => ranges.push(step..=step),
    }
}
