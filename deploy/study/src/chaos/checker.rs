//! Watches a simulated run from outside, and takes no actor's word for anything.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use sepset_link::actor::{Ending, Notice, Time};
use sepset_link::attempt::AttemptId;
use sepset_link::event::{Cause, Event, EventKind, LinkChange};
use sepset_link::fault::{Fault, FaultKind, Length};
use sepset_link::protocol::{Envelope, Payload, Phase, Stamp};
use sepset_model::{AgentId, Failure, Interface, Message, Outcome, Party, Status, Topology};
use sepset_sim::timed::Observer;
use sepset_supervisor::Command;

use super::graph::{Decision, GraphChecker};
use super::{Promise, Schedule, Violation};

/// The messages that an agent has written and read in a turn, since its last restart.
#[derive(Clone, Default)]
struct Messages {
    turn: Option<(AttemptId, u32)>,
    written: Vec<(AgentId, Envelope)>,
    read: BTreeMap<(AgentId, AttemptId, Stamp), Envelope>,
    /// What it made of them.
    decision: Decision,
}

impl Messages {
    /// Whether it has read the same message in any wave of that exchange.
    fn has_read(&self, from: AgentId, Envelope { attempt, stamp, message, .. }: &Envelope) -> bool {
        let exchange = Stamp::opening(stamp.round, stamp.phase);
        let mut read =
            self.read.range((from, *attempt, exchange)..(from, *attempt, exchange.closing()));
        read.any(|(_, envelope)| envelope.message == *message)
    }
}

pub struct Checker<'a> {
    topology: &'a Topology,
    interfaces: HashMap<[AgentId; 2], &'a Interface>,
    reads_all: bool,
    pub graph: GraphChecker<'a>,
    /// Whether no message may be sent in an attempt that began without every agent.
    pub needs_everyone: bool,
    /// Whether a restarted coordinator may have to play rounds again.
    pub journal_may_tear: bool,
    violation: Option<Violation>,
    /// Each agent's messages so far.
    current: Vec<Messages>,
    /// The same, as they stood at its last report.
    reported: Vec<Messages>,
    /// The turn that is open, and the messages behind each report that the coordinator has of it.
    turn: Option<(AttemptId, u32)>,
    counted: BTreeMap<AgentId, Messages>,
    /// For each step, a message that was not read as it was written.
    inconsistent: BTreeMap<u32, String>,
    rounds: u32,
    /// Whether the coordinator has been killed since it last played a round.
    restarted: bool,
    /// Whether an agent has been started again in the open turn.
    agent_restarted: bool,
    /// The agents that are connected to the coordinator, and the attempts that began with all.
    connected: BTreeSet<AgentId>,
    gathered: BTreeSet<AttemptId>,
    /// When a report was last counted.
    last_report: Time,
    /// When each round was played, with the time of the last report on it.
    decisions: Vec<(Time, Time)>,
    /// When each step's observation was first sent.
    opened: BTreeMap<u32, Time>,
    /// When a fault last began or ended.
    disturbed: Time,
    /// The ends of links that are cut now.
    cuts: BTreeSet<(Party, Party)>,
}

impl<'a> Checker<'a> {
    pub fn new(topology: &'a Topology, reads_all: bool) -> Self {
        Self {
            topology,
            interfaces: topology.directions().collect(),
            reads_all,
            graph: GraphChecker::new(topology),
            needs_everyone: false,
            journal_may_tear: false,
            violation: None,
            current: vec![Messages::default(); topology.agents.len()],
            reported: vec![Messages::default(); topology.agents.len()],
            turn: None,
            counted: BTreeMap::new(),
            inconsistent: BTreeMap::new(),
            rounds: 0,
            restarted: false,
            agent_restarted: false,
            connected: BTreeSet::new(),
            gathered: BTreeSet::new(),
            last_report: Time::ZERO,
            decisions: vec![],
            opened: BTreeMap::new(),
            disturbed: Time::ZERO,
            cuts: BTreeSet::new(),
        }
    }

    /// The first promise that an event broke.
    pub fn violation(&mut self) -> Result<(), Violation> {
        self.violation.take().map_or(Ok(()), Err)
    }

    pub fn saw_unread_envelopes(&self) -> bool {
        !self.inconsistent.is_empty()
    }

    /// When the last report came on the last round that had been played by `time`.
    pub fn decided_by(&self, time: Time) -> Time {
        self.decisions.iter().rfind(|(played, _)| *played <= time).map_or(time, |&(_, last)| last)
    }

    pub fn check_whole_steps(&self, outcome: &Outcome) -> Result<(), Violation> {
        match self
            .inconsistent
            .iter()
            .find(|(step, _)| outcome.degraded.binary_search(step).is_err())
        {
            Some((step, envelope)) => {
                Err(Promise::Consistent.broken(format_args!("in step {step}, {envelope}")))
            }
            None => Ok(()),
        }
    }

    /// Whether these faults end well within the patience, and take no agent's memory.
    fn is_harmless(&self, schedule: &Schedule) -> bool {
        let Some(Harm { lasting, kills, .. }) = Harm::of(schedule) else { return false };
        let forgets = kills && self.opened.len() > 1;
        schedule.timing.deadline.is_none() && lasting < schedule.timing.patience / 2 && !forgets
    }

    /// Checks that a fleet which lost nothing but links went round them wherever it could.
    pub fn check_healing(&self, schedule: &Schedule, outcome: &Outcome) -> Result<(), Violation> {
        match self.is_harmless(&schedule.without_peer_cuts()) {
            true => self.graph.check_healing(outcome, self.opened.len() == 1),
            false => Ok(()),
        }
    }

    pub fn check_recovery(&self, schedule: &Schedule, outcome: &Outcome) -> Result<(), Violation> {
        let Some(Harm { over_by, .. }) = Harm::of(schedule) else { return Ok(()) };
        let (Schedule { faults, timing }, harmless) = (schedule, self.is_harmless(schedule));
        if harmless && outcome.verdict.status == Status::Incomplete && !outcome.missing.is_empty() {
            return Err(
                Promise::Recovers.broken("the run is incomplete, though every fault soon passed")
            );
        }
        let longest = faults.iter().filter_map(fault_end).max().unwrap_or_default();
        let last_fault_over =
            self.opened.get(&over_by).map_or(Time::MAX, |&opened| opened + longest);
        let settled = self.disturbed.max(last_fault_over).saturating_add(timing.patience / 2);
        // One more step may be spent in finding out who is back.
        let mut calm =
            self.opened.iter().filter(|&(_, &opened)| opened > settled).map(|(&step, _)| step);
        let first_whole =
            if harmless { Some(0) } else { calm.nth(1).filter(|_| self.cuts.is_empty()) };
        match outcome.degraded.iter().find(|&&step| first_whole.is_some_and(|first| step >= first))
        {
            Some(step) => Err(Promise::Recovers.broken(format_args!("step {step} is degraded"))),
            None => Ok(()),
        }
    }

    fn take(
        &mut self,
        party: Party,
        Event { time, step, kind, .. }: Event,
    ) -> Result<(), Violation> {
        self.graph.take(party, step, &kind);
        match (party, kind) {
            (
                _,
                EventKind::DropOutgoing(other, _, Cause::Refused)
                | EventKind::DropIncoming(other, _, Cause::Refused),
            ) => {
                let [a, b] = [party, other].map(|party| self.name(party));
                return Err(Promise::Confined
                    .broken(format_args!("the link between {a} and {b} had to refuse one")));
            }
            (_, EventKind::Send(to, Payload::Envelope(envelope))) => {
                let (from, to) = self.confine(party, to, &envelope)?;
                if self.needs_everyone && !self.gathered.contains(&envelope.attempt) {
                    let name = &self.topology.agents[from];
                    return Err(Promise::Gathered.broken(format_args!("{name} sent one")));
                }
                self.current[from].written.push((to, envelope));
            }
            (_, EventKind::Receive(from, Payload::Envelope(envelope))) => {
                let (from, to) = self.confine(from, party, &envelope)?;
                self.current[to]
                    .read
                    .entry((from, envelope.attempt, envelope.stamp))
                    .or_insert(envelope);
            }
            (Party::Agent(agent), EventKind::Receive(_, Payload::Turn(turn))) => {
                let messages = &mut self.current[agent];
                if messages.turn.replace((turn.attempt, turn.number))
                    != Some((turn.attempt, turn.number))
                {
                    messages.written.clear();
                    messages.decision = Decision::default();
                    // A message may come before its turn, so the recent ones are kept.
                    messages.read.retain(|&(.., stamp), _| stamp.round + 2 >= self.rounds);
                }
            }
            (Party::Agent(agent), EventKind::Exchanged { phase: Phase::Plan, value, .. }) => {
                self.current[agent].decision.value = value;
            }
            (Party::Agent(agent), EventKind::Send(_, Payload::Report(report))) => {
                self.current[agent].decision.action = report.action.clone().map(Vec::from);
                self.reported[agent] = self.current[agent].clone();
            }
            (Party::Coordinator, EventKind::Send(_, Payload::Turn(turn))) => {
                if self.turn.replace((turn.attempt, turn.number))
                    != Some((turn.attempt, turn.number))
                {
                    self.counted.clear();
                    self.agent_restarted = false;
                }
                if self.connected.len() == self.current.len() {
                    self.gathered.insert(turn.attempt);
                }
                if let Some(input) = &turn.observation {
                    self.opened.entry(input.moment.step).or_insert(time);
                }
            }
            (
                Party::Coordinator,
                EventKind::Receive(Party::Agent(agent), Payload::Report(report)),
            ) => {
                let messages = &self.reported[agent];
                let is_due =
                    Some((report.attempt, report.turn)) == self.turn && messages.turn == self.turn;
                if is_due && !self.counted.contains_key(&agent) {
                    self.counted.insert(agent, messages.clone());
                    self.last_report = time;
                }
            }
            (_, EventKind::Played { moment, absent, .. }) => {
                self.decisions.push((time, self.last_report));
                self.play(moment.round, &absent)?;
            }
            (_, EventKind::Retried(moment)) => {
                self.counted.clear();
                self.inconsistent.remove(&moment.step);
                self.count_round(moment.round)?;
            }
            (Party::Coordinator, EventKind::Link(Party::Agent(agent), LinkChange::Connected)) => {
                _ = self.connected.insert(agent)
            }
            (Party::Coordinator, EventKind::Link(Party::Agent(agent), LinkChange::Closed)) => {
                _ = self.connected.remove(&agent)
            }
            (_, EventKind::Link(far, LinkChange::Cut)) => _ = self.cuts.insert((party, far)),
            (_, EventKind::Link(far, LinkChange::Healed)) => {
                self.cuts.remove(&(party, far));
                self.disturbed = time;
            }
            _ => {}
        }
        Ok(())
    }

    fn confine(
        &self,
        from: Party,
        to: Party,
        envelope: &Envelope,
    ) -> Result<(AgentId, AgentId), Violation> {
        if let (Party::Agent(a), Party::Agent(b)) = (from, to)
            && let Some(interface) = self.interfaces.get(&[a, b])
            && envelope
                .message
                .variables()
                .iter()
                .all(|&variable| interface.get(variable).is_some())
        {
            return Ok((a, b));
        }
        Err(Promise::Confined.broken(format_args!(
            "one from {} to {} did",
            self.name(from),
            self.name(to)
        )))
    }

    fn count_round(&mut self, round: u32) -> Result<(), Violation> {
        if std::mem::take(&mut self.restarted) && self.journal_may_tear {
            self.rounds = self.rounds.min(round);
        }
        if round != self.rounds {
            return Err(Promise::Once.broken(format_args!(
                "round {round} was played after round {}",
                self.rounds.wrapping_sub(1)
            )));
        }
        self.rounds += 1;
        Ok(())
    }

    fn play(&mut self, round: u32, absent: &[AgentId]) -> Result<(), Violation> {
        self.count_round(round)?;
        self.graph.play(self.counted.iter().map(|(&agent, own)| (agent, own.decision.clone())));
        let mut present =
            (0..self.current.len()).filter(|agent| absent.binary_search(agent).is_err());
        match present.find(|agent| !self.counted.contains_key(agent)) {
            Some(agent) => {
                let name = self.name(Party::Agent(agent));
                Err(Promise::Once.broken(format_args!(
                    "round {round} used an action that {name} gave for another"
                )))
            }
            None => Ok(()),
        }
    }

    /// Compares what each counted agent wrote with what its reader had when it reported.
    fn close_turn(&mut self) {
        let counted = &self.counted;
        for (&from, messages) in counted {
            for (to, envelope) in &messages.written {
                let read = counted
                    .get(to)
                    .and_then(|reader| reader.read.get(&(from, envelope.attempt, envelope.stamp)));
                let verb = match read {
                    Some(read) if read.message != envelope.message => "acted on another version of",
                    None if self.reads_all => "never had",
                    _ => continue,
                };
                // An agent that restarts on a forest has forgotten its separators. It spends some
                // passes on agreeing them again, so that its tables and values come in other waves.
                if self.graph.has_forest()
                    && self.agent_restarted
                    && (is_about_separators(&envelope.message)
                        || counted.get(to).is_some_and(|reader| reader.has_read(from, envelope)))
                {
                    continue;
                }
                let [from, to] = [from, *to].map(|agent| &self.topology.agents[agent]);
                self.inconsistent
                    .entry(envelope.step)
                    .or_insert_with(|| format!("{to} {verb} a message from {from}"));
            }
        }
    }

    fn name(&self, party: Party) -> &'a str {
        party.name(&self.topology.agents)
    }
}

/// What faults that come to an end add up to.
#[derive(Default)]
struct Harm {
    lasting: Duration,
    /// The last step in which one begins, or ends by steps.
    over_by: u32,
    kills: bool,
}

impl Harm {
    /// `None` if some fault may spoil any step to the end of the run.
    fn of(Schedule { faults, timing }: &Schedule) -> Option<Self> {
        let mut harm = Self::default();
        for Fault { kind, period } in faults {
            match kind {
                _ if period.every != Length::ForGood => return None,
                FaultKind::BestEffort | FaultKind::Think(..) => return None,
                // A deadline may leave no time for resending, nor any patience for near total loss.
                FaultKind::Loss(..) | FaultKind::Delay(..) | FaultKind::Bandwidth(..)
                    if timing.deadline.is_some() =>
                {
                    return None;
                }
                FaultKind::Loss(chance, _) if chance.share > 0.6 => return None,
                FaultKind::Delay(delay, jitter, _) => harm.lasting += (*delay + *jitter) * 2,
                FaultKind::Loss(..) | FaultKind::Duplicate(..) | FaultKind::Bandwidth(..) => {}
                FaultKind::Outage(..)
                | FaultKind::Schedule(..)
                | FaultKind::Cut(_)
                | FaultKind::Kill(_)
                | FaultKind::Pause(_) => {
                    let (lasting, steps) = match period.length {
                        Length::ForGood => return None,
                        Length::Time(span) => (span, 0),
                        Length::Steps(steps) => (timing.patience, steps),
                    };
                    harm.lasting = harm.lasting.saturating_add(lasting);
                    harm.over_by = harm.over_by.max(period.at.saturating_add(steps));
                    harm.kills |= matches!(kind, FaultKind::Kill(Party::Agent(_)));
                }
            }
        }
        Some(harm)
    }
}

/// Whether a message only serves to agree on separators.
fn is_about_separators(message: &Message) -> bool {
    matches!(message, Message::Variables(_)) || message.tables().is_some_and(<[_]>::is_empty)
}

/// How long after its step begins a timed fault is over.
fn fault_end(fault: &Fault) -> Option<Duration> {
    match fault.period.length {
        Length::Time(span) => Some(fault.period.after + span),
        Length::Steps(_) | Length::ForGood => None,
    }
}

impl Observer for Checker<'_> {
    fn is_recording(&self) -> bool {
        true
    }

    fn event(&mut self, party: Party, event: Event) -> Result<(), Failure> {
        if let Err(violation) = self.take(party, event) {
            self.violation.get_or_insert(violation);
        }
        Ok(())
    }

    fn notice(&mut self, party: Party, notice: &Notice) -> Result<(), Failure> {
        if let (Party::Agent(agent), Notice::Choices(choices)) = (party, notice) {
            self.current[agent].decision.choices = Some(choices.clone());
        }
        if let Notice::Ended(Ending::Failed(cause)) = notice {
            let violation =
                Promise::Ends.broken(format_args!("{} failed: {cause}", self.name(party)));
            self.violation.get_or_insert(violation);
        }
        Ok(())
    }

    fn journalled(&mut self) {
        self.close_turn();
    }

    fn command(&mut self, now: Time, command: Command) -> Result<(), Failure> {
        self.disturbed = now;
        self.cuts.retain(|&(near, _)| command != Command::Kill(near));
        match command {
            Command::Kill(Party::Agent(agent)) => self.current[agent] = Messages::default(),
            Command::Restart(Party::Agent(_)) => self.agent_restarted = true,
            Command::Kill(Party::Coordinator) => {
                self.counted.clear();
                self.connected.clear();
                self.restarted = true;
            }
            _ => {}
        }
        Ok(())
    }
}
