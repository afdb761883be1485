//! One agent's subnet: design variables, chance nodes, constraints and utilities.

use foldhash::HashMap;
use sepset_api::{Node, Refusal, Table, Var, Variable, check_name, quoted, suggest};
use smallvec::SmallVec;

use super::states::States;
use super::tables::{Axes, Budget, ILLEGAL, advance, check_width};
use crate::model::{Chance, Subnet, Utility};

/// How far from 1 a row of probabilities may sum. Tools write six digits.
const ROW_TOLERANCE: f64 = 1e-5;

/// What the subnets of one network have in common.
#[derive(Default)]
pub(super) struct Shared<'a> {
    ids: HashMap<&'a str, Var>,
    /// Each design variable, as the first agent to hold it wrote it.
    declared: Vec<Declared<'a>>,
    budget: Budget,
}

struct Declared<'a> {
    name: &'a str,
    agent: &'a str,
    states: States,
}

/// A variable as one agent sees it.
struct Known<'a> {
    name: &'a str,
    id: Var,
    states: States,
    /// Where each state in this agent's list stands in `states`, if the orders differ.
    order: Option<Vec<usize>>,
}

type Scope<'k, 'a> = SmallVec<[&'k Known<'a>; 4]>;

impl<'a> Shared<'a> {
    pub fn into_variables(self) -> Vec<Variable> {
        let variable = |(Declared { name, states, .. }, id): (Declared<'_>, u32)| Variable {
            id: Var(id),
            name: name.into(),
            domain: states.domain(),
        };
        self.declared.into_iter().zip(0..).map(variable).collect()
    }

    /// Declares a variable before any subnet does, on the word of `source`.
    pub fn declare(
        &mut self,
        name: &'a str,
        source: &'a str,
        list: &Node,
    ) -> Result<Variable, Refusal> {
        check_name(name).map_err(|refusal| list.locate(refusal))?;
        let Known { id, states, .. } = self.hold(name, source, list)?;
        Ok(Variable { id, name: name.into(), domain: states.domain() })
    }

    fn hold(&mut self, name: &'a str, agent: &'a str, list: &Node) -> Result<Known<'a>, Refusal> {
        let id = *self.ids.entry(name).or_insert(Var(self.declared.len() as u32));
        let Some(first) = self.declared.get(id.0 as usize) else {
            // Variables in a row often have the same states, and can share them.
            let last = self.declared.last().map(|last| &last.states);
            let same = last.filter(|states| spells(list, states));
            let states = same.cloned().map_or_else(|| States::read(list), Ok)?;
            self.declared.push(Declared { name, agent, states: states.clone() });
            return Ok(Known { name, id, states, order: None });
        };
        let states = first.states.clone();
        if spells(list, &states) {
            return Ok(Known { name, id, states, order: None });
        }
        let own = States::read(list)?;
        let order: Option<Vec<_>> = own.names().iter().map(|own| states.position(own)).collect();
        if order.is_none() || own.len() != states.len() {
            let (here, there) = (quoted(own.names()), quoted(states.names()));
            let cause =
                format!("`{name}` has the states {here}, but `{}` gives it {there}", first.agent);
            return Err(list.refuse(cause).hint("agents must list the same states, in any order"));
        }
        Ok(Known { name, id, states, order })
    }
}

/// Whether a list is these states, in this order.
fn spells(list: &Node, states: &States) -> bool {
    let names = states.names().iter().map(|name| Some(name.as_str()));
    list.items().is_ok_and(|items| items.iter().map(|item| item.text().ok()).eq(names))
}

/// Reads the subnet of `agent`, with any constraints that stand beside its `file`.
pub(super) fn read<'a>(
    agent: &'a str,
    node: &'a Node,
    more_constraints: Option<&Node>,
    shared: &mut Shared<'a>,
) -> Result<Subnet, Refusal> {
    let section = |key| node.get(key).map_or(Ok(&[][..]), Node::entries);
    let mut variables = Variables::default();
    for (key, states) in section("design")? {
        variables.add(key, shared.hold(key.text()?, agent, states)?)?;
    }
    let design = variables.known.iter().map(|known| known.id).collect();
    for ((key, chance), n) in section("chance")?.iter().zip(0..) {
        chance.check_keys(&["states", "parents", "table"])?;
        let states = States::read(chance.require("states")?)?;
        variables.add(key, Known { name: key.text()?, id: Var::local(n), states, order: None })?;
    }

    let budget = &mut shared.budget;
    let chance = each(section("chance")?, |name, node| variables.chance(name, node, budget))?;
    check_acyclic(&chance, section("chance")?)?;
    let utilities =
        each(section("utilities")?, |name, node| variables.utility(name, node, budget))?;
    let mut constraints = Vec::new();
    for list in node.get("constraints").into_iter().chain(more_constraints) {
        for constraint in list.items()? {
            constraints.push(variables.constraint(constraint, budget)?);
        }
    }
    let weight = weight(node)?.unwrap_or(1.0);
    Ok(Subnet { name: agent.to_owned(), weight, design, chance, constraints, utilities })
}

/// Reads named things, and puts the name in any refusal.
fn each<T>(
    entries: &[(Node, Node)],
    mut read: impl FnMut(&str, &Node) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    let mut things = Vec::with_capacity(entries.len());
    for (key, node) in entries {
        let name = key.text()?;
        things.push(read(name, node).map_err(|refusal| refusal.about(format!("`{name}`")))?);
    }
    Ok(things)
}

pub(super) fn weight(owner: &Node) -> Result<Option<f64>, Refusal> {
    owner.get("weight").map(|weight| not_negative(weight, "a weight")).transpose()
}

pub(super) fn not_negative(node: &Node, what: &str) -> Result<f64, Refusal> {
    match node.read()? {
        number @ 0.0.. => Ok(number),
        _ => Err(node.refuse(format!("{what} cannot be negative"))),
    }
}

/// The variables that one agent's tables may name.
#[derive(Default)]
struct Variables<'a> {
    known: Vec<Known<'a>>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Variables<'a> {
    fn add(&mut self, key: &Node, known: Known<'a>) -> Result<(), Refusal> {
        check_name(known.name).map_err(|refusal| key.locate(refusal))?;
        if self.positions.insert(known.name, self.known.len()).is_some() {
            return Err(
                key.refuse(format!("`{}` is both a design and a chance variable", known.name))
            );
        }
        self.known.push(known);
        Ok(())
    }

    fn scope(&self, list: Option<&Node>) -> Result<Scope<'_, 'a>, Refusal> {
        let mut scope = Scope::new();
        for item in list.map_or(Ok(&[][..]), Node::items)? {
            let name = item.text()?;
            let Some(known) = self.positions.get(name).map(|&at| &self.known[at]) else {
                let hint = suggest(name, self.known.iter().map(|known| known.name));
                return Err(item.refuse(format!("this agent has no variable `{name}`")).hint(hint));
            };
            check_width(scope.len() + 1).map_err(|refusal| item.locate(refusal))?;
            if scope.iter().any(|earlier| earlier.id == known.id) {
                return Err(item.refuse(format!("`{name}` is listed twice")));
            }
            scope.push(known);
        }
        Ok(scope)
    }

    fn chance(&self, name: &str, node: &Node, budget: &mut Budget) -> Result<Chance, Refusal> {
        let own = &self.known[self.positions[name]];
        let mut scope = self.scope(node.get("parents"))?;
        scope.push(own);
        let written = node.require("table")?;
        let cells = cells(written, &scope, budget)?;
        let mut numbers = Vec::with_capacity(cells.len());
        for row in cells.chunks(own.states.len()) {
            let start = numbers.len();
            for cell in row {
                numbers.push(not_negative(cell, "a probability")?);
            }
            let sum: f64 = numbers[start..].iter().sum();
            // The second term keeps 0.33333 three times on the right side of the limit.
            if (sum - 1.0).abs() > ROW_TOLERANCE + 1e-12 {
                let sum = sum as f32;
                return Err(
                    row[0].refuse(format!("this row of probabilities sums to {sum}, not 1"))
                );
            }
            numbers[start..].iter_mut().for_each(|probability| *probability /= sum);
        }
        let variable = Variable { id: own.id, name: name.into(), domain: own.states.domain() };
        Ok(Chance { variable, table: table(&scope, numbers) })
    }

    fn utility(&self, name: &str, node: &Node, budget: &mut Budget) -> Result<Utility, Refusal> {
        node.check_keys(&["weight", "parents", "table"])?;
        let scope = self.scope(node.get("parents"))?;
        let cells = cells(node.require("table")?, &scope, budget)?;
        let mut numbers = Vec::with_capacity(cells.len());
        for cell in cells {
            numbers.push(cell.read()?);
        }
        let weight = weight(node)?.unwrap_or(1.0);
        Ok(Utility { name: name.to_owned(), weight, table: table(&scope, numbers) })
    }

    fn constraint(&self, node: &Node, budget: &mut Budget) -> Result<Table, Refusal> {
        node.check_keys(&["over", "forbid", "allow"])?;
        let over = node.require("over")?;
        let scope = self.scope(Some(over))?;
        if let Some(chance) = scope.iter().find(|known| known.id.is_local()) {
            let cause =
                format!("a constraint cannot be over the chance variable `{}`", chance.name);
            return Err(over.refuse(cause).hint("give the unwanted outcome a low utility"));
        }
        let (tuples, listed, others) = match (node.get("forbid"), node.get("allow")) {
            (Some(tuples), None) => (tuples, ILLEGAL, 0.0),
            (None, Some(tuples)) => (tuples, 0.0, ILLEGAL),
            _ => return Err(node.refuse("a constraint has either `forbid` or `allow`")),
        };
        let axes = axes(&scope);
        let mut cells = vec![others; budget.claim(&axes).map_err(|refusal| over.locate(refusal))?];
        for tuple in tuples.items()? {
            let states = tuple.one_or_more();
            if states.len() != scope.len() {
                let names = quoted(scope.iter().map(|known| known.name));
                return Err(
                    tuple.refuse(format!("expected a list with a state for each of {names}"))
                );
            }
            let mut index = 0;
            for (state, Known { name, states, .. }) in states.iter().zip(&scope) {
                let position = states.require(state.text()?, name);
                index = index * states.len() + position.map_err(|refusal| state.locate(refusal))?;
            }
            cells[index] = listed;
        }
        Ok(Table::new(axes, cells))
    }
}

fn axes(scope: &[&Known<'_>]) -> Axes {
    scope.iter().map(|known| (known.id, known.states.len())).collect()
}

/// The cells of a table that is written as one list, or as a row for the last variable's states.
fn cells<'n>(
    table: &'n Node,
    scope: &[&Known<'_>],
    budget: &mut Budget,
) -> Result<Vec<&'n Node>, Refusal> {
    let expected = budget.claim(&axes(scope)).map_err(|refusal| table.locate(refusal))?;
    let items = table.one_or_more();
    let mut cells = Vec::with_capacity(items.len());
    match scope.last().filter(|_| items.first().is_some_and(Node::is_list)) {
        None => cells.extend(items),
        Some(Known { name, states, .. }) => {
            for row in items {
                if row.items()?.len() != states.len() {
                    let cause = format!(
                        "a row needs {} numbers, one for each state of `{name}`",
                        states.len()
                    );
                    return Err(row.refuse(cause));
                }
                cells.extend(row.items()?);
            }
        }
    }
    if cells.len() != expected {
        let sizes = scope.iter().map(|known| format!("{} of `{}`", known.states.len(), known.name));
        let refusal =
            table.refuse(format!("the table has {} numbers, not {expected}", cells.len()));
        return Err(match &sizes.collect::<Vec<_>>()[..] {
            [] => refusal.hint("no `parents` are given"),
            sizes => refusal.hint(format!("it needs one for each state: {}", sizes.join(" × "))),
        });
    }
    Ok(cells)
}

/// Moves numbers from this agent's order of states to the network's.
fn table(scope: &[&Known<'_>], written: Vec<f64>) -> Table {
    let axes = axes(scope);
    if scope.iter().all(|known| known.order.is_none()) {
        return Table::new(axes, written);
    }
    let mut cells = vec![0.0; written.len()];
    let mut configuration = vec![0; scope.len()];
    for number in written {
        let index = scope.iter().zip(&configuration).fold(0, |index, (known, &state)| {
            index * known.states.len() + known.order.as_ref().map_or(state, |order| order[state])
        });
        cells[index] = number;
        advance(&mut configuration, &axes);
    }
    Table::new(axes, cells)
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
