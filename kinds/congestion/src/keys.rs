//! The keys of a congestion scenario, their defaults and their limits.

use schemars::JsonSchema;
use sepset_api::collectives::Exploration;
use sepset_api::keys::{AnyOf, Count, Fraction, Number, Optional, Switch};
use sepset_api::{Node, Refusal};
use serde::Deserialize;

use super::Congestion;
use crate::model::{Game, Rules, Utility};

const MOST_ACTIONS: u32 = 10_000;
const DEFAULT_ACTIONS: usize = 7;
const DEFAULT_CAPACITY: f64 = 5.0;

type Steps = Count<1, 100_000_000>;
type Degree = Count<2, 1_000>;

/// Learners in the congestion game.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    /// N, the number of agents.
    agents: Count<1, 1_000_000>,
    /// K, the number of actions. A list of capacities gives it too.
    #[schemars(extend("default" = DEFAULT_ACTIONS))]
    actions: Optional<Count<1, MOST_ACTIONS>>,
    /// The number of episodes.
    steps: Steps,
    /// c, for all actions or for each.
    #[schemars(with = "AnyOf<Capacity, Vec<Capacity>>", extend("default" = DEFAULT_CAPACITY))]
    capacity: Optional<Node>,
    /// What each learner is rewarded with.
    utility: Utility,
    /// For `tree`: each agent has this many links, drawn at random, and a tree is formed from them in each step.
    /// `none` keeps the binary tree.
    #[schemars(with = "Optional<AnyOf<Degree, String>>")]
    degree: Optional<Node>,
    /// B, the share of the fleet that an agent hears. It needs a `utility` that uses it.
    communication: Fraction,
    /// Whether the world utility G is sent. It is on where the utility needs G.
    broadcast: Optional<Switch>,
    /// G is sent after every n-th step.
    broadcast_every: Steps,
    /// The chance of a random action.
    epsilon: Fraction,
    /// What each step multiplies `epsilon` by.
    epsilon_decay: Fraction,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            agents: Count(100),
            actions: Optional(None),
            steps: Count(1000),
            capacity: Optional(None),
            utility: Utility::default(),
            degree: Optional(None),
            communication: Number(0.4),
            broadcast: Optional(None),
            broadcast_every: Count(1),
            epsilon: Number(0.05),
            epsilon_decay: Number(1.0),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline, extend("exclusiveMinimum" = 0))]
struct Capacity(f64);

pub fn read(root: &Node) -> Result<Congestion, Refusal> {
    let keys: Keys = root.read()?;
    let utility = keys.utility;
    if let (None, Some(level)) = (root.get("utility"), root.get("communication")) {
        let cause = "`communication` has no effect on the default utility, `tree`";
        return Err(level.refuse(cause).hint("set `utility` to btu, ttu, beu, eeu or relay"));
    }
    let broadcast = keys.broadcast.0.map_or(utility.needs_broadcast(), |Switch(on)| on);
    if utility.needs_broadcast() && !broadcast {
        let cause = format!("`{}` needs the broadcast of the world utility", utility.name());
        let hint = "remove `broadcast`, or choose a utility such as `eeu` or `tree`";
        return Err(root.at("broadcast").refuse(cause).hint(hint));
    }
    let degree =
        keys.degree.0.as_ref().filter(|node| !node.text().is_ok_and(|word| word == "none"));
    let degree = degree.map(Node::read::<Degree>).transpose()?.map(|Count(degree)| degree as usize);
    if degree.is_some_and(|degree| degree >= keys.agents.0 as usize) {
        let cause =
            format!("each of {} agents has fewer others than that to link to", keys.agents.0);
        return Err(root.at("degree").refuse(cause));
    }
    // A sweep may vary `utility` beside a `degree`, as it may beside `communication`.
    let degree = degree.filter(|_| utility == Utility::Tree);
    Ok(Congestion {
        rules: Rules {
            game: Game::new(keys.agents.0 as usize, capacities(&keys)?),
            steps: keys.steps.0,
            broadcast_every: broadcast.then_some(keys.broadcast_every.0),
            degree,
        },
        utility,
        communication: keys.communication.0,
        exploration: Exploration { epsilon: keys.epsilon.0, decay: keys.epsilon_decay.0 },
    })
}

/// One capacity for each action. A list says how many actions there are, unless `actions` does.
fn capacities(keys: &Keys) -> Result<Vec<f64>, Refusal> {
    let capacity = |node: &Node| match node.read() {
        Ok(Capacity(capacity)) if capacity > 0.0 => Ok(capacity),
        _ => Err(node.expected("a `capacity` above 0")),
    };
    let (given, actions) = (keys.capacity.0.as_ref(), keys.actions.0.map(|count| count.0 as usize));
    let Some(list) = given.filter(|node| node.is_list()) else {
        let each = given.map_or(Ok(DEFAULT_CAPACITY), capacity)?;
        return Ok(vec![each; actions.unwrap_or(DEFAULT_ACTIONS)]);
    };
    let listed = list.items()?.len();
    let actions = actions.unwrap_or(listed.clamp(1, MOST_ACTIONS as usize));
    if listed != actions {
        let cause = format!("`capacity` lists {listed} numbers, but `actions` is {actions}");
        return Err(list.refuse(cause).hint("give one number, or one for each action"));
    }
    list.items()?.iter().map(capacity).collect()
}
