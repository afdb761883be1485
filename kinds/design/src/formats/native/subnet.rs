//! One agent's subnet: design variables, chance nodes, constraints and utilities.

use sepset_api::{Node, Refusal, Var, check_name, quoted};

use super::keys::{ChanceKeys, SubnetKeys, UtilityKeys};
use super::variables::{Known, Variables, read_states};
use super::{Reader, constraints, tables};
use crate::formats::common::{Declared, Quota};
use crate::model::{Chance, Subnet, Utility};

/// How far from 1 a row of probabilities may sum. Tools write six digits.
const ROW_TOLERANCE: f64 = 1e-5;

/// How many characters of a formula name it in a conflict.
const LABEL: usize = 100;

/// Reads the subnet of `agent`, with any constraints and uses that stand `beside` its file.
pub fn read(
    agent: &str,
    keys: &SubnetKeys,
    beside: Option<&SubnetKeys>,
    Reader { shared, quota, limits, .. }: &mut Reader,
) -> Result<Subnet, Refusal> {
    let (mut variables, holder) = (Variables::default(), agent.into());
    for (key, states) in entries(&keys.design)? {
        variables.add(shared.hold((key, states), &holder, quota)?)?;
    }
    let design: Vec<_> = variables.iter().map(|variable| variable.id).collect();
    // Agents that name one file each have its lists.
    quota.memory.claim(design.len(), size_of::<Known>())?;

    // A chance node's parents may come after it, so all are declared before any table is read.
    let chance_nodes = entries(&keys.chance)?;
    let mut ids = (0..).map(Var::local);
    let declared = each(chance_nodes, |name, node| {
        check_name(name).and_then(|()| quota.claim_variable())?;
        let keys: ChanceKeys = node.read()?;
        let (id, states) = (ids.next().expect("ids do not end"), read_states(&keys.states, quota)?);
        let variable = Declared { id, name: name.into(), states };
        variables.add(Known { variable, order: None }).map(|()| keys)
    })?;
    let mut declared = declared.iter();
    let chance = each(chance_nodes, |name, node| {
        let keys = declared.next().expect("each has been declared");
        chance(variables.find(name)?, keys, node, &variables, quota)
    })?;
    check_acyclic(&chance, chance_nodes)?;

    let utilities = each(entries(&keys.utilities)?, |name, node| {
        let keys: UtilityKeys = node.read()?;
        let table = tables::read(name, &keys.table(node), None, &variables, quota)?.into_table();
        Ok(Utility { name: name.to_owned(), weight: keys.weight.0.map_or(1.0, |k| k.0), table })
    })?;
    let (mut constraints, mut labels, mut uses) = (vec![], vec![], vec![]);
    let all_keys = || [keys].into_iter().chain(beside);
    for list in all_keys().flat_map(|keys| &keys.constraints) {
        for node in list.items()? {
            constraints
                .push(constraints::read(node, &variables, quota).map_err(|r| node.locate(r))?);
            labels.push(node.text().ok().map(label));
        }
    }
    for keys in all_keys() {
        each(entries(&keys.uses)?, |name, tables| {
            for node in tables.one_or_more() {
                let (part, lacking) = limits.read_use(name, node, &mut variables, quota)?;
                uses.push(part);
                labels.extend(
                    lacking.iter().map(|_| Some(format!("the combinations that `{name}` lacks"))),
                );
                constraints.extend(lacking);
            }
            Ok(())
        })?;
    }
    let weight = keys.weight.0.map_or(1.0, |w| w.0);
    let bare = Subnet::holding(agent.to_owned(), design);
    Ok(Subnet { weight, chance, constraints, utilities, uses, labels, ..bare })
}

/// The beginning of a formula, on one line.
fn label(formula: &str) -> String {
    let words = formula.split(char::is_whitespace).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ").replace(char::is_control, "?");
    match line.char_indices().nth(LABEL) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

fn entries(section: &Option<Node>) -> Result<&[(Node, Node)], Refusal> {
    section.as_ref().map_or(Ok(&[]), Node::entries)
}

/// Reads named things. A refusal gets the thing's name, and its place if it has no better one.
fn each<T>(
    entries: &[(Node, Node)],
    mut read: impl FnMut(&str, &Node) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    let mut things = Vec::with_capacity(entries.len());
    for (key, node) in entries {
        let name = key.text()?;
        things.push(
            read(name, node).map_err(|refusal| key.locate(refusal.about(format!("`{name}`"))))?,
        );
    }
    Ok(things)
}

fn chance(
    own: &Declared,
    keys: &ChanceKeys,
    node: &Node,
    variables: &Variables,
    quota: &mut Quota,
) -> Result<Chance, Refusal> {
    let mut written = tables::read(&own.name, &keys.table(node), Some(own), variables, quota)?;
    written.try_for_each_row(|row| {
        if row.iter().any(|&probability| probability < 0.0) {
            return Err(Refusal::new("a probability cannot be negative"));
        }
        // The second term keeps 0.33333 three times on the right side of the limit.
        let sum: f64 = row.iter().sum();
        if (sum - 1.0).abs() > ROW_TOLERANCE + 1e-12 {
            let sum = sum as f32;
            return Err(Refusal::new(format!("this row of probabilities sums to {sum}, not 1")));
        }
        row.iter_mut().for_each(|probability| *probability /= sum);
        Ok(())
    })?;
    Ok(Chance { variable: own.variable(), table: written.into_table() })
}

fn check_acyclic(chance: &[Chance], written: &[(Node, Node)]) -> Result<(), Refusal> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        OnPath,
        Done,
    }
    let parents = |node: usize| {
        let scope = chance[node].table.scope();
        let local = scope[..scope.len() - 1].iter().filter(|parent| parent.is_local());
        local.map(|parent| parent.local_index())
    };
    let mut marks = vec![Mark::New; chance.len()];
    for start in 0..chance.len() {
        let mut path = vec![start];
        while let Some(&node) = path.last() {
            marks[node] = Mark::OnPath;
            match parents(node).find(|&parent| marks[parent] != Mark::Done) {
                None => {
                    marks[node] = Mark::Done;
                    path.pop();
                }
                Some(parent) if marks[parent] == Mark::New => path.push(parent),
                Some(parent) => {
                    let cycle = path.iter().skip_while(|&&earlier| earlier != parent);
                    let names = quoted(cycle.map(|&member| &chance[member].variable.name));
                    let cause = format!("the parents of {names} form a directed cycle");
                    return Err(written[node].1.at("parents").refuse(cause));
                }
            }
        }
    }
    Ok(())
}
