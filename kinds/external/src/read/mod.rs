//! Reading an external scenario.

mod keys;
mod links;
mod load;
mod program;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use keys::Keys;
use keys::{MOST_AGENTS, MOST_STEPS, ProgramKeys};
use program::Layers;
use sepset_api::keys::Count;
use sepset_api::{
    Document, Limits, Node, Party, Refusal, Topology, Var, Variable, check_agent_name,
};

use crate::planner::GraphPart;
use crate::world::Source;
use crate::{External, Part, Rules};

pub fn external(document: &Document, limits: &Limits) -> Result<External, Refusal> {
    let root = document.root();
    let keys: Keys = root.read()?;
    let (steps, episodes) = (keys.steps.0, keys.episodes.0.map(|count| count.0));
    if episodes.is_some_and(|episodes| episodes > MOST_STEPS / steps) {
        let cause = format_args!("a run has at most {MOST_STEPS} steps in all its episodes");
        return Err(root.at("episodes").refuse(cause));
    }

    let world: ProgramKeys = keys.world.read()?;
    if let Some(variables) = &world.variables.0 {
        return Err(variables.refuse("a world has no `variables`").hint("move them to `policy`"));
    }
    let world = Layers { maps: vec![&world], place: &keys.world };
    let source = Source::Program(world.program(document.folder())?);
    let mut images = BTreeMap::from_iter(world.image()?.map(|image| (Party::Coordinator, image)));
    let mut mounts = BTreeMap::from_iter(world.mount()?.map(|path| (Party::Coordinator, path)));

    let listed = agents(&keys.agents)?;
    let agents: Vec<_> = listed.iter().map(|(name, _)| name.clone()).collect();
    let mut loaded = loaded(&keys, &agents)?.into_iter();
    let (shared, mut owners) = variables::shared(&keys, &agents)?;
    let links::Links { links, weights, hypertree, memory } =
        links::read(root, keys.links.0.as_ref(), &agents, &shared, &owners, limits)?;
    // A real variable is never chosen, so its owner is of no concern to a plan.
    for real in shared.values().filter(|variable| variable.is_real()) {
        owners.remove(&real.id);
    }
    let mut is_carried = BTreeSet::new();
    for (ends, says) in links.iter().filter_map(|link| Some((link.ends, link.says[0].as_ref()?))) {
        let at_its_owner =
            |id: &&Var| owners.get(id).is_some_and(|owner| ends.contains(&owner.agent));
        if is_carried.len() < owners.len() {
            is_carried.extend(says.scope().iter().filter(at_its_owner).copied());
        }
    }
    // Having a variable's name makes an agent its owner only if one of its links carries it.
    owners.retain(|id, owner| owner.is_stated || is_carried.contains(id));
    let owned_by_anyone: Arc<[_]> = owners.keys().copied().collect();
    let topology = Topology { agents, links };
    let is_hypertree = hypertree.is_some();
    let places = hypertree.unwrap_or_else(|| vec![Default::default(); listed.len()]);
    let names: Arc<[String]> = topology.agents.as_slice().into();

    let most_cells = (limits.memory / 8) as f64 / listed.len() as f64;
    let common = keys.policy.0.as_ref().map(program_keys).transpose()?.unwrap_or_default();
    let mut parts = vec![];
    for (id, ((name, own), place)) in listed.into_iter().zip(places).enumerate() {
        let own_keys = own.map(program_keys).transpose()?.unwrap_or_default();
        let written = own.or(keys.policy.0.as_ref()).unwrap_or(root);
        let layers = Layers { maps: vec![&common, &own_keys], place: written };
        let program = layers.program(document.folder()).map_err(|refusal| refusal.about(&name))?;
        images.extend(layers.image()?.map(|image| (Party::Agent(id), image)));
        mounts.extend(layers.mount()?.map(|path| (Party::Agent(id), path)));
        let own = variables::own(layers.all(|keys| &keys.variables))?;
        if let Some(clash) = own.keys().find(|&name| shared.contains_key(name)) {
            let written = layers.all(|keys| &keys.variables).find_map(|map| map.get(clash));
            let cause = format!("`{clash}` is both a shared variable and one of {name}'s own");
            return Err(written.unwrap_or(root).refuse(cause).hint("declare it once"));
        }
        let is_owned =
            |variable: &&Variable| owners.get(&variable.id).is_some_and(|o| o.agent == id);
        let owned: Vec<_> = shared.values().filter(is_owned).collect();
        let unlinked = owned.iter().filter(|variable| !is_carried.contains(&variable.id));
        let own = own.into_values().chain(unlinked.map(|&variable| variable.clone())).collect();
        let graph = (!is_hypertree || !owners.is_empty()).then(|| GraphPart {
            owned_by_anyone: owned_by_anyone.clone(),
            owned: owned.iter().map(|variable| variable.id).collect(),
            is_hypertree,
        });
        let (agents, loaded, frozen) = (names.clone(), loaded.next().flatten(), keys.frozen.0);
        parts.push(Part { program, own, place, most_cells, graph, agents, loaded, frozen });
    }
    let (agents, links, link_weights) = (topology.agents.clone(), topology.ends(), Some(weights));
    let broadcast = keys.broadcast.0;
    let rules = Rules { source, agents, links, steps, episodes, broadcast, link_weights };
    Ok(External { topology, rules, parts, images, mounts, memory })
}

/// An agent that is listed with no keys has none of its own.
fn program_keys(node: &Node) -> Result<ProgramKeys, Refusal> {
    Ok(node.read::<Option<_>>()?.unwrap_or_default())
}

/// What each agent starts from, if a run is loaded.
fn loaded(keys: &Keys, agents: &[String]) -> Result<Vec<Option<Arc<str>>>, Refusal> {
    let Some(node) = &keys.load.0 else { return Ok(vec![]) };
    let encode = |saved: Vec<u8>| (!saved.is_empty()).then(|| BASE64_STANDARD.encode(saved).into());
    Ok(load::saved(&node.path()?, agents)?.into_iter().map(encode).collect())
}

/// Each agent's name, with the keys that are its alone.
fn agents(node: &Node) -> Result<Vec<(String, Option<&Node>)>, Refusal> {
    let written: Vec<_> = if node.is_map() {
        node.entries()?.iter().map(|(name, keys)| (name, Some(keys))).collect()
    } else if node.is_list() {
        node.items()?.iter().map(|name| (name, None)).collect()
    } else {
        let names = Topology::numbered(node.read::<Count<1, MOST_AGENTS>>()?.0 as usize);
        return Ok(names.into_iter().map(|name| (name, None)).collect());
    };
    if !(1..=MOST_AGENTS as usize).contains(&written.len()) {
        return Err(node.refuse(format_args!("a fleet has from 1 to {MOST_AGENTS} agents")));
    }
    let mut seen = BTreeSet::new();
    let mut agents = vec![];
    for (node, keys) in written {
        let name = node.text()?;
        check_agent_name(name).map_err(|refusal| node.locate(refusal))?;
        if !seen.insert(name) {
            return Err(node.refuse(format_args!("`{name}` is listed twice")));
        }
        agents.push((name.to_owned(), keys));
    }
    Ok(agents)
}
