//! What every launcher does, whether its fleet is simulated, local or in containers.
//!
//! It is pure. A back end reports what its processes say, and carries out the effects it is given.

mod live;
mod script;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use live::Change;
pub use script::Command;
use script::Script;
use sepset_link::actor::{Ending, LiveFaults, Notice, Order, Time};
use sepset_link::fault::Fault;
use sepset_model::{Choices, Failure, Findings, Fired, Outcome, Party, Status};

/// Something for the back end to do, and to have done before it does the next.
#[derive(Clone, Debug, PartialEq)]
pub enum SupervisorEffect {
    /// Bring about a fault, or end one.
    Carry(Command),
    /// Pass an order to a process that is running or paused.
    Tell(Party, Order),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Idle {
    Paused,
    Dead,
}

/// How a launched run ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Conclusion {
    /// The coordinator's account, with what only the launcher knows added.
    pub outcome: Outcome,
    /// Every agent's own choices, in the order of the agents.
    pub choices: Choices,
}

/// Runs a scenario's script against a fleet, and gathers its result.
pub struct Supervisor {
    agents: Vec<String>,
    script: Script,
    /// How many faults the scenario has.
    scripted: usize,
    live: LiveFaults,
    changes: Vec<Change>,
    /// The last step that the coordinator is known to have come to.
    step: u32,
    held: bool,
    /// Whether the coordinator has been told to begin no further step.
    is_finishing: bool,
    /// The step at which the coordinator waits for [`Order::Proceed`].
    reached: Option<u32>,
    idle: BTreeMap<Party, Idle>,
    cuts: BTreeSet<[Party; 2]>,
    effects: VecDeque<SupervisorEffect>,
    fired: Fired,
    choices: BTreeMap<Party, Choices>,
    findings: BTreeMap<Party, Findings>,
    /// What only the launcher can add to the outcome's `missing`.
    missing: Vec<String>,
    failed: BTreeMap<String, String>,
    outcome: Option<Outcome>,
    failure: Option<Failure>,
    /// Whether the run is to end without waiting for the coordinator.
    is_aborted: bool,
}

impl Supervisor {
    /// A supervisor of a fleet that has just been started. If `held`, it waits for [`Self::go`].
    pub fn new(agents: &[String], faults: &[Fault], held: bool) -> Self {
        Self {
            agents: agents.to_vec(),
            script: Script::new(faults),
            scripted: faults.len(),
            live: LiveFaults::default(),
            changes: vec![],
            step: 0,
            held,
            is_finishing: false,
            reached: None,
            idle: BTreeMap::new(),
            cuts: BTreeSet::new(),
            effects: VecDeque::new(),
            fired: Fired::new(),
            choices: BTreeMap::new(),
            findings: BTreeMap::new(),
            missing: vec![],
            failed: BTreeMap::new(),
            outcome: None,
            failure: None,
            is_aborted: false,
        }
    }

    /// Takes what a process said.
    pub fn handle_notice(&mut self, now: Time, from: Party, notice: Notice) {
        match notice {
            Notice::Reached(step) => {
                self.reached = Some(step);
                self.handle_timeout(now);
            }
            Notice::Progress(done, _) => {
                self.step = self.step.max(done.saturating_sub(1));
                self.script.note_progress();
            }
            Notice::Alive
            | Notice::Status(_)
            | Notice::Export(_)
            | Notice::Printed(_)
            | Notice::Attempt(_)
            | Notice::ModelChanged(_) => {}
            Notice::Choices(choices) => _ = self.choices.insert(from, choices),
            Notice::Findings(findings) => _ = self.findings.insert(from, *findings),
            Notice::Fired(fired) => fired.into_iter().for_each(|(name, n)| self.count(name, n)),
            Notice::Outcome(outcome) => self.outcome = Some(*outcome),
            Notice::Ended(ending) => self.end(from, ending),
        }
    }

    /// Notes that a process is gone. That is news only if it was not killed and gave no notice.
    pub fn handle_exit(&mut self, party: Party, how: &str) {
        if self.idle.insert(party, Idle::Dead) != Some(Idle::Dead) && !self.is_decided() {
            self.missing.push(format!("{} ended unexpectedly: {how}", self.name(party)));
            self.is_aborted |= party == Party::Coordinator;
        }
    }

    /// Carries on with the script.
    pub fn handle_timeout(&mut self, now: Time) {
        if self.held || self.outcome.is_some() {
            return;
        }
        if let Some(step) = self.reached {
            self.step = self.step.max(step);
            let changes = std::mem::take(&mut self.changes);
            self.apply_changes(step, changes);
            self.script.reach(step);
        }
        for command in self.script.poll(now) {
            // A scripted command that would change nothing is no error.
            let _ = self.handle_command(command);
        }
        self.is_aborted |= self.script.stops_coordinator_for_good();
        if let Some(step) = self.reached.take().filter(|_| !self.is_dead(Party::Coordinator)) {
            self.effects
                .push_back(SupervisorEffect::Tell(Party::Coordinator, Order::Proceed(step)));
        }
    }

    /// Takes a command, unless it would change nothing.
    pub fn handle_command(&mut self, command: Command) -> Result<(), Failure> {
        let state = |party| self.idle.get(&party).copied();
        match command {
            Command::Cut([a, b]) if self.cuts.contains(&[a.min(b), a.max(b)]) => {
                return Err(Failure::new("that link is cut already"));
            }
            Command::Cut([a, b]) => _ = self.cuts.insert([a.min(b), a.max(b)]),
            Command::Heal([a, b]) => _ = self.cuts.remove(&[a.min(b), a.max(b)]),
            Command::Kill(who) if !self.is_dead(who) => _ = self.idle.insert(who, Idle::Dead),
            Command::Pause(who) if state(who).is_none() => _ = self.idle.insert(who, Idle::Paused),
            Command::Restart(who) if self.is_dead(who) => _ = self.idle.remove(&who),
            Command::Resume(who) if state(who) == Some(Idle::Paused) => _ = self.idle.remove(&who),
            Command::Kill(who)
            | Command::Pause(who)
            | Command::Restart(who)
            | Command::Resume(who) => {
                let state = match state(who) {
                    None => "running",
                    Some(Idle::Paused) => "paused",
                    Some(Idle::Dead) => "not running",
                };
                return Err(Failure::new(format_args!("{} is {state}", self.name(who))));
            }
        }
        if let Some(name) = command.begins() {
            self.count(name.into(), 1);
        }
        self.effects.push_back(SupervisorEffect::Carry(command));
        if let Command::Restart(party) = command {
            self.tell_live_faults(party);
            if party == Party::Coordinator && self.is_finishing {
                self.tell(party, Order::Finish);
            }
        }
        Ok(())
    }

    /// Whether the first step waits for [`go`](Self::go).
    pub fn is_held(&self) -> bool {
        self.held
    }

    /// Lets a held fleet take its first step.
    pub fn go(&mut self, now: Time) -> Result<(), Failure> {
        if !std::mem::take(&mut self.held) {
            return Err(Failure::new("the fleet is not being held"));
        }
        self.handle_timeout(now);
        Ok(())
    }

    /// Has the run end once the step that is under way has.
    pub fn finish(&mut self) {
        if !std::mem::replace(&mut self.is_finishing, true) {
            self.tell(Party::Coordinator, Order::Finish);
        }
    }

    /// Ends the run where it stands.
    pub fn interrupt(&mut self) {
        self.missing.push("the run was interrupted".into());
        self.is_aborted = true;
    }

    /// Ends the run, because the coordinator's process has stopped giving signs of life.
    pub fn give_up_coordinator(&mut self) {
        self.missing.push("the coordinator stopped answering".into());
        self.is_aborted = true;
    }

    /// The next thing for the back end to do.
    pub fn poll_effect(&mut self) -> Option<SupervisorEffect> {
        let effect = self.effects.pop_front()?;
        let proceeds = matches!(effect, SupervisorEffect::Tell(_, Order::Proceed(_)));
        assert!(!(self.held && proceeds), "a held fleet takes no step");
        Some(effect)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn poll_timeout(&self) -> Option<Time> {
        self.script.next_due().filter(|_| self.outcome.is_none())
    }

    /// The far ends of a party's links that were cut by command. It is told of them at a restart.
    pub fn cut_from(&self, party: Party) -> impl Iterator<Item = Party> {
        let far =
            move |&[a, b]: &[Party; 2]| (a == party).then_some(b).or((b == party).then_some(a));
        self.cuts.iter().filter_map(far)
    }

    /// Whether the fleet should now be stopped.
    ///
    /// After its outcome, the coordinator stays until its agents have finished or fallen silent.
    /// Their policies may still have something to save, or may yet fail.
    pub fn is_over(&self) -> bool {
        let has_finished = self.outcome.is_some() && self.idle.contains_key(&Party::Coordinator);
        has_finished || self.failure.is_some() || self.is_aborted
    }

    /// Whether no more steps will be played.
    fn is_decided(&self) -> bool {
        self.outcome.is_some() || self.failure.is_some() || self.is_aborted
    }

    /// The result. `salvage` reads the journal, for a run whose coordinator gave no outcome.
    pub fn conclude(
        mut self,
        salvage: impl FnOnce() -> Result<Outcome, Failure>,
    ) -> Result<Conclusion, Failure> {
        assert!(self.is_decided(), "a run is concluded while it goes on");
        self.failure.map_or(Ok(()), Err)?;
        let mut outcome = match self.outcome {
            Some(outcome) => outcome,
            None => {
                if self.idle.contains_key(&Party::Coordinator) && self.missing.is_empty() {
                    self.missing.push("the coordinator".into());
                }
                match salvage() {
                    // A world that has failed may well fail again when it is replayed.
                    Err(_) if !self.failed.is_empty() => Outcome::empty(),
                    salvaged => salvaged?,
                }
            }
        };
        for (name, count) in self.fired {
            *outcome.faults.entry(name).or_default() += count;
        }
        if !self.failed.is_empty() {
            (outcome.verdict.status, outcome.verdict.value) = (Status::Failed, None);
            outcome.failed_processes = self.failed;
        }
        outcome.missing.append(&mut self.missing);
        self.findings.into_values().for_each(|findings| outcome.verdict.add(findings));
        Ok(Conclusion { outcome, choices: self.choices.into_values().flatten().collect() })
    }

    fn end(&mut self, party: Party, ending: Ending) {
        self.idle.insert(party, Idle::Dead);
        let name = self.name(party).to_owned();
        match ending {
            Ending::Finished(_) | Ending::Stopped => {}
            Ending::Orphaned => self.is_aborted |= self.idle.contains_key(&Party::Coordinator),
            Ending::Failed(cause) => {
                self.missing.push(format!("{name} failed: {cause}"));
                self.failed.insert(name, cause);
                self.is_aborted |= party == Party::Coordinator;
                if !self.is_dead(Party::Coordinator) {
                    self.effects
                        .push_back(SupervisorEffect::Tell(Party::Coordinator, Order::Gone(party)));
                }
            }
            Ending::Broken(cause) => {
                let failure = Failure::new(format_args!("{name}: {cause}"));
                self.failure.get_or_insert(failure);
            }
        }
    }

    /// Whether a process has been killed, or has said that it ends.
    pub fn is_dead(&self, party: Party) -> bool {
        self.idle.get(&party) == Some(&Idle::Dead)
    }

    fn name(&self, party: Party) -> &str {
        party.name(&self.agents)
    }

    fn count(&mut self, fault: String, times: u64) {
        *self.fired.entry(fault).or_default() += times;
    }
}
