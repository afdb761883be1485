//! Random small networks, and their optima by brute force. It shares no code with the engine.

use sepset_api::{Stream, Table, Var, Variable};

use crate::model::{Chance, Network, Objective, Subnet, Use, Utility};

/// A forest of agents with the running intersection property, or, unless `linked`, any sharing.
///
/// Utilities are small integers, so ties are common.
pub fn network(seed: u64, linked: bool) -> Network {
    let random = &mut Stream::new(seed);
    let agents = 1 + random.below(6);
    let mut parent =
        |agent| (agent > 0 && random.chance(0.9)).then(|| [random.below(agent), agent]);
    let links: Vec<_> = (0..agents).filter_map(&mut parent).collect();
    let variable = |id| {
        let states = (0..[1, 2, 2, 2, 3][random.below(5)]).map(|state| state.to_string());
        Variable::with_states(Var(id), format!("x{id}"), states)
    };
    let variables: Vec<_> = (0..7).map(variable).collect();
    let mut designs = vec![vec![]; agents];
    for variable in &variables {
        let mut holders = vec![random.below(agents)];
        for &[above, below] in &links {
            if (!linked || holders.contains(&above))
                && !holders.contains(&below)
                && random.chance(0.5)
            {
                holders.push(below);
            }
        }
        holders.into_iter().for_each(|agent| designs[agent].push(variable.id));
    }
    let subnets = designs
        .into_iter()
        .enumerate()
        .map(|(i, design)| subnet(i, design, &variables, random))
        .collect();
    let objective = if random.chance(0.5) { Objective::Max } else { Objective::Min };
    Network { objective, variables, subnets, links: linked.then_some(links), ..Network::default() }
}

/// A network without links, in which most pairs of variables share some agent's utility.
pub fn dense(seed: u64) -> Network {
    let (mut network, random) = (network(seed, false), &mut Stream::new(seed).named("dense"));
    let axes: Vec<_> = network.variables.iter().map(|v| (v.id, v.domain.size())).collect();
    for (i, &a) in axes.iter().enumerate() {
        for &b in &axes[..i] {
            let host = random.below(network.subnets.len() + 1);
            let Some(subnet) = network.subnets.get_mut(host) else { continue };
            let table =
                Table::new([a, b], (0..a.1 * b.1).map(|_| random.below(8) as f64).collect());
            subnet.utilities.push(Utility {
                name: format!("pair{i}_{}", b.0.0),
                weight: 1.0,
                table,
            });
            subnet.design.extend([a.0, b.0]);
            subnet.design.sort_unstable();
            subnet.design.dedup();
        }
    }
    network
}

fn subnet(agent: usize, design: Vec<Var>, variables: &[Variable], random: &mut Stream) -> Subnet {
    let mut axes: Vec<_> =
        design.iter().map(|&id| (id, variables[id.0 as usize].domain.size())).collect();
    let ruling = |random: &mut Stream| if random.chance(0.12) { f64::NEG_INFINITY } else { 0.0 };
    let constraints = (0..random.below(3)).map(|_| table(&axes, random, ruling)).collect();
    let mut chance = vec![];
    for id in (0..random.below(4) as u32).map(Var::local) {
        let first = table(&axes, random, |random| random.below(5) as f64 / 4.0);
        let rows = first.cells().iter().flat_map(|&p| [p, 1.0 - p]).collect();
        let table = Table::new(first.axes().chain([(id, 2)]), rows);
        chance.push(Chance {
            variable: Variable::with_states(id, format!("m{agent}_{}", chance.len()), ["y", "n"]),
            table,
        });
        axes.push((id, 2));
    }
    let utilities = (0..random.below(6)).map(|i| Utility {
        name: format!("u{agent}_{i}"),
        weight: random.below(3) as f64,
        table: table(&axes, random, |random| random.below(4) as f64 - 1.0),
    });
    let utilities = utilities.collect();
    Subnet {
        weight: random.below(4) as f64 / 2.0,
        chance,
        constraints,
        utilities,
        ..Subnet::holding(format!("a{agent}"), design)
    }
}

/// A table over two of the axes at most.
fn table(axes: &[(Var, usize)], random: &mut Stream, cell: impl Fn(&mut Stream) -> f64) -> Table {
    let mut axes = axes.to_vec();
    axes.sort_by_cached_key(|_| random.bits());
    axes.truncate([0, 1, 2, 2, 2, 2][random.below(6)]);
    let cells =
        (0..axes.iter().map(|axis| axis.1).product()).map(|_: usize| cell(random)).collect();
    Table::new(axes, cells)
}

/// A design's expected utility, unless it is illegal.
pub fn value(network: &Network, design: &[usize]) -> Option<f64> {
    for (number, limit) in network.limits.iter().enumerate() {
        for entry in 0..limit.size {
            let used = used(network, design, number, entry);
            let is_over = limit.max.as_ref().is_some_and(|max| used > max[entry]);
            if is_over || limit.min.as_ref().is_some_and(|min| used < min[entry]) {
                return None;
            }
        }
    }
    let mut total = 0.0;
    for subnet in &network.subnets {
        for outcome in 0..1_usize << subnet.chance.len() {
            let at = |table: &Table| {
                table.at(|id| match id.is_local() {
                    true => outcome >> (id.0 - Var::local(0).0) & 1,
                    false => design[id.0 as usize],
                })
            };
            if subnet.constraints.iter().any(|constraint| at(constraint) < 0.0) {
                return None;
            }
            let chance: f64 = subnet.chance.iter().map(|node| at(&node.table)).product();
            let utility: f64 = subnet.utilities.iter().map(|u| u.weight * at(&u.table)).sum();
            total += subnet.weight * chance * utility;
        }
    }
    Some(total)
}

/// What a design uses of one entry of a limit.
pub fn used(network: &Network, design: &[usize], limit: usize, entry: usize) -> f64 {
    let uses = network.subnets.iter().flat_map(|subnet| &subnet.uses);
    let position = |id: Var| if id == Use::ENTRY { entry } else { design[id.0 as usize] };
    uses.filter(|part| part.limit == limit).map(|part| part.table.at(position)).sum()
}

/// Every legal design, with its value.
fn legal(network: &Network) -> impl Iterator<Item = (f64, Vec<usize>)> {
    let sizes = || network.variables.iter().map(|variable| variable.domain.size());
    let design = move |mut index: usize| {
        sizes().map(|size| (index % size, index /= size).0).collect::<Vec<_>>()
    };
    (0..sizes().product()).map(design).filter_map(|design| Some((value(network, &design)?, design)))
}

pub fn is_feasible(network: &Network) -> bool {
    legal(network).next().is_some()
}

/// Every legal design with its value, the best first.
pub fn ranked(network: &Network) -> Vec<(f64, Vec<usize>)> {
    let (mut designs, sign): (Vec<_>, _) = (legal(network).collect(), network.objective.sign());
    designs.sort_by(|a, b| (sign * b.0).total_cmp(&(sign * a.0)));
    designs
}

/// The best value of any design, unless none is legal.
pub fn optimum(network: &Network) -> Option<f64> {
    let values = legal(network).map(|(value, _)| value);
    values.reduce(if network.objective == Objective::Max { f64::max } else { f64::min })
}
