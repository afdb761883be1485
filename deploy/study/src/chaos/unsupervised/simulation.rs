//! A timeline in the simulator, where a checker sees every event.

use std::collections::BTreeMap;
use std::time::Duration;

use sepset_link::actor::{Ending, Notice, Time};
use sepset_link::attempt::Token;
use sepset_link::fault::FaultKind;
use sepset_model::{Choices, Failure, Outcome, Party, Stream};
use sepset_sim::timed::{Cluster, Disk, Observer};
use sepset_supervisor::Command;

use super::timeline::{Action, Incident};
use super::{Claim, Edited, IncidentKind, Timeline, UnsupervisedTrial};
use crate::chaos::checker::Checker;
use crate::chaos::trial::is_whole;
use crate::chaos::{Promise, Schedule, Trial, Violation};

/// What a run came to.
#[derive(Default)]
struct History {
    claims: Vec<(Time, Claim)>,
    /// The agents with edited models, from each time at which that changed.
    edits: Vec<(Time, Edited)>,
}

/// A fleet in the middle of a timeline.
struct Run<'a> {
    trial: &'a UnsupervisedTrial<'a>,
    cluster: Cluster<'a>,
    draws: Stream,
    edited: Edited,
    /// What real agents keep in their folders, beside their checkpoints.
    tokens: BTreeMap<Party, Token>,
    choices: BTreeMap<Party, Choices>,
    history: History,
}

impl UnsupervisedTrial<'_> {
    /// Simulates a timeline, and checks every promise.
    pub fn run(&self, timeline: &Timeline) -> Result<Outcome, Violation> {
        let loses_journal = timeline.incidents.iter().any(|Incident { party, kind, .. }| {
            *party == Party::Coordinator
                && matches!(kind, IncidentKind::Tear(_) | IncidentKind::Wipe)
        });
        let mut checker = Checker::new(self.trial.topology, self.trial.reference.reads_all);
        (checker.needs_everyone, checker.journal_may_tear) = (self.one_step, loses_journal);
        let ran = self.simulate(timeline, &mut checker);
        checker.violation()?;
        let History { claims, edits } = ran.map_err(|failure| Promise::Ends.broken(failure))?;
        for (time, claim) in &claims {
            // An answer is for the models that the agents held when the last report on it came.
            let decided = checker.decided_by(*time);
            let held = edits.iter().rfind(|(since, _)| *since < decided);
            self.check(
                claim,
                &[held.map(|(_, edited)| edited.clone()).unwrap_or_default()],
                Some(&checker.graph),
            )?;
            if let Claim::Coordinator(outcome) = claim
                && !loses_journal
            {
                checker.check_whole_steps(outcome)?;
            }
        }
        let outcome = self.conclude(claims.iter().map(|(_, claim)| claim), timeline);
        let reference = &self.trial.reference;
        if edits.is_empty() && !loses_journal {
            let tie = checker.graph.compare(&outcome, (&reference.outcome, &reference.plans))?;
            reference.compare(&outcome, tie)?;
        }
        if !is_whole(&reference.outcome) {
            return Ok(outcome);
        }
        let schedule = timeline.schedule.without_peer_cuts();
        if self.is_harmless(&Timeline { schedule, ..timeline.clone() }) {
            checker.graph.check_healing(&outcome, self.one_step)?;
        }
        if self.is_harmless(timeline) && !is_whole(&outcome) {
            return Err(
                Promise::Recovers.broken("the run is not whole, though every fault soon passed")
            );
        }
        Ok(outcome)
    }

    /// How long the coordinator takes to its outcome.
    pub(super) fn length(&self, timeline: &Timeline) -> Option<Duration> {
        Some(self.simulate(timeline, &mut ()).ok()?.claims.first()?.0)
    }

    fn simulate(
        &self,
        timeline: &Timeline,
        observer: &mut dyn Observer,
    ) -> Result<History, Failure> {
        let (Trial { topology, seed, .. }, Schedule { faults, timing }) =
            (self.trial, &timeline.schedule);
        let mut run = Run {
            trial: self,
            cluster: Cluster::new(topology, faults, *seed, timing, observer),
            draws: Stream::new(*seed).named("tokens"),
            edited: Edited::new(),
            tokens: BTreeMap::new(),
            choices: BTreeMap::new(),
            history: History::default(),
        };
        run.cluster.delay_connections(timeline.connect_delay);
        let parties = self.parties();
        for (time, party, action) in timeline.actions(&parties) {
            while run.step(Some(time))? {}
            run.act(party, action)?;
        }
        while parties.iter().any(|&party| run.cluster.is_running(party)) {
            run.step(None)?;
            run.cluster.check_progress()?;
        }
        run.take_notices();
        Ok(run.history)
    }

    /// Whether the faults all end well within the patience, and lose nothing that a run needs.
    fn is_harmless(&self, timeline: &Timeline) -> bool {
        let Timeline { schedule: Schedule { faults, timing }, connect_delay, incidents } = timeline;
        let Some(begun) = timeline.all_started() else { return false };
        let mut lasting = *connect_delay;
        for fault in faults {
            match fault.kind {
                FaultKind::Loss(chance, _) if chance.share <= 0.5 && chance.burst.is_none() => {}
                FaultKind::Delay(delay, jitter, _) if delay + jitter < timing.patience / 10 => {}
                FaultKind::Duplicate(..) => {}
                _ => return false,
            }
        }
        for &Incident { party, from, until, kind } in incidents {
            let Some(until) = until else { return false };
            let keeps_all = matches!(kind, IncidentKind::Late | IncidentKind::Pause)
                || (party, kind) == (Party::Coordinator, IncidentKind::Kill);
            if until <= begun {
                // A process may come and go as it likes while the fleet gathers.
            } else if self.one_step || keeps_all {
                lasting += until - from + *connect_delay;
            } else {
                return false;
            }
        }
        timing.deadline.is_none()
            && lasting < timing.patience / 2
            && begun + lasting < timing.gather
    }
}

impl Run<'_> {
    fn step(&mut self, limit: Option<Time>) -> Result<bool, Failure> {
        let stepped = self.cluster.step(limit)?;
        self.take_notices();
        Ok(stepped)
    }

    fn take_notices(&mut self) {
        while let Some((party, notice)) = self.cluster.poll_notice() {
            let claim = match (party, notice) {
                (_, Notice::Outcome(outcome)) => Claim::Coordinator(outcome),
                (Party::Agent(id), Notice::Ended(Ending::Finished(status))) => {
                    let (is_edited, choices) =
                        (self.edited.contains(&id), self.choices.get(&party).cloned());
                    Claim::Agent { id, is_edited, status, choices }
                }
                (_, Notice::Choices(choices)) => {
                    self.choices.insert(party, choices);
                    continue;
                }
                _ => continue,
            };
            self.history.claims.push((self.cluster.now(), claim));
        }
    }

    fn act(&mut self, party: Party, action: Action) -> Result<(), Failure> {
        let (command, token) = match action {
            Action::Kill => (Command::Kill(party), None),
            Action::Pause => (Command::Pause(party), None),
            Action::Resume => (Command::Resume(party), None),
            Action::Start(after) => (Command::Restart(party), Some(self.prepare(party, after))),
        };
        self.cluster.carry_out(command, &self.trial.actors(&self.edited), token)?;
        self.take_notices();
        Ok(())
    }

    /// Does to a process what happened while it was down, and gives the token that it starts with.
    fn prepare(&mut self, party: Party, incident: IncidentKind) -> Token {
        let disk = self.cluster.disk(party);
        match (incident, party) {
            (IncidentKind::Edit, Party::Agent(id)) if !self.edited.contains(&id) => {
                self.edited.insert(id);
                self.tokens.remove(&party);
                self.history.edits.push((self.cluster.now(), self.edited.clone()));
            }
            (IncidentKind::Tear(share), _) => {
                disk.checkpoint = None;
                if let Some(journal) = &mut disk.journal {
                    journal.truncate((journal.len() as f64 * share) as usize);
                }
            }
            (IncidentKind::Wipe, _) => {
                *disk = Disk::default();
                self.tokens.remove(&party);
                self.choices.remove(&party);
            }
            _ => {}
        }
        let fresh = Token(u128::from(self.draws.bits()).to_le_bytes());
        match party {
            Party::Coordinator => fresh,
            Party::Agent(_) => *self.tokens.entry(party).or_insert(fresh),
        }
    }
}
