//! A table or a constraint that is a Python expression over an agent's variables.

use sepset_api::{Node, Refusal};

use super::ending_in;
use crate::formats::common::{Argument, Declared, Formula, Meaning, Quota, Scope, when};
use crate::formats::native::variables::Variables;

pub fn read(
    text: &Node,
    parents: Option<Scope>,
    last: Option<&Declared>,
    variables: &Variables,
    quota: &mut Quota,
) -> Result<(Scope, Vec<f64>), Refusal> {
    let formula = parse(text, Meaning::Soft, variables, quota)?;
    let mut named = formula.scope()?;
    named.retain(|variable| last.is_none_or(|last| last.id != variable.id));
    let parents = parents.unwrap_or_else(|| named.clone());
    if let Some(other) =
        named.iter().find(|named| parents.iter().all(|parent| parent.id != named.id))
    {
        let refusal = Refusal::new(format!("`{}` is not among the `parents`", other.name));
        return Err(refusal.hint("a formula needs no `parents`"));
    }
    let scope = ending_in(parents, last)?;
    formula.claim(&scope, quota)?;
    let cells = formula.cells(&scope, quota)?;
    match cells.iter().position(|cell| !cell.is_finite()) {
        Some(at) => {
            let refusal = Refusal::new(format!("it gives {}, not a finite number", cells[at]));
            Err(when(&scope, at, refusal).hint("rule a choice out with a constraint"))
        }
        None => Ok((scope, cells)),
    }
}

/// Parses a formula, and refuses what Python would run but its author cannot have meant.
pub fn parse<'a>(
    text: &'a Node,
    meaning: Meaning,
    variables: &Variables,
    quota: &Quota,
) -> Result<Formula<'a>, Refusal> {
    let resolve = |name: &str| variables.find(name).cloned().map(Argument::Variable);
    let formula = Formula::python(text, meaning, quota, resolve)?;
    if let Some(offset) = formula.program.exclusive_or {
        let refusal = Refusal::new("`^` is not a power");
        return Err(
            text.locate_inside(offset, refusal.hint("write `**`, or `!=` for exclusive or"))
        );
    }
    for (_, name) in formula.program.parameters() {
        let variable = variables.find(name.text)?;
        for (state, offset) in &name.compared_with {
            variable.require(state).map_err(|refusal| text.locate_inside(*offset, refusal))?;
        }
    }
    Ok(formula)
}
