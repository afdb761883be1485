//! Constraints that list tuples under their costs, as in `{5: 0 1 | 1 0}`.

use sepset_api::{Node, Refusal, Table};

use super::domain::Domain;
use super::{Reader, check_spelling, scalars};
use crate::formats::common::{Declared, Scope, extend_scope, mark_illegal, sizes};

/// A variable of a constraint. An external one is `fixed`, and has no axis.
struct Column<'a> {
    variable: &'a Declared,
    domain: &'a Domain,
    fixed: Option<usize>,
}

pub fn table(node: &Node, reader: &mut Reader<'_>) -> Result<Table, Refusal> {
    check_spelling(node, "default")?;
    let (mut all, mut scope) = (Scope::new(), Scope::new());
    for item in node.require("variables")?.one_or_more() {
        let name = item.text()?.trim();
        let added = match reader.external.get(name) {
            Some((variable, _)) => extend_scope(&mut all, variable),
            None => reader.problem.find(name).and_then(|variable| {
                extend_scope(&mut all, variable).map(|()| scope.push(variable.clone()))
            }),
        };
        added.map_err(|refusal| item.locate(refusal))?;
    }
    let default = node.get("default").filter(|default| !default.is_null()).map_or(Ok(0.0), cost)?;
    let mut cells = vec![default; reader.problem.quota.claim_table(&scope)?];

    let column = |variable| Column::new(variable, reader);
    let columns: Vec<_> = all.iter().map(column).collect();
    for (key, lists) in node.require("values")?.entries()? {
        let cost = cost(key)?;
        for list in lists.one_or_more() {
            let text = list.text()?;
            for tuple in text.split('|').map(str::trim).filter(|tuple| !tuple.is_empty()) {
                let offset = tuple.as_ptr().addr() - text.as_ptr().addr();
                let index = match &columns[..] {
                    [only] if list.is_plain() && tuple == text => {
                        only.narrow(Some(0), only.domain.position_of(list, only.variable)?)
                    }
                    _ => index(tuple, &columns).map_err(|r| list.locate_inside(offset, r))?,
                };
                if let Some(index) = index {
                    cells[index] = cost;
                }
            }
        }
    }
    Ok(Table::new(sizes(&scope), mark_illegal(cells, reader.problem.objective)?))
}

/// A number, which may be infinite or in quotes.
fn cost(node: &Node) -> Result<f64, Refusal> {
    match scalars::value(node)?.as_number().filter(|number| !number.float().is_nan()) {
        Some(number) => number.exact().map_err(|refusal| node.locate(refusal)),
        None => node.number(),
    }
}

impl<'a> Column<'a> {
    fn new(variable: &'a Declared, reader: &'a Reader<'_>) -> Self {
        let fixed = reader.external.get(&*variable.name).map(|&(_, fixed)| fixed);
        Self { variable, domain: &reader.domain_of[&*variable.name], fixed }
    }

    /// The index of a tuple with one more value, unless an external variable has another.
    fn narrow(&self, index: Option<usize>, state: usize) -> Option<usize> {
        match self.fixed {
            Some(fixed) => index.filter(|_| fixed == state),
            None => index.map(|index| index * self.variable.states.len() + state),
        }
    }
}

/// The cell of a tuple, unless it is for another value of an external variable.
fn index(tuple: &str, columns: &[Column<'_>]) -> Result<Option<usize>, Refusal> {
    let miscounted = || Refusal::new(format!("expected {} values in `{tuple:.60}`", columns.len()));
    let (mut rest, mut index) = (tuple, Some(0));
    for column in columns {
        // A lone value may hold spaces, and so may one in quotes.
        let (word, after) = match rest.chars().next().ok_or_else(miscounted)? {
            quote @ ('\'' | '"') => rest[1..].split_once(quote).ok_or_else(miscounted)?,
            _ if columns.len() == 1 => (rest, ""),
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        rest = after.trim_start();
        index = column.narrow(index, column.domain.position(word, column.variable)?);
    }
    if rest.is_empty() { Ok(index) } else { Err(miscounted()) }
}
