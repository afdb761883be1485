//! Making a problem smaller by its hard constraints, before its tables are sized.
//!
//! States that no legal design has are removed, and two variables that a constraint ties one to
//! one become one. The legal designs and their values stay as they were.

use std::collections::{BTreeSet, VecDeque};

use sepset_api::{AgentId, Table, Var, Variable};

use crate::hypertree::Holders;
use crate::model::Network;

/// A smaller problem, with the same numbers for its variables.
pub struct Reduced {
    /// A variable that follows another has one state in it, and no holder.
    pub network: Network,
    /// Each variable that follows another, under that one's number and with its states in step.
    pub followers: Vec<(Var, Variable)>,
    /// The agents whose constraints were used, in order.
    pub implicated: Vec<AgentId>,
}

/// What has become of a variable.
#[derive(Clone)]
struct View {
    /// The variable that stands for it, which may be itself.
    leader: Var,
    /// Its own position for each of the leader's states that are left.
    positions: Vec<usize>,
}

/// The problem with fewer states and variables, unless its constraints allow none to go.
pub fn reduce(network: &Network, holders: &Holders) -> Option<Reduced> {
    let tables = network.subnets.iter().enumerate().flat_map(|(agent, subnet)| {
        let utilities = subnet.utilities.iter().map(|utility| &utility.table);
        subnet.constraints.iter().chain(utilities).map(move |table| (agent, table))
    });
    let hard: Vec<_> = tables.filter(|(_, table)| table.cell_kinds().illegal).collect();
    let mut implicated = BTreeSet::new();
    let view = |(alive, id): (Vec<bool>, u32)| View {
        leader: Var(id),
        positions: (0..alive.len()).filter(|&position| alive[position]).collect(),
    };
    let alive = propagate(network, &hard, &mut implicated);
    let mut views: Vec<View> = alive.into_iter().zip(0..).map(view).collect();
    merge(&mut views, &hard, holders, &mut implicated);
    if implicated.is_empty() {
        return None;
    }

    let (mut smaller, mut followers) = (network.clone(), vec![]);
    for (variable, View { leader, positions }) in smaller.variables.iter_mut().zip(&views) {
        let Variable { id, name, domain } = variable.clone();
        let label = |&position: &usize| domain.label(domain.range().start() + position as i32);
        let kept = Variable::with_states(*leader, name.clone(), positions.iter().map(label));
        if *leader != id {
            *variable = Variable::with_states(id, name, [label(&positions[0])]);
            followers.push((id, kept));
        } else if positions.len() < domain.size() {
            *variable = kept;
        }
    }
    for subnet in &mut smaller.subnets {
        subnet.design.iter_mut().for_each(|id| *id = views[id.0 as usize].leader);
        subnet.design.sort_unstable();
        subnet.design.dedup();
        let utilities = subnet.utilities.iter_mut().map(|utility| &mut utility.table);
        let chance = subnet.chance.iter_mut().map(|node| &mut node.table);
        for table in subnet.constraints.iter_mut().chain(utilities).chain(chance) {
            *table = restrict(table, &views);
        }
    }
    smaller.order = None;
    Some(Reduced { network: smaller, followers, implicated: implicated.into_iter().collect() })
}

/// For each variable, the states that have a legal cell in every table, given those that are left.
fn propagate(
    network: &Network,
    hard: &[(AgentId, &Table)],
    implicated: &mut BTreeSet<AgentId>,
) -> Vec<Vec<bool>> {
    let mut alive: Vec<_> = network.variables.iter().map(|v| vec![true; v.domain.size()]).collect();
    let mut tables_of = vec![vec![]; alive.len()];
    for (number, (_, table)) in hard.iter().enumerate() {
        table.scope().iter().for_each(|id| tables_of[id.0 as usize].push(number));
    }
    let (mut queue, mut is_queued) = (VecDeque::from_iter(0..hard.len()), vec![true; hard.len()]);
    while let Some(number) = queue.pop_front() {
        let (agent, table) = hard[number];
        let supported = supported(table, &alive);
        if supported.iter().any(|states| !states.contains(&true)) {
            // No design is legal, so any one will do for the fleet to find that out.
            implicated.insert(agent);
            return alive
                .iter()
                .map(|states| (0..states.len()).map(|at| at == 0).collect())
                .collect();
        }
        for (&Var(id), states) in table.scope().iter().zip(supported) {
            if states != alive[id as usize] {
                alive[id as usize] = states;
                implicated.insert(agent);
                let others = tables_of[id as usize].iter().copied();
                queue.extend(
                    others.filter(|&other| !std::mem::replace(&mut is_queued[other], true)),
                );
            }
        }
        is_queued[number] = false;
    }
    alive
}

/// For each axis, the positions that lie in a legal cell whose positions are all alive.
fn supported(table: &Table, alive: &[Vec<bool>]) -> Vec<Vec<bool>> {
    let alive: Vec<_> = table.scope().iter().map(|id| &alive[id.0 as usize]).collect();
    let mut supported: Vec<_> = alive.iter().map(|states| vec![false; states.len()]).collect();
    let mut at = vec![0; alive.len()];
    for cell in table.cells() {
        if cell.is_finite() && alive.iter().zip(&at).all(|(states, &position)| states[position]) {
            supported.iter_mut().zip(&at).for_each(|(states, &position)| states[position] = true);
        }
        for (position, states) in at.iter_mut().zip(&alive).rev() {
            *position += 1;
            if *position < states.len() {
                break;
            }
            *position = 0;
        }
    }
    supported
}

/// Has one variable follow another wherever a table pairs their states off.
fn merge(
    views: &mut [View],
    hard: &[(AgentId, &Table)],
    holders: &Holders,
    implicated: &mut BTreeSet<AgentId>,
) {
    let mut groups: Vec<_> = (0..views.len()).map(|id| vec![id]).collect();
    for &(agent, table) in hard.iter().filter(|(_, table)| table.scope().len() == 2) {
        let [mut leader, mut follower] =
            [0, 1].map(|axis| views[table.scope()[axis].0 as usize].leader.0 as usize);
        let size = views[leader].positions.len();
        if leader == follower || size == 1 || size != views[follower].positions.len() {
            continue;
        }
        let table = restrict(table, views);
        let legal = table.cells().iter().enumerate().filter(|(_, cell)| cell.is_finite());
        // After propagation every state has a partner, so none has two if there are no more cells.
        let mut pairs: Vec<_> =
            legal.map(|(at, _)| (at / size, at % size)).take(size + 1).collect();
        if pairs.len() != size {
            continue;
        }
        // A private variable never leads a public one, or it would travel.
        let rank = |id: usize| (holders[id].len() > 1, groups[id].len());
        if rank(follower) > rank(leader) {
            std::mem::swap(&mut leader, &mut follower);
            pairs.iter_mut().for_each(|(first, second)| std::mem::swap(first, second));
            pairs.sort_unstable();
        }
        for id in std::mem::take(&mut groups[follower]) {
            let positions = pairs.iter().map(|&(_, at)| views[id].positions[at]).collect();
            views[id] = View { leader: Var(leader as u32), positions };
            groups[leader].push(id);
        }
        implicated.insert(agent);
    }
}

/// A table over the leaders of its variables, with only the states that are left.
fn restrict(table: &Table, views: &[View]) -> Table {
    // Each new axis, slowest last, with what each of its positions adds to the old cell's index.
    let (mut axes, mut stride) = (Vec::<(Var, Vec<usize>)>::new(), 1);
    for (id, size) in table.axes().rev() {
        let (leader, offsets): (_, Vec<_>) = match id.is_local() {
            true => (id, (0..size).map(|position| position * stride).collect()),
            false => {
                let View { leader, positions } = &views[id.0 as usize];
                (*leader, positions.iter().map(|position| position * stride).collect())
            }
        };
        match axes.iter_mut().find(|(other, _)| *other == leader) {
            Some((_, sums)) => {
                sums.iter_mut().zip(offsets).for_each(|(sum, offset)| *sum += offset)
            }
            None => axes.push((leader, offsets)),
        }
        stride *= size;
    }
    let mut indices = vec![0];
    for (_, offsets) in axes.iter().rev() {
        indices = indices.iter().flat_map(|at| offsets.iter().map(move |by| at + by)).collect();
    }
    let cells = indices.into_iter().map(|at| table.cells()[at]).collect();
    Table::new(axes.iter().rev().map(|(id, offsets)| (*id, offsets.len())), cells)
}
