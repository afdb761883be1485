//! An influence diagram as pyAgrum saves it, restated as a native subnet.
//!
//! The nodes point into the XML file, so the native reader's checks and refusals serve for both.

use std::sync::Arc;

use foldhash::HashMap;
use sepset_api::{Node, Refusal, Source, suggest};

use super::xml::{Element, Xml};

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

pub(super) fn subnet(source: Source) -> Result<Node, Refusal> {
    let source = Arc::new(source);
    let xml = Xml::parse(&source)?;
    if xml.root().name() != "BIF" {
        return Err(xml.root().refuse("expected a BIFXML file, which starts with <BIF>"));
    }
    let network = xml.root().child("NETWORK")?;
    let scalar = |element: Element<'_>, text: &str| {
        Node::new_scalar(&source, element.position_of(text), text)
    };
    let place = |element: Element<'_>| Node::new_scalar(&source, element.position(), "");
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
        let numbers = table.text().split_ascii_whitespace().map(|number| scalar(table, number));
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
        if declared[subject].definition.replace(definition).is_some() {
            return Err(definition.refuse(format!("`{name}` is defined twice")));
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
