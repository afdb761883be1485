//! An influence diagram as pyAgrum saves it, restated as a native subnet.
//!
//! The nodes point into the XML file, so the native reader's checks and refusals serve for both.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use sepset_api::{Budget, COORDINATOR, File, Node, Position, Refusal, Source, suggest};

use super::common::{Element, Xml, root_name};
use super::{Format, Import, native};
use crate::model::Network;

pub struct Bifxml;

impl Format for Bifxml {
    fn recognises(&self, file: &File) -> bool {
        root_name(file.source()) == Some("BIF")
    }

    /// Each file is the subnet of an agent, which takes the file's name.
    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal> {
        if import.files.distribution.is_some() {
            return Err(Refusal::new("`-d` is not for BIFXML files, of which each is one agent's"));
        }
        let (quota, sources) = (import.quota(), import.sources()?);
        let mut agents: Vec<(&str, Node)> = Vec::new();
        for source in &sources {
            let stem = Path::new(&source.name).file_stem().and_then(|stem| stem.to_str());
            let name = stem.filter(|&stem| stem != COORDINATOR).unwrap_or("agent");
            let subnet = subnet(source, &quota.memory)?;
            if agents.iter().any(|&(earlier, _)| earlier == name) {
                return Err(subnet.refuse(format!("an earlier file is called `{name}` too")));
            }
            agents.push((name, subnet));
        }
        let top = Node::new_scalar(sources[0], Position(0), "");
        let network = native::scenario(&top.new_map([("agents", top.new_map(agents))]), quota)?;
        if network.variables.is_empty() && network.subnets.iter().all(|s| s.utilities.is_empty()) {
            let cause = "this has no decision or utility node, and so nothing to choose";
            return Err(Refusal::new(cause)
                .hint("a Bayesian network's likeliest state is found from a .uai file"));
        }
        Ok(network)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Decision,
    Nature,
    Utility,
}

struct Declared<'a> {
    name: &'a str,
    role: Role,
    variable: Element<'a>,
    definition: Option<Element<'a>>,
}

/// The keys of the subnet that a diagram amounts to.
pub fn subnet(source: &Arc<Source>, memory: &Budget) -> Result<Node, Refusal> {
    let xml = Xml::parse(source, memory)?;
    if xml.root().name() != "BIF" {
        return Err(xml.root().refuse("expected a BIFXML file, which starts with <BIF>"));
    }
    let network = xml.root().child("NETWORK")?;
    let scalar = |element: Element<'_>, text: &str| {
        Node::new_scalar(source, element.position_of(text), text)
    };
    let place = |element: Element<'_>| Node::new_scalar(source, element.position(), "");
    let texts = |parent: Element<'_>, name| {
        place(parent).new_list(parent.all(name).map(|child| scalar(child, child.text())))
    };

    let (mut design, mut chance, mut utilities) = (Vec::new(), Vec::new(), Vec::new());
    for Declared { name, role, variable, definition } in declarations(network)? {
        let states = texts(variable, "OUTCOME");
        if role == Role::Decision {
            design.push((name, states));
            continue;
        }
        let undefined = || variable.refuse(format!("`{name}` has no <DEFINITION>"));
        let definition = definition.ok_or_else(undefined)?;
        let table = definition.child("TABLE")?;
        let words = || table.text().split_ascii_whitespace();
        memory
            .claim(words().count(), 4 * size_of::<Node>())
            .map_err(|refusal| table.locate(refusal))?;
        let in_percent = role == Role::Nature && is_in_percent(words().take(states.items()?.len()));
        let numbers = words().map(|word| match word.parse::<f64>() {
            Ok(percent) if in_percent => {
                Node::new_scalar(source, table.position_of(word), &(percent / 100.0).to_string())
            }
            _ => scalar(table, word),
        });
        let parents = texts(definition, "GIVEN");
        let mut keys = vec![("table", place(table).new_list(numbers)), ("parents", parents)];
        if role == Role::Nature {
            keys.push(("states", states.clone()));
            chance.push((name, states.new_map(keys)));
        } else {
            utilities.push((name, states.new_map(keys)));
        }
    }
    let top = place(network);
    let sections = [("design", design), ("chance", chance), ("utilities", utilities)];
    Ok(top.new_map(sections.map(|(key, entries)| (key, top.new_map(entries)))))
}

/// Whether a table's first row of probabilities sums to about 100.
fn is_in_percent<'a>(row: impl Iterator<Item = &'a str>) -> bool {
    let sum: f64 = row.filter_map(|word| word.parse::<f64>().ok()).sum();
    (99.0..=101.0).contains(&sum)
}

/// Every variable with its definition.
fn declarations(network: Element<'_>) -> Result<Vec<Declared<'_>>, Refusal> {
    network.check_children(&["NAME", "PROPERTY", "VARIABLE", "DEFINITION"])?;
    let mut declared = Vec::new();
    let mut positions = HashMap::default();
    for variable in network.all("VARIABLE") {
        let name = variable.child("NAME")?.text();
        let role = match variable.attribute("TYPE").unwrap_or("nature") {
            "decision" => Role::Decision,
            "nature" | "chance" => Role::Nature,
            "utility" => Role::Utility,
            other => {
                let hint = suggest(other, ["decision", "nature", "utility"]);
                return Err(variable.refuse(format!("`{name}` has the type `{other}`")).hint(hint));
            }
        };
        if positions.insert(name, declared.len()).is_some() {
            return Err(variable.refuse(format!("`{name}` is declared twice")));
        }
        declared.push(Declared { name, role, variable, definition: None });
    }

    let find = |mention: Element<'_>| {
        let unknown = || mention.refuse(format!("no variable is called `{}`", mention.text()));
        positions.get(mention.text()).copied().ok_or_else(unknown)
    };
    for definition in network.all("DEFINITION") {
        definition.check_children(&["FOR", "GIVEN", "TABLE", "PROPERTY"])?;
        let subject = find(definition.child("FOR")?)?;
        let Declared { name, role, .. } = declared[subject];
        // The last table counts, as in pyAgrum. A decision has none.
        if let Some(earlier) = declared[subject].definition.replace(definition)
            && role != Role::Decision
            && !earlier
                .all("GIVEN")
                .map(Element::text)
                .eq(definition.all("GIVEN").map(Element::text))
        {
            return Err(definition.refuse(format!("`{name}` is defined twice, with other parents")));
        }
        for given in definition.all("GIVEN") {
            let parent = &declared[find(given)?];
            if parent.role == Role::Utility {
                return Err(
                    given.refuse(format!("the utility `{}` cannot be a parent", parent.name))
                );
            } else if (role, parent.role) == (Role::Decision, Role::Nature) {
                let cause =
                    format!("the decision `{name}` has the chance parent `{}`", parent.name);
                let hint =
                    "that asks for a policy, and a design is fixed before any outcome is seen";
                return Err(given.refuse(cause).hint(hint));
            }
        }
    }
    Ok(declared)
}
