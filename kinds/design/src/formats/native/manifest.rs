//! The public manifest of separate parties: who they are, where, and what they share.

use std::collections::BTreeSet;
use std::path::Path;

use sepset_api::{Document, Node, Refusal, Var, Variable, check_agent_name, suggest};

use super::{Reader, by_name, fix, links, open_subnet};
use crate::formats::common::{Quota, check_range};
use crate::methods::sealed::Scopes;
use crate::model::{Network, Subnet};

/// The latest version of the manifest's keys.
const FORMAT: u32 = 1;

/// A problem as one party sees it.
pub struct Manifest {
    /// Every subnet but the party's own holds its public variables and nothing else.
    pub network: Network,
    /// The problem as all parties see it, in which that is so of every subnet.
    pub public: Network,
    /// For each agent, the public variables that may meet in its sealed tables.
    pub scopes: Vec<Scopes>,
    /// Whether limits may be met by prices.
    pub approximate: bool,
    /// Where the coordinator listens.
    pub coordinator: String,
    /// Where each agent listens.
    pub addresses: Vec<String>,
}

/// Reads a manifest, with the subnet in the file of the agent that is named, if any.
pub fn manifest(
    document: &Document,
    own: Option<(&str, &Path)>,
    memory: u64,
) -> Result<Manifest, Refusal> {
    let root = document.root();
    if let Some(format) = root.get("format")
        && format.read::<u32>()? > FORMAT
    {
        let cause = format!("this release reads manifests up to format {FORMAT}");
        return Err(format.refuse(cause).hint("upgrade sepset"));
    }
    root.check_keys(&[
        "format",
        "name",
        "objective",
        "coordinator",
        "variables",
        "agents",
        "links",
        "root",
        "fix",
        "limits",
        "approximate",
        "top",
        "explain",
        "tables",
    ])?;

    let quota = Quota::new(document.budget().fork_within(memory));
    let mut reader = Reader::new(quota, root.get("limits"))?;
    let (declared, agents) = (
        root.get("variables").map(by_name).transpose()?.unwrap_or_default(),
        by_name(root.require("agents")?)?,
    );
    let (mut variables, holder) = (vec![], "the manifest".into());
    for &(_, key, states) in &declared {
        let known = reader.shared.hold((key, states), &holder, &mut reader.quota)?;
        variables.push(known.variable.variable());
    }
    let (mut subnets, mut addresses, mut scopes) = (vec![], vec![], vec![]);
    for &(name, key, agent) in &agents {
        check_agent_name(name).map_err(|refusal| key.locate(refusal))?;
        agent.check_keys(&["address", "holds", "scopes"])?;
        addresses.push(address(agent.require("address")?)?);
        let subnet = stand_in(name, agent.get("holds"), &variables)?;
        scopes.push(read_scopes(agent.get("scopes"), &subnet.design, &variables)?);
        subnets.push(subnet);
    }
    if subnets.is_empty() {
        return Err(root.at("agents").refuse("a manifest needs at least one agent"));
    }
    let mut holders = vec![0; variables.len()];
    subnets.iter().flat_map(|subnet| &subnet.design).for_each(|id| holders[id.0 as usize] += 1);
    if let Some(((name, key, _), _)) = declared.iter().zip(holders).find(|&(_, count)| count < 2) {
        let refusal = key.refuse(format!("`{name}` is not held by two agents"));
        return Err(refusal.hint("list it in their `holds`, or take it out if it is private"));
    }
    let links =
        root.get("links").map(|node| links::read(node, &subnets, &variables)).transpose()?;

    let find = |name: &str, place: &Node| {
        agents.binary_search_by_key(&name, |&(name, ..)| name).map_err(|_| {
            let refusal = place.refuse(format!("no agent is called `{name}`"));
            refusal.hint(suggest(name, agents.iter().map(|&(name, ..)| name)))
        })
    };
    let public = Network {
        name: Some(root.require("name")?.read()?),
        objective: root.get("objective").map(Node::read).transpose()?.unwrap_or_default(),
        variables,
        subnets,
        links,
        root: root.get("root").map(|node| find(node.text()?, node)).transpose()?,
        limits: reader.limits.limits.clone(),
        ..Network::default()
    };

    let mut network = public.clone();
    if let Some((name, file)) = own {
        let id = find(name, root.at("agents"))?;
        let subnet = reader.agent(name, &open_subnet(file, &reader.quota.memory)?);
        let subnet = subnet.map_err(|refusal| refusal.within(file.display()))?;
        check_holdings(&subnet, &public.subnets[id], &public.variables)
            .map_err(|refusal| agents[id].2.at("holds").locate(refusal))?;
        network.subnets[id] = subnet;
    }
    // The manifest lists its variables side by side, so they may be alike. A private one may not.
    let ids: Vec<_> = public.variables.iter().map(|variable| variable.id).collect();
    let holdings = network.subnets.iter().map(|subnet| &subnet.design[..]).chain([&ids[..]]);
    network.variables = reader.shared.finish(holdings, None)?;
    fix::apply(&mut network, root.get("fix"), ids.len(), &reader.quota.memory)?;
    // Only the party's own subnet has utilities.
    if let Some((_, file)) = own {
        check_range(&network).map_err(|refusal| refusal.within(file.display()))?;
    }
    let approximate = root.get("approximate").map(Node::read).transpose()?.unwrap_or_default();
    let coordinator = address(root.require("coordinator")?)?;
    Ok(Manifest { network, public, scopes, approximate, coordinator, addresses })
}

fn address(node: &Node) -> Result<String, Refusal> {
    let text = node.text()?;
    let is_host = |host: &str| {
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[:]".contains(c))
    };
    match text.rsplit_once(':') {
        Some((host, port)) if is_host(host) && matches!(port.parse(), Ok(1_u16..)) => {
            Ok(text.into())
        }
        _ => Err(node.refuse("an address is a host and a port, such as `motor.example:7070`")),
    }
}

/// All that others know of an agent's subnet.
fn stand_in(name: &str, holds: Option<&Node>, public: &[Variable]) -> Result<Subnet, Refusal> {
    let design = holds.map(|list| variable_set(list, public)).transpose()?;
    Ok(Subnet::holding(name.into(), design.unwrap_or_default()))
}

/// By default all that an agent holds may meet in one table. One in no scope is in one by itself.
fn read_scopes(node: Option<&Node>, held: &[Var], public: &[Variable]) -> Result<Scopes, Refusal> {
    let Some(node) = node else { return Ok(vec![held.into()]) };
    let scope = |list: &Node| {
        let scope = variable_set(list, public)?;
        match scope.iter().find(|id| !held.contains(id)) {
            Some(id) => {
                let name = &public[id.0 as usize].name;
                Err(list.refuse(format!("`{name}` is not among what this agent `holds`")))
            }
            None => Ok(scope),
        }
    };
    let mut scopes = node.items()?.iter().map(scope).collect::<Result<Scopes, _>>()?;
    let listed = BTreeSet::from_iter(scopes.concat());
    scopes.extend(held.iter().filter(|id| !listed.contains(id)).map(|&id| vec![id]));
    Ok(scopes)
}

/// The public variables that a list names, in order.
fn variable_set(list: &Node, public: &[Variable]) -> Result<Vec<Var>, Refusal> {
    let id = |item: &Node| {
        let name = item.text()?;
        let position = public.binary_search_by_key(&name, |variable| &variable.name);
        position.map(|position| public[position].id).map_err(|_| {
            let refusal = item.refuse(format!("`{name}` is not among the `variables`"));
            refusal.hint(suggest(name, public.iter().map(|variable| &variable.name)))
        })
    };
    let mut ids = list.items()?.iter().map(id).collect::<Result<Vec<Var>, _>>()?;
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

/// A subnet must hold just the public variables that the manifest says it does.
fn check_holdings(own: &Subnet, listed: &Subnet, public: &[Variable]) -> Result<(), Refusal> {
    let [own, listed] = [own, listed].map(|subnet| BTreeSet::from_iter(&subnet.design));
    let differs = |v: &&Variable| own.contains(&v.id) != listed.contains(&v.id);
    let Some(Variable { id, name, .. }) = public.iter().find(differs) else { return Ok(()) };
    Err(match own.contains(id) {
        true => {
            Refusal::new(format!("the subnet has the public `{name}`, which is not listed here"))
                .hint("have it listed, or rename it if it is private")
        }
        false => Refusal::new(format!("the subnet has no design variable `{name}`")),
    })
}
