//! The policy of an agent in the congestion game: act, hear of the others, learn.

mod relay;
pub mod reward;
mod tree;

use relay::Relay;
use reward::{reward, reward_within_reach};
use sepset_api::collectives::{Exploration, Learner};
use sepset_api::{
    Exchange, Failure, Feedback, Heard, Interface, Message, Next, Policy, Progress, Scope, Seat,
    Wait,
};
use serde::{Deserialize, Serialize};
use tree::Tree;

use crate::model::{Action, Game, Utility};

/// Rises when checkpoints change their layout.
const CHECKPOINT_VERSION: u8 = 1;

/// An agent's part of a congestion scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The game, whose world utility the agent can evaluate.
    pub game: Game,
    /// How many steps a run has.
    pub steps: u32,
    /// What it learns from.
    pub utility: Utility,
    /// How often it tries an action at random.
    pub exploration: Exploration,
}

/// A learner in the congestion game.
pub struct Player {
    game: Game,
    utility: Utility,
    learner: Learner,
    source: Source,
    /// The action, the broadcast and the other agents' counts in the step being learnt from.
    own: usize,
    broadcast: Option<f64>,
    others: Vec<u32>,
}

/// How an agent comes to know what the others did.
enum Source {
    /// Those that it hears send it their own actions.
    Direct(Interface),
    Relay(Relay),
    Tree(Tree),
}

impl Policy for Player {
    type Part = Part;
    type Observation = ();
    type Action = Action;

    fn new(Part { game, steps, utility, exploration }: Part, seat: &Seat) -> Result<Self, Failure> {
        if game.actions() == 0 || seat.id >= game.agents() {
            return Err(Failure::new("the game has no action for this agent"));
        }
        // A link checks a message fastest if it was made from that link's own interface.
        let says = seat.ports.iter().find_map(|port| port.says.clone());
        let source = match utility {
            Utility::Tree => Source::Tree(Tree::new(&game, seat)?),
            Utility::Relay => {
                let interface = says.unwrap_or_else(|| game.relay_interface(steps));
                Source::Relay(Relay::new(&game, interface, seat))
            }
            _ => Source::Direct(says.unwrap_or_else(|| game.action_interface(seat.id))),
        };
        let learner = Learner::new(game.actions(), exploration, seat.stream("learner"));
        let others = vec![0; game.actions()];
        Ok(Self { game, utility, learner, source, own: 0, broadcast: None, others })
    }

    #[inline(always)]
    fn observe(&mut self, (): (), exchange: &mut Exchange) -> Progress<Action> {
        Ok(Next::Done(self.learner.choose(exchange.moment().step) as Action))
    }

    #[inline]
    fn feedback(&mut self, feedback: Feedback<Action>, exchange: &mut Exchange) -> Progress<()> {
        (self.own, self.broadcast) = (feedback.action as usize, feedback.world_utility);
        if self.own >= self.game.actions() {
            return Err(Failure::new("the feedback is on an action that the game lacks"));
        }
        if self.broadcast.is_none() && self.utility.needs_broadcast() {
            // Nobody has the broadcast, so nobody could use this agent's action.
            return Ok(Next::Done(()));
        }
        let wait = match &mut self.source {
            Source::Direct(_) if self.utility == Utility::Team => None,
            Source::Direct(action) => return Ok(Next::Share(0, action.fill(&[self.own as i32]))),
            Source::Relay(relay) => {
                return Ok(Next::Share(0, relay.open(self.own, exchange.moment().step)));
            }
            Source::Tree(tree) => tree.open(self.own, &mut self.others, exchange)?,
        };
        Ok(self.wait_or_learn(wait, exchange))
    }

    #[inline]
    fn learn(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<()> {
        let wait = match &mut self.source {
            Source::Direct(_) => heard.tally(&mut self.others).map(|()| None)?,
            Source::Relay(relay) => relay.merge(heard, &mut self.others).map(|()| None)?,
            Source::Tree(tree) => tree.resume(self.own, &mut self.others, heard, exchange)?,
        };
        Ok(self.wait_or_learn(wait, exchange))
    }

    fn save(&self) -> Option<Vec<u8>> {
        let known: &[i32] = match &self.source {
            Source::Direct(_) => &[],
            Source::Relay(relay) => &relay.table,
            Source::Tree(tree) => &tree.beyond,
        };
        let saved = (CHECKPOINT_VERSION, &self.learner, known);
        Some(postcard::to_stdvec(&saved).expect("numbers can be encoded"))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        let known: &mut [i32] = match &mut self.source {
            Source::Direct(_) => &mut [],
            Source::Relay(relay) => &mut relay.table,
            Source::Tree(tree) => &mut tree.beyond,
        };
        match postcard::from_bytes::<(u8, Learner, Vec<i32>)>(saved) {
            Ok((CHECKPOINT_VERSION, learner, restored))
                if learner.actions() == self.learner.actions() && restored.len() == known.len() =>
            {
                self.learner = learner;
                known.copy_from_slice(&restored);
                Ok(())
            }
            _ => Err(Failure::new("the checkpoint is not from this game, utility and version")),
        }
    }

    fn is_slow(&self) -> bool {
        false
    }
}

impl Player {
    #[inline(always)]
    fn wait_or_learn(&mut self, wait: Option<Wait>, exchange: &Exchange) -> Next<()> {
        if let Some(wait) = wait {
            return Next::Wait(wait);
        }
        let Self { utility, own, broadcast, .. } = *self;
        let reward = match exchange.tree() {
            Some(_) => reward_within_reach(&self.game, own, &self.others),
            None => reward(utility, &self.game, own, &self.others, broadcast),
        };
        if let Some(reward) = reward {
            self.learner.learn(own, reward);
        }
        Next::Done(())
    }
}

/// The values of a message that must give one to every variable of `scope`, in order.
#[inline]
pub(super) fn values_of<'a>(message: &'a Message, scope: &Scope) -> Result<&'a [i32], Failure> {
    match message.values() {
        Some(sent) if Scope::ptr_eq(&sent.scope, scope) || sent.scope == *scope => Ok(&sent.values),
        _ => Err(Failure::new("a neighbour's message does not fill the link's interface")),
    }
}
