//! Collaborative design networks (Xiang and Hanshar, section 2.2).

use sepset_api::{AgentId, Table, Var, Variable};
use serde::{Deserialize, Serialize};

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
#[derive(Clone, Debug, PartialEq)]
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
    /// One subnet for each agent.
    pub subnets: Vec<Subnet>,
    /// A forest with the running intersection property, or `None` to have one built.
    pub links: Option<Vec<[AgentId; 2]>>,
    /// An elimination order of all the variables to build that forest for, if one is known already.
    pub order: Option<Vec<Var>>,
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

/// All that the coordinator knows of a design problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// Whether the total is a gain or a cost.
    pub objective: Objective,
    /// A design whose total is no better than this is illegal.
    pub cutoff: Option<f64>,
    /// Each agent's name, and its parent in the hypertree.
    pub agents: Vec<(String, Option<AgentId>)>,
    /// The variables that some link carries, in the order of their numbers.
    pub public: Vec<Variable>,
}

/// All that an agent tells the coordinator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The values of the public variables that it holds.
    pub public: Vec<(Var, i32)>,
    /// From a root, what its whole tree is worth.
    pub total: Option<Total>,
    /// Whether it heard from its parent and all its children.
    pub whole: bool,
    /// Its part in ruling designs out, from which infeasibility is traced.
    pub legality: Legality,
}

/// The utility of one tree's design, as a number to maximise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Total {
    /// That of the chosen design: negative infinity if it is illegal.
    pub value: f64,
    /// If buckets were split, a utility that no design exceeds.
    pub bound: Option<f64>,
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
