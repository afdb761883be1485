//! Declared links. They may form any graph, but if they form a tree it must be a hypertree.

use std::collections::{BTreeMap, BTreeSet};

use bytesize::ByteSize;
use sepset_api::engine::cells;
use sepset_api::{
    AgentId, Interface, Limits, Link, Node, Place, Refusal, Var, Variable, graph, rooted,
    running_intersection, suggest,
};

use super::keys::LinkKeys;
use super::variables::{Owners, Variables};
use crate::proposal::table_axes;

/// A scenario's links.
pub struct Links {
    pub links: Vec<Link>,
    /// By position, how much a tree should prefer each link that lists its variables. `None` keeps
    /// out one that is only for messages.
    pub weights: BTreeMap<usize, Option<u32>>,
    /// Each agent's place, if the links that carry plans have no cycle and list their variables.
    pub hypertree: Option<Vec<Place>>,
    /// The bytes that a table over each interface takes in all, if they are a hypertree.
    pub memory: u64,
}

pub fn read(
    root: &Node,
    list: Option<&Node>,
    agents: &[String],
    variables: &Variables,
    owners: &Owners,
    limits: &Limits,
) -> Result<Links, Refusal> {
    let any = Interface::new(variables.values().cloned());
    let unlisted = |[a, b]: [AgentId; 2]| Link::between(a, b, any.clone());
    let (mut links, mut listed, mut written) = (vec![], BTreeMap::new(), &[][..]);
    match list.map(|list| graph::all_pairs(list, agents.len())).transpose()?.flatten() {
        Some(pairs) => links.extend(pairs.into_iter().map(unlisted)),
        None => written = list.map_or(Ok(written), Node::items)?,
    }
    let ids = agents.iter().map(String::as_str).zip(0..).collect();
    for (index, node) in written.iter().enumerate() {
        let ([a, b], interface) = link(node, &ids, variables)?;
        listed.extend(interface.as_ref().map(|interface| (index, interface.scope().len())));
        links.push(interface.map_or_else(|| unlisted([a, b]), |own| Link::between(a, b, own)));
    }
    let ends: Vec<_> = links.iter().map(|link| link.ends).collect();
    graph::check_pairs(agents, &ends, written)?;
    let declared = root.at("variables");
    if !listed.is_empty() || links.is_empty() {
        check_carriers(&links, variables, owners, declared)?;
    }
    // A link that carries only real variables is for messages, and takes no part in a plan.
    let for_plans = |&index: &usize| {
        let carried = links[index].says[0].as_ref().map_or(&[][..], Interface::variables);
        carried.is_empty() || !carried.iter().all(Variable::is_real)
    };
    let planning: Vec<_> = (0..links.len()).filter(for_plans).collect();
    let ends: Vec<_> = planning.iter().map(|&index| ends[index]).collect();
    let has_cycle = graph::has_cycle(agents.len(), &ends);
    let lists = planning.iter().filter(|index| listed.contains_key(index)).count();
    let is_hypertree = !has_cycle && lists == planning.len();
    let mut memory = 0;
    if !has_cycle && lists > 0 {
        let tree: Vec<_> = planning.iter().map(|&index| links[index].clone()).collect();
        check_intersection(&tree, agents.len(), variables, declared)?;
        // What other links will carry is known only when the tables are offered.
        if is_hypertree {
            let written = planning.iter().map(|&index| &written[index]);
            memory = worst_case(&tree, written, agents, limits)?;
        }
    }
    // A link that lists variables says that its ends share them, so a tree takes it first.
    let weight = |index| match for_plans(&index) {
        true => listed.get(&index).map(|&variables| (index, Some(variables as u32))),
        false => Some((index, None)),
    };
    let weights = (0..links.len()).filter_map(weight).collect();
    let hypertree = is_hypertree.then(|| rooted(agents.len(), &ends));
    Ok(Links { links, weights, hypertree, memory })
}

/// The bytes of a table over each interface, unless that passes the limits.
fn worst_case<'a>(
    links: &[Link],
    written: impl Iterator<Item = &'a Node>,
    agents: &[String],
    limits: &Limits,
) -> Result<u64, Refusal> {
    let mut memory = 0.0;
    for (link, node) in links.iter().zip(written) {
        let size = cells(link.says[0].iter().flat_map(table_axes));
        memory += 8.0 * size;
        if memory > limits.memory as f64 || limits.max_cells.is_some_and(|most| size > most as f64)
        {
            let ([near, far], memory) =
                (link.ends.map(|end| &agents[end]), ByteSize(limits.memory));
            let cause = format!("a table between `{near}` and `{far}` may have {size:.3e} cells");
            let hint =
                format!("share fewer variables, or raise --memory ({memory}) or --max-cells");
            return Err(node.refuse(cause).hint(hint));
        }
    }
    Ok(memory as u64)
}

/// A link's ends, and its interface if it lists one.
fn link(
    node: &Node,
    agents: &BTreeMap<&str, AgentId>,
    variables: &Variables,
) -> Result<([AgentId; 2], Option<Interface>), Refusal> {
    let form = "write a link as `[a0, a1]`, or as `{between: [a0, a1], variables: [x]}`";
    let keys = node.is_map().then(|| node.read::<LinkKeys>()).transpose()?;
    let (between, carried) =
        keys.as_ref().map_or((node, None), |keys| (&keys.between, keys.variables.0.as_ref()));
    let agent = |node: &Node| {
        let name = node.text()?;
        agents.get(name).copied().ok_or_else(|| {
            node.refuse(format_args!("no agent is called `{name}`"))
                .hint(suggest(name, agents.keys()))
        })
    };
    let variable = |node: &Node| {
        let name = node.text()?;
        variables.get(name).cloned().ok_or_else(|| {
            let cause = format!("`{name}` is not among the scenario's `variables`");
            node.refuse(cause).hint(suggest(name, variables.keys()))
        })
    };
    let Ok([a, b]) = between.items() else {
        return Err(between.refuse("a link is between two agents").hint(form));
    };
    let interface = |list: &Node| {
        Ok(Interface::new(list.items()?.iter().map(variable).collect::<Result<Vec<_>, _>>()?))
    };
    Ok(([agent(a)?, agent(b)?], carried.map(interface).transpose()?))
}

/// Each agent with each variable that one of its links may carry.
fn holdings(links: &[Link]) -> impl Iterator<Item = (AgentId, Var)> {
    links.iter().flat_map(|link| {
        let carried = link.says[0].iter().flat_map(|interface| interface.scope().iter());
        carried.flat_map(|&id| link.ends.map(|end| (end, id)))
    })
}

/// A variable needs a link, unless it has an owner. If it has both, one must reach the other.
fn check_carriers(
    links: &[Link],
    variables: &Variables,
    owners: &Owners,
    declared: &Node,
) -> Result<(), Refusal> {
    let mut holders = BTreeMap::<Var, BTreeSet<AgentId>>::new();
    holdings(links).for_each(|(agent, id)| _ = holders.entry(id).or_default().insert(agent));
    for (name, variable) in variables {
        let owner = owners.get(&variable.id).filter(|owner| owner.is_stated);
        let (cause, hint) = match (holders.get(&variable.id), owner) {
            (None, None) => ("is on no link", "add it to one, or move it to `policy.variables`"),
            (Some(holders), Some(owner)) if !holders.contains(&owner.agent) => {
                ("is on no link of its owner", "add it to one")
            }
            _ => continue,
        };
        return Err(declared.at(name).refuse(format_args!("`{name}` {cause}")).hint(hint));
    }
    Ok(())
}

fn check_intersection(
    links: &[Link],
    agents: usize,
    variables: &Variables,
    declared: &Node,
) -> Result<(), Refusal> {
    let places = rooted(agents, &Vec::from_iter(links.iter().map(|link| link.ends)));
    let mut upwards = vec![None; agents];
    for Link { ends: [a, b], says } in links {
        upwards[if places[*a].parent == Some(*b) { *a } else { *b }] = says[0].as_ref();
    }
    let goes_up = |agent: AgentId, id| upwards[agent].is_some_and(|says| says.get(id).is_some());
    let reals: BTreeSet<_> = variables.values().filter(|v| v.is_real()).map(|v| v.id).collect();
    let planned = holdings(links).filter(|(_, id)| !reals.contains(id));
    running_intersection(planned, goes_up).map_err(|split| {
        let mut named = variables.iter().filter(|(_, variable)| variable.id == split.variable);
        let (name, _) = named.next().expect("links carry only declared variables");
        let refusal =
            declared.at(name).refuse(format_args!("`{name}` is on links that do not meet"));
        refusal.hint("add it to every link between them")
    })
}
