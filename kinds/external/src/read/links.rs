//! Declared links, which must form a hypertree for collect and distribute to be exact.

use std::collections::{BTreeMap, BTreeSet};

use bytesize::ByteSize;
use sepset_api::engine::cells;
use sepset_api::{AgentId, Forest, Interface, Limits, Link, Node, Refusal, Var, suggest};

use super::variables::Variables;
use crate::proposal::axis;

/// The links, and the bytes that a table over each interface takes in all.
pub fn read(
    root: &Node,
    agents: &[String],
    variables: &Variables,
    limits: &Limits,
) -> Result<(Vec<Link>, u64), Refusal> {
    let written = root.get("links").map_or(Ok(&[][..]), Node::items)?;
    let ids = agents.iter().map(String::as_str).zip(0..).collect();
    let (mut links, mut memory) = (vec![], 0.0);
    for node in written {
        let ([a, b], interface) = link(node, &ids, variables)?;
        let [near, far] = [a, b].map(|end| &agents[end]);
        let size = cells(interface.variables().iter().map(axis));
        memory += 8.0 * size;
        if memory > limits.memory as f64 || limits.max_cells.is_some_and(|most| size > most as f64)
        {
            let (cause, memory) = (
                format!("a table between `{near}` and `{far}` may have {size:.3e} cells"),
                ByteSize(limits.memory),
            );
            let hint =
                format!("share fewer variables, or raise --memory ({memory}) or --max-cells");
            return Err(node.refuse(cause).hint(hint));
        }
        links.push(Link::between(a, b, interface));
    }
    let ends: Vec<_> = links.iter().map(|link| link.ends).collect();
    Forest::new(agents, &ends, written, "carry its variables along the other links")?;
    check_intersection(&links, variables, root.at("variables"))?;
    Ok((links, memory as u64))
}

fn link(
    node: &Node,
    agents: &BTreeMap<&str, AgentId>,
    variables: &Variables,
) -> Result<([AgentId; 2], Interface), Refusal> {
    let form = "write a link as `{between: [a0, a1], variables: [x]}`";
    if !node.is_map() {
        return Err(node.refuse("a link is a map").hint(form));
    }
    node.check_keys(&["between", "variables"])?;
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
    let [a, b] = node.require("between")?.items()? else {
        return Err(node.at("between").refuse("a link is between two agents").hint(form));
    };
    let carried = node.require("variables")?.items()?.iter().map(variable);
    Ok(([agent(a)?, agent(b)?], Interface::new(carried.collect::<Result<Vec<_>, _>>()?)))
}

/// Links of a forest are all joined if they have one more agent than their own number.
fn check_intersection(
    links: &[Link],
    variables: &Variables,
    written: &Node,
) -> Result<(), Refusal> {
    let mut carriers = BTreeMap::<Var, (usize, BTreeSet<AgentId>)>::new();
    for link in links {
        for &id in link.says[0].iter().flat_map(|interface| interface.scope().iter()) {
            let (links, agents) = carriers.entry(id).or_default();
            *links += 1;
            agents.extend(link.ends);
        }
    }
    for (name, variable) in variables {
        let (cause, hint) = match carriers.get(&variable.id) {
            Some((links, agents)) if agents.len() == links + 1 => continue,
            Some(_) => ("is on links that do not meet", "add it to every link between them"),
            None => ("is on no link", "add it to one, or move it to `policy.variables`"),
        };
        return Err(written.at(name).refuse(format_args!("`{name}` {cause}")).hint(hint));
    }
    Ok(())
}
