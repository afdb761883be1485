//! The native scenario: agents, the files that hold their subnets, and links.

mod constraints;
mod keys;
mod limits;
mod links;
mod manifest;
mod subnet;
mod tables;
mod variables;

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
pub use keys::ScenarioKeys;
use keys::{SubnetKeys, Weight};
pub use manifest::{Manifest, manifest};
use sepset_api::{Budget, Document, Node, Refusal, Source, check_agent_name, suggest};
use variables::Shared;
pub use variables::lookalikes;

use super::common::{Quota, check_range};
use super::{bifxml, fix};
use crate::model::{Network, Subnet};

/// Reads a scenario of `kind: design`, without its `kind` and `faults`, in `memory` bytes.
pub fn network(document: &Document, memory: u64) -> Result<Network, Refusal> {
    scenario(document.root(), Quota::new(document.budget().fork_within(memory)))
}

pub(super) fn scenario(root: &Node, quota: Quota) -> Result<Network, Refusal> {
    let ScenarioKeys { name, objective, cutoff, agents, links, distinct, limits, fix, .. } =
        root.read()?;
    if agents.entries()?.is_empty() {
        return Err(agents.refuse("a design network needs at least one agent"));
    }
    let mut reader = Reader::new(quota, limits.as_ref())?;
    let mut subnets = Vec::with_capacity(agents.entries()?.len());
    for (key, agent) in agents.entries()? {
        let name = key.text()?;
        check_agent_name(name).map_err(|refusal| key.locate(refusal))?;
        let subnet = reader.agent(name, agent);
        subnets
            .push(subnet.map_err(|refusal| key.locate(refusal.about(format!("agent `{name}`"))))?);
    }
    reader.limits.check_used(&subnets)?;
    let holdings = subnets.iter().map(|subnet| &subnet.design[..]);
    let variables = reader.shared.finish(holdings, Some(&distinct.unwrap_or_default()))?;
    let links = links.map(|node| links::read(&node, &subnets, &variables)).transpose()?;
    let known = variables.len();
    let mut network = Network {
        name,
        objective: objective.unwrap_or_default(),
        cutoff,
        variables,
        subnets,
        links,
        limits: reader.limits.limits,
        ..Network::default()
    };
    fix::apply(&mut network, fix.as_ref(), known, &reader.quota.memory)?;
    check_range(&network).map_err(|refusal| agents.locate(refusal))?;
    Ok(network)
}

/// Reads the subnets of one network.
struct Reader {
    shared: Shared,
    quota: Quota,
    limits: limits::Declarations,
    /// The subnet files so far. Several agents may name one.
    files: HashMap<PathBuf, Node>,
}

impl Reader {
    fn new(mut quota: Quota, limits: Option<&Node>) -> Result<Self, Refusal> {
        let limits = limits::Declarations::read(limits, &mut quota)?;
        Ok(Self { shared: Shared::default(), quota, limits, files: HashMap::default() })
    }

    /// An agent's subnet, which may be in the `file` that it names.
    fn agent(&mut self, name: &str, agent: &Node) -> Result<Subnet, Refusal> {
        let keys: SubnetKeys = agent.read()?;
        let Some(path) = &keys.file.0 else {
            check_absent(keys.utility_weights.as_ref(), "`utility_weights` stands beside `file`")?;
            return subnet::read(name, &keys, None, self);
        };
        let own = [&keys.design, &keys.chance, &keys.utilities].into_iter().flatten().next();
        check_absent(
            own,
            "beside `file` stand only `weight`, `utility_weights`, `constraints` and `uses`",
        )?;
        let filed: SubnetKeys = self.load(path)?.read()?;
        let onward = filed.file.0.as_ref().or(filed.utility_weights.as_ref());
        check_absent(onward, "a subnet's file cannot have `file` or `utility_weights`")?;

        let mut subnet = subnet::read(name, &filed, Some(&keys), self)?;
        subnet.weight = keys.weight.0.map_or(subnet.weight, |weight| weight.0);
        if let Some(weights) = &keys.utility_weights {
            reweigh(&mut subnet, weights)?;
        }
        Ok(subnet)
    }

    fn load(&mut self, name: &Node) -> Result<&Node, Refusal> {
        Ok(match self.files.entry(name.path()?) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let source = Source::read(entry.key(), &self.quota.memory);
                entry.insert(parse_subnet(source.map_err(|refusal| name.refuse(refusal))?)?)
            }
        })
    }
}

/// A map's names, keys and values. Sorting them numbers things alike in copies that differ in order.
fn by_name(map: &Node) -> Result<Vec<(&str, &Node, &Node)>, Refusal> {
    let entries = map.entries()?.iter().map(|(key, value)| Ok((key.text()?, key, value)));
    let mut entries = entries.collect::<Result<Vec<_>, Refusal>>()?;
    entries.sort_unstable_by_key(|&(name, ..)| name);
    Ok(entries)
}

fn check_absent(value: Option<&Node>, rule: &str) -> Result<(), Refusal> {
    value.map_or(Ok(()), |value| Err(value.refuse(rule)))
}

/// The subnet in a file of its own.
fn open_subnet(path: &Path, memory: &Budget) -> Result<Node, Refusal> {
    parse_subnet(Source::read(path, memory)?)
}

/// A subnet in YAML, JSON or BIFXML. An empty file is more likely a failed export than a subnet.
fn parse_subnet(source: Source) -> Result<Node, Refusal> {
    let (name, memory) = (source.name.clone(), source.budget.clone());
    let subnet = match source.is_xml() {
        true => bifxml::subnet(&source.into(), &memory)?,
        false => Document::from_source(source.into())?.root().clone(),
    };
    let is_empty = |value: &Node| value.entries().is_ok_and(<[_]>::is_empty);
    if subnet.entries()?.iter().all(|(_, value)| is_empty(value)) {
        return Err(Refusal::new("this file is empty, where a subnet should be").within(name));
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
        subnet.utilities[position].weight = weight.read::<Weight>()?.0;
    }
    Ok(())
}
