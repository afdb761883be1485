//! Which faults an incident is put down to, so that it can be left out with them.
//!
//! Traces show what a process lacked, and not why. The blame goes to the faults that were in force
//! on that agent or link, and to those that stop it before those that only slow it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use sepset_link::fault::{Fault, FaultKind};
use sepset_link::incident::{Incident, IncidentKind};
use sepset_model::{AgentId, Party};

use super::{Struck, add_step};

/// What went missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Agent(AgentId),
    /// What the first agent sends to the second.
    Link(AgentId, AgentId),
    /// What an agent knew before it was restarted.
    Memory(AgentId),
}

/// For each subject in each step, the positions of the faults behind it. With none, it is timing.
pub struct Blame {
    causes: BTreeMap<(u32, Subject), Vec<usize>>,
    /// The position under which timing is listed, if it is.
    timing: Option<usize>,
}

impl Blame {
    pub fn new(struck: &[Struck], incidents: &[(Party, u32, Incident)]) -> Self {
        let mut found = vec![];
        for (party, step, incident) in incidents {
            retain(*party, incident.clone(), |subject| {
                found.push((*step, subject));
                true
            });
        }
        found.sort_unstable();
        found.dedup();
        let timing = struck.iter().position(|struck| struck.fault.is_none());
        let mut blame = Self { causes: BTreeMap::new(), timing };
        for (step, subject) in found {
            let causes = blame.find(struck, step, subject);
            blame.causes.insert((step, subject), causes);
        }
        blame
    }

    fn find(&self, struck: &[Struck], step: u32, subject: Subject) -> Vec<usize> {
        let unannounced = || struck.iter().enumerate().filter(|(_, struck)| !struck.is_announced());
        if let Subject::Memory(agent) = subject {
            let kills = unannounced().filter(|(_, struck)| {
                let is_kill = |fault: &Fault| fault.kind == FaultKind::Kill(Party::Agent(agent));
                struck
                    .fault
                    .as_ref()
                    .is_some_and(|f| is_kill(f) && f.period.at <= step.saturating_add(1))
            });
            return Vec::from_iter(kills.map(|(position, _)| position).next_back());
        }
        let in_force = |test: &dyn Fn(&Fault) -> bool| -> Vec<usize> {
            let is_cause = |struck: &Struck| {
                is_near(&struck.steps, step) && struck.fault.as_ref().is_some_and(test)
            };
            unannounced().filter(|(_, struck)| is_cause(struck)).map(|(at, _)| at).collect()
        };
        let stops = |fault: &Fault| fault.takes_links_down() || fault.needs_launcher();
        // A link or an agent takes a while to come back after its fault has ended.
        let before = step.checked_sub(1).and_then(|last| self.causes.get(&(last, subject)));
        let guesses = [
            in_force(&|fault| stops(fault) && touches(fault, subject)),
            in_force(&|fault| touches(fault, subject)),
            before.cloned().unwrap_or_default(),
            // Under a deadline, whoever waited for the one that was struck is late too.
            in_force(&|_| true),
        ];
        guesses.into_iter().find(|causes| !causes.is_empty()).unwrap_or_default()
    }

    /// The steps with an incident that no fault explains.
    pub fn unexplained_steps(&self) -> Vec<RangeInclusive<u32>> {
        let mut steps = vec![];
        let unexplained = self.causes.iter().filter(|(_, causes)| causes.is_empty());
        unexplained.for_each(|(&(step, _), _)| add_step(&mut steps, step));
        steps
    }

    /// The incidents, as far as any fault behind them is kept.
    pub fn remaining(
        &self,
        incidents: &[(Party, u32, Incident)],
        is_kept: &[bool],
    ) -> Vec<(Party, Incident)> {
        let remaining = |(party, step, incident): &(Party, u32, Incident)| {
            let remains = |subject| match &self.causes[&(*step, subject)][..] {
                [] => self.timing.is_none_or(|timing| is_kept[timing]),
                causes => causes.iter().any(|&cause| is_kept[cause]),
            };
            Some((*party, retain(*party, incident.clone(), remains)?))
        };
        incidents.iter().filter_map(remaining).collect()
    }
}

/// An incident with only the subjects that pass a test, unless nothing is left of it.
///
/// Those that only follow from others have no subject. A replay ignores them once those are gone.
fn retain(
    party: Party,
    mut incident: Incident,
    mut test: impl FnMut(Subject) -> bool,
) -> Option<Incident> {
    let mut remains = true;
    match (party, &mut incident.kind) {
        (Party::Agent(agent), IncidentKind::Restarted(_)) => remains = test(Subject::Memory(agent)),
        (Party::Agent(to), IncidentKind::Missed(from, _)) => {
            remains = test(Subject::Link(*from, to))
        }
        (Party::Agent(to), IncidentKind::Silent(_, neighbours)) => {
            neighbours.retain(|&from| test(Subject::Link(from, to)));
        }
        (_, IncidentKind::Opened(opening)) => {
            opening.silent_agents.retain(|&agent| test(Subject::Agent(agent)));
        }
        (_, IncidentKind::Late(agents)) => agents.retain(|&agent| test(Subject::Agent(agent))),
        _ => {}
    }
    remains.then_some(incident)
}

/// Whether a step is in one of these rising ranges, or next to one: processes change step apart.
fn is_near(ranges: &[RangeInclusive<u32>], step: u32) -> bool {
    let next = ranges.partition_point(|range| range.end().saturating_add(1) < step);
    ranges.get(next).is_some_and(|range| *range.start() <= step.saturating_add(1))
}

fn touches(fault: &Fault, subject: Subject) -> bool {
    let hinders = |agent: AgentId| match fault.kind {
        FaultKind::Think(_, who) => who.is_none_or(|who| who == agent),
        _ => {
            fault.stops() == Some(Party::Agent(agent))
                || fault.touches(Party::Agent(agent), Party::Coordinator)
        }
    };
    match subject {
        Subject::Agent(agent) | Subject::Memory(agent) => hinders(agent),
        Subject::Link(from, to) => {
            hinders(from) || hinders(to) || fault.touches(Party::Agent(from), Party::Agent(to))
        }
    }
}
