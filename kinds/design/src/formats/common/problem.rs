//! A distributed constraint optimisation problem: a design network without chance nodes.
//!
//! Each importer states its problem here. This fills the tables and deals them out to agents.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use sepset_api::{
    AgentId, COORDINATOR, Node, Refusal, Table, Var, check_agent_name, check_name, suggest,
};

use super::{
    Declared, Formula, Meaning, Quota, Scope, States, Words, check_range, extend_scope,
    mark_illegal, placement, sizes,
};
use crate::expression::Value;
use crate::methods::elimination::is_whole;
use crate::model::{Network, Objective, Subnet, Utility};

pub struct Problem<'a> {
    name: Option<&'a str>,
    pub objective: Objective,
    pub cutoff: Option<f64>,
    pub quota: Quota,
    variables: Vec<Declared>,
    /// The agent that the file gives each variable to.
    owners: Vec<Option<&'a str>>,
    ids: HashMap<Arc<str>, Var>,
    constraints: Vec<(Heading<'a>, Content<'a>)>,
}

/// A constraint's name, and the agent that it is private to, if any.
#[derive(Clone)]
pub struct Heading<'a> {
    pub name: Cow<'a, str>,
    pub owner: Option<&'a str>,
}

impl<'a> Heading<'a> {
    /// The heading of a constraint that is private to nobody.
    pub fn public(name: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), owner: None }
    }
}

enum Content<'a> {
    Table(Table, Meaning),
    /// Evaluated only when the whole problem is known to be within the limits.
    Formula(Box<Pending<'a>>),
}

struct Pending<'a> {
    formula: Formula<'a>,
    scope: Scope,
    locate: Box<dyn Fn(Refusal) -> Refusal + 'a>,
}

impl Pending<'_> {
    fn evaluate(
        self,
        objective: Objective,
        quota: &mut Quota,
    ) -> Result<(Table, Meaning), Refusal> {
        let Self { formula, scope, locate } = self;
        let mut cells = formula.cells(&scope, quota).map_err(&locate)?;
        if formula.meaning == Meaning::Soft {
            cells = mark_illegal(cells, objective).map_err(locate)?;
        }
        Ok((Table::new(sizes(&scope), cells), formula.meaning))
    }
}

impl<'a> Problem<'a> {
    pub fn new(name: Option<&'a str>, objective: Objective, quota: Quota) -> Self {
        let (variables, owners, ids, constraints) = Default::default();
        Self { name, objective, cutoff: None, quota, variables, owners, ids, constraints }
    }

    /// Adds a variable. One without a name is called `x0`, `x1` and so on, as toulbar2 has it.
    pub fn add_variable(
        &mut self,
        name: Option<&str>,
        states: Rc<States>,
        owner: Option<&'a str>,
    ) -> Result<(), Refusal> {
        let id = Var(self.variables.len() as u32);
        let name: Arc<str> = name.map_or_else(|| format!("x{}", id.0).into(), Arc::from);
        check_name(&name)?;
        owner.map(check_agent_name).transpose()?;
        self.quota.claim_variable()?;
        if self.ids.insert(name.clone(), id).is_some() {
            return Err(Refusal::new(format!("the variable `{name}` is declared twice")));
        }
        self.variables.push(Declared { id, name, states });
        self.owners.push(owner);
        Ok(())
    }

    /// Adds a variable whose states are the numbers from 0.
    pub fn add_numbered(&mut self, name: Option<&str>, size: u32) -> Result<(), Refusal> {
        let last = size.checked_sub(1).ok_or_else(|| Refusal::new("a domain is empty"))?;
        let states = self.quota.range(0..=last.into(), |name| Value::Text(name.into()))?;
        self.add_variable(name, states, None)
    }

    pub fn get(&self, name: &str) -> Option<&Declared> {
        self.ids.get(name).map(|id| &self.variables[id.0 as usize])
    }

    pub fn find(&self, name: &str) -> Result<&Declared, Refusal> {
        self.get(name).ok_or_else(|| {
            let names = self.variables.iter().map(|variable| &variable.name);
            Refusal::new(format!("no variable is called `{name:.60}`")).hint(suggest(name, names))
        })
    }

    /// Reads so many variables, each given by its number.
    pub fn read_scope(&self, words: &mut Words<'_>, arity: usize) -> Result<Scope, Refusal> {
        let mut scope = Scope::new();
        for _ in 0..arity {
            let number = words.index("a variable's number", self.variables.len())?;
            extend_scope(&mut scope, &self.variables[number])?;
        }
        Ok(scope)
    }

    /// A table's cells over other variables, which must have as many states.
    pub fn share(&mut self, table: &Table, scope: &[Declared]) -> Result<Table, Refusal> {
        if !table.axes().map(|(_, size)| size).eq(scope.iter().map(|axis| axis.states.len())) {
            return Err(Refusal::new("the shared table is over domains of other sizes"));
        }
        self.quota.claim_table(scope)?;
        let mut renamed = scope.iter();
        Ok(table.renamed(|old| renamed.next().map_or(old, |variable| variable.id)))
    }

    /// Adds a table, whose cells have been claimed from the quota.
    pub fn add_table(&mut self, heading: Heading<'a>, table: Table, meaning: Meaning) {
        self.constraints.push((heading, Content::Table(table, meaning)));
    }

    /// Adds a formula. `locate` places a refusal that comes of evaluating it.
    pub fn add_formula(
        &mut self,
        heading: Heading<'a>,
        formula: Formula<'a>,
        locate: impl Fn(Refusal) -> Refusal + 'a,
    ) -> Result<(), Refusal> {
        let scope = formula.scope()?;
        formula.claim(&scope, &mut self.quota)?;
        self.quota.memory.claim(1, size_of::<Pending<'_>>() + size_of_val(&*formula.arguments))?;
        let pending = Pending { formula, scope, locate: Box::new(locate) };
        self.constraints.push((heading, Content::Formula(pending.into())));
        Ok(())
    }

    /// Gives variables and constraints to agents, from pairs of an agent and what it hosts.
    pub fn distribute(
        &mut self,
        hosts: impl IntoIterator<Item = (&'a Node, &'a Node)>,
    ) -> Result<(), Refusal> {
        let mut owners = HashMap::new();
        let constraints: HashSet<&str> =
            self.constraints.iter().map(|(heading, _)| &*heading.name).collect();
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
        for (variable, owner) in self.variables.iter().zip(&mut self.owners) {
            *owner = owners.get(&*variable.name).copied().or(*owner);
        }
        for (Heading { name, owner }, _) in &mut self.constraints {
            *owner = owners.get(&**name).copied().or(*owner);
        }
        Ok(())
    }

    /// Fills the tables, and gives each to an agent.
    ///
    /// If the problem can be pruned, an order of up to `tolerated` cells is good enough.
    pub fn into_network(mut self, tolerated: f64) -> Result<Network, Refusal> {
        if self.variables.is_empty() {
            return Err(Refusal::new("the problem has no variables"));
        }
        let mut agents = Agents::with_capacity(self.variables.len());
        let owners = agents.own(&self.variables, &self.owners);

        let mut tables = Vec::with_capacity(self.constraints.len());
        for (heading, content) in self.constraints {
            let (table, meaning) = match content {
                Content::Table(table, meaning) => (table, meaning),
                Content::Formula(pending) => pending.evaluate(self.objective, &mut self.quota)?,
            };
            let owner = heading.owner.map(|owner| agents.named(owner));
            tables.push((owner, heading.name, table, meaning));
        }

        let variables: Vec<_> = self.variables.iter().map(Declared::variable).collect();
        let known = tables.iter().map(|(owner, _, table, _)| (table.scope(), *owner));
        let is_common = tables.iter().all(|(owner, ..)| owner.is_none());
        let is_prunable = is_common && is_whole(tables.iter().map(|(_, _, table, _)| table));
        let tolerated = if is_prunable { tolerated } else { 0.0 };
        let order = placement::order(&variables, &owners, known, tolerated);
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
            order,
            ..Network::default()
        };
        check_range(&network).map(|()| network)
    }
}

/// Most agents get one table, and a list's first growth would make room for four.
fn push<T>(list: &mut Vec<T>, item: T) {
    list.reserve_exact(usize::from(list.is_empty()));
    list.push(item);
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
            self.subnets.push(Subnet::holding(name.as_ref().to_owned(), vec![]));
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
    fn own(&mut self, variables: &'a [Declared], given: &[Option<&'a str>]) -> Vec<AgentId> {
        let given: Vec<_> = given.iter().map(|owner| owner.map(|name| self.named(name))).collect();
        let mut owners = Vec::with_capacity(variables.len());
        for (owner, variable) in given.into_iter().zip(variables) {
            let owner = owner.unwrap_or_else(|| self.fresh(&variable.name));
            self.subnets[owner].design.push(Var(owners.len() as u32));
            owners.push(owner);
        }
        owners
    }
}
