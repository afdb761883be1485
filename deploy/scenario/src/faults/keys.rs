//! The keys of one fault, and what they may say together.

use std::sync::Arc;
use std::time::Duration;

use sepset_link::fault::{
    Chance, Fault, FaultKind, Length, LinkQuality, LinkScope, Links, Period, Thinking,
};
use sepset_model::{AgentId, Party, Topology};

use super::log::Log;
use super::units::{duration, length, rate};
use super::{link, party};
use crate::{Node, Refusal};

/// Each fault's key, with the others that may stand beside it.
pub const KEYS: [(&str, &[&str]); 12] = [
    ("outage", &["burst", "link", "from", "to"]),
    ("loss", &["burst", "link", "from", "to"]),
    ("duplicate", &["link", "from", "to"]),
    ("delay", &["jitter", "link", "from", "to"]),
    ("bandwidth", &["link", "from", "to"]),
    ("schedule", &["link", "from", "to"]),
    ("cut", &["from", "to"]),
    ("isolate", &["from", "to"]),
    ("partition", &["from", "to"]),
    ("kill", &[]),
    ("pause", &[]),
    ("think", &["agent"]),
];

/// The keys that every fault takes.
pub const PERIOD: [&str; 5] = ["at", "after", "for", "every", "until"];

pub fn read_fault(node: &Node, log: Option<&Log>, topology: &Topology) -> Result<Fault, Refusal> {
    let Some(&(name, beside)) = KEYS.iter().find(|(name, _)| node.get(name).is_some()) else {
        let names = KEYS.map(|(name, _)| name);
        let beside = KEYS.iter().flat_map(|(_, beside)| *beside).copied();
        node.check_keys(&names.into_iter().chain(beside).chain(PERIOD).collect::<Vec<_>>())?;
        let hint = format!("faults: {}", names.join(", "));
        return Err(node.refuse("this names no fault").hint(hint));
    };
    node.check_keys(&[&[name], beside, &PERIOD].concat())?;
    let (keys, subject) = (Keys { node, topology }, node.at(name));
    let links = || {
        let ends = node.get("link").map(|ends| keys.ends(ends)).transpose()?;
        keys.links(ends.map_or(LinkScope::Peers, LinkScope::Link))
    };
    let chance = || {
        let burst = node.get("burst").map(Node::read).transpose()?;
        Ok::<_, Refusal>(Chance { share: subject.read()?, burst })
    };
    let kind = match (name, log) {
        (_, Some(log)) => FaultKind::Schedule(Arc::new(log.resolve(topology)?), links()?),
        ("outage", _) => FaultKind::Outage(chance()?, links()?),
        ("loss", _) => FaultKind::Loss(chance()?, links()?),
        ("duplicate", _) => FaultKind::Duplicate(subject.read()?, links()?),
        ("delay", _) => FaultKind::Delay(keys.span("delay")?, keys.span("jitter")?, links()?),
        ("bandwidth", _) => FaultKind::Bandwidth(parsed(subject, rate)?, links()?),
        ("cut", _) => FaultKind::Cut(keys.links(LinkScope::Link(keys.ends(subject)?))?),
        ("isolate", _) => FaultKind::Cut(keys.links(LinkScope::Agent(keys.agent(subject)?))?),
        ("partition", _) => FaultKind::Cut(keys.links(keys.partition(subject)?)?),
        ("kill", _) => FaultKind::Kill(keys.party(subject)?),
        ("pause", _) => FaultKind::Pause(keys.party(subject)?),
        _ => FaultKind::Think(parsed(subject, thinking)?, keys.agent_at("agent")?),
    };
    Ok(kind.during(keys.period()?))
}

fn parsed<T>(node: &Node, parse: fn(&str) -> Result<T, Refusal>) -> Result<T, Refusal> {
    parse(node.text()?).map_err(|refusal| node.locate(refusal))
}

fn thinking(text: &str) -> Result<Thinking, Refusal> {
    if text == "measured" {
        return Ok(Thinking::Measured);
    }
    let hint = "write a time such as 20ms, or `measured`";
    duration(text).map(Thinking::Stated).map_err(|refusal| refusal.hint(hint))
}

/// One fault's keys, with the topology whose names they use.
struct Keys<'a> {
    node: &'a Node,
    topology: &'a Topology,
}

impl Keys<'_> {
    fn party(&self, node: &Node) -> Result<Party, Refusal> {
        party(node.text()?, self.topology).map_err(|refusal| node.locate(refusal))
    }

    fn agent(&self, node: &Node) -> Result<AgentId, Refusal> {
        match self.party(node)? {
            Party::Agent(agent) => Ok(agent),
            Party::Coordinator => Err(node
                .refuse("this must be an agent, and not the coordinator")
                .hint("a link to the coordinator is named by its two ends, and fails both ways")),
        }
    }

    fn agent_at(&self, key: &str) -> Result<Option<AgentId>, Refusal> {
        self.node.get(key).map(|node| self.agent(node)).transpose()
    }

    fn ends(&self, node: &Node) -> Result<[Party; 2], Refusal> {
        let [a, b] = node.items()? else {
            return Err(node.refuse("a link is a list of its two ends"));
        };
        link([self.party(a)?, self.party(b)?], self.topology).map_err(|r| node.locate(r))
    }

    fn partition(&self, node: &Node) -> Result<LinkScope, Refusal> {
        let groups = node.items()?;
        if groups.len() < 2 || !groups.iter().all(Node::is_list) {
            let hint = "write it as [[a0, a1], [a2]]";
            return Err(node.refuse("a partition is a list of two or more groups").hint(hint));
        }
        let mut members = std::collections::BTreeMap::new();
        for (number, group) in groups.iter().enumerate() {
            if group.items()?.is_empty() {
                return Err(group.refuse("this group is empty"));
            }
            for member in group.items()? {
                if members.insert(self.party(member)?, number).is_some() {
                    let name = member.text()?;
                    return Err(member.refuse(format_args!("`{name}` is listed twice")));
                }
            }
        }
        Ok(LinkScope::Partition(members.into_iter().collect()))
    }

    /// Narrows a scope by `from` and `to`.
    fn links(&self, scope: LinkScope) -> Result<Links, Refusal> {
        let (from, to) = (self.agent_at("from")?, self.agent_at("to")?);
        let links = Links { scope, from, to };
        let is_included = |a, b| links.include(Party::Agent(a), Party::Agent(b));
        let mut agents = 0..self.topology.agents.len();
        let is_possible = match (from, to) {
            (None, None) => true,
            (Some(from), None) => agents.any(|to| to != from && is_included(from, to)),
            (None, Some(to)) => agents.any(|from| from != to && is_included(from, to)),
            (Some(from), Some(to)) => {
                link([from, to].map(Party::Agent), self.topology)
                    .map_err(|refusal| self.node.at("to").locate(refusal))?;
                is_included(from, to)
            }
        };
        if !is_possible {
            let place = self.node.get("from").unwrap_or(self.node.at("to"));
            return Err(place.refuse("none of this fault's links runs that way between agents"));
        }
        Ok(links)
    }

    fn span(&self, key: &str) -> Result<Duration, Refusal> {
        self.node.get(key).map_or(Ok(Duration::ZERO), |node| parsed(node, duration))
    }

    fn period(&self) -> Result<Period, Refusal> {
        let length = |key| self.node.get(key).map_or(Ok(Length::ForGood), |n| parsed(n, length));
        Ok(Period {
            at: self.node.get("at").map_or(Ok(0), Node::read)?,
            after: self.span("after")?,
            length: length("for")?,
            every: length("every")?,
            until: self.node.get("until").map(Node::read).transpose()?,
        })
    }
}

/// What decides which faults a scenario can have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape {
    /// A run is one decision.
    pub one_step: bool,
    /// That decision can do without some links.
    pub spare_links: bool,
}

/// Refuses a fault that cannot mean anything in this scenario.
pub(crate) fn check(fault: &Fault, Shape { one_step, spare_links }: Shape) -> Result<(), Refusal> {
    match fault.kind {
        FaultKind::Outage(chance, _) | FaultKind::Loss(chance, _) => check_chance(fault, chance)?,
        FaultKind::Duplicate(share, _) => check_chance(fault, share.into())?,
        FaultKind::Bandwidth(rate, _) => LinkQuality { rate: Some(rate), ..LinkQuality::default() }
            .check()
            .map_err(Refusal::new)?,
        _ => {}
    }
    let Period { at, after, length, every, until } = fault.period;
    let in_steps = matches!(length, Length::Steps(_));
    let give_a_time = "give a time, such as `for: 2s`";
    let instead = "use `loss`, a cut with a length such as `for: 2s`, or `links` with a cycle";
    let never_ends = match (length, every) {
        (Length::Steps(length), Length::Steps(every)) => length >= every,
        (Length::Time(length), Length::Time(every)) => length >= every,
        (length, every) => length == Length::ForGood && every != Length::ForGood,
    };
    let needs_steps = one_step && !(spare_links && fault.is_announced());
    let (cause, hint) = if needs_steps && in_steps {
        ("a length in steps outlasts a problem of one step", instead)
    } else if needs_steps && fault.is_announced() {
        ("an outage lasts a whole step, and this problem has only one", instead)
    } else if one_step && at > 0 {
        ("this problem has only step 0", "use `at: 0`, with `after` to strike later in it")
    } else if in_steps && fault.stops() == Some(Party::Coordinator) {
        ("no steps pass without the coordinator", give_a_time)
    } else if in_steps && !after.is_zero() {
        ("`after` does not go with a length in steps", give_a_time)
    } else if in_steps && matches!(every, Length::Time(_)) {
        ("a length in steps cannot repeat by the clock", "write `every: 10 steps`")
    } else if never_ends {
        ("it would begin again before it has ended", "give a `for` that is shorter than `every`")
    } else if every == Length::Steps(0) || matches!(every, Length::Time(t) if t.as_millis() == 0) {
        ("it repeats too quickly", "the least is `every: 1ms`")
    } else if until.is_some_and(|until| until <= at) {
        ("it would end before it begins", "`until` is the first step without it")
    } else {
        return Ok(());
    };
    Err(Refusal::new(cause).hint(hint))
}

fn check_chance(fault: &Fault, chance: Chance) -> Result<(), Refusal> {
    let (name, share) = (fault.name(), chance.share);
    if !(0.0..=1.0).contains(&share) {
        return Err(Refusal::new(format_args!("`{name}` is a chance from 0 to 1, not {share}")));
    }
    match chance.burst {
        Some(_) if share == 1.0 => Err(Refusal::new("a share of 1 leaves no gaps between bursts")),
        // The slack lets a share of 0.8 have bursts of 4, whatever rounding makes of 0.8 / 0.2.
        Some(burst) if !burst.is_finite() || burst < chance.shortest_burst() - 1e-9 => {
            let least = (chance.shortest_burst() * 100.0 - 1e-7).ceil() / 100.0;
            let cause = format!("`burst` is at least {least} for a share of {share}, not {burst}");
            Err(Refusal::new(cause))
        }
        _ => Ok(()),
    }
}
