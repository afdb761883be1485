//! Laying a problem out for search: who owns what, which links there are, and how much to do.

mod effort;
mod routing;

use std::collections::BTreeMap;
use std::sync::Arc;

use effort::{Needs, Proofs};
use routing::Routing;
use sepset_api::engine::Strategy;
use sepset_api::{
    AgentId, Interface, Limits, Link, Place, Refusal, Rows, Table, Topology, Var, Variable,
};

use super::scale::{self, best_cell};
use super::schedule::{Algorithm, Effort};
use super::{SearchPart, SearchRules, Sum};
use crate::hypertree::{Holders, Hypertree, breadth_first};
use crate::methods::pass::Branches;
use crate::model::{Network, Part, Rules};
use crate::sizes::Own;
use crate::{Design, Request, expectation};

/// The name of the variable that numbers the replicas.
const REPLICA: &str = "(replica)";

/// A fleet that searches. `tree` is the hypertree on which it looks for proofs, if there is room.
pub fn plan(
    network: Network,
    (holders, own, tree): (Holders, Own, Hypertree),
    request: &Request,
    limits: &Limits,
) -> Result<Design, Refusal> {
    check_sizes(&network.variables)?;
    let algorithm = request.algorithm.unwrap_or(Algorithm::Anneal);
    let tables =
        network.subnets.iter().map(|subnet| expectation::tables(subnet, network.objective));
    let tables: Vec<Vec<Table>> = tables.collect::<Result<_, _>>().map_err(Refusal::new)?;
    let all: Vec<_> = tables.iter().flatten().collect();
    let (scale, rounding, finest_cost) = scale::measure(&all, network.variables.len());
    let owners = network.owners.clone().unwrap_or_else(|| tree.choosers(&holders));

    let routing = Routing::new(&network, &tables, (&holders, &owners), &tree);
    let needs = Needs::new(&tables, &routing);
    let replicas = needs.replicas(algorithm, limits)?;
    let proofs = (algorithm == Algorithm::Anneal)
        .then(|| Proofs::new(own, &tree, &holders, &routing, limits, needs.bytes(replicas)))
        .flatten();
    let effort = Effort {
        algorithm,
        rounds: request.rounds.unwrap_or(needs.rounds(algorithm)),
        endless: limits.time.is_some() && request.rounds.is_none(),
        coldest: finest_cost / scale.unit,
        tightening_sweeps: needs.tightening_sweeps(),
        passes: proofs.as_ref().map(|proofs| proofs.passes),
    };

    let replica = Var(network.variables.len() as u32);
    let numbering = (algorithm == Algorithm::Anneal)
        .then(|| Variable::integer(replica, REPLICA, 0..=replicas as i32 - 1));
    let topology = topology(&network, &routing, (&tree, proofs.as_ref()), numbering);
    let roots = (0..tree.places.len()).filter(|&agent| tree.places[agent].parent.is_none());
    let tally = breadth_first(tree.places.len(), &topology.ends(), roots);

    let is_public = |id: &Var| routing.holders[id.0 as usize].len() > 1 && routing.is_routed(*id);
    let public = network.variables.iter().filter(|variable| is_public(&variable.id));
    let held = network.subnets.iter().map(|subnet| subnet.design.iter().copied().filter(is_public));
    let has_private = public.clone().count() < network.variables.len();
    let search = SearchRules {
        effort,
        rounding,
        ideals: ideals(&tables, &tally),
        held: held.map(Iterator::collect).collect(),
        has_given_links: network.links.is_some(),
        has_private,
    };
    let rules = Rules {
        search: Some(Arc::new(search)),
        ..Rules::new(&network, &tally, public.cloned().collect())
    };

    let agents = network.subnets.len();
    let mut branches = match &proofs {
        Some(proofs) => Branches::of_fleet(&network.variables, &tree, &proofs.interfaces),
        None => vec![Branches::default(); agents],
    };
    let Routing { routes, known, common, colours, depth, holders } = routing;
    let parts = routes.into_iter().zip(known).zip(tally).enumerate();
    let parts = parts.map(|(agent, ((routes, known), tally))| {
        let place = if proofs.is_some() { tree.places[agent].clone() } else { Place::default() };
        let search = SearchPart {
            replicas,
            replica,
            scale,
            common: common[agent],
            known: known.iter().map(|table| scale.relative(table)).collect(),
            routes,
            colours,
            depth,
            tally,
            branches: std::mem::take(&mut branches[agent]),
            gives_share: has_private,
        };
        let strategy = proofs.as_ref().map(|proofs| proofs.estimate.agents[agent].0.clone());
        let subnet = network.subnets[agent].clone();
        Arc::new(Part {
            variables: network.variables_of(&subnet),
            subnet,
            objective: network.objective,
            place,
            strategy: strategy.unwrap_or_else(Strategy::default),
            quick: needs.is_quick(agent, replicas),
            search: Some(Arc::new(search)),
            graph_memory: None,
            pruning: None,
            analysis: None,
            prices: None,
            sealed: None,
            is_party: false,
        })
    });
    let parts = parts.collect();
    let proof_bytes = |agent| proofs.as_ref().map_or(0, |proofs| proofs.bytes_of(agent));
    let memories: Vec<_> =
        (0..agents).map(|a| needs.bytes_of(a, replicas) + proof_bytes(a)).collect();
    let largest = proofs.as_ref().map(|proofs| proofs.estimate.largest());
    Ok(Design {
        largest: largest.map(|(agent, sizes)| (agent, sizes.clone())).unwrap_or_default(),
        memory: needs.bytes(replicas) + proofs.as_ref().map_or(0, Proofs::bytes),
        memories,
        name: network.name,
        variables: network.variables,
        holders,
        owners,
        leaders: vec![],
        topology,
        rules: Arc::new(rules),
        parts,
    })
}

fn check_sizes(variables: &[Variable]) -> Result<(), Refusal> {
    let Some(large) = variables.iter().find(|v| v.domain.size() > Rows::MOST_VALUES) else {
        return Ok(());
    };
    let (name, most) = (&large.name, Rows::MOST_VALUES);
    let cause = format!("`{name}` has more than {most} states, which is too many for a search");
    Err(Refusal::new(cause).hint("take coarser steps, or split it into two variables"))
}

/// The links that the routes and the hypertree need, and any others that the scenario gives.
fn topology(
    network: &Network,
    routing: &Routing,
    (tree, proofs): (&Hypertree, Option<&Proofs>),
    replica: Option<Variable>,
) -> Topology {
    let mut carried = BTreeMap::<[AgentId; 2], Vec<Var>>::new();
    let mut carry = |a: AgentId, b: AgentId, variables: &[Var]| {
        carried.entry([a.min(b), a.max(b)]).or_default().extend(variables);
    };
    network.links.iter().flatten().for_each(|&[a, b]| carry(a, b, &[]));
    for (agent, routes) in routing.routes.iter().enumerate() {
        for route in routes {
            route.up.iter().for_each(|hop| carry(agent, hop.agent, &[route.variable]));
        }
        if let Some((proofs, parent)) = proofs.zip(tree.places[agent].parent) {
            carry(agent, parent, &proofs.interfaces[agent]);
        }
    }
    let link = |([a, b], ids): ([AgentId; 2], Vec<Var>)| {
        let variables = ids.iter().map(|id| network.variables[id.0 as usize].clone());
        Link::between(a, b, Interface::new(variables.chain(replica.clone())))
    };
    let agents = network.subnets.iter().map(|subnet| subnet.name.clone()).collect();
    Topology { agents, links: carried.into_iter().map(link).collect() }
}

/// For each root, in order, the sum of the best cells of all the tables in its tree.
fn ideals(tables: &[Vec<Table>], places: &[Place]) -> Vec<Sum> {
    let roots = (0..places.len()).filter(|&agent| places[agent].parent.is_none());
    let ideal = |root: AgentId| {
        let (mut open, mut cells) = (vec![root], vec![]);
        while let Some(agent) = open.pop() {
            let Place { children, .. } = &places[agent];
            open.extend(children);
            cells.extend(tables[agent].iter().map(best_cell));
        }
        Sum::of(cells.into_iter())
    };
    roots.map(ideal).collect()
}
