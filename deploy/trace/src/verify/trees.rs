//! Whether each round's tree was a forest of live links, with the running intersection property.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};
use sepset_link::protocol::Phase;
use sepset_model::{AgentId, Party, Topology, Var};

use super::{Check, CheckStatus, NamedEvent};
use crate::{MessageOp, Names, StoredEventKind, StoredMessage, StoredPayload};

/// An agent is never further behind the coordinator than this many rounds, unless it was left out.
const ROUNDS_KEPT: usize = 4;

const RULE: &str =
    "each round's tree is a forest of live links, and a variable's links on it join up";

/// One round's forest, and what went down it.
struct Round {
    number: u32,
    turn: u32,
    step: u32,
    parents: Vec<Option<AgentId>>,
    /// Who has sent tables to whom.
    collected: BTreeSet<(Phase, AgentId, AgentId)>,
    /// The links that took each variable's value back, by their children.
    carried: BTreeMap<(Phase, Var), BTreeSet<AgentId>>,
    /// Whether a loss split a tree during the round, so that each piece chose for itself.
    split: bool,
}

pub struct Trees<'a> {
    declared: HashSet<[AgentId; 2]>,
    names: &'a Names,
    rounds: VecDeque<Round>,
    /// The turn that each agent was last given.
    turns: HashMap<AgentId, u32>,
    forests: Check,
    /// Findings that rest on all messages being those of collect and distribute.
    strays: Check,
    /// Findings that also rest on every agent's trace being whole.
    gaps: Check,
    /// Whether policies said that they send messages of their own.
    off_tree: bool,
}

impl<'a> Trees<'a> {
    pub fn new(topology: &Topology, names: &'a Names) -> Self {
        let check = Check::new("trees", RULE);
        Self {
            declared: topology.directions().map(|(ends, _)| ends).collect(),
            names,
            rounds: VecDeque::new(),
            turns: HashMap::default(),
            forests: check.clone(),
            strays: check.clone(),
            gaps: check,
            off_tree: false,
        }
    }

    pub fn take(&mut self, named: &NamedEvent) {
        match (named.author, &named.event.kind) {
            (_, StoredEventKind::Tree { round, turn, parents }) => {
                self.open(*round, *turn, parents, named);
            }
            (_, StoredEventKind::OffTree) => self.off_tree = true,
            (_, StoredEventKind::Degraded | StoredEventKind::Retried(_)) => {
                let rounds = self.rounds.iter_mut().filter(|round| round.step == named.event.step);
                rounds.for_each(|round| round.split = true);
            }
            (Some(Party::Agent(agent)), StoredEventKind::Down(down)) => {
                let turn = self.turns.get(&agent);
                let round = self.rounds.iter().find(|round| Some(&round.turn) == turn);
                if round.is_some_and(|round| {
                    !round.split && down.iter().any(|&far| round.joins(agent, far))
                }) {
                    self.forests
                        .find(CheckStatus::Fail, || named.cite("the tree uses such a link"));
                }
            }
            (Some(Party::Agent(agent)), StoredEventKind::Message(op, far, payload)) => {
                match (op, far, payload) {
                    (MessageOp::Receive(_), _, StoredPayload::Turn { number, .. }) => {
                        self.turns.insert(agent, *number);
                    }
                    (MessageOp::Send, Party::Agent(to), _) => self.send(agent, *to, payload, named),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// The check, unless the run formed no trees.
    pub fn conclude(mut self, all_whole: bool) -> Option<Check> {
        if self.rounds.is_empty() && self.forests.verdict == CheckStatus::Pass {
            return None;
        }
        while !self.rounds.is_empty() {
            self.close_oldest();
        }
        if !all_whole {
            self.gaps.verdict = self.gaps.verdict.min(CheckStatus::Undetermined);
        }
        let others = [self.gaps, self.strays].into_iter().filter(|_| !self.off_tree);
        others.chain([self.forests]).max_by_key(|check| check.verdict)
    }

    fn open(&mut self, number: u32, turn: u32, parents: &[Option<AgentId>], named: &NamedEvent) {
        // A restarted coordinator opens its round again, perhaps without agents that it misses.
        if let Some(round) = self.rounds.iter_mut().find(|round| round.number == number) {
            round.split |= round.parents != parents;
            round.parents.iter_mut().zip(parents).for_each(|(was, now)| *was = was.or(*now));
            return;
        }
        let links = || parents.iter().enumerate().filter_map(|(child, up)| Some([(*up)?, child]));
        if !links().all(|[a, b]| self.declared.contains(&[a, b]) && self.declared.contains(&[b, a]))
        {
            let problem = "one of these links was not declared";
            return self.forests.find(CheckStatus::Fail, || named.cite(problem));
        }
        if roots(parents).is_none() {
            return self.forests.find(CheckStatus::Fail, || named.cite("it has a cycle"));
        }
        let (step, parents) = (named.event.step, parents.to_vec());
        let (collected, carried) = Default::default();
        self.rounds.push_back(Round {
            number,
            turn,
            step,
            parents,
            collected,
            carried,
            split: false,
        });
        if self.rounds.len() > ROUNDS_KEPT {
            self.close_oldest();
        }
    }

    fn send(&mut self, from: AgentId, to: AgentId, payload: &StoredPayload, named: &NamedEvent) {
        let StoredPayload::Envelope { stamp, message, .. } = payload else { return };
        let Some(round) = self.rounds.iter_mut().find(|round| round.number == stamp.round) else {
            return;
        };
        if !round.joins(from, to) {
            let is_list = matches!(message, StoredMessage::Variables { .. });
            let check = if is_list { &mut self.forests } else { &mut self.strays };
            check.find(CheckStatus::Fail, || named.cite("that link is not in the round's tree"));
            return;
        }
        let child = if round.parent(to) == Some(from) { to } else { from };
        match message {
            StoredMessage::Tables(_) => _ = round.collected.insert((stamp.phase, from, to)),
            StoredMessage::Values(values) if round.collected.contains(&(stamp.phase, to, from)) => {
                for &(variable, _) in values {
                    round.carried.entry((stamp.phase, variable)).or_default().insert(child);
                }
            }
            _ => {}
        }
    }

    /// In each tree, the links that carry a variable must hang from one agent.
    fn close_oldest(&mut self) {
        let Some(round) = self.rounds.pop_front().filter(|round| !round.split) else { return };
        let Some(roots) = roots(&round.parents) else { return };
        for (&(_, variable), children) in &round.carried {
            let senders = children.iter().filter_map(|&child| round.parent(child));
            let mut sources = BTreeMap::new();
            for source in senders.filter(|sender| !children.contains(sender)) {
                let other = *sources.entry(roots[source]).or_insert(source);
                if other != source {
                    let [a, b] = [other, source].map(|end| self.names.party(Party::Agent(end)));
                    let (step, name) = (round.step, self.names.variable(variable));
                    let finding = || {
                        format!(
                            "step {step}: the links that carry {name} at {a} and at {b} do not meet"
                        )
                    };
                    self.gaps.find(CheckStatus::Fail, finding);
                }
            }
        }
    }
}

impl Round {
    fn parent(&self, agent: AgentId) -> Option<AgentId> {
        *self.parents.get(agent)?
    }

    fn joins(&self, a: AgentId, b: AgentId) -> bool {
        self.parent(a) == Some(b) || self.parent(b) == Some(a)
    }
}

/// Each agent's root, unless the way up from some agent never ends.
fn roots(parents: &[Option<AgentId>]) -> Option<Vec<AgentId>> {
    let mut roots = vec![None; parents.len()];
    for first in 0..parents.len() {
        let (mut path, mut agent) = (vec![first], first);
        while let (None, Some(parent)) = (roots[agent], parents[agent]) {
            if path.len() > parents.len() || parent >= parents.len() {
                return None;
            }
            path.push(parent);
            agent = parent;
        }
        let root = roots[agent].or(Some(agent));
        path.into_iter().for_each(|passed| roots[passed] = root);
    }
    roots.into_iter().collect()
}
