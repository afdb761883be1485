//! Declared variables: each a list of states, a count, or `real`.

use std::collections::{BTreeMap, BTreeSet};

use sepset_api::keys::Count;
use sepset_api::{AgentId, Node, Refusal, Var, Variable, check_name, suggest};

use super::keys::{Keys, MOST_VALUES, OwnedKeys, Real};

pub type Variables = BTreeMap<String, Variable>;

/// The agent without whom a shared variable is never chosen.
#[derive(Clone, Copy)]
pub struct Owner {
    pub agent: AgentId,
    /// Whether the scenario says so, where otherwise the variable only has the agent's name.
    pub is_stated: bool,
}

pub type Owners = BTreeMap<Var, Owner>;

/// Reads `variables`, and adds those of `each` for the agents whose names are not among them.
pub fn shared(keys: &Keys, agents: &[String]) -> Result<(Variables, Owners), Refusal> {
    let ids: BTreeMap<&str, AgentId> = agents.iter().map(String::as_str).zip(0..).collect();
    let (mut variables, mut owners) = (Variables::new(), Owners::new());
    let (each, written) = (keys.each.0.as_ref(), keys.variables.0.as_ref());
    for (key, mut values) in written.map_or(Ok(&[][..]), Node::entries)?.iter().map(|(k, v)| (k, v))
    {
        let (name, id) = (name(key)?, Var(variables.len() as u32));
        let mut owner = ids.get(name).map(|&agent| Owner { agent, is_stated: each.is_some() });
        let owned = values.is_map().then(|| values.read::<OwnedKeys>()).transpose()?;
        if let Some(owned) = &owned {
            if let Some(node) = &owned.owner.0 {
                let name = node.text()?;
                let unknown = || node.refuse(format_args!("no agent is called `{name}`"));
                let agent = *ids.get(name).ok_or_else(|| unknown().hint(suggest(name, agents)))?;
                owner = Some(Owner { agent, is_stated: true });
            }
            values = &owned.states;
        }
        variables.insert(name.to_owned(), variable(id, name, values)?);
        owners.extend(owner.map(|owner| (id, owner)));
    }
    let Some(each) = each else { return Ok((variables, owners)) };
    let domain = variable(Var(0), "", each)?.domain;
    for (agent, name) in agents.iter().enumerate() {
        let id = Var(variables.len() as u32);
        if !variables.contains_key(name) {
            variables.insert(
                name.clone(),
                Variable { id, name: name.as_str().into(), domain: domain.clone() },
            );
            owners.insert(id, Owner { agent, is_stated: true });
        }
    }
    Ok((variables, owners))
}

/// Reads maps of an agent's own variables, of which the later override the earlier.
pub fn own<'a>(maps: impl IntoIterator<Item = &'a Node>) -> Result<Variables, Refusal> {
    let entries = maps.into_iter().map(Node::entries).collect::<Result<Vec<_>, _>>()?;
    let read = |((key, values), index): (&(Node, Node), u32)| {
        let name = name(key)?;
        let variable = variable(Var::local(index), name, values)?;
        if variable.is_real() {
            let refusal = values.refuse("a real variable is for messages, and so must be shared");
            return Err(refusal.hint("move it to the scenario's `variables`"));
        }
        Ok((name.to_owned(), variable))
    };
    entries.into_iter().flatten().zip(0..).map(read).collect()
}

fn variable(id: Var, name: &str, values: &Node) -> Result<Variable, Refusal> {
    if values.is_list() {
        return Ok(Variable::with_states(id, name, states(values)?));
    }
    if values.read::<Real>().is_ok() {
        return Ok(Variable::real(id, name));
    }
    let Count::<1, MOST_VALUES>(size) = values.read().map_err(|refusal| {
        refusal.hint("give a variable's number of values, a list of its states, or `real`")
    })?;
    Ok(Variable::integer(id, name, 0..=size as i32 - 1))
}

fn states(list: &Node) -> Result<Vec<&str>, Refusal> {
    let states: Vec<_> = list.items()?.iter().map(name).collect::<Result<_, _>>()?;
    if states.is_empty() || BTreeSet::from_iter(&states).len() < states.len() {
        return Err(list.refuse("a variable needs one or more states, each listed once"));
    }
    Ok(states)
}

fn name(node: &Node) -> Result<&str, Refusal> {
    let name = node.text()?;
    check_name(name).map(|()| name).map_err(|refusal| node.locate(refusal))
}
