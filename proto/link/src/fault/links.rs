//! Which links a fault touches, and what a world or a log says of them.

use std::sync::Arc;
use std::time::Duration;

use sepset_model::{AgentId, Party};
use serde::{Deserialize, Serialize};

/// Some links, in one direction or both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    /// The links.
    pub scope: LinkScope,
    /// Only what this agent sends on them.
    pub from: Option<AgentId>,
    /// Only what this agent is sent on them.
    pub to: Option<AgentId>,
}

/// A set of links.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkScope {
    /// Every link between agents.
    Peers,
    /// One link, by its ends.
    Link([Party; 2]),
    /// One agent's links to other agents.
    Agent(AgentId),
    /// The links between groups. It lists each member with its group's number, in order.
    Partition(Vec<(Party, usize)>),
}

impl From<LinkScope> for Links {
    fn from(scope: LinkScope) -> Self {
        Self { scope, from: None, to: None }
    }
}

impl Links {
    /// Both directions of every link between agents.
    pub const PEERS: Self = Self { scope: LinkScope::Peers, from: None, to: None };

    /// Both directions of one link.
    pub fn between(a: Party, b: Party) -> Self {
        LinkScope::Link([a, b]).into()
    }

    /// Whether only one direction is meant.
    pub fn is_one_way(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// Whether they include the way from one party to another.
    pub fn include(&self, from: Party, to: Party) -> bool {
        let are_peers = from != Party::Coordinator && to != Party::Coordinator;
        let in_scope = match &self.scope {
            LinkScope::Peers => are_peers,
            LinkScope::Link(ends) => *ends == [from, to] || *ends == [to, from],
            LinkScope::Agent(agent) => are_peers && [from, to].contains(&Party::Agent(*agent)),
            LinkScope::Partition(members) => {
                let group = |party| {
                    let place = members.binary_search_by_key(&party, |&(member, _)| member);
                    place.ok().map(|place| members[place].1)
                };
                group(from).zip(group(to)).is_some_and(|(one, other)| one != other)
            }
        };
        let is = |wanted: Option<AgentId>, end| wanted.is_none_or(|a| Party::Agent(a) == end);
        in_scope && is(self.from, from) && is(self.to, to) && (are_peers || !self.is_one_way())
    }
}

/// When each of some links was down, as recorded on real radios.
#[derive(Debug, Serialize, Deserialize)]
pub struct ConnectivityLog {
    /// The file that it was read from.
    pub file: String,
    /// Each link, lower end first and in order, with the steps at which it goes down and comes up
    /// by turns.
    links: Vec<([Party; 2], Arc<[u32]>)>,
}

/// By what it says, wherever its file is.
impl PartialEq for ConnectivityLog {
    fn eq(&self, other: &Self) -> bool {
        self.links == other.links
    }
}

impl ConnectivityLog {
    /// A log of links, each with the rising steps at which it goes down and comes up by turns.
    pub fn new(file: String, mut links: Vec<([Party; 2], Arc<[u32]>)>) -> Self {
        links.iter_mut().for_each(|(ends, _)| ends.sort_unstable());
        links.sort_unstable_by_key(|&(ends, _)| ends);
        Self { file, links }
    }

    pub(super) fn has(&self, a: Party, b: Party) -> bool {
        self.changes(a, b).is_some()
    }

    pub(super) fn is_down(&self, a: Party, b: Party, step: u32) -> bool {
        self.changes(a, b).is_some_and(|steps| steps.partition_point(|&at| at <= step) % 2 == 1)
    }

    fn changes(&self, a: Party, b: Party) -> Option<&[u32]> {
        let place = self.links.binary_search_by_key(&[a.min(b), a.max(b)], |&(ends, _)| ends);
        place.ok().map(|place| &*self.links[place].1)
    }
}

/// How well a link works in one round, as its world sets it. The default is a perfect link.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkQuality {
    /// The chance that a transmission vanishes. At 1 the link is down.
    pub loss: f64,
    /// How long a transmission is held.
    pub delay: Duration,
    /// The bits a second that each direction carries, if that is limited.
    pub rate: Option<f64>,
}

impl LinkQuality {
    /// A link that carries nothing.
    pub const DOWN: Self = Self { loss: 1.0, delay: Duration::ZERO, rate: None };

    /// The longest that a transmission may be held.
    pub const LONGEST_DELAY: Duration = Duration::from_secs(365 * 24 * 3600);

    /// Whether it carries nothing.
    pub fn is_down(&self) -> bool {
        self.loss >= 1.0
    }

    /// Says which of its numbers makes no sense, if any.
    pub fn check(&self) -> Result<(), String> {
        match *self {
            Self { loss, .. } if !(0.0..=1.0).contains(&loss) => {
                Err(format!("`loss` is a chance from 0 to 1, not {loss}"))
            }
            Self { rate: Some(rate), .. } if rate.is_nan() || rate <= 0.0 => {
                Err(format!("`rate` is a number of bits a second above 0, not {rate}"))
            }
            Self { delay, .. } if delay > Self::LONGEST_DELAY => {
                Err("`delay` is longer than the limit of a year".into())
            }
            _ => Ok(()),
        }
    }
}
