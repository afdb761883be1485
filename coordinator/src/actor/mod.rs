//! The coordinator actor: gathers the fleet, opens turn after turn, and journals each.

mod barrier;
mod committed;

use std::collections::BTreeMap;
use std::time::Duration;

use barrier::Barrier;
use committed::CommittedState;
use sepset_link::actor::{Actor, Channel, Effect, Ending, Input, Notice, Request, Time, Timing};
use sepset_link::event::EventKind;
use sepset_link::fault::Fault;
use sepset_link::protocol::{Payload, Report, Turn};
use sepset_model::{AgentId, Failure, Outcome, Party, Status};

use crate::{Setup, World};

/// The least time between two notices of progress.
const PROGRESS: Duration = Duration::from_millis(100);

enum State<A> {
    /// Waiting for every agent's first sign of life.
    Gathering,
    /// Free to open the next turn.
    Between,
    /// Waiting for the launcher to bring about this step's faults.
    Reached(u32),
    /// Waiting for the pace.
    Pacing,
    Open(Box<Barrier<A>>),
    /// Waiting for the agents to disconnect.
    Finishing(Status),
    Ended,
}

#[derive(Clone, Copy, Default)]
struct Member {
    silent: bool,
    /// It was left out of a turn, and its neighbours have not been told that it is back.
    left_out: bool,
    /// It has yet to arrive while the fleet gathers, or to leave when it finishes.
    awaited: bool,
}

/// A coordinator that hosts world `W`.
pub struct Coordinator<W: World> {
    committed: CommittedState<W>,
    timing: Timing,
    state: State<W::Action>,
    members: Vec<Member>,
    awaited: usize,
    neighbours: Vec<Vec<AgentId>>,
    /// The last step that the launcher has let go ahead.
    cleared: Option<u32>,
    /// Reports on a turn that was open before a restart, which came before it was opened again.
    early: BTreeMap<AgentId, Report>,
    /// When the pace lets the next step begin.
    paced_until: Time,
    progress_due: Time,
    /// The degraded steps before this one are on record.
    degraded_until: u32,
}

impl<W: World> Coordinator<W> {
    /// A coordinator that has just started. After a restart it is given the journal so far.
    pub fn new(
        rules: W::Rules,
        setup: Setup,
        timing: &Timing,
        journal: Option<&[Vec<u8>]>,
    ) -> Result<Self, Failure> {
        let agents = setup.agents.len();
        let mut neighbours = vec![vec![]; agents];
        for &[a, b] in &setup.links {
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
        let committed = CommittedState::replay(rules, setup, journal.unwrap_or_default())?;
        Ok(Self {
            state: if journal.is_some() { State::Between } else { State::Gathering },
            degraded_until: committed.runner.history().len().saturating_sub(1) as u32,
            committed,
            timing: *timing,
            members: vec![Member { awaited: true, ..Member::default() }; agents],
            awaited: agents,
            neighbours,
            cleared: None,
            early: BTreeMap::new(),
            paced_until: Time::ZERO,
            progress_due: Time::ZERO,
        })
    }

    /// What a journal shows of a run that its coordinator did not finish.
    pub fn salvage(rules: W::Rules, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        let rules = W::recall(rules, CommittedState::<W>::utilities(journal));
        Ok(CommittedState::<W>::replay(rules, setup, journal)?.outcome())
    }

    /// What has been committed so far.
    pub fn outcome(&self) -> Outcome {
        self.committed.outcome()
    }

    fn handle_input(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        match input {
            Input::Heard(Channel(agent)) => self.members[agent].silent = false,
            Input::Silent(Channel(agent)) => self.members[agent].silent = true,
            _ => {}
        }
        match (&mut self.state, input) {
            (State::Gathering, Input::Start) => {
                effects.push(Effect::Alarm(Some(now + self.timing.gather)))
            }
            (State::Gathering, Input::Heard(Channel(agent)) | Input::Silent(Channel(agent)))
            | (
                State::Finishing(_),
                Input::Closed(Channel(agent)) | Input::Silent(Channel(agent)),
            ) => self.stop_awaiting(agent),
            (State::Gathering, Input::Alarm) => {
                for agent in 0..self.members.len() {
                    if self.members[agent].awaited {
                        self.give_up(agent, effects);
                        self.stop_awaiting(agent);
                    }
                }
            }
            (State::Reached(reached), Input::Proceed(step)) if *reached == step => {
                (self.cleared, self.state) = (Some(step), State::Between);
                self.expect_returns(step, effects);
            }
            (State::Pacing, Input::Alarm) => self.state = State::Between,
            (State::Open(barrier), Input::Received(Channel(agent), Payload::Report(report))) => {
                barrier.accept(agent, *report)
            }
            (State::Reached(_), Input::Received(Channel(agent), Payload::Report(report))) => {
                self.early.insert(agent, *report);
            }
            (State::Open(barrier), Input::Silent(Channel(agent))) => {
                if barrier.awaits(agent) {
                    barrier.abandon(agent);
                    self.members[agent].left_out = true;
                }
                // It may be alive without its turn, which its neighbours cannot tell. That holds
                // even if it has reported, since it may have restarted and owe them a lost message.
                let absent = Payload::Absent { turn: barrier.number(), agent };
                let waiting = self.neighbours[agent].iter().filter(|&&n| barrier.awaits(n));
                effects.extend(
                    waiting.map(|&neighbour| Effect::Send(Channel(neighbour), absent.clone())),
                );
            }
            (State::Open(barrier), Input::Alarm) => {
                let late: Vec<_> = (0..self.members.len()).filter(|&a| barrier.awaits(a)).collect();
                late.iter().for_each(|&agent| barrier.abandon(agent));
                late.into_iter().for_each(|agent| self.give_up(agent, effects));
            }
            _ => {}
        }
    }

    /// Moves on for as long as nothing needs waiting for.
    fn advance(&mut self, now: Time, effects: &mut Vec<Effect>) -> Result<(), Failure> {
        loop {
            self.state = match std::mem::replace(&mut self.state, State::Ended) {
                State::Gathering if self.awaited == 0 => {
                    effects.push(Effect::Alarm(None));
                    State::Between
                }
                State::Between => self.next(now, effects)?,
                State::Open(barrier) if barrier.is_complete() => {
                    self.close(now, *barrier, effects)?;
                    State::Between
                }
                State::Finishing(status) if self.awaited == 0 => {
                    effects.push(Effect::Host(Request::Exit(Ending::Finished(status))));
                    State::Ended
                }
                waiting => {
                    self.state = waiting;
                    return Ok(());
                }
            };
        }
    }

    fn next(&mut self, now: Time, effects: &mut Vec<Effect>) -> Result<State<W::Action>, Failure> {
        let runner = &self.committed.runner;
        let owes = self.committed.owed.is_some();
        let Some(moment) = runner.upcoming() else {
            return if owes { self.open(now, false, effects) } else { Ok(self.finish(effects)) };
        };
        if moment.round.is_multiple_of(runner.world().rounds_per_step()) {
            let changing =
                || runner.setup().faults.iter().filter(|fault| changes_at(fault, moment.step));
            // The last step's feedback goes alone, so that it does not meet this step's faults.
            if owes && changing().next().is_some() {
                return self.open(now, false, effects);
            }
            if now < self.paced_until {
                effects.push(Effect::Alarm(Some(self.paced_until)));
                return Ok(State::Pacing);
            }
            let held = self.timing.hold && moment.step == 0;
            if (held || changing().any(Fault::needs_launcher)) && self.cleared != Some(moment.step)
            {
                effects.push(Notice::Reached(moment.step).into());
                return Ok(State::Reached(moment.step));
            }
            self.paced_until = now + self.timing.pace;
        }
        self.open(now, true, effects)
    }

    fn open(
        &mut self,
        now: Time,
        plays: bool,
        effects: &mut Vec<Effect>,
    ) -> Result<State<W::Action>, Failure> {
        let (mut silent, mut back) = (vec![], vec![]);
        for (agent, member) in self.members.iter_mut().enumerate() {
            match (std::mem::replace(&mut member.left_out, member.silent), member.silent) {
                (_, true) => silent.push(agent),
                (true, false) => back.push(agent),
                (false, false) => {}
            }
        }
        if plays && silent.len() == self.members.len() {
            self.committed.miss(silent);
            return Ok(self.finish(effects));
        }
        let round = if plays { self.committed.announce() } else { None };
        let (moment, _) = round
            .as_ref()
            .or(self.committed.owed.as_ref())
            .expect("a turn has a round or feedback");
        effects.extend([Effect::Commit, Effect::Step(moment.step)]);
        let rounds = self.committed.runner.world().rounds_per_step();
        let deadline = self.timing.deadline.map(|deadline| deadline / rounds);
        effects.extend(deadline.map(|deadline| Effect::Alarm(Some(now + deadline))));
        let finish = |agent: AgentId, turn: &mut Turn| {
            turn.deadline = deadline;
            if !back.is_empty() {
                turn.back.extend(
                    self.neighbours[agent].iter().filter(|n| back.binary_search(n).is_ok()),
                );
            }
        };
        let mut barrier = Barrier::open(&self.committed, round, &silent, finish, effects)?;
        for (agent, report) in std::mem::take(&mut self.early) {
            barrier.accept(agent, report);
        }
        Ok(State::Open(Box::new(barrier)))
    }

    fn close(
        &mut self,
        now: Time,
        barrier: Barrier<W::Action>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        let Barrier { entry, round, .. } = barrier;
        let journalled = postcard::to_stdvec(&entry).map_err(Failure::new)?;
        let actions = entry.actions.iter().flatten().enumerate();
        let absent =
            actions.filter(|(_, action)| action.is_none()).map(|(agent, _)| agent).collect();
        let played = round.as_ref().map(|(moment, _)| *moment);
        let utility = self.committed.apply(entry, round)?;
        let journalled = postcard::to_extend(&utility, journalled).map_err(Failure::new)?;
        effects.extend([Effect::Alarm(None), Effect::Host(Request::Journal(journalled))]);
        let runner = &self.committed.runner;
        for step in runner.degraded_from(self.degraded_until) {
            effects.push(Effect::Record(EventKind::Degraded(step)));
            self.degraded_until = step + 1;
        }
        if let Some(moment) = played {
            let utility = runner.history()[moment.step as usize];
            let broadcast = runner.broadcast().is_some();
            effects.push(Effect::Record(EventKind::Played { moment, utility, broadcast, absent }));
            if now >= self.progress_due {
                self.progress_due = now + PROGRESS;
                effects.push(Notice::Progress(moment.step + 1, runner.world().steps()).into());
            }
        }
        Ok(())
    }

    fn finish(&mut self, effects: &mut Vec<Effect>) -> State<W::Action> {
        let outcome = self.outcome();
        let status = outcome.verdict.status;
        let last = outcome.history.len().saturating_sub(1) as u32;
        effects.extend([
            Effect::Commit,
            Effect::Step(last),
            Notice::Outcome(Box::new(outcome)).into(),
        ]);
        for (agent, member) in self.members.iter_mut().enumerate() {
            member.awaited = !member.silent;
            effects.push(Effect::Send(Channel(agent), Payload::Finish(status)));
        }
        self.awaited = self.members.iter().filter(|member| member.awaited).count();
        State::Finishing(status)
    }

    /// Waits for those that the launcher has just revived, who would otherwise miss many steps.
    fn expect_returns(&mut self, step: u32, effects: &mut Vec<Effect>) {
        for fault in &self.committed.runner.setup().faults {
            if let Fault::Kill(Party::Agent(agent), period)
            | Fault::Pause(Party::Agent(agent), period) = *fault
                && period.until() == Some(step)
            {
                self.members[agent].silent = false;
                effects.push(Effect::Expect(Channel(agent)));
            }
        }
    }

    fn give_up(&mut self, agent: AgentId, effects: &mut Vec<Effect>) {
        self.members[agent].silent = true;
        effects.push(Effect::GiveUp(Channel(agent)));
    }

    fn stop_awaiting(&mut self, agent: AgentId) {
        self.awaited -= usize::from(std::mem::take(&mut self.members[agent].awaited));
    }
}

/// Whether an unannounced fault begins or ends as this step begins.
fn changes_at(fault: &Fault, step: u32) -> bool {
    match fault {
        Fault::Cut(_, period) => !fault.is_announced() && period.at == step,
        Fault::Kill(_, period) | Fault::Pause(_, period) => {
            period.at == step || period.until() == Some(step)
        }
        _ => false,
    }
}

impl<W: World> Actor for Coordinator<W> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        self.handle_input(now, input, effects);
        if let Err(failure) = self.advance(now, effects) {
            // The steps before the failure still count.
            self.finish(effects);
            effects.push(failure.into());
        }
    }

    fn is_slow(&self) -> bool {
        self.committed.runner.world().is_slow()
    }
}
