//! Declared variables: each a list of states, or a count.

use std::collections::{BTreeMap, BTreeSet};

use sepset_api::{Node, Refusal, Var, Variable, check_name};

use super::count;

const MOST_VALUES: usize = 1_000_000;

pub type Variables = BTreeMap<String, Variable>;

/// Reads maps of variables, of which the later override the earlier.
pub fn read<'a>(
    maps: impl IntoIterator<Item = &'a Node>,
    number: fn(u32) -> Var,
) -> Result<Variables, Refusal> {
    let entries = maps.into_iter().map(Node::entries).collect::<Result<Vec<_>, _>>()?;
    let read = |((key, values), index): (&(Node, Node), u32)| {
        let (name, id) = (name(key)?, number(index));
        let variable = match values.is_list() {
            true => Variable::with_states(id, name, states(values)?),
            false => {
                let size = count(values, MOST_VALUES).map_err(|refusal| {
                    refusal.hint("give a variable's number of values, or a list of its states")
                })?;
                Variable::integer(id, name, 0..=size as i32 - 1)
            }
        };
        Ok((name.to_owned(), variable))
    };
    entries.into_iter().flatten().zip(0..).map(read).collect()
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
