//! The key `fix`: variables that are held at one state, by one more constraint.

use sepset_api::{Budget, Node, Refusal, Table, suggest};

use super::common::ILLEGAL;
use crate::answers::position_of;
use crate::model::Network;

/// Gives every holder of each variable in the map the constraint. Only the first `known` variables
/// can be named.
pub fn apply(
    network: &mut Network,
    map: Option<&Node>,
    known: usize,
    memory: &Budget,
) -> Result<(), Refusal> {
    let mut fixes = vec![];
    map.map_or(Ok(()), |map| flatten(map, "", &mut fixes))?;
    // Parties must agree on the list, whatever the order in their copies.
    fixes.sort_by(|a, b| a.0.cmp(&b.0));
    let variables = &network.variables[..known];
    for (name, node) in fixes {
        let Some(variable) = variables.iter().find(|variable| *variable.name == name) else {
            let refusal = node.refuse(format!("there is no design variable `{name}` to fix"));
            return Err(refusal.hint(suggest(&name, variables.iter().map(|v| &v.name))));
        };
        let (state, domain) = (node.text()?, &variable.domain);
        let Some(position) = position_of(variable, state) else {
            let refusal = node.refuse(format!("`{name}` has no state `{state}`"));
            return Err(refusal.hint(suggest(state, domain.range().map(|at| domain.label(at)))));
        };
        memory.claim(domain.size(), size_of::<f64>()).map_err(|refusal| node.locate(refusal))?;
        let mut cells = vec![ILLEGAL; domain.size()];
        cells[position] = 0.0;
        let table = Table::new([(variable.id, domain.size())], cells);
        for subnet in network.subnets.iter_mut().filter(|s| s.design.contains(&variable.id)) {
            subnet.constraints.push(table.clone());
            subnet.fixed += 1;
        }
        network.fixed.push((name, state.into()));
    }
    Ok(())
}

/// `--set` makes maps within maps of a name that has dots in it.
fn flatten<'a>(
    map: &'a Node,
    prefix: &str,
    fixes: &mut Vec<(String, &'a Node)>,
) -> Result<(), Refusal> {
    for (key, value) in map.entries()? {
        let name = format!("{prefix}{}", key.text()?);
        match value.is_map() {
            true => flatten(value, &format!("{name}."), fixes)?,
            false => fixes.push((name, value)),
        }
    }
    Ok(())
}
