//! Gathering a run's faults and incidents from its traces.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use sepset_link::fault::{Fault, FaultKind, Length, Links, Period, Window};
use sepset_link::incident::{Incident, IncidentKind};
use sepset_model::Party;
use sepset_supervisor::Command;

use super::{Blame, FaultRecord, Struck, add_step};
use crate::folder::Manifest;
use crate::{Author, StoredEvent, StoredEventKind, StoredPayload};

#[derive(Clone, Default)]
pub struct Reading {
    incidents: Vec<(Party, u32, Incident)>,
    live: Vec<Fault>,
    commands: Vec<(Duration, Command)>,
    /// When each step was over.
    played: Vec<Duration>,
    /// How many rounds are on record.
    rounds: usize,
    /// Whether masks were dealt, so that each restart began a new attempt.
    is_dealt: bool,
}

impl Reading {
    pub fn take(&mut self, author: Author, event: &StoredEvent) -> io::Result<()> {
        let time = Duration::from_micros(event.time);
        match (author, &event.kind) {
            (Some(party), StoredEventKind::Incident(incident)) => {
                self.incidents.push((party, event.step, incident.clone()));
            }
            (_, StoredEventKind::LiveFaults(json)) => self.live = serde_json::from_str(json)?,
            (_, &StoredEventKind::Fault(command)) => self.commands.push((time, command)),
            (_, StoredEventKind::Message(_, _, StoredPayload::DealRequest(_))) => {
                self.is_dealt = true
            }
            // A killed coordinator may not have recorded its last steps.
            (_, StoredEventKind::Played { .. }) => {
                /// Each step takes memory, and a false number could ask for billions.
                const MOST_UNRECORDED: usize = 1 << 20;
                self.rounds += 1;
                if event.step as usize <= self.rounds + MOST_UNRECORDED {
                    self.played.resize(event.step as usize + 1, time);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(mut self, manifest: &Manifest, end: Option<u32>) -> FaultRecord {
        let all = || manifest.faults.iter().chain(&self.live);
        let is_best_effort = all().any(|fault| fault.kind == FaultKind::BestEffort);
        // Each kill or pause is listed as the launcher carried it out.
        let is_listed =
            |fault: &&Fault| !fault.needs_launcher() && fault.kind != FaultKind::BestEffort;
        let scripted = all().filter(is_listed);
        let struck =
            |fault: &Fault| Struck { fault: Some(fault.clone()), steps: self.steps(fault) };
        let mut struck: Vec<_> = scripted.map(struck).collect();
        struck.extend(self.commanded());
        struck.extend(manifest.replayed.iter().filter(|struck| struck.fault.is_some()).cloned());
        let steps = Blame::new(&struck, &self.incidents).unexplained_steps();
        if !steps.is_empty() {
            struck.push(Struck { fault: None, steps });
        }
        if self.is_dealt {
            // Only the last attempt counts, and it had no restart. Unless it failed, it lacked nothing.
            let is_of_a_restart = |kind: &IncidentKind| {
                matches!(kind, IncidentKind::Restarted(_) | IncidentKind::UsedRestarted(..))
            };
            self.incidents
                .retain(|(.., incident)| end.is_some() && !is_of_a_restart(&incident.kind));
            self.incidents.iter_mut().for_each(|(.., incident)| incident.life = 0);
        }
        let agents = manifest.topology.agents.clone();
        FaultRecord { struck, agents, is_best_effort, incidents: self.incidents, end }
    }

    /// The steps in which a scripted fault was in force.
    fn steps(&self, fault: &Fault) -> Vec<RangeInclusive<u32>> {
        let (period, mut steps) = (fault.period, vec![]);
        let mut window = Window::new(period);
        for step in period.at..self.played.len() as u32 {
            let began =
                step.checked_sub(1).map_or(Duration::ZERO, |last| self.played[last as usize]);
            window.reach(step, began);
            let (is_open, change) = (window.is_open(began), window.next_change(began));
            if is_open || change.is_some_and(|time| time <= self.played[step as usize]) {
                add_step(&mut steps, step);
            } else if change.is_none() && period.every == Length::ForGood {
                break;
            }
        }
        steps
    }

    /// What the launcher did, as faults from the step of each command to that of its undoing.
    fn commanded(&self) -> Vec<Struck> {
        let last = (self.played.len() as u32).saturating_sub(1);
        let (mut faults, mut open) = (Vec::<Fault>::new(), BTreeMap::new());
        for &(time, command) in &self.commands {
            let step = self.played.partition_point(|&over| over <= time) as u32;
            let mut parties = command.parts().1.to_vec();
            parties.sort_unstable();
            let kind = match command {
                Command::Cut([a, b]) => Some(FaultKind::Cut(Links::between(a, b))),
                Command::Kill(party) => Some(FaultKind::Kill(party)),
                Command::Pause(party) => Some(FaultKind::Pause(party)),
                Command::Heal(_) | Command::Restart(_) | Command::Resume(_) => None,
            };
            let ended = match kind {
                Some(kind) => {
                    faults.push(kind.during(Period::new(step, Length::ForGood)));
                    open.insert(parties, faults.len() - 1)
                }
                None => open.remove(&parties),
            };
            if let Some(ended) = ended {
                faults[ended].period.until = Some(step + 1);
            }
        }
        let struck = |fault: Fault| {
            let Period { at, until, .. } = fault.period;
            Struck {
                steps: vec![at..=until.map_or(last, |until| until - 1).max(at)],
                fault: Some(fault),
            }
        };
        faults.into_iter().map(struck).collect()
    }
}
