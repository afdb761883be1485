//! The answers that need no message: an agent's from its own model, and a launcher's from them all.

use std::fmt::Write;

use sepset_api::engine::exact;
use sepset_api::{Choices, Failure, Findings, Number, Table, Var, Variable};
use serde_json::{Map, Value, json};

use crate::methods::analysis::{AnalysisPart, PAGE_AXIS, Positions, Questions, alone};
use crate::model::{Objective, Part, SharedLimit};
use crate::{Design, expectation};

/// The launcher works out alternatives by itself only for a problem with so few bytes of tables.
const SMALL: u64 = 1 << 20;

/// A variable's name, and a total or `null` for each of its states, in the user's sign.
pub fn alternatives(
    variable: &Variable,
    utilities: &[Option<f64>],
    objective: Objective,
) -> (String, Value) {
    let states = variable.domain.range().map(|value| variable.domain.label(value));
    let totals = utilities.iter().map(|utility| json!(utility.map(|u| objective.sign() * u + 0.0)));
    (String::from(&*variable.name), states.zip(totals).collect())
}

/// Adds the agent's share of a design's value, from its tables' `utilities`, and returns that.
pub fn add_share(
    findings: &mut Findings,
    part: &Part,
    utilities: impl IntoIterator<Item = f64>,
) -> f64 {
    let share = part.objective.sign() * exact::sum(utilities) + 0.0;
    findings.set_share(&part.subnet.name, share);
    share
}

/// Adds the agent's share of the value that its `choices` have.
///
/// Given the `public` variables, it also adds what that share would be with each other state of a
/// private one, and puts both in words.
pub fn add_own(
    findings: &mut Findings,
    part: &Part,
    choices: &Choices,
    public: Option<&[Var]>,
) -> Result<(), Failure> {
    let mut chosen = Positions::default();
    for (variable, (_, state)) in part.variables.iter().zip(choices) {
        chosen.set(variable.id, position_of(variable, state).unwrap_or(0));
    }
    let tables = expectation::tables(&part.subnet, part.objective)?;
    let share = add_share(findings, part, tables.iter().map(|table| table.at(|id| chosen.get(id))));
    let Some(public) = public else { return Ok(()) };

    let private: Vec<_> = part.variables.iter().filter(|v| !public.contains(&v.id)).collect();
    let tables = tables.iter().map(|table| slice(table, public, &chosen)).collect();
    let axes = private.iter().map(|variable| (variable.id, variable.domain.size())).collect();
    let questions = Questions { explain: true, top: None };
    let found =
        alone(AnalysisPart { questions, ..AnalysisPart::default() }, [tables, vec![]], axes)?;
    let named = private.iter().filter_map(|variable| {
        let (_, utilities) = found.iter().find(|(id, _)| *id == variable.id)?;
        Some(alternatives(variable, utilities, part.objective))
    });
    let own: Map<_, _> = named.collect();
    let text = &mut findings.text;
    _ = writeln!(text, "Its own share of the value is {}.", Number(share));
    if !own.is_empty() {
        let aside = if part.subnet.uses.is_empty() { "" } else { " and the limits set aside" };
        _ = writeln!(
            text,
            "Its best share with each private state, the public ones as chosen{aside}:"
        );
        write_alternatives(text, &own);
    }
    if let Some(Value::Object(all)) = findings.detail.get("alternatives")
        && !all.is_empty()
    {
        _ = writeln!(text, "The best total of all the parties with each private state:");
        write_alternatives(text, all);
    }
    findings.detail.insert("own_alternatives".into(), own.into());
    Ok(())
}

impl Design {
    /// The alternatives of a problem that is solved exactly, if they take no time to work out here.
    pub(crate) fn small_alternatives(&self) -> Option<Map<String, Value>> {
        let rules = &self.rules;
        let is_exact = rules.search.is_none() && rules.prices.is_none();
        if !is_exact
            || !rules.implicated.is_empty()
            || self.memory > SMALL
            || self.parts.len() > 1000
        {
            return None;
        }
        let (mut utilities, mut uses) = (vec![], vec![]);
        for part in &self.parts {
            utilities.extend(expectation::tables(&part.subnet, part.objective).ok()?);
            uses.extend(part.subnet.uses.iter().map(|part| part.table.squeezed()));
        }
        let setting = AnalysisPart {
            questions: Questions { explain: true, top: None },
            limit: SharedLimit::only(&rules.limits).cloned(),
            page_axis: Some(PAGE_AXIS),
            // With no more than this, it gives up soon on a limit that has many totals.
            memory: SMALL,
            floor: rules.floor(),
        };
        let axes = self.variables.iter().map(|v| (v.id, v.domain.size())).collect();
        let found = alone(setting, [utilities, uses], axes).ok()?;
        let named = found.iter().map(|(id, utilities)| {
            alternatives(&self.variables[id.0 as usize], utilities, rules.objective)
        });
        Some(named.collect())
    }
}

/// The position of the state with this name.
pub fn position_of(variable: &Variable, state: &str) -> Option<usize> {
    variable.domain.range().position(|value| variable.domain.label(value) == state)
}

fn write_alternatives(text: &mut String, alternatives: &Map<String, Value>) {
    for (name, states) in alternatives {
        let total = |(state, total): (&String, &Value)| match total.as_f64() {
            Some(total) => format!("{state} {}", Number(total)),
            None => format!("{state} illegal"),
        };
        let totals: Vec<_> = states.as_object().into_iter().flatten().map(total).collect();
        _ = writeln!(text, "  {name}: {}", totals.join(", "));
    }
}

/// A table without the axes of some variables, which are at their `chosen` states.
fn slice(table: &Table, held: &[Var], chosen: &Positions) -> Table {
    let mut indices = vec![0];
    for (id, size) in table.axes() {
        let states = if held.contains(&id) { chosen.get(id)..chosen.get(id) + 1 } else { 0..size };
        indices =
            indices.iter().flat_map(|at| states.clone().map(move |s| at * size + s)).collect();
    }
    let axes = table.axes().filter(|(id, _)| !held.contains(id));
    Table::new(axes, indices.into_iter().map(|at| table.cells()[at]).collect())
}
