//! The coordinator actor: gathers the fleet, opens turn after turn, and journals each.

mod attempt;
mod barrier;
mod committed;
mod dealing;
mod input;
mod members;
mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use attempt::{Attempt, AttemptIds};
use barrier::Barrier;
use committed::{Applied, CommittedState, Missing, Note, Round};
use dealing::Dealing;
use members::Members;
use record::Record;
use sepset_link::actor::{Actor, Channel, Effect, Ending, Input, Notice, Request, Time, Timing};
use sepset_link::event::EventKind;
use sepset_link::fault::Fault;
use sepset_link::incident::{Opening, Openings};
use sepset_link::protocol::{Payload, Report, Turn};
use sepset_model::{AgentId, Failure, Moment, Outcome, Status};

use crate::{Setup, World};

/// The least time between two notices of progress.
const PROGRESS: Duration = Duration::from_millis(100);

enum State<A> {
    /// Waiting for every agent to arrive.
    Gathering,
    /// Free to open the next turn.
    Between,
    /// Waiting for the launcher to bring about this step's faults.
    Reached(u32),
    /// Waiting for the pace.
    Pacing,
    /// Every agent has missed a deadline. Waiting for a sign of life from any, unless `is_overdue`.
    AllLate {
        is_overdue: bool,
    },
    /// Waiting for the reports on a turn.
    Open(Box<Barrier<A>>),
    /// Waiting for every agent to show that it still holds the model that it reported on.
    Confirming(Box<Barrier<A>>),
    /// Waiting for the agents to disconnect.
    Finishing(Status),
    Ended,
}

/// A coordinator that hosts world `W`.
pub struct Coordinator<W: World> {
    committed: CommittedState<W>,
    timing: Timing,
    state: State<W::Action>,
    members: Members,
    attempt: Attempt,
    /// `None` under a launcher.
    attempt_ids: Option<AttemptIds>,
    dealing: Dealing,
    /// The first round, if an attempt was abandoned after it had been announced.
    first_round: Option<Round>,
    /// The agents that came back with another model since the last turn closed.
    changed_models: BTreeSet<AgentId>,
    neighbours: Vec<Vec<AgentId>>,
    /// The last step that the launcher has let go ahead.
    cleared: Option<u32>,
    /// Whether the launcher wants the next step to wait for it.
    held: bool,
    /// Whether the launcher wants no further step to begin.
    is_last_step: bool,
    /// What the launcher was last told of how the run stands.
    status: Option<String>,
    /// `None` unless the run is recorded.
    record: Option<Record>,
    /// `None` unless the run is a replay.
    replay: Option<Arc<Openings>>,
    /// Reports on a turn that was open before a restart, which came before it was opened again.
    early: BTreeMap<AgentId, Report>,
    /// When the pace lets the next step begin.
    paced_until: Time,
    progress_due: Time,
    /// The degraded steps before this one are on record.
    degraded_until: u32,
    /// Whether the next turn may have been opened before a restart, and must keep its forest.
    reopening: bool,
    /// Whether it is on record that policies send messages outside their trees.
    off_tree: bool,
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
        let resumed_at = setup.resumed_at;
        let committed = CommittedState::replay(rules, setup, journal.unwrap_or_default())?;
        let is_gathered = journal.is_some() && resumed_at != Some(committed.turns);
        Ok(Self {
            state: if is_gathered { State::Between } else { State::Gathering },
            degraded_until: committed.runner.history().len().saturating_sub(1) as u32,
            attempt: committed.attempt.clone(),
            committed,
            timing: *timing,
            members: Members::new(agents),
            attempt_ids: None,
            dealing: Dealing::default(),
            first_round: None,
            changed_models: BTreeSet::new(),
            neighbours,
            cleared: None,
            held: false,
            is_last_step: false,
            status: None,
            record: None,
            replay: None,
            early: BTreeMap::new(),
            paced_until: Time::ZERO,
            progress_due: Time::ZERO,
            reopening: journal.is_some(),
            off_tree: false,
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

    fn has_launcher(&self) -> bool {
        self.attempt_ids.is_none()
    }

    /// Whether nothing may be sent, or claimed, without every agent being there.
    fn needs_everyone(&self) -> bool {
        !self.has_launcher() && self.committed.is_one_decision()
    }

    /// Moves on for as long as nothing needs waiting for.
    fn advance(&mut self, now: Time, effects: &mut Vec<Effect>) -> Result<(), Failure> {
        loop {
            self.state = match std::mem::replace(&mut self.state, State::Ended) {
                State::Gathering if !self.members.awaits_any() => self.gathered(effects),
                State::Between => self.next(now, effects)?,
                State::AllLate { is_overdue } if is_overdue || !self.members.are_all_silent() => {
                    effects.push(Effect::Alarm(None));
                    self.open(now, true, effects)?
                }
                State::Open(barrier) if barrier.is_complete() && self.needs_everyone() => {
                    self.confirm_all(barrier, effects)
                }
                State::Open(barrier) | State::Confirming(barrier)
                    if barrier.is_complete() && !self.members.awaits_any() =>
                {
                    self.close(now, *barrier, effects)?;
                    State::Between
                }
                State::Finishing(status) if !self.members.awaits_any() => {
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

    /// Begins an attempt, if the fleet has no launcher and has played nothing yet.
    fn gathered(&mut self, effects: &mut Vec<Effect>) -> State<W::Action> {
        effects.push(Effect::Alarm(None));
        let played = self.committed.runner.history().len() as u32;
        if self.has_launcher() && played > 0 {
            // The run is being resumed, and faults that had begun may still be in force.
            effects.push(Notice::Reached(played - 1).into());
            return State::Reached(played - 1);
        }
        if self.committed.turns > 0 {
            return State::Between;
        }
        let absent = self.members.silent();
        if self.needs_everyone() && !absent.is_empty() {
            // The others' tables would be disclosed for nothing.
            self.committed.miss(absent.into_iter().map(Missing::Agent));
            return self.finish(effects);
        }
        if let Some(ids) = &mut self.attempt_ids {
            self.attempt.id = ids.next();
            effects.push(Notice::Attempt(self.attempt.id).into());
        }
        State::Between
    }

    /// An agent may have been edited and restarted since its report, without that being seen yet.
    fn confirm_all(
        &mut self,
        mut barrier: Box<Barrier<W::Action>>,
        effects: &mut Vec<Effect>,
    ) -> State<W::Action> {
        self.members.silent().into_iter().for_each(|agent| barrier.miss(Missing::Agent(agent)));
        if barrier.entry.degraded.is_empty() {
            (0..self.committed.agents()).for_each(|agent| self.confirm(agent, effects));
        }
        State::Confirming(barrier)
    }

    fn confirm(&mut self, agent: AgentId, effects: &mut Vec<Effect>) {
        self.members.set_awaited(agent, true);
        effects.push(Effect::Confirm(Channel(agent)));
    }

    fn next(&mut self, now: Time, effects: &mut Vec<Effect>) -> Result<State<W::Action>, Failure> {
        let runner = &self.committed.runner;
        let owes = self.committed.owed.is_some();
        let begins_step =
            |next: &Moment| next.round.is_multiple_of(runner.world().rounds_per_step());
        let Some(moment) =
            runner.upcoming().filter(|next| !(self.is_last_step && begins_step(next)))
        else {
            return if owes { self.open(now, false, effects) } else { Ok(self.finish(effects)) };
        };
        if self.replay.as_ref().is_some_and(|replay| replay.end == Some(moment.step)) {
            return Ok(self.finish(effects));
        }
        if begins_step(&moment) {
            let changing =
                || runner.setup().faults.iter().filter(|fault| changes_at(fault, moment.step));
            // The last step's feedback goes alone, so that it does not meet this step's faults.
            if owes && (self.held || changing().next().is_some() || self.replays_feedback_alone()) {
                return self.open(now, false, effects);
            }
            if now < self.paced_until {
                effects.push(Effect::Alarm(Some(self.paced_until)));
                return Ok(State::Pacing);
            }
            let needs_launcher =
                self.timing.hold && moment.step == 0 || changing().any(Fault::needs_launcher);
            if self.held || needs_launcher && self.cleared != Some(moment.step) {
                effects.push(Notice::Reached(moment.step).into());
                return Ok(State::Reached(moment.step));
            }
            self.paced_until = now + self.timing.pace;
        }
        // A turn with nobody in it ends the run, and one slow step is no reason for that.
        if self.timing.deadline.is_some() && self.members.are_all_silent() {
            effects.push(Effect::Alarm(Some(now + self.timing.patience)));
            return Ok(State::AllLate { is_overdue: false });
        }
        self.open(now, true, effects)
    }

    fn open(
        &mut self,
        now: Time,
        plays: bool,
        effects: &mut Vec<Effect>,
    ) -> Result<State<W::Action>, Failure> {
        assert!(!self.members.awaits_any(), "a turn opens while the fleet still gathers");
        let (silent_agents, back) = self.members.open_turn();
        let mut openings = self.openings(Opening {
            feedback_alone: !plays && self.committed.runner.upcoming().is_some(),
            silent_agents,
            sets_forests: !self.reopening,
        });
        self.reopening = false;
        for opening @ (_, Opening { silent_agents, sets_forests, .. }) in &openings {
            let record = match sets_forests {
                true => self.committed.leave_out_of_forests(silent_agents),
                false => None,
            };
            self.record_opening(opening, record.is_some(), effects);
            effects.extend(record.map(Request::Journal).map(Effect::Host));
        }
        let (life, Opening { silent_agents: silent, .. }) = openings.pop().expect("it opens once");
        if plays && silent.len() == self.committed.agents() {
            self.committed.miss(silent.into_iter().map(Missing::Agent));
            return Ok(self.finish(effects));
        }
        let round = match self.first_round.take_if(|_| plays) {
            None if plays => self.committed.announce()?,
            round => round,
        };
        round.iter().for_each(|round| self.record_links(round, effects));
        let (moment, _) = round
            .as_ref()
            .or(self.committed.owed.as_ref())
            .expect("a turn has a round or feedback");
        effects.extend([Effect::Commit, Effect::Step(moment.step)]);
        self.begin_dealing()?;
        let deadline = self.timing.deadline.map(|deadline| self.share_of(deadline));
        let deadline = deadline.map(|deadline| self.dealing.time_left(now, deadline));
        effects.extend(deadline.map(|deadline| Effect::Alarm(Some(now + deadline))));
        let finish = |life, agent: AgentId, turn: &mut Turn| {
            (turn.life, turn.deadline) = (life, deadline);
            // Later turns go on with whichever model an agent has.
            turn.token = self.attempt.tokens[agent].filter(|_| turn.number == 0);
            if !back.is_empty() {
                turn.back.extend(
                    self.neighbours[agent].iter().filter(|n| back.binary_search(n).is_ok()),
                );
            }
        };
        let mut open = |life, round, silent: &[AgentId]| {
            let finish = |agent, turn: &mut Turn| finish(life, agent, turn);
            Barrier::open(&self.committed, self.attempt.id, round, silent, finish, effects)
        };
        // In the run that is replayed, some agents had the turn from before a restart.
        for (life, earlier) in openings {
            open(life, round.clone(), &earlier.silent_agents)?;
        }
        let mut barrier = open(life, round, &silent)?;
        for (agent, report) in std::mem::take(&mut self.early) {
            barrier.accept(agent, report);
        }
        Ok(State::Open(Box::new(barrier)))
    }

    /// What one turn may take of a step's deadline.
    fn share_of(&self, deadline: Duration) -> Duration {
        let runner = &self.committed.runner;
        match runner.world().forms_trees() && self.committed.is_one_decision() {
            // Each try leaves as much again for those that may follow.
            true => deadline / 2_u32.saturating_pow(runner.retries() + 1),
            false => deadline / runner.world().rounds_per_step(),
        }
    }

    fn close(
        &mut self,
        now: Time,
        mut barrier: Barrier<W::Action>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        assert_eq!(barrier.number(), self.committed.turns, "turns close once, and in order");
        for agent in std::mem::take(&mut self.changed_models) {
            barrier.miss(Missing::Model(agent));
        }
        self.dealing.end();
        self.record_closing(&barrier, effects);
        let Barrier { entry, round, .. } = barrier;
        let noted = self.prepare_record(entry.actions.as_deref());
        let journalled = postcard::to_stdvec(&entry).map_err(Failure::new)?;
        let actions = entry.actions.iter().flatten().enumerate();
        let absent =
            actions.filter(|(_, action)| action.is_none()).map(|(agent, _)| agent).collect();
        let played = round.as_ref().map(|(moment, _)| *moment);
        let mut notes = vec![];
        if self.attempt != self.committed.attempt {
            self.committed.attempt = self.attempt.clone();
            notes.push(Note::Attempt(self.attempt.clone()));
        }
        if !entry.trees.is_empty() {
            notes.push(Note::Trees(entry.trees.clone()));
        }
        if !self.off_tree && entry.trees.iter().any(|(.., report)| report.off_tree) {
            self.off_tree = true;
            effects.push(Effect::Record(EventKind::OffTree));
        }
        let applied = self.committed.apply(entry, round)?;
        let mut journalled =
            postcard::to_extend(&applied.utility(), journalled).map_err(Failure::new)?;
        for note in &notes {
            journalled = postcard::to_extend(note, journalled).map_err(Failure::new)?;
        }
        effects.extend([Effect::Alarm(None), Effect::Host(Request::Journal(journalled))]);
        let runner = &self.committed.runner;
        for step in runner.degraded_from(self.degraded_until) {
            effects.push(Effect::Record(EventKind::Degraded(step)));
            self.degraded_until = step + 1;
        }
        if let (Some(moment), Applied::Retried) = (played, applied) {
            effects.push(Effect::Record(EventKind::Retried(moment)));
        } else if let Some(moment) = played {
            let utility = runner.history()[moment.step as usize];
            let broadcast = runner.broadcast().is_some();
            effects.push(Effect::Record(EventKind::Played { moment, utility, broadcast, absent }));
            let status = runner.world().status();
            if status != self.status {
                effects.extend(status.clone().map(Notice::Status).map(Effect::from));
                self.status = status;
            }
            if now >= self.progress_due {
                self.progress_due = now + PROGRESS;
                effects.push(Notice::Progress(moment.step + 1, runner.world().steps()).into());
            }
            self.record_world(moment.step, noted, effects)?;
        }
        Ok(())
    }

    fn finish(&mut self, effects: &mut Vec<Effect>) -> State<W::Action> {
        let last = self.committed.runner.history().len().saturating_sub(1) as u32;
        for agent in std::mem::take(&mut self.changed_models) {
            self.committed.miss([Missing::Model(agent)]);
            self.committed.runner.degrade(last);
        }
        let outcome = self.outcome();
        let status = outcome.verdict.status;
        effects.extend([
            Effect::Commit,
            Effect::Step(last),
            Notice::Outcome(Box::new(outcome)).into(),
        ]);
        for (agent, &token) in self.attempt.tokens.iter().enumerate() {
            self.members.set_awaited(agent, !self.members.is_silent(agent));
            effects.push(Effect::Send(Channel(agent), Payload::Finish(status, token)));
        }
        State::Finishing(status)
    }
}

/// Whether an unannounced fault begins or ends as this step begins.
fn changes_at(fault: &Fault, step: u32) -> bool {
    !fault.is_announced() && (fault.period.begins_at(step) || fault.period.ends_at(step))
}

impl<W: World> Actor for Coordinator<W> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        let first = effects.len();
        match input {
            // These come before the start, and so set nothing going.
            Input::Recorded(recorded) => return self.record = Some(recorded.into()),
            Input::Replay(openings) => return self.replay = Some(openings),
            input => self.handle_input(now, input, effects),
        }
        let advanced = self.advance(now, effects);
        if let Some(printed) = self.committed.runner.world_mut().take_printed() {
            // It goes before any effect that ends the process.
            effects.insert(first, Notice::Printed(printed).into());
        }
        if let Err(failure) = advanced {
            // The steps before the failure still count.
            self.finish(effects);
            effects.push(failure.into());
        }
    }

    fn is_slow(&self) -> bool {
        self.committed.runner.world().is_slow()
    }
}
