//! Reading and writing a scenario's `faults`.

mod keys;
mod log;
mod schema;
#[cfg(test)]
mod tests;
mod units;
mod write;

use std::sync::Arc;

pub(crate) use keys::Shape;
use keys::read_fault;
use log::Log;
pub(crate) use schema::schema;
use sepset_link::fault::{Fault, FaultKind, LinkScope, Links};
use sepset_model::{COORDINATOR, Party, Topology};
pub use units::duration;
pub use write::{describe, write};

use crate::{Budget, Document, Input, Node, Refusal, composed, suggest};

/// A fault as it was written, with the log that it names, which is read once for all seeds.
#[derive(Clone)]
struct Written {
    node: Node,
    log: Option<Arc<Log>>,
}

/// The bytes that a member of a partition takes, in all the copies of its fault.
const MEMBER_BYTES: usize = 96;

impl Written {
    fn read(node: &Node, budget: &Budget) -> Result<Self, Refusal> {
        let log =
            node.get("schedule").map(|file| Log::read(file, budget)).transpose()?.map(Arc::new);
        // An alias is small in the file, and each use of it becomes a list of its own.
        let groups = node.get("partition").and_then(|groups| groups.items().ok());
        let members = groups.into_iter().flatten().flat_map(Node::items).map(<[_]>::len).sum();
        budget.claim(members, MEMBER_BYTES).map_err(|refusal| node.locate(refusal))?;
        Ok(Self { node: node.clone(), log })
    }

    fn resolve(&self, topology: &Topology, shape: Shape) -> Result<Fault, Refusal> {
        let fault = read_fault(&self.node, self.log.as_deref(), topology)?;
        keys::check(&fault, shape).map_err(|refusal| self.node.locate(refusal))?;
        Ok(fault)
    }
}

/// A scenario's faults, whose names have yet to be matched with a topology.
#[derive(Clone)]
pub(crate) struct Faults {
    written: Vec<Written>,
    /// Those that options, the key `resend` and code add.
    added: Vec<Fault>,
    shape: Shape,
}

impl Faults {
    pub fn read(
        list: Option<&Node>,
        resend: Option<&Node>,
        input: &Input,
        shape: Shape,
    ) -> Result<Self, Refusal> {
        let nodes = list.map_or(Ok(&[][..]), Node::items)?;
        let budget = Budget::new(input.limits.memory);
        let written =
            nodes.iter().map(|node| Written::read(node, &budget)).collect::<Result<_, _>>()?;
        let mut added = vec![];
        for (flag, share, kind) in [
            ("--loss", input.loss, FaultKind::Loss as fn(_, _) -> _),
            ("--outage", input.outage, FaultKind::Outage),
        ] {
            if let Some(share) = share.filter(|&share| share != 0.0) {
                let fault = kind(share.into(), Links::PEERS).always();
                keys::check(&fault, shape).map_err(|refusal| refusal.within(flag))?;
                added.push(fault);
            }
        }
        if !resend.map_or(Ok(true), Node::read)? {
            added.push(FaultKind::BestEffort.always());
        }
        Ok(Self { written, added, shape })
    }

    pub fn push(&mut self, fault: Fault) {
        self.added.push(fault);
    }

    pub fn resolve(&self, topology: &Topology) -> Result<Vec<Fault>, Refusal> {
        let written = self.written.iter().map(|fault| fault.resolve(topology, self.shape));
        let added = self.added.iter().map(|fault| {
            check_parties(fault, topology)?;
            keys::check(fault, self.shape).map(|()| fault.clone())
        });
        written.chain(added).collect()
    }

    /// Points at the first fault that begins after a run of `steps` has ended.
    pub fn too_late(&self, steps: u32) -> Option<Refusal> {
        let starts = self.written.iter().filter_map(|fault| fault.node.get("at"));
        let mut late = starts
            .filter_map(|node| Some((node, node.read().ok().filter(|&at: &u32| at >= steps)?)));
        let (node, at) = late.next()?;
        let more = match late.count() {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        let last = steps.saturating_sub(1);
        Some(node.refuse(format_args!(
            "a fault at step {at}{more} never fires, because the last step is {last}"
        )))
    }
}

/// Refuses a fault that was built in code, and names an agent or a link that the fleet lacks.
fn check_parties(fault: &Fault, topology: &Topology) -> Result<(), Refusal> {
    let is_stranger =
        |party: &Party| matches!(*party, Party::Agent(id) if id >= topology.agents.len());
    if let Some(Party::Agent(id)) = fault.parties().into_iter().find(is_stranger) {
        return Err(Refusal::new(format_args!("there is no agent {id}")).about(fault.name()));
    }
    match fault.links() {
        Some(&Links { scope: LinkScope::Link(ends), .. }) => link(ends, topology).map(drop),
        _ => Ok(()),
    }
}

/// Reads one fault as a scenario would state it. The braces around it may be left out.
pub fn parse(text: &str, topology: &Topology) -> Result<Fault, Refusal> {
    let text = if text.trim_start().starts_with('{') { text.into() } else { format!("{{{text}}}") };
    let document = Document::parse("the fault", text)?;
    Written::read(document.root(), document.budget())?.resolve(topology, Shape::default())
}

/// The agent, or the coordinator, with this name.
pub fn party(name: &str, topology: &Topology) -> Result<Party, Refusal> {
    let agent = || topology.find(&composed(name)).map(Party::Agent);
    (name == COORDINATOR).then_some(Party::Coordinator).or_else(agent).ok_or_else(|| {
        let names = topology.agents.iter().map(String::as_str).chain([COORDINATOR]);
        Refusal::new(format_args!("there is no agent `{name}`")).hint(suggest(name, names))
    })
}

/// The same two parties, if a link joins them.
pub fn link(ends: [Party; 2], topology: &Topology) -> Result<[Party; 2], Refusal> {
    let linked = match ends {
        [Party::Agent(a), Party::Agent(b)] => topology.link(a, b).is_some(),
        [a, b] => a != b,
    };
    let [a, b] = ends.map(|end| end.name(&topology.agents));
    linked.then_some(ends).ok_or_else(|| {
        Refusal::new(format_args!("no link joins `{a}` and `{b}`"))
            .hint("`sepset check` lists the links")
    })
}
