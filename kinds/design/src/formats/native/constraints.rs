//! A constraint: a formula that must hold, or tuples that are forbidden or that alone are allowed.

use sepset_api::{Node, Refusal, Table, quoted};

use super::keys::ConstraintKeys;
use super::tables::{check_is_over_design, formula};
use super::variables::Variables;
use crate::formats::common::{ILLEGAL, Meaning, Quota, sizes};

pub fn read(node: &Node, variables: &Variables, quota: &mut Quota) -> Result<Table, Refusal> {
    if !node.is_map() {
        let formula = formula::parse(node, Meaning::Hard, variables, quota)?;
        let scope = formula.scope()?;
        check_is_over_design(&scope, "a constraint")?;
        formula.claim(&scope, quota)?;
        return Ok(Table::new(sizes(&scope), formula.cells(&scope, quota)?));
    }
    let ConstraintKeys { over, forbid, allow } = node.read()?;
    let scope = variables.scope(&over)?;
    check_is_over_design(&scope, "a constraint").map_err(|refusal| over.locate(refusal))?;
    let (tuples, listed, others) = match (forbid.0, allow.0) {
        (Some(tuples), None) => (tuples, ILLEGAL, 0.0),
        (None, Some(tuples)) => (tuples, 0.0, ILLEGAL),
        _ => return Err(node.refuse("a constraint has either `forbid` or `allow`")),
    };
    let mut cells =
        vec![others; quota.claim_table(&scope).map_err(|refusal| over.locate(refusal))?];
    for tuple in tuples.items()? {
        let states = tuple.one_or_more();
        if states.len() != scope.len() {
            let names = quoted(scope.iter().map(|variable| &variable.name));
            return Err(tuple.refuse(format!("expected a list with a state for each of {names}")));
        }
        let mut index = 0;
        for (state, variable) in states.iter().zip(&scope) {
            let position =
                variable.require(state.text()?).map_err(|refusal| state.locate(refusal))?;
            index = index * variable.states.len() + position;
        }
        cells[index] = listed;
    }
    Ok(Table::new(sizes(&scope), cells))
}
