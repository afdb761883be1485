//! Working out the size of every table before any is made, and refusing what will not fit.

use bytesize::ByteSize;
use sepset_api::engine::{Axes, Buckets, Factor, Sizes, Strategy, cells};
use sepset_api::{AgentId, Limits, Refusal, Table, Var};

use super::hypertree::{Carried, Holders, Hypertree};
use crate::expectation::{Expectations, terms};
use crate::model::{Network, Utility};
use crate::numbers;

const CELL: f64 = size_of::<f64>() as f64;

/// The bytes that a variable costs on each link that carries it, counting both ends.
const CARRIED: u64 = 256;

/// The agents' own tables, once chance is summed out.
pub struct Own {
    /// Each agent's, in the order in which it will hold them.
    pub shapes: Vec<Vec<Axes>>,
    /// The cells that each agent reads to make them.
    work: Vec<f64>,
    bytes: f64,
    /// How many numbers a cell takes, so that exact sums keep every detail.
    limbs: usize,
}

impl Own {
    /// No approximation makes these smaller, so they are refused by the utility's name.
    pub fn new(network: &Network, limits: &Limits) -> Result<Self, Refusal> {
        let shape = |table: &Table| table.axes().filter(|&(_, size)| size > 1).collect::<Axes>();
        let agents = network.subnets.len();
        let (shapes, work) = (Vec::with_capacity(agents), vec![0.0; agents]);
        let mut own = Self { shapes, work, bytes: 0.0, limbs: numbers::limbs(network) };
        for (subnet, work) in network.subnets.iter().zip(&mut own.work) {
            let mut expectations = Expectations::new(subnet, shape).map_err(Refusal::new)?;
            let constraints = subnet.constraints.iter().map(|table| (None, table.clone()));
            let utilities = subnet.utilities.iter().flat_map(|Utility { name, table, .. }| {
                terms(table).into_iter().map(move |term| (Some(name), term))
            });
            let mut shapes = Vec::with_capacity(subnet.constraints.len() + subnet.utilities.len());
            // What is made on the way to one utility is freed before the next.
            let mut passing: f64 = 0.0;
            for (name, table) in constraints.chain(utilities) {
                let mut sizes = Sizes::default();
                let axes = expectations.of(&mut sizes, &table).map_err(Refusal::new)?;
                let (stored, made) = (cells(axes.axes()), sizes.largest);
                own.bytes += CELL * (stored + (sizes.cells - passing).max(0.0));
                passing = passing.max(sizes.cells);
                *work += sizes.work + stored;
                if let Some(excess) = excess(own.bytes, stored.max(made), limits) {
                    let what =
                        name.map_or("a constraint".into(), |name| format!("utility `{name}`"));
                    let table = table_size(stored.max(made), axes.len().max(sizes.width));
                    let cause = format!("agent `{}`: {what} needs {table}; {excess}", subnet.name);
                    return Err(Refusal::new(cause).hint(
                        "raise the limit, or split it into parts that each depend on fewer design variables",
                    ));
                }
                shapes.push(axes);
            }
            own.bytes += CELL * expectations.kept_cells();
            for part in &subnet.uses {
                own.bytes += CELL * part.table.cells().len() as f64;
                shapes.push(part.axes().collect());
            }
            own.shapes.push(shapes);
        }
        Ok(own)
    }
}

/// What collect and distribute will cost on one tree.
pub struct Estimate {
    /// How each agent is to eliminate, and what it will make.
    pub agents: Vec<(Strategy, Sizes)>,
    /// The cells of the largest table that each agent sends.
    sends: Vec<f64>,
    /// The bytes that each agent holds: its own tables, those that it is sent, and those it makes.
    pub shares: Vec<u64>,
    /// Over the whole fleet. A message counts at both its ends.
    pub bytes: f64,
}

impl Estimate {
    /// Goes through every agent's elimination, on shapes alone.
    pub fn new(own: &Own, tree: &Hypertree, max_cells: Option<u64>) -> Self {
        let count = own.shapes.len();
        let limbs = if max_cells.is_none() { own.limbs } else { 1 };
        let cell = CELL * limbs as f64;
        let (mut agents, mut sends) =
            (vec![<(Strategy, Sizes)>::default(); count], vec![0.0; count]);
        let (mut sent, mut bytes) = (vec![Vec::<Axes>::new(); count], own.bytes);
        let (mut buckets, mut shares) = (Buckets::default(), vec![0; count]);
        for agent in tree.upwards() {
            let (strategy, sizes) = &mut agents[agent];
            let mut shapes = own.shapes[agent].clone();
            tree.places[agent].children.iter().for_each(|&child| shapes.append(&mut sent[child]));
            let given: f64 = shapes.iter().map(|axes| cells(axes.axes())).sum();
            (strategy.max_cells, strategy.check_numbers) = (max_cells, limbs > 1);
            if let Some(ranks) = &tree.ranks {
                strategy.order = shapes.iter().flatten().map(|&(id, _)| id).collect();
                strategy.order.sort_unstable_by_key(|id| ranks[id.0 as usize]);
                strategy.order.dedup();
            }
            let keep = |id: Var| tree.sites[id.0 as usize] != Some(agent);
            buckets.eliminate(sizes, &mut shapes, keep, strategy).expect("the network is valid");
            if tree.ranks.is_none() {
                strategy.order = buckets.iter().map(|((id, _), _)| id).collect();
            }
            buckets.clear();
            let message = || shapes.iter().map(|axes| cells(axes.axes()));
            sizes.work += own.work[agent];
            bytes += cell * (sizes.cells + message().sum::<f64>());
            shares[agent] = (cell * (given + sizes.cells)) as u64;
            sends[agent] = message().fold(0.0, f64::max);
            sent[agent] = shapes;
            if sizes.largest > Sizes::BEYOND {
                break;
            }
        }
        Self { agents, sends, shares, bytes }
    }

    /// The highest cap on tables, up to `most`, that fits the limits, with what it will cost.
    pub fn capped(own: &Own, tree: &Hypertree, limits: &Limits, most: u64) -> Option<(Self, u64)> {
        let mut cap = limits.max_cells.unwrap_or(most).min(most).min(limits.memory / CELL as u64);
        loop {
            let estimate = Self::new(own, tree, Some(cap));
            if estimate.fits(limits) {
                return Some((estimate, cap));
            }
            cap = Some(cap.min(estimate.largest().1.largest as u64) / 2).filter(|&cap| cap > 0)?;
        }
    }

    /// The agent that makes the largest table.
    pub fn largest(&self) -> (AgentId, &Sizes) {
        let sizes = self.agents.iter().map(|(_, sizes)| sizes).enumerate().rev();
        sizes.max_by(|a, b| a.1.largest.total_cmp(&b.1.largest)).expect("there is an agent")
    }

    /// What trees are compared by. A byte that is sent costs far more than one that is made.
    pub fn cost(&self) -> f64 {
        self.bytes + 16.0 * CELL * self.sends.iter().sum::<f64>()
    }

    pub fn fits(&self, limits: &Limits) -> bool {
        excess(self.bytes, self.largest().1.largest, limits).is_none()
    }

    /// Refuses it unless it fits, naming the largest table's link or agent.
    pub fn admit(
        &self,
        network: &Network,
        tree: &Hypertree,
        limits: &Limits,
    ) -> Result<(), Refusal> {
        let (agent, sizes) = self.largest();
        let Some(excess) = excess(self.bytes, sizes.largest, limits) else { return Ok(()) };
        let name = |agent: AgentId| &network.subnets[agent].name;
        let place = match tree.places[agent].parent.filter(|_| self.sends[agent] == sizes.largest) {
            Some(parent) => {
                format!("the link from `{}` to `{}` carries", name(agent), name(parent))
            }
            None => format!("agent `{}` makes", name(agent)),
        };
        let table = table_size(sizes.largest, sizes.width);
        let hint = "--approximate searches within the limit, and proves a bound on the optimum";
        Err(Refusal::new(format!("the problem is too wide: {place} {table}; {excess}")).hint(hint))
    }
}

/// Each agent's interface with its parent, unless the lists alone would fill the memory.
pub fn interfaces(
    tree: &Hypertree,
    holders: &Holders,
    limits: &Limits,
) -> Result<Vec<Carried>, Refusal> {
    let most = limits.memory.max(Limits::default().memory) / CARRIED;
    tree.interfaces(holders, most).ok_or_else(|| {
        Refusal::new(format!(
            "the problem is too wide: its links would carry over {most} variables in all"
        ))
        .hint("raise --memory, or share the variables among fewer agents")
    })
}

/// Which limit is passed, if any, in words.
fn excess(bytes: f64, largest: f64, limits: &Limits) -> Option<String> {
    if bytes > limits.memory as f64 {
        let (needed, memory) = (byte_size(bytes), ByteSize(limits.memory));
        return Some(format!("tables need {needed} in all, and --memory allows {memory}"));
    }
    let cap = limits.max_cells.filter(|&cap| largest > cap as f64)?;
    Some(format!("--max-cells allows {cap}"))
}

/// A table's size in words.
pub fn table_size(cells: f64, variables: usize) -> String {
    let count = match cells {
        ..1e9 => format!("{cells}"),
        ..Sizes::BEYOND => format!("{cells:.1e}"),
        _ => format!("more than {:e}", Sizes::BEYOND),
    };
    let plural = |one: bool| if one { "" } else { "s" };
    format!(
        "a table of {count} cell{} over {variables} variable{}",
        plural(cells == 1.0),
        plural(variables == 1)
    )
}

fn byte_size(bytes: f64) -> String {
    match bytes {
        ..1e18 => ByteSize(bytes as u64).to_string(),
        _ => "more than an exabyte".into(),
    }
}
