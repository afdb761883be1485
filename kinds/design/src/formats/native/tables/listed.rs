//! A table that is written out: as one list, as a list of rows, or with a level for each variable.

use std::iter;

use sepset_api::{Node, Refusal};

use super::ending_in;
use crate::formats::common::{Declared, Quota, Scope};

pub fn read(
    table: &Node,
    parents: Option<Scope>,
    last: Option<&Declared>,
    quota: &mut Quota,
) -> Result<(Scope, Vec<f64>), Refusal> {
    let scope = ending_in(parents.unwrap_or_default(), last)?;
    let expected = quota.claim_table(&scope)?;
    let mut cells = Vec::with_capacity(expected);
    let (items, inner) = (table.one_or_more(), inner_levels(table, &scope)?);
    items.iter().try_for_each(|item| flatten(item, inner, &mut cells))?;
    if cells.len() != expected {
        let sizes = scope.iter().map(|axis| format!("{} of `{}`", axis.states.len(), axis.name));
        let refusal =
            Refusal::new(format!("the table has {} numbers, not {expected}", cells.len()));
        return Err(match &sizes.collect::<Vec<_>>()[..] {
            [] => refusal.hint("no `parents` are given"),
            sizes => refusal.hint(format!("it needs one for each state: {}", sizes.join(" × "))),
        });
    }
    Ok((scope, cells))
}

/// The last variables, which each have a level of lists inside the outermost one.
fn inner_levels<'a>(table: &Node, scope: &'a [Declared]) -> Result<&'a [Declared], Refusal> {
    let firsts = iter::successors(table.one_or_more().first(), |item| item.one_or_more().first());
    let levels = firsts.take_while(|item| item.is_list()).count();
    match scope.len().checked_sub(levels) {
        Some(outer) => Ok(&scope[outer..]),
        None => {
            let (depth, count) = (levels + 1, scope.len());
            Err(Refusal::new(format!(
                "lists are nested {depth} deep in a table of {count} variables"
            )))
        }
    }
}

fn flatten(item: &Node, levels: &[Declared], cells: &mut Vec<f64>) -> Result<(), Refusal> {
    let Some((Declared { name, states, .. }, inner)) = levels.split_first() else {
        cells.push(item.read()?);
        return Ok(());
    };
    if item.items()?.len() != states.len() {
        let (what, of) = if inner.is_empty() { ("row", "numbers") } else { ("list", "lists") };
        let cause = format!("a {what} needs {} {of}, one for each state of `{name}`", states.len());
        return Err(item.refuse(cause));
    }
    item.items()?.iter().try_for_each(|item| flatten(item, inner, cells))
}

/// Where a cell of a table that has been read stands.
pub fn cell<'a>(table: &'a Node, mut index: usize, scope: &[Declared]) -> &'a Node {
    let levels = inner_levels(table, scope).expect("the table has been read");
    let mut node = table;
    for level in 0..=levels.len() {
        let inside: usize = levels[level..].iter().map(|axis| axis.states.len()).product();
        (node, index) = (&node.one_or_more()[index / inside], index % inside);
    }
    node
}
