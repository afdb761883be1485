//! From a foreign policy's tables, which name their variables, to the engine's, and back to an action.

use std::borrow::Cow;

use sepset_api::engine::{self, Axes, Buckets, Sizes, Strategy};
use sepset_api::{
    Assumption, Domain, Interface, Seat, Solution, Table, Var, Variable, composed, suggest, v1,
};
use serde_json::Value;

use crate::{check_json, values};

/// The variables that one agent may name, in the order of their names.
pub struct AgentVariables {
    by_name: Vec<Variable>,
    /// Each one's number and its position in that list, in order.
    by_id: Vec<(Var, usize)>,
}

/// A proposal that has been checked.
pub struct Proposal {
    pub tables: Vec<Table>,
    pub rule: ActionRule,
    /// What to take the variable of an owner out of reach to be, unless it is in `given`.
    otherwise: Assumption,
    given: Vec<(Var, usize)>,
}

impl Proposal {
    pub fn assumption(&self, id: Var) -> Assumption {
        let given = self.given.iter().find(|given| given.0 == id);
        given.map_or(self.otherwise, |&(_, position)| Assumption::Position(position))
    }
}

/// How the chosen values decide the action.
pub struct ActionRule {
    act_on: Vec<Variable>,
    actions: Vec<String>,
}

impl AgentVariables {
    pub fn new(own: Vec<Variable>, seat: &Seat) -> Self {
        let mut interfaces: Vec<_> = seat.ports.iter().flat_map(|port| &port.says).collect();
        interfaces.dedup_by(|a, b| a.is(b));
        let shared = interfaces.into_iter().flat_map(|says| says.variables());
        let mut variables: Vec<_> = shared.cloned().chain(own).collect();
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables.dedup_by_key(|variable| variable.id);
        let mut by_id: Vec<_> = variables.iter().map(|variable| variable.id).zip(0..).collect();
        by_id.sort_unstable();
        Self { by_name: variables, by_id }
    }

    pub fn dimensions(&self) -> Vec<v1::Dimension> {
        let dimension = |Variable { name, domain, .. }: &Variable| v1::Dimension {
            name: name.to_string(),
            size: domain.size() as u32,
            states: match domain {
                Domain::States(states) => states.to_vec(),
                Domain::Integers(..) | Domain::Real => vec![],
            },
        };
        self.discrete().map(dimension).collect()
    }

    /// Those that a table may name.
    pub fn discrete(&self) -> impl Iterator<Item = &Variable> {
        self.by_name.iter().filter(|variable| !variable.is_real())
    }

    /// The value of each variable that is `chosen`, as a JSON object.
    pub fn choices(&self, solution: &Solution, chosen: impl Fn(Var) -> bool) -> String {
        let chosen = self.discrete().filter(|variable| chosen(variable.id));
        Value::from_iter(chosen.map(|v| (&*v.name, value(v, solution)))).to_string()
    }

    /// Checks a proposal. The message never holds a utility, since it leaves the agent.
    pub fn check(&self, proposal: v1::Proposal) -> Result<Proposal, String> {
        let v1::Proposal { tables, act_on, actions, unreachable } = proposal;
        let tables = self.tables(&tables)?;
        let act_on = self.find_discrete(&act_on).map_err(|cause| format!("`act_on`: {cause}"))?;
        let expected = engine::cells(act_on.iter().map(axis));
        match actions.len() {
            0 if act_on.is_empty() => return Err("`act_on` names no variable".into()),
            given if given > 0 && given as f64 != expected => {
                return Err(format!(
                    "{given} actions are listed for {expected} values of `act_on`"
                ));
            }
            _ => actions.iter().try_for_each(|action| check_json(action, "an action"))?,
        }
        let (otherwise, given) =
            self.assumptions(&unreachable).map_err(|cause| format!("`unreachable`: {cause}"))?;
        Ok(Proposal { tables, rule: ActionRule { act_on, actions }, otherwise, given })
    }

    fn assumptions(&self, json: &str) -> Result<(Assumption, Vec<(Var, usize)>), String> {
        let given = match if json.is_empty() { Ok("worst".into()) } else { json.parse() } {
            Ok(Value::String(word)) if word == "worst" => return Ok((Assumption::Worst, vec![])),
            Ok(Value::String(word)) if word == "mean" => return Ok((Assumption::Mean, vec![])),
            Ok(Value::Object(given)) => given,
            _ => return Err(r#"it is "worst", "mean", or values by variable"#.into()),
        };
        let variables = self.find_discrete(given.keys())?;
        let position = |(variable, value): (&Variable, _)| {
            let value = values::from_json(variable, value).ok_or_else(|| {
                format!("it gives `{}` a value that it cannot take", public_name(variable))
            })?;
            Ok((variable.id, value.abs_diff(*variable.domain.range().start()) as usize))
        };
        let given = variables.iter().zip(given.values()).map(position);
        Ok((Assumption::Worst, given.collect::<Result<_, String>>()?))
    }

    /// Refuses tables whose elimination would need more than `most` cells.
    pub fn check_memory(&self, tables: &[Table], seat: &Seat, most: f64) -> Result<(), String> {
        // Each elimination makes one table, over no more than all the variables.
        if engine::cells(self.discrete().map(axis)) * self.by_name.len() as f64 <= most {
            return Ok(());
        }
        let interfaces = seat.ports.iter().flat_map(|port| &port.says);
        let heard = interfaces.map(|interface| table_axes(interface).collect());
        let mut scopes: Vec<Axes> =
            tables.iter().map(|t| t.axes().collect()).chain(heard).collect();
        let mut sizes = Sizes::default();
        let planned =
            Buckets::default().eliminate(&mut sizes, &mut scopes, |_| false, &Strategy::default());
        planned.map_err(|failure| failure.to_string())?;
        if sizes.cells > most {
            let needed = sizes.cells;
            return Err(format!(
                "its tables take {needed:.3e} cells to solve, and its share of --memory is {most:.3e}"
            ));
        }
        Ok(())
    }

    /// The variable with this number.
    pub fn get(&self, id: Var) -> Option<&Variable> {
        let found = self.by_id.binary_search_by_key(&id, |&(id, _)| id).ok()?;
        Some(&self.by_name[self.by_id[found].1])
    }

    pub fn tables(&self, tables: &[v1::Utilities]) -> Result<Vec<Table>, String> {
        let table = |(index, table)| self.table(table).map_err(|e| format!("table {index}: {e}"));
        tables.iter().enumerate().map(table).collect()
    }

    fn table(&self, table: &v1::Utilities) -> Result<Table, String> {
        let variables = self.find_discrete(&table.variables)?;
        let axes: Vec<_> = variables.iter().map(axis).collect();
        let (shape, expected): (_, Vec<_>) =
            (&table.shape, axes.iter().map(|a| a.1 as u32).collect());
        if *shape != expected {
            let names = variables.iter().map(public_name).collect::<Vec<_>>().join(", ");
            return Err(format!(
                "its shape is {shape:?}, but the sizes of [{names}] are {expected:?}"
            ));
        }
        let (cells, rest) = table.cells.as_chunks();
        let cells: Vec<_> = cells.iter().copied().map(f64::from_le_bytes).collect();
        if !cells.iter().all(|&cell| cell < f64::INFINITY) {
            return Err("a cell is NaN or positive infinity".into());
        }
        let checked = Table::checked(axes, cells).filter(|_| rest.is_empty());
        checked.ok_or_else(|| format!("{} bytes do not fill its shape", table.cells.len()))
    }

    fn find_discrete<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Variable>, String> {
        let variables = self.find_all(names)?;
        match variables.iter().find(|variable| variable.is_real()) {
            Some(real) => {
                Err(format!("`{}` is real, and only a message can give it a value", real.name))
            }
            None => Ok(variables),
        }
    }

    pub fn find_all<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Variable>, String> {
        let names: Vec<_> = names.into_iter().map(|name| composed(name)).collect();
        let find = |(index, name): (usize, &Cow<str>)| match self
            .by_name
            .binary_search_by(|variable| (*variable.name).cmp(name))
        {
            Ok(found) if names[..index].contains(name) => {
                Err(format!("`{}` is named twice", public_name(&self.by_name[found])))
            }
            Ok(found) => Ok(self.by_name[found].clone()),
            Err(_) => Err(format!(
                "`{:.60}` is neither the agent's own variable nor on one of its links; {}",
                name.escape_debug().to_string(),
                suggest(name, self.by_name.iter().map(public_name))
            )),
        };
        names.iter().enumerate().map(find).collect()
    }
}

impl ActionRule {
    pub fn act_on(&self) -> impl Iterator<Item = &Variable> {
        self.act_on.iter()
    }

    /// The action, as JSON.
    pub fn action(mut self, solution: &Solution) -> String {
        if !self.actions.is_empty() {
            let axes = self.act_on.iter().map(axis);
            let index = axes.fold(0, |index, (id, size)| index * size + solution.position(id));
            return self.actions.swap_remove(index);
        }
        match self.act_on.as_slice() {
            [variable] => value(variable, solution).to_string(),
            several => Value::from_iter(several.iter().map(|v| value(v, solution))).to_string(),
        }
    }
}

/// The axes of the widest table that a link can carry.
pub fn table_axes(interface: &Interface) -> impl Iterator<Item = engine::Axis> {
    interface.variables().iter().filter(|variable| !variable.is_real()).map(axis)
}

pub fn axis(variable: &Variable) -> engine::Axis {
    (variable.id, variable.domain.size())
}

fn value(variable: &Variable, solution: &Solution) -> Value {
    values::to_json(variable, solution.value(variable))
}

/// What an error may call a variable. Errors reach the launcher's log and the result.
pub fn public_name(variable: &Variable) -> &str {
    if variable.id.is_local() { "(private)" } else { &variable.name }
}

#[cfg(test)]
mod tests {
    use sepset_api::Var;

    use super::*;

    fn lone(variables: u32) -> (AgentVariables, Seat) {
        let seat = Seat { id: 0, name: "a".into(), seed: 0, ports: vec![] };
        let own = (0..variables).map(|i| Variable::integer(Var::local(i), format!("x{i}"), 0..=2));
        (AgentVariables::new(own.collect(), &seat), seat)
    }

    #[test]
    fn names_what_is_wrong_with_a_proposal() {
        let check = |spoil: fn(&mut v1::Proposal)| {
            let (variables, cells) = (vec!["x0".into()], vec![0; 24].into());
            let tables = vec![v1::Utilities { variables, shape: vec![3], cells }];
            let mut proposal =
                v1::Proposal { tables, act_on: vec!["x1".into()], ..Default::default() };
            spoil(&mut proposal);
            lone(2).0.check(proposal).err().unwrap_or_default()
        };
        assert_eq!(check(|_| {}), "");
        assert!(check(|p| p.tables[0].variables[0] = "y".into()).starts_with("table 0: `y` is"));
        assert!(check(|p| p.tables[0].variables.push("x0".into())).ends_with("named twice"));
        assert!(check(|p| p.tables[0].shape[0] = 2).ends_with("the sizes of [(private)] are [3]"));
        assert!(check(|p| p.tables[0].cells = vec![0; 25].into()).contains("25 bytes"));
        assert!(check(|p| p.tables[0].cells = vec![255; 24].into()).contains("NaN"));
        assert_eq!(check(|p| p.unreachable = r#"{"x0": 2}"#.into()), "");
        assert!(check(|p| p.unreachable = r#"{"x0": 3}"#.into()).contains("cannot take"));
        assert!(check(|p| p.unreachable = r#""best""#.into()).contains("or values by variable"));
        assert!(check(|p| p.act_on.clear()).contains("names no variable"));
        assert!(check(|p| p.actions = vec!["1".into()]).contains("for 3 values"));
        assert!(check(|p| p.actions = vec!["up".into(); 3]).contains("not JSON"));
    }

    #[test]
    fn many_variables_fit_in_memory_in_a_chain_but_not_in_a_clique() {
        let (variables, seat) = lone(30);
        let pair = |a, b| Table::new([(Var::local(a), 3), (Var::local(b), 3)], vec![0.0; 9]);
        let chain: Vec<_> = (1..30).map(|i| pair(i - 1, i)).collect();
        let clique: Vec<_> = (0..30).flat_map(|a| (0..a).map(move |b| pair(a, b))).collect();
        assert_eq!(variables.check_memory(&chain, &seat, 1e6), Ok(()));
        assert!(variables.check_memory(&clique, &seat, 1e6).unwrap_err().contains("--memory"));
    }
}
