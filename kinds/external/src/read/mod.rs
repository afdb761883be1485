//! The keys of an external scenario, their defaults and their limits.

mod links;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sepset_api::{
    Document, Limits, Node, Party, Place, Refusal, Topology, Var, Variable, check_agent_name,
    check_name, faults, rooted,
};
use serde_json::{Map, Value};

use crate::planner::GraphPart;
use crate::process::{self, Program};
use crate::world::Source;
use crate::{External, Part, Rules};

const KEYS: [&str; 9] =
    ["steps", "episodes", "broadcast", "world", "policy", "agents", "each", "variables", "links"];
const WORLD_KEYS: [&str; 5] = ["command", "image", "settings", "startup", "timeout"];
const POLICY_KEYS: [&str; 6] = ["command", "image", "settings", "startup", "timeout", "variables"];

/// Each agent is a process even in the simulator.
const MOST_AGENTS: usize = 1_000;
const MOST_STEPS: u32 = 100_000_000;
const DEFAULT_WAIT: Duration = Duration::from_secs(60);

pub fn external(document: &Document, limits: &Limits) -> Result<External, Refusal> {
    let root = document.root();
    root.check_keys(&KEYS)?;
    let steps = root.get("steps").map_or(Ok(100), |node| count(node, MOST_STEPS as usize))? as u32;
    let most_episodes = (MOST_STEPS / steps) as usize;
    let episodes = root.get("episodes").map(|node| count(node, most_episodes)).transpose()?;
    let episodes = episodes.map(|episodes| episodes as u32);
    let broadcast = root.get("broadcast").map_or(Ok(true), Node::read)?;

    let world = Layers { nodes: vec![root.require("world")?], place: root.at("world") };
    world.check_keys(&WORLD_KEYS)?;
    let source = Source::Program(world.program(document.folder())?);
    let mut images = BTreeMap::from_iter(world.image()?.map(|image| (Party::Coordinator, image)));

    let listed = agents(root.require("agents")?)?;
    let agents: Vec<_> = listed.iter().map(|(name, _)| name.clone()).collect();
    let (shared, mut owners) = variables::shared(root, &agents)?;
    let links::Links { links, listed: lists, is_hypertree, memory } =
        links::read(root, &agents, &shared, &owners, limits)?;
    let mut is_carried = BTreeSet::new();
    for (ends, says) in links.iter().filter_map(|link| Some((link.ends, link.says[0].as_ref()?))) {
        let at_its_owner =
            |id: &&Var| owners.get(id).is_some_and(|owner| ends.contains(&owner.agent));
        if is_carried.len() < owners.len() {
            is_carried.extend(says.scope().iter().filter(at_its_owner).copied());
        }
    }
    // A name alone makes no owner of an agent that cannot be told of the variable.
    owners.retain(|id, owner| owner.is_stated || is_carried.contains(id));
    let owned_by_anyone: Arc<[_]> = owners.keys().copied().collect();
    let topology = Topology { agents, links };
    let places = match is_hypertree {
        true => rooted(listed.len(), &topology.ends()),
        false => vec![Place::default(); listed.len()],
    };
    let names: Arc<[String]> = topology.agents.as_slice().into();

    let most_cells = (limits.memory / 8) as f64 / listed.len() as f64;
    let mut parts = vec![];
    for (id, ((name, own), place)) in listed.into_iter().zip(places).enumerate() {
        let nodes: Vec<_> = root.get("policy").into_iter().chain(own).collect();
        let layers = Layers { place: nodes.last().copied().unwrap_or(root), nodes };
        layers.check_keys(&POLICY_KEYS)?;
        let program = layers.program(document.folder()).map_err(|refusal| refusal.about(&name))?;
        images.extend(layers.image()?.map(|image| (Party::Agent(id), image)));
        let own = variables::own(layers.all("variables"))?;
        if let Some(clash) = own.keys().find(|&name| shared.contains_key(name)) {
            let written = layers.all("variables").find_map(|map| map.get(clash));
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
        parts.push(Part { program, own, place, most_cells, graph, agents: names.clone() });
    }
    // A link that lists variables says that its ends share them, so a tree takes it first.
    let weight = |(link, variables): (usize, usize)| (link, Some(variables as u32));
    let link_weights = Some(lists.into_iter().map(weight).collect());
    let (agents, links) = (topology.agents.clone(), topology.ends());
    let rules = Rules { source, agents, links, steps, episodes, broadcast, link_weights };
    Ok(External { topology, rules, parts, images, memory })
}

fn count(node: &Node, most: usize) -> Result<usize, Refusal> {
    let count = node.read().ok().filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| node.refuse(format_args!("expected a whole number from 1 to {most}")))
}

/// Each agent's name, with the keys that are its alone.
fn agents(node: &Node) -> Result<Vec<(String, Option<&Node>)>, Refusal> {
    let written: Vec<_> = if node.is_map() {
        node.entries()?.iter().map(|(name, keys)| (name, Some(keys))).collect()
    } else if node.is_list() {
        node.items()?.iter().map(|name| (name, None)).collect()
    } else {
        let names = Topology::numbered(count(node, MOST_AGENTS)?);
        return Ok(names.into_iter().map(|name| (name, None)).collect());
    };
    if !(1..=MOST_AGENTS).contains(&written.len()) {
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

/// The maps that describe one program. The later override the earlier.
struct Layers<'a> {
    nodes: Vec<&'a Node>,
    /// Where a missing key belongs.
    place: &'a Node,
}

impl<'a> Layers<'a> {
    fn check_keys(&self, valid: &[&str]) -> Result<(), Refusal> {
        self.nodes.iter().try_for_each(|node| node.check_keys(valid))
    }

    fn all(&self, key: &'static str) -> impl Iterator<Item = &'a Node> {
        self.nodes.iter().filter_map(move |node| node.get(key))
    }

    fn image(&self) -> Result<Option<String>, Refusal> {
        let image = |node: &Node| {
            let name = node.text()?;
            check_name(name).map(|()| name.to_owned()).map_err(|refusal| node.locate(refusal))
        };
        self.all("image").last().map(image).transpose()
    }

    fn program(&self, folder: &Path) -> Result<Program, Refusal> {
        let mut settings = Map::new();
        // Settings and commands are the program's own, and may name files.
        for map in self.all("settings").map(Node::as_written) {
            for (key, value) in map.entries()? {
                settings.insert(key.text()?.into(), value.read()?);
            }
        }
        let command = self.command()?;
        Ok(Program {
            idle: process::idle(&command, folder),
            command,
            folder: folder.into(),
            settings: Value::Object(settings).to_string(),
            startup: self.wait("startup")?,
            timeout: self.wait("timeout")?,
        })
    }

    fn command(&self) -> Result<Vec<String>, Refusal> {
        let hint = "write it as in `command: python policy.py`, or as a list of words";
        let Some(node) = self.all("command").last().map(Node::as_written) else {
            return Err(self.place.refuse("no `command` is given").hint(hint));
        };
        let words = if node.is_list() { Some(node.read()?) } else { shlex::split(node.text()?) };
        let words = words.filter(|words| words.first().is_some_and(|first| !first.is_empty()));
        words.ok_or_else(|| node.refuse("the command is empty, or a quote is left open").hint(hint))
    }

    fn wait(&self, key: &'static str) -> Result<Duration, Refusal> {
        let Some(node) = self.all(key).last() else { return Ok(DEFAULT_WAIT) };
        match faults::duration(node.text()?).map_err(|refusal| node.locate(refusal))? {
            Duration::ZERO => Err(node.refuse(format_args!("`{key}` must be longer than nothing"))),
            wait => Ok(wait),
        }
    }
}
