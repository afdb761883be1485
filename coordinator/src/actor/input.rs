//! What each input does to the coordinator, in each of its states.

use std::sync::Arc;

use sepset_link::actor::{Channel, Effect, Input, Notice, Request, Time};
use sepset_link::attempt::Token;
use sepset_link::event::EventKind;
use sepset_link::protocol::{Payload, Report};
use sepset_model::{AgentId, Party};

use super::attempt::AttemptIds;
use super::committed::Missing;
use super::{Coordinator, State};
use crate::World;

impl<W: World> Coordinator<W> {
    pub(super) fn handle_input(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        match input {
            Input::Start(token) => self.start(now, token, effects),
            Input::Introduced(Channel(agent), token) => {
                self.members.set_connected(agent, true);
                if self.attempt.introduce(agent, token) {
                    self.handle_changed_model(now, agent, effects);
                }
                self.note_arrival(agent);
            }
            Input::Heard(Channel(agent)) => {
                self.members.set_silent(agent, false);
                self.note_arrival(agent);
            }
            Input::Silent(Channel(agent)) => self.handle_silence(agent, effects),
            Input::Closed(Channel(agent)) => self.handle_closed(agent, effects),
            Input::Confirmed(Channel(agent)) if matches!(self.state, State::Confirming(_)) => {
                self.members.set_awaited(agent, false);
            }
            Input::Received(Channel(agent), Payload::Report(report)) => {
                self.handle_report(agent, Arc::unwrap_or_clone(report), effects);
            }
            Input::Received(Channel(agent), Payload::DealRequest(id)) => {
                self.handle_deal_request(now, agent, id, effects);
            }
            Input::Proceed(step) if matches!(self.state, State::Reached(at) if at == step) => {
                (self.cleared, self.held, self.state) = (Some(step), false, State::Between);
                self.expect_returns(step, effects);
            }
            Input::Hold => self.held = true,
            Input::Finish => self.is_last_step = true,
            Input::Faults(live) => {
                if let Some(record) = self.committed.set_live_faults(&live) {
                    effects.push(Effect::Record(EventKind::LiveFaults(live.faults)));
                    effects.push(Effect::Host(Request::Journal(record)));
                }
            }
            Input::Alarm => self.handle_alarm(effects),
            _ => {}
        }
    }

    fn start(&mut self, now: Time, token: Option<Token>, effects: &mut Vec<Effect>) {
        self.attempt_ids = token.map(AttemptIds::new);
        // With no launcher, nobody may have started yet. And a result that is in the journal
        // already must not be repeated before the agents have shown whether it is still theirs.
        let is_under_way = self.committed.turns > 0 && self.committed.runner.upcoming().is_some();
        if matches!(self.state, State::Gathering) || token.is_some() && !is_under_way {
            self.gather(now, effects);
        }
    }

    fn gather(&mut self, now: Time, effects: &mut Vec<Effect>) {
        self.state = State::Gathering;
        effects.push(Effect::Alarm(Some(now + self.timing.gather)));
        for agent in 0..self.committed.agents() {
            self.members.set_awaited(agent, !self.members.is_present(agent));
        }
    }

    /// Updates a gathering fleet. With no launcher an agent counts only while it stays connected.
    /// A launcher's agent that falls silent has failed, and is not waited for.
    fn note_arrival(&mut self, agent: AgentId) {
        if matches!(self.state, State::Gathering) {
            let awaited = !self.has_launcher() && !self.members.is_present(agent);
            self.members.set_awaited(agent, awaited);
        }
    }

    fn handle_changed_model(&mut self, now: Time, agent: AgentId, effects: &mut Vec<Effect>) {
        effects.push(Notice::ModelChanged(agent).into());
        match &mut self.state {
            State::Finishing(_) | State::Ended => {}
            // What has been played stays played, but it is no longer a whole run of these models.
            _ if self.committed.turns > 0 => _ = self.changed_models.insert(agent),
            _ => self.abandon_attempt(now, effects),
        }
    }

    /// Throws the first turn away, if it is open, so that a new attempt begins.
    pub(super) fn abandon_attempt(&mut self, now: Time, effects: &mut Vec<Effect>) {
        let (State::Open(barrier) | State::Confirming(barrier)) = &mut self.state else { return };
        (self.first_round, self.paced_until) = (barrier.round.take(), now);
        self.dealing.end();
        effects.push(Effect::Commit);
        match self.has_launcher() {
            true => self.state = State::Between,
            false => self.gather(now, effects),
        }
    }

    pub(super) fn handle_silence(&mut self, agent: AgentId, effects: &mut Vec<Effect>) {
        self.members.set_silent(agent, true);
        match &mut self.state {
            State::Gathering => self.note_arrival(agent),
            State::Open(barrier) => {
                if barrier.awaits(agent) {
                    barrier.abandon(agent);
                    self.members.leave_out(agent);
                }
                // It may be alive without its turn, which its neighbours cannot tell. That holds
                // even if it has reported, since it may have restarted and owe them a lost message.
                let absent = Payload::Absent { turn: barrier.number(), agent };
                let waiting = self.neighbours[agent].iter().filter(|&&n| barrier.awaits(n));
                effects.extend(
                    waiting.map(|&neighbour| Effect::Send(Channel(neighbour), absent.clone())),
                );
            }
            State::Confirming(barrier) if self.members.is_awaited(agent) => {
                self.members.set_awaited(agent, false);
                barrier.miss(Missing::Agent(agent));
            }
            State::Finishing(_) => self.members.set_awaited(agent, false),
            _ => {}
        }
    }

    fn handle_closed(&mut self, agent: AgentId, effects: &mut Vec<Effect>) {
        self.members.set_connected(agent, false);
        match self.state {
            State::Gathering if !self.has_launcher() => self.note_arrival(agent),
            State::Confirming(_) if !self.members.is_silent(agent) => self.confirm(agent, effects),
            State::Finishing(_) => self.members.set_awaited(agent, false),
            _ => {}
        }
    }

    fn handle_report(&mut self, agent: AgentId, report: Report, effects: &mut Vec<Effect>) {
        match &mut self.state {
            State::Finishing(_) | State::Ended => {}
            _ if report.attempt != self.attempt.id => {}
            // The journal has lost its end. To play those turns again would apply actions twice.
            _ if report.turn > self.committed.turns => {
                self.committed.miss([Missing::Journal(self.committed.turns)]);
                self.state = self.finish(effects);
            }
            State::Open(barrier) => barrier.accept(agent, report),
            State::Reached(_) | State::Gathering => _ = self.early.insert(agent, report),
            _ => {}
        }
    }

    fn handle_alarm(&mut self, effects: &mut Vec<Effect>) {
        let agents = 0..self.committed.agents();
        let late: Vec<_> = match &mut self.state {
            State::Gathering => agents.filter(|&agent| self.members.is_awaited(agent)).collect(),
            State::Open(barrier) => {
                let late: Vec<_> = agents.filter(|&agent| barrier.awaits(agent)).collect();
                late.iter().for_each(|&agent| barrier.abandon(agent));
                late
            }
            State::Pacing => return self.state = State::Between,
            State::AllLate { is_overdue } => return *is_overdue = true,
            _ => return,
        };
        for agent in late {
            self.members.set_awaited(agent, false);
            self.members.set_silent(agent, true);
            effects.push(Effect::GiveUp(Channel(agent)));
        }
    }

    /// Waits for those that the launcher has just revived, who would otherwise miss many steps.
    fn expect_returns(&mut self, step: u32, effects: &mut Vec<Effect>) {
        for fault in &self.committed.runner.setup().faults {
            if let Some(Party::Agent(agent)) = fault.stops()
                && fault.period.ends_at(step)
            {
                self.members.set_silent(agent, false);
                effects.push(Effect::Expect(Channel(agent)));
            }
        }
    }
}
