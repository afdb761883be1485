//! The native scenario: agents, the files that hold their subnets, and links.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use sepset_api::{Budget, Document, Node, Refusal, Source, check_agent_name, suggest};

use super::subnet::{
    Shared, {self},
};
use super::{bifxml, links};
use crate::model::{Network, Subnet};

/// Reads a scenario of `kind: design`.
pub fn network(document: &Document) -> Result<Network, Refusal> {
    let root = document.root();
    root.check_keys(&["kind", "name", "objective", "cutoff", "agents", "links", "faults"])?;
    let agents = root.require("agents")?.entries()?;
    if agents.is_empty() {
        return Err(root.at("agents").refuse("a design network needs at least one agent"));
    }

    let mut loaded = HashMap::default();
    let files = agents.iter().map(|(_, agent)| {
        agent.get("file").map(|name| load(name, document.folder(), &mut loaded)).transpose()
    });
    let files: Vec<_> = files.collect::<Result<_, _>>()?;

    let mut shared = Shared::default();
    let mut subnets = Vec::with_capacity(agents.len());
    for ((key, agent), file) in agents.iter().zip(&files) {
        let name = key.text()?;
        check_agent_name(name).map_err(|refusal| key.locate(refusal))?;
        let subnet = read_agent(name, agent, file.as_ref(), &mut shared);
        subnets.push(subnet.map_err(|refusal| refusal.about(format!("agent `{name}`")))?);
    }

    let given = |key| root.get(key).filter(|node| !node.is_null());
    let variables = shared.into_variables();
    let links = given("links").map(|node| links::read(node, &subnets, &variables)).transpose()?;
    let network = Network {
        name: given("name").map(Node::read).transpose()?,
        objective: given("objective").map(Node::read).transpose()?.unwrap_or_default(),
        cutoff: given("cutoff").map(Node::read).transpose()?,
        variables,
        owners: None,
        private: vec![],
        subnets,
        links,
        order: None,
    };
    super::tables::check_range(&network).map_err(|refusal| root.at("agents").locate(refusal))?;
    Ok(network)
}

/// The subnet in a file of its own, as YAML, JSON or BIFXML.
fn load(name: &Node, folder: &Path, loaded: &mut HashMap<PathBuf, Node>) -> Result<Node, Refusal> {
    let entry = match loaded.entry(folder.join(name.as_written().text()?)) {
        Entry::Occupied(entry) => return Ok(entry.get().clone()),
        Entry::Vacant(entry) => entry,
    };
    let source =
        Source::read(entry.key(), &Budget::default()).map_err(|refusal| name.refuse(refusal))?;
    Ok(entry.insert(parse(source)?).clone())
}

fn parse(source: Source) -> Result<Node, Refusal> {
    if source.is_xml() {
        bifxml::subnet(source)
    } else {
        Ok(Document::from_source(source.into())?.root().clone())
    }
}

/// One agent that stands in a file by itself, and the `file` that it names in turn, if any.
pub(super) fn open_agent(path: &Path) -> Result<(Node, Option<Node>), Refusal> {
    let (agent, folder) =
        (parse(Source::read(path, &Budget::default())?)?, path.parent().unwrap_or(path));
    let file =
        agent.get("file").map(|name| load(name, folder, &mut HashMap::default())).transpose()?;
    Ok((agent, file))
}

pub(super) fn read_agent<'a>(
    name: &'a str,
    agent: &'a Node,
    file: Option<&'a Node>,
    shared: &mut Shared<'a>,
) -> Result<Subnet, Refusal> {
    const KEYS: [&str; 6] = ["weight", "design", "chance", "constraints", "utilities", "file"];
    let Some(file) = file else {
        agent.check_keys(&KEYS)?;
        return subnet::read(name, agent, None, shared);
    };
    agent.check_keys(&["file", "weight", "utility_weights", "constraints"])?;
    file.check_keys(&KEYS[..5])?;
    let mut subnet = subnet::read(name, file, agent.get("constraints"), shared)?;
    subnet.weight = subnet::weight(agent)?.unwrap_or(subnet.weight);
    if let Some(weights) = agent.get("utility_weights") {
        reweigh(&mut subnet, weights)?;
    }
    Ok(subnet)
}

fn reweigh(subnet: &mut Subnet, weights: &Node) -> Result<(), Refusal> {
    let names = || subnet.utilities.iter().map(|utility| utility.name.clone());
    let positions: HashMap<String, usize> = names().zip(0..).collect();
    for (key, weight) in weights.entries()? {
        let name = key.text()?;
        let Some(&position) = positions.get(name) else {
            let names = subnet.utilities.iter().map(|utility| &utility.name);
            return Err(key
                .refuse(format!("no utility is called `{name}`"))
                .hint(suggest(name, names)));
        };
        subnet.utilities[position].weight = subnet::not_negative(weight, "a weight")?;
    }
    Ok(())
}
