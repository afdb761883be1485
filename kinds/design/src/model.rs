//! Collaborative design networks (Xiang and Hanshar, section 2.2).

use std::sync::Arc;

use sepset_api::engine::Strategy;
use sepset_api::{AgentId, Choices, Place, Seat, Solution, Table, Var, Variable, quoted};
use serde::{Deserialize, Serialize};

pub use crate::limit::{SharedLimit, Use};
use crate::methods::analysis::{AnalysisPart, Answers, Questions};
use crate::methods::elimination::Attempts;
use crate::methods::prices::{self, PricesPart, PricesRules};
use crate::methods::sealed::{SealedPart, SealedRules};
use crate::methods::search::{Report, SearchPart, SearchRules};

/// Which way the expected utility is to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// Tables hold utilities.
    #[default]
    Max,
    /// Tables hold costs.
    Min,
}

/// A whole problem, as only the launcher sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// What the user calls it.
    pub name: Option<String>,
    /// Whether the utilities are gains or costs.
    pub objective: Objective,
    /// A design whose total is no better than this is illegal.
    pub cutoff: Option<f64>,
    /// Every design variable, with `variables[i].id == Var(i)`.
    pub variables: Vec<Variable>,
    /// The agent that owns each variable of an imported problem. A native one has holders only.
    pub owners: Option<Vec<AgentId>>,
    /// The agents of an imported problem that host a constraint which is private to them, in order.
    /// Any other agent's tables are known to the owners of all their variables, as in a DCOP.
    pub private: Vec<AgentId>,
    /// One subnet for each agent.
    pub subnets: Vec<Subnet>,
    /// A forest with the running intersection property, or a graph with a cycle that joins each
    /// variable's holders, or `None` to have a forest built.
    pub links: Option<Vec<[AgentId; 2]>>,
    /// An elimination order of all the variables to build that forest for, if one is known already.
    pub order: Option<Vec<Var>>,
    /// The agent at the top of its tree, if it is not to be the centre. It needs `links`.
    pub root: Option<AgentId>,
    /// Bounds on what the agents use between them.
    pub limits: Vec<SharedLimit>,
    /// The variables that are held at one state, by name. Their holders have the constraints.
    pub fixed: Vec<(String, String)>,
}

impl Network {
    /// The design variables that a subnet holds.
    pub(crate) fn variables_of(&self, subnet: &Subnet) -> Vec<Variable> {
        subnet.design.iter().map(|id| self.variables[id.0 as usize].clone()).collect()
    }
}

/// One agent's private model.
///
/// In every table negative infinity means illegal, whatever the objective and the weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subnet {
    /// The agent's name.
    pub name: String,
    /// Its weight, w.
    pub weight: f64,
    /// The design variables that it holds, which include all that its tables name.
    pub design: Vec<Var>,
    /// Its environmental factors and performance measures, with `chance[i]` as `Var::local(i)`.
    pub chance: Vec<Chance>,
    /// Tables over design variables that hold zero or negative infinity.
    pub constraints: Vec<Table>,
    /// Its utility functions. Only those over design variables alone may hold illegal cells.
    pub utilities: Vec<Utility>,
    /// What it uses of the shared limits.
    #[serde(default)]
    pub uses: Vec<Use>,
    /// What to call each of the first constraints, where its variables do not say enough.
    #[serde(default)]
    pub labels: Vec<Option<String>>,
    /// How many of the last constraints are not its own, but hold a variable that was fixed.
    #[serde(default)]
    pub fixed: usize,
}

impl Subnet {
    /// A subnet that has variables and nothing else.
    pub fn holding(name: String, design: Vec<Var>) -> Self {
        let (chance, constraints, utilities, uses, labels) = Default::default();
        Self { name, weight: 1.0, design, chance, constraints, utilities, uses, labels, fixed: 0 }
    }

    /// Its own tables that rule something out, each with its place among its constraints and then
    /// its utilities.
    pub(crate) fn hard_tables(&self) -> impl Iterator<Item = (usize, &Table)> {
        let own = self.constraints[..self.constraints.len() - self.fixed].iter().enumerate();
        let utilities = (self.constraints.len()..).zip(self.utilities.iter().map(|u| &u.table));
        own.chain(utilities).filter(|(_, table)| table.cell_kinds().illegal)
    }
}

/// A chance node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chance {
    /// The variable.
    pub variable: Variable,
    /// Its distribution, over its parents and then itself. Each row sums to one.
    pub table: Table,
}

/// A utility node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Utility {
    /// Its name.
    pub name: String,
    /// Its weight, k.
    pub weight: f64,
    /// Its values over its parents, as the user wrote them: costs are not negated.
    pub table: Table,
}

impl Objective {
    /// What turns the user's numbers into utilities, and back.
    pub fn sign(self) -> f64 {
        match self {
            Self::Max => 1.0,
            Self::Min => -1.0,
        }
    }
}

/// One agent's share of a design problem. It names nothing that is private to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Its own model.
    pub subnet: Subnet,
    /// The design variables that it holds. Private ones may have any numbers that its links and
    /// chance nodes do not use.
    pub variables: Vec<Variable>,
    /// Whether its utilities are gains or costs.
    pub objective: Objective,
    /// Its place in the hypertree.
    pub place: Place,
    /// How it eliminates. If one agent's tables are capped, all agents' must be.
    pub strategy: Strategy,
    /// Whether its share of the work is known to be small.
    pub quick: bool,
    /// What it needs for a search. Without this it solves by elimination.
    #[serde(default)]
    pub search: Option<Arc<SearchPart>>,
    /// If the links have a cycle, the bytes that its tables may take. Each round then has a tree
    /// of its own, and `place` is only that of the first.
    #[serde(default)]
    pub graph_memory: Option<u64>,
    /// What it tries before it makes whole tables.
    #[serde(default)]
    pub pruning: Option<Arc<Attempts>>,
    /// What it needs to meet one limit exactly, or to answer questions.
    #[serde(default)]
    pub analysis: Option<Arc<AnalysisPart>>,
    /// What it needs to meet limits by prices.
    #[serde(default)]
    pub prices: Option<Arc<PricesPart>>,
    /// What it needs to solve on secret shares.
    #[serde(default)]
    pub sealed: Option<Arc<SealedPart>>,
    /// Whether it is a separate party, which is told what a design means for it.
    #[serde(default)]
    pub is_party: bool,
}

impl Part {
    /// The part of a party, which knows nothing of the tables that its neighbours will send.
    ///
    /// It solves exactly, searches for its own order, and checks sizes and numbers as they come.
    pub(crate) fn for_party(self, memory: u64) -> Self {
        let strategy =
            Strategy { check_numbers: true, memory: Some(memory), ..Strategy::default() };
        Self { strategy, quick: false, is_party: true, ..self }
    }

    /// The states that a solution gives all its variables.
    pub(crate) fn choices(&self, solution: &Solution) -> Choices {
        let choice = |v: &Variable| (String::from(&*v.name), v.domain.label(solution.value(v)));
        self.variables.iter().map(choice).collect()
    }

    /// The values of those that its links carry, which are all that the coordinator is told.
    pub(crate) fn public_values(&self, solution: &Solution, seat: &Seat) -> Vec<(Var, i32)> {
        let interfaces = seat.ports.iter().filter_map(|port| port.says.as_ref());
        let mut carried: Vec<_> =
            interfaces.flat_map(|says| says.scope().iter().copied()).collect();
        carried.sort_unstable();
        let public = self.variables.iter().filter(|v| carried.binary_search(&v.id).is_ok());
        public.map(|variable| (variable.id, solution.value(variable))).collect()
    }

    /// One of its [hard tables](Subnet::hard_tables) in words.
    pub(crate) fn constraint_name(&self, place: usize) -> String {
        let Subnet { constraints, utilities, labels, .. } = &self.subnet;
        let Some(table) = constraints.get(place) else {
            return format!("what `{}` rules out", utilities[place - constraints.len()].name);
        };
        labels.get(place).cloned().flatten().unwrap_or_else(|| {
            let variable = |id: &Var| self.variables.iter().find(|variable| variable.id == *id);
            let names = table.scope().iter().filter_map(variable).map(|variable| &variable.name);
            format!("constraint {}, over {}", place + 1, quoted(names))
        })
    }
}

/// All that the coordinator knows of a design problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// Whether the total is a gain or a cost.
    pub objective: Objective,
    /// A design whose total is no better than this is illegal.
    pub cutoff: Option<f64>,
    /// A total that beats the cutoff by no more than this ties with it, but for rounding.
    #[serde(default)]
    pub tie_margin: f64,
    /// Each agent's name, and its parent in the tree along which totals are added up.
    pub agents: Vec<(String, Option<AgentId>)>,
    /// The variables that some link carries, in the order of their numbers.
    pub public: Vec<Variable>,
    /// The agents whose constraints were used to make the problem smaller, in order.
    #[serde(default)]
    pub implicated: Vec<AgentId>,
    /// What it needs for a search. Without this it solves by elimination.
    #[serde(default)]
    pub search: Option<Arc<SearchRules>>,
    /// If the links have a cycle, how much each round's spanning forest should prefer each.
    #[serde(default)]
    pub link_weights: Option<Vec<u32>>,
    /// Bounds on what the agents use between them.
    #[serde(default)]
    pub limits: Vec<SharedLimit>,
    /// The variables that are held at one state, by name.
    #[serde(default)]
    pub fixed: Vec<(String, String)>,
    /// If the fleet does an analysis, what is asked.
    #[serde(default)]
    pub analysis: Option<Questions>,
    /// What it needs to meet the limits by prices.
    #[serde(default)]
    pub prices: Option<PricesRules>,
    /// What it needs to deal the masks of sealed tables.
    #[serde(default)]
    pub sealed: Option<Arc<SealedRules>>,
}

/// All that an agent tells the coordinator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The values of the public variables that it holds.
    pub public: Vec<(Var, i32)>,
    /// What it found.
    pub claim: Claim,
    /// Whether it heard from its parent and all its children.
    pub whole: bool,
    /// Its part in ruling designs out, from which infeasibility is traced.
    pub legality: Legality,
}

/// What an agent says a design is worth, as a utility: negative infinity if it is illegal.
///
/// Journals store the position of a variant, so new ones go last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Claim {
    /// Only a root knows a total.
    Nothing,
    /// A root's total for its whole tree.
    Total {
        /// That of the chosen design.
        value: f64,
        /// If buckets were split, a utility that no design exceeds.
        bound: Option<f64>,
    },
    /// A root's optimum, as several terms because one number cannot hold every digit.
    Terms(Vec<f64>),
    /// What a round of a search found.
    Search(Report),
    /// On a graph, whom an agent that is not a root followed.
    Follows(AgentId),
    /// The tree that the remaining links gave was too wide for this agent's memory.
    TooWide,
    /// What an analysis found.
    Analysis(Answers),
    /// What the root found in a round of prices.
    Prices(prices::Report),
    /// What a trial for a conflict found.
    Trial {
        /// How many constraints the agent has.
        constraints: usize,
        /// The claim of the solve.
        found: Box<Claim>,
    },
    /// One of the two shares of a tree's sealed total, in little-endian bytes.
    Share([u8; 16]),
}

/// What constraints did at one agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Legality {
    /// Its own tables rule something out.
    pub forbids: bool,
    /// The tables that it sent up rule something out.
    pub restricts_parent: bool,
    /// Nothing is legal for it and those below it.
    pub dead_end: bool,
}
