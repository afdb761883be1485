//! The keys of a congestion scenario, their defaults and their limits.

use sepset_api::collectives::Exploration;
use sepset_api::{Node, Refusal};

use super::Congestion;
use crate::model::{Game, Rules, Utility};

const KEYS: [&str; 10] = [
    "agents",
    "actions",
    "steps",
    "capacity",
    "utility",
    "communication",
    "broadcast",
    "broadcast_every",
    "epsilon",
    "epsilon_decay",
];

const MOST_AGENTS: usize = 1_000_000;
const MOST_ACTIONS: usize = 10_000;
const MOST_STEPS: u32 = 100_000_000;

pub fn read(root: &Node) -> Result<Congestion, Refusal> {
    root.check_keys(&KEYS)?;
    let agents = root.bounded("agents", 100, 1..=MOST_AGENTS)?;
    let steps = root.bounded("steps", 1000, 1..=MOST_STEPS)?;
    let game = Game::new(agents, capacities(root)?);
    let communication = root.bounded("communication", 0.4, 0.0..=1.0)?;
    let utility = match (root.get("utility"), root.get("communication")) {
        (Some(utility), _) => utility.read()?,
        (None, None) => Utility::default(),
        (None, Some(level)) => {
            let cause = "`communication` has no effect on the default utility, `tree`";
            return Err(level.refuse(cause).hint("set `utility` to btu, ttu, beu, eeu or relay"));
        }
    };
    let broadcast = root.get("broadcast").map_or(Ok(utility.needs_broadcast()), Node::read)?;
    if utility.needs_broadcast() && !broadcast {
        let cause = format!("`{}` needs the broadcast of the world utility", utility.name());
        let hint = "remove `broadcast`, or choose a utility such as `eeu` or `tree`";
        return Err(root.at("broadcast").refuse(cause).hint(hint));
    }
    let every = root.bounded("broadcast_every", 1, 1..=MOST_STEPS)?;
    let exploration = Exploration {
        epsilon: root.bounded("epsilon", 0.05, 0.0..=1.0)?,
        decay: root.bounded("epsilon_decay", 1.0, 0.0..=1.0)?,
    };
    let rules = Rules { game, steps, broadcast_every: broadcast.then_some(every) };
    Ok(Congestion { rules, utility, communication, exploration })
}

/// One capacity for each action. A list says how many actions there are, unless `actions` does.
fn capacities(root: &Node) -> Result<Vec<f64>, Refusal> {
    let capacity = |node: &Node| match node.read::<f64>() {
        Ok(capacity) if capacity > 0.0 && capacity.is_finite() => Ok(capacity),
        _ => Err(node.expected("a `capacity` above 0")),
    };
    let actions = |default| root.bounded("actions", default, 1..=MOST_ACTIONS);
    let Some(list) = root.get("capacity").filter(|node| node.is_list()) else {
        return Ok(vec![root.get("capacity").map_or(Ok(5.0), capacity)?; actions(7)?]);
    };
    let listed = list.items()?.len();
    let actions = actions(listed.clamp(1, MOST_ACTIONS))?;
    if listed != actions {
        let cause = format!("`capacity` lists {listed} numbers, but `actions` is {actions}");
        return Err(list.refuse(cause).hint("give one number, or one for each action"));
    }
    list.items()?.iter().map(capacity).collect()
}
