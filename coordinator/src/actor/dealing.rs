//! Answering agents' requests to the dealer, so that no deal reaches two lives of an agent.

use sepset_link::actor::{Channel, Effect, Time};
use sepset_link::attempt::AttemptId;
use sepset_link::protocol::{DealId, Payload};
use sepset_model::{AgentId, Failure};

use super::{Coordinator, State};
use crate::{Dealer, World};

/// After this many attempts for agents that restarted, the next to restart is given up.
const MOST_RESTARTS: u32 = 100;

/// The dealer of the current attempt, and what it has dealt.
#[derive(Default)]
pub struct Dealing {
    dealer: Option<Box<dyn Dealer>>,
    /// The last request of each agent that was answered.
    answered: Vec<Option<DealId>>,
    restarts: u32,
    /// The end of the step's deadline, which all attempts share.
    deadline: Option<Time>,
}

impl Dealing {
    /// Forgets the attempt's masks.
    pub fn end(&mut self) {
        self.dealer = None;
    }

    /// What is left of `deadline` for a turn that opens `now`.
    pub fn time_left(&mut self, now: Time, deadline: Time) -> Time {
        match self.dealer {
            Some(_) => self.deadline.get_or_insert(now + deadline).saturating_sub(now),
            None => deadline,
        }
    }
}

impl<W: World> Coordinator<W> {
    /// Gives the turn that is about to open a new dealer, if the world has them.
    pub(super) fn begin_dealing(&mut self) -> Result<(), Failure> {
        let Some(dealer) = self.committed.runner.world().dealer()? else { return Ok(()) };
        if !self.committed.is_one_decision() {
            return Err(Failure::new("a world with a dealer must have one round and no feedback"));
        }
        if self.has_launcher() {
            self.attempt.id = AttemptId(dealer.id());
        }
        self.dealing.answered = vec![None; self.committed.agents()];
        self.dealing.dealer = Some(dealer);
        Ok(())
    }

    pub(super) fn handle_deal_request(
        &mut self,
        now: Time,
        agent: AgentId,
        id: DealId,
        effects: &mut Vec<Effect>,
    ) {
        let Dealing { dealer: Some(dealer), answered, .. } = &mut self.dealing else { return };
        if id.attempt != self.attempt.id {
            return;
        }
        if answered[agent].is_some_and(|last| last.ticket != id.ticket) {
            return self.handle_restart(now, agent, effects);
        }
        // A new connection may repeat a request, and the link layer then repeats the answer.
        if id.number == answered[agent].map_or(0, |last| last.number.saturating_add(1)) {
            answered[agent] = Some(id);
            let deal = Payload::Deal(id, dealer.deal(agent).into());
            effects.push(Effect::Send(Channel(agent), deal));
        }
    }

    fn handle_restart(&mut self, now: Time, agent: AgentId, effects: &mut Vec<Effect>) {
        if !matches!(self.state, State::Open(_) | State::Confirming(_)) {
            return;
        }
        self.dealing.restarts += 1;
        if self.dealing.restarts > MOST_RESTARTS {
            return self.handle_silence(agent, effects);
        }
        self.abandon_attempt(now, effects);
    }
}
