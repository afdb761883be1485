//! A distributed constraint optimisation problem: a design network without chance nodes.
//!
//! Each importer states its problem here. This fills the tables and deals them out to agents.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt, HashSet};
use sepset_api::{
    AgentId, COORDINATOR, Node, Refusal, Table, Var, Variable, check_agent_name, check_name,
    suggest,
};

use super::domain::Domain;
use super::formula::Formula;
use super::placement;
use super::tables::{Axes, Budget, ILLEGAL, check_range};
use crate::expression::Work;
use crate::model::{Network, Objective, Subnet, Utility};

pub(super) struct Problem<'a> {
    pub name: Option<&'a str>,
    pub objective: Objective,
    pub cutoff: Option<f64>,
    pub variables: Vec<Unknown<'a>>,
    pub budget: Budget,
    pub work: Work,
    ids: HashMap<&'a str, Var>,
    constraints: Vec<Constraint<'a>>,
}

/// A variable, with the agent that the file gives it to.
pub(super) struct Unknown<'a> {
    pub name: &'a str,
    pub domain: Rc<Domain>,
    pub owner: Option<&'a str>,
}

/// Whether a constraint says what is legal, or gives a number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Hard,
    Soft,
}

/// A constraint's name, and the agent that it is private to, if any.
#[derive(Clone)]
pub(super) struct Heading<'a> {
    pub name: Cow<'a, str>,
    pub owner: Option<&'a str>,
}

struct Constraint<'a> {
    heading: Heading<'a>,
    content: Content<'a>,
}

enum Content<'a> {
    Table(Table, Meaning),
    /// Evaluated only when the whole problem is known to be within the limits.
    Formula(Box<Pending<'a>>),
}

struct Pending<'a> {
    formula: Formula<'a>,
    axes: Axes,
    locate: Box<dyn Fn(Refusal) -> Refusal + 'a>,
}

impl Pending<'_> {
    fn evaluate(
        self,
        variables: &[Unknown<'_>],
        objective: Objective,
        work: &mut Work,
    ) -> Result<(Table, Meaning), Refusal> {
        let Self { formula, axes, locate } = self;
        let mut cells = formula.cells(&axes, variables, work).map_err(&locate)?;
        if formula.meaning == Meaning::Soft {
            cells = mark_illegal(cells, objective).map_err(locate)?;
        }
        Ok((Table::new(axes, cells), formula.meaning))
    }
}

impl<'a> Problem<'a> {
    pub fn new(
        name: Option<&'a str>,
        objective: Objective,
        variables: usize,
        constraints: usize,
    ) -> Self {
        Self {
            name,
            objective,
            cutoff: None,
            variables: Vec::with_capacity(variables),
            budget: Budget::default(),
            work: Work::default(),
            ids: HashMap::with_capacity(variables),
            constraints: Vec::with_capacity(constraints),
        }
    }

    pub fn add_variable(&mut self, variable: Unknown<'a>) -> Result<Var, Refusal> {
        check_name(variable.name)?;
        variable.owner.map(check_agent_name).transpose()?;
        let id = Var(self.variables.len() as u32);
        if self.ids.insert(variable.name, id).is_some() {
            return Err(Refusal::new(format!(
                "the variable `{}` is declared twice",
                variable.name
            )));
        }
        self.variables.push(variable);
        Ok(id)
    }

    pub fn find(&self, name: &str) -> Result<Var, Refusal> {
        self.id(name).ok_or_else(|| {
            let names = self.variables.iter().map(|variable| variable.name);
            Refusal::new(format!("no variable is called `{name:.60}`")).hint(suggest(name, names))
        })
    }

    pub fn id(&self, name: &str) -> Option<Var> {
        self.ids.get(name).copied()
    }

    pub fn domain(&self, var: Var) -> &Rc<Domain> {
        &self.variables[var.0 as usize].domain
    }

    /// Adds a table, whose cells have been claimed from the budget.
    pub fn add_table(&mut self, heading: Heading<'a>, table: Table, meaning: Meaning) {
        self.constraints.push(Constraint { heading, content: Content::Table(table, meaning) });
    }

    /// Adds a formula. `locate` places a refusal that comes of evaluating it.
    pub fn add_formula(
        &mut self,
        heading: Heading<'a>,
        formula: Formula<'a>,
        locate: impl Fn(Refusal) -> Refusal + 'a,
    ) -> Result<(), Refusal> {
        let axes = formula.axes(&self.variables)?;
        let cells = self.budget.claim(&axes)? as u64;
        self.work.spend(cells.saturating_mul(formula.program.steps)).map_err(Refusal::new)?;
        let pending = Pending { formula, axes, locate: Box::new(locate) };
        self.constraints.push(Constraint { heading, content: Content::Formula(pending.into()) });
        Ok(())
    }

    /// Gives variables and constraints to agents, from pairs of an agent and what it hosts.
    pub fn distribute(
        &mut self,
        hosts: impl IntoIterator<Item = (&'a Node, &'a Node)>,
    ) -> Result<(), Refusal> {
        let mut owners = HashMap::new();
        let constraints: HashSet<&str> =
            self.constraints.iter().map(|c| &*c.heading.name).collect();
        for (key, hosted) in hosts {
            let agent = key.text()?;
            check_agent_name(agent).map_err(|refusal| key.locate(refusal))?;
            for item in hosted.one_or_more() {
                let name = item.text()?;
                if !constraints.contains(name) {
                    self.find(name).map_err(|refusal| item.locate(refusal))?;
                }
                if let Some(other) = owners.insert(name, agent).filter(|&other| other != agent) {
                    return Err(
                        item.refuse(format!("`{name}` is given to both `{other}` and `{agent}`"))
                    );
                }
            }
        }
        for Unknown { name, owner, .. } in &mut self.variables {
            *owner = owners.get(name).copied().or(*owner);
        }
        for Constraint { heading: Heading { name, owner }, .. } in &mut self.constraints {
            *owner = owners.get(&**name).copied().or(*owner);
        }
        Ok(())
    }

    pub fn into_network(mut self) -> Result<Network, Refusal> {
        if self.variables.is_empty() {
            return Err(Refusal::new("the problem has no variables"));
        }
        let mut agents = Agents::with_capacity(self.variables.len());
        let owners = agents.own(&self.variables);

        let mut tables = Vec::with_capacity(self.constraints.len());
        for Constraint { heading, content } in self.constraints {
            let (table, meaning) = match content {
                Content::Table(table, meaning) => (table, meaning),
                Content::Formula(pending) => {
                    pending.evaluate(&self.variables, self.objective, &mut self.work)?
                }
            };
            let owner = heading.owner.map(|owner| agents.named(owner));
            tables.push((owner, heading.name, table, meaning));
        }

        let variables: Vec<_> = (self.variables.iter().zip(0..))
            .map(|(unknown, id)| Variable {
                id: Var(id),
                name: unknown.name.into(),
                domain: unknown.domain.states.domain(),
            })
            .collect();
        let known = tables.iter().map(|(owner, _, table, _)| (table.scope(), *owner));
        let order = placement::order(&variables, &owners, known);
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(turn, var)| rank[var.0 as usize] = turn);
        let mut private: Vec<_> = tables.iter().filter_map(|(owner, ..)| *owner).collect();
        private.sort_unstable();
        private.dedup();
        let mut subnets = agents.subnets;
        for (owner, name, table, meaning) in tables {
            let first = table.scope().iter().min_by_key(|var| rank[var.0 as usize]);
            let subnet =
                &mut subnets[owner.unwrap_or(first.map_or(0, |var| owners[var.0 as usize]))];
            subnet.design.extend(table.scope());
            match meaning {
                Meaning::Hard => subnet.constraints.push(table),
                Meaning::Soft => {
                    push(&mut subnet.utilities, Utility { name: name.into(), weight: 1.0, table })
                }
            }
        }
        for subnet in &mut subnets {
            subnet.design.sort_unstable();
            subnet.design.dedup();
        }
        let name = self.name.map(str::to_owned);
        let (objective, cutoff, order) = (self.objective, self.cutoff, Some(order));
        let owners = Some(owners);
        let network = Network {
            name,
            objective,
            cutoff,
            variables,
            owners,
            private,
            subnets,
            links: None,
            order,
        };
        check_range(&network).map(|()| network)
    }
}

/// Most agents get one table, and a list's first growth would make room for four.
fn push<T>(list: &mut Vec<T>, item: T) {
    list.reserve_exact(usize::from(list.is_empty()));
    list.push(item);
}

/// Turns the worst infinity into an illegal cell. With the best one, there would be no optimum.
pub(super) fn mark_illegal(mut cells: Vec<f64>, objective: Objective) -> Result<Vec<f64>, Refusal> {
    let (worst, hint) = match objective {
        Objective::Min => (f64::INFINITY, "when minimising, only positive infinity forbids"),
        Objective::Max => (f64::NEG_INFINITY, "when maximising, only negative infinity forbids"),
    };
    for cell in cells.iter_mut().filter(|cell| !cell.is_finite()) {
        if *cell != worst {
            return Err(Refusal::new(format!("a value is {cell:+}")).hint(hint));
        }
        *cell = ILLEGAL;
    }
    Ok(cells)
}

/// The agents that have something to do. Files often list more.
struct Agents<'a> {
    ids: HashMap<Cow<'a, str>, AgentId>,
    subnets: Vec<Subnet>,
}

impl<'a> Agents<'a> {
    fn with_capacity(agents: usize) -> Self {
        Self { ids: HashMap::with_capacity(agents), subnets: Vec::with_capacity(agents) }
    }

    fn named(&mut self, name: impl Into<Cow<'a, str>>) -> AgentId {
        *self.ids.entry(name.into()).or_insert_with_key(|name| {
            let (design, chance, constraints, utilities) = Default::default();
            let name = name.as_ref().to_owned();
            self.subnets.push(Subnet { name, weight: 1.0, design, chance, constraints, utilities });
            self.subnets.len() - 1
        })
    }

    /// The agent of a variable that the file gives to nobody. It takes the variable's name.
    fn fresh(&mut self, variable: &'a str) -> AgentId {
        let mut name = Cow::Borrowed(variable);
        while name == COORDINATOR || self.ids.contains_key(&name) {
            name.to_mut().push('_');
        }
        self.named(name)
    }

    /// Gives each variable to its owner, and returns the owners.
    fn own(&mut self, variables: &[Unknown<'a>]) -> Vec<AgentId> {
        let given: Vec<_> =
            variables.iter().map(|v| v.owner.map(|name| self.named(name))).collect();
        let mut owners = Vec::with_capacity(variables.len());
        for (owner, variable) in given.into_iter().zip(variables) {
            let owner = owner.unwrap_or_else(|| self.fresh(variable.name));
            self.subnets[owner].design.push(Var(owners.len() as u32));
            owners.push(owner);
        }
        owners
    }
}
