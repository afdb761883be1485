//! Planning a sealed solve from shapes alone, and refusing one that is too large.

use std::sync::Arc;

use bytesize::ByteSize;
use sepset_api::engine::{Axes, Buckets, Factor, Sizes, Strategy, cells};
use sepset_api::{AgentId, Limits, Refusal, Var, Wave};

use super::allowance::{ALLOWANCE, Allowance, OwnAllowance};
use super::circuit::{Child, Circuit, size};
use super::cost::{self, Extent};
use super::fixed::Scale;
use super::schedule::Schedule;
use super::{SealedPart, SealedRules};
use crate::Design;
use crate::hypertree::Hypertree;
use crate::model::Network;
use crate::plan::Layout;
use crate::sizes::{self, table_size};

/// The most matches at one agent. They take some minutes, and 80 GB of traffic.
const MOST_MATCHES: f64 = (1_u64 << 28) as f64;

/// The most cells in one agent's tables, whatever the memory.
const MOST_CELLS: f64 = (1_u64 << 32) as f64;

/// The most states of a public variable. One row of its tournament must fit in a message.
const MOST_STATES: usize = 1 << 19;

/// An agent with fewer bytes of tables and masks than this answers within some milliseconds.
const QUICK: u64 = 8 << 20;

const SMALLER: &str = "share fewer variables or states, count a limit in larger units, or list \
                       `scopes` in a manifest; open tables can be far larger";

/// The sets of public variables that may meet in one agent's tables, as a manifest has them.
pub type Scopes = Vec<Vec<Var>>;

/// Who makes a plan.
#[derive(Clone, Copy)]
pub enum Planner<'a> {
    /// It has every subnet, and runs them all.
    Launcher,
    /// A party, which has at most its own subnet, and knows each agent's scopes.
    Party(Option<AgentId>, &'a [Scopes]),
}

/// What an agent does in the clear: maximising its private variables out.
struct Private {
    strategy: Strategy,
    bytes: f64,
    /// The shapes that are left.
    shapes: Vec<Axes>,
}

pub fn plan(
    network: Network,
    layout: Layout,
    planner: Planner,
    limits: &Limits,
) -> Result<Design, Refusal> {
    let Layout { holders, own, tree, estimate, .. } = layout;
    let interfaces = sizes::interfaces(&tree, &holders, limits)?;
    let mut is_public = vec![false; network.variables.len()];
    interfaces.iter().flatten().for_each(|id| is_public[id.0 as usize] = true);
    let allowance = Allowance::of(&network)?;

    let (mut circuits, mut privates, mut allowances) = (vec![], vec![], vec![]);
    for (agent, (place, mut shapes)) in tree.places.iter().zip(own.shapes).enumerate() {
        let (is_root, children) = (place.parent.is_none(), &place.children);
        let partner = place.parent.or(children.first().copied());
        let (own_allowance, remainders) =
            allowance.as_ref().map(|limit| limit.divide(is_root, children.len())).unzip();
        shapes.extend(own_allowance.map(|own| own.axes(&network.subnets[agent])));
        let stays = |id: Var| partner.is_some() && (id >= ALLOWANCE || is_public[id.0 as usize]);
        let private = Private::new(shapes, stays)?;
        let own = match planner {
            Planner::Launcher => private.shapes.clone(),
            Planner::Party(_, scopes) => {
                let own_allowance = own_allowance.filter(|_| partner.is_some());
                declared(&network, agent, &scopes[agent], own_allowance, &private.shapes)?
            }
        };
        let child = |(index, &agent): (usize, _)| Child {
            agent,
            cells: 0,
            remainder: remainders.as_ref().map(|all| all[index]),
        };
        let children = children.iter().enumerate().map(child).collect();
        let keeps_slack = allowance.as_ref().is_some_and(Allowance::is_upper_bound);
        let circuit =
            Circuit { agent, partner, is_root, keeps_slack, own, children, ..Circuit::default() };
        circuits.push(circuit);
        privates.push(private);
        allowances.push(own_allowance);
    }
    let scale = Scale::new(circuits.iter().map(|circuit| circuit.own.len()).sum());
    network.subnets.iter().try_for_each(|subnet| scale.admit(subnet))?;
    record(&mut circuits, &network, &tree, planner, limits)?;
    let mut memories: Vec<_> = privates.iter().map(|private| private.bytes as u64).collect();
    schedule(&mut circuits, &tree, &mut memories);
    let memory = admit_memory(&network, &memories, planner, limits)?;

    let rules = SealedRules { scale, circuits: circuits.into_iter().map(Arc::new).collect() };
    let mut design = Design::divide(network, holders, tree, &interfaces, estimate);
    for (agent, (private, partnered)) in privates.into_iter().zip(rules.partnered()).enumerate() {
        let (circuit, allowance) = (rules.circuits[agent].clone(), allowances[agent]);
        let part = Arc::make_mut(&mut design.parts[agent]);
        part.sealed = Some(Arc::new(SealedPart { scale, circuit, partnered, allowance }));
        (part.strategy, part.quick) = (private.strategy, part.quick && memories[agent] < QUICK);
    }
    if let Some(allowance) = allowance {
        design.carry([allowance.variable()])?;
    }
    let largest = rules.circuits.iter().map(|circuit| (circuit.agent, Extent::of(circuit).largest));
    if let Some((agent, (largest, width))) = largest.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) {
        design.largest = (agent, Sizes { largest, width, ..Sizes::default() });
    }
    (design.memory, design.memories) = (memory, memories);
    // Sums in fixed point need no margin for rounding, which would show how large the numbers are.
    let public = Arc::make_mut(&mut design.rules);
    (public.sealed, public.tie_margin) = (Some(Arc::new(rules)), 0.0);
    Ok(design)
}

impl Private {
    fn new(mut shapes: Vec<Axes>, stays: impl Fn(Var) -> bool) -> Result<Self, Refusal> {
        let (mut buckets, mut sizes) = (Buckets::default(), Sizes::default());
        let given: f64 = shapes.iter().map(|axes| cells(axes.axes())).sum();
        // Even an agent with no tables hands a number up.
        shapes.push(Axes::new());
        buckets
            .eliminate(&mut sizes, &mut shapes, stays, &Strategy::default())
            .map_err(Refusal::new)?;
        let order = buckets.iter().map(|((id, _), _)| id).collect();
        let strategy = Strategy { order, check_numbers: true, ..Strategy::default() };
        Ok(Self { strategy, bytes: size_of::<f64>() as f64 * (given + sizes.cells), shapes })
    }
}

/// The shapes that a manifest gives an agent's own tables. They must cover those that it has.
fn declared(
    network: &Network,
    agent: AgentId,
    scopes: &Scopes,
    allowance: Option<OwnAllowance>,
    actual: &[Axes],
) -> Result<Vec<Axes>, Refusal> {
    let variable = |id: Var| &network.variables[id.0 as usize];
    let shape = |scope: &Vec<Var>| -> Axes {
        let axes = scope.iter().map(|&id| (id, variable(id).domain.size()));
        axes.filter(|&(_, states)| states > 1).collect()
    };
    let mut shapes: Vec<Axes> = scopes.iter().map(shape).collect();
    if shapes.is_empty() {
        shapes.push(Axes::new());
    }
    shapes[0].extend(allowance.map(|own| own.axis));
    let Some(uncovered) = actual.iter().find(|axes| !shapes.iter().any(|of| covers(of, *axes)))
    else {
        return Ok(shapes);
    };
    let public = uncovered.iter().filter(|axis| axis.0 < ALLOWANCE);
    let names: Vec<_> = public.map(|axis| &*variable(axis.0).name).collect();
    let which = if names.len() < uncovered.len() { "the first" } else { "one" };
    let name = &network.subnets[agent].name;
    let cause = format!(
        "the subnet of `{name}` needs {which} of its `scopes` to have all of [{}]",
        names.join(", ")
    );
    Err(Refusal::new(cause).hint("have every party's manifest list that scope, or no `scopes`"))
}

pub fn covers(shape: &Axes, table: &impl Factor) -> bool {
    table.axes().all(|axis| shape.contains(&axis))
}

/// Records each agent's elimination, from the leaves up.
fn record(
    circuits: &mut [Circuit],
    network: &Network,
    tree: &Hypertree,
    planner: Planner,
    limits: &Limits,
) -> Result<(), Refusal> {
    let mut results: Vec<Vec<Axes>> = vec![vec![]; circuits.len()];
    for agent in tree.upwards() {
        let circuit = &mut circuits[agent];
        let mut handed = vec![];
        for child in &mut circuit.children {
            child.cells = results[child.agent].iter().map(size).sum();
            handed.push(std::mem::take(&mut results[child.agent]));
        }
        let mut strategy = Strategy::default();
        if let (Some(ranks), Planner::Launcher) = (&tree.ranks, planner) {
            let named = handed.iter().flatten().chain(&circuit.own).flatten().map(|axis| axis.0);
            strategy.order = named.filter(|&id| id < ALLOWANCE).collect();
            strategy.order.sort_unstable_by_key(|id| ranks[id.0 as usize]);
            strategy.order.dedup();
        }
        let keep =
            |id: Var| id == ALLOWANCE || id < ALLOWANCE && tree.sites[id.0 as usize] != Some(agent);
        circuit.record(&handed, keep, &strategy).map_err(Refusal::new)?;
        admit(Extent::of(circuit), limits).map_err(|excess| {
            let name = &network.subnets[agent].name;
            Refusal::new(format!("the problem is too large to seal: agent `{name}` {excess}"))
                .hint(SMALLER)
        })?;
        results[agent] = circuit.results.iter().map(|view| view.axes.clone()).collect();
    }
    Ok(())
}

fn admit(extent: Extent, limits: &Limits) -> Result<(), String> {
    let Extent { matches, cells, largest: (largest, width), states } = extent;
    let table = table_size(largest, width);
    if matches > MOST_MATCHES {
        Err(format!("would play {matches:.1e} matches, and the most is {MOST_MATCHES:.1e}"))
    } else if states > MOST_STATES {
        Err(format!("would choose among {states} states, and the most is {MOST_STATES}"))
    } else if cells > MOST_CELLS {
        Err(format!("would make {table}"))
    } else if let Some(cap) = limits.max_cells.filter(|&cap| largest > cap as f64) {
        Err(format!("would make {table}; --max-cells allows {cap}"))
    } else {
        Ok(())
    }
}

/// Gives each circuit its waves, and adds its memory to that of both its sides.
fn schedule(circuits: &mut [Circuit], tree: &Hypertree, memories: &mut [u64]) {
    // For each circuit, the wave after its collect and the length of its distribute.
    let mut spans = vec![(0, 0); circuits.len()];
    let upwards = tree.upwards();
    for &agent in &upwards {
        let circuit = &mut circuits[agent];
        let schedule = Schedule::new(circuit);
        circuit.collect =
            circuit.children.iter().map(|child| spans[child.agent].0).fold(0, Wave::max);
        let lengths = [schedule.collect().count(), schedule.distribute().count()];
        spans[agent] = (circuit.collect + lengths[0] as Wave, lengths[1] as Wave);
        let bytes = cost::memory(circuit, &schedule);
        for side in [agent].into_iter().chain(circuit.partner) {
            memories[side] = memories[side].saturating_add(bytes);
        }
    }
    for &agent in upwards.iter().rev() {
        circuits[agent].distribute = match tree.places[agent].parent {
            None => spans[agent].0,
            Some(parent) => circuits[parent].distribute + spans[parent].1,
        };
    }
}

/// The bytes that the planner's machine needs, unless they pass its limit.
fn admit_memory(
    network: &Network,
    memories: &[u64],
    planner: Planner,
    limits: &Limits,
) -> Result<u64, Refusal> {
    let (who, bytes) = match planner {
        Planner::Launcher => ("the fleet", memories.iter().copied().fold(0, u64::saturating_add)),
        Planner::Party(Some(agent), _) => (&*network.subnets[agent].name, memories[agent]),
        Planner::Party(None, _) => return Ok(0),
    };
    if bytes <= limits.memory {
        return Ok(bytes);
    }
    let (needed, memory) = (ByteSize(bytes), ByteSize(limits.memory));
    let cause = format!(
        "the problem is too large to seal: {who} needs {needed} for tables and masks, and \
         --memory allows {memory}"
    );
    Err(Refusal::new(cause).hint(SMALLER))
}
