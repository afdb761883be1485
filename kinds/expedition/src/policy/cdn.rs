//! One agent's subnet in the paper's collaborative design network.
//!
//! Its design variables are its own plan and its neighbours'. Its utility is what it expects
//! alone, plus the difference that each neighbour makes to its own reward. So a chain A–B–C
//! maximises V(A,B) + V(B,C) − V(B), and no table is over more than two plans.

use multiversion::multiversion;
use sepset_api::{AgentId, Exchange, Place, Table};

use super::adjustment::{Ties, cohesion, ends, separation};
use super::forecast::{Arrivals, Excess};
use super::{Part, plan_of};
use crate::model::{Cell, Observation, Plan};

/// The table for each neighbour, kept only so that long horizons need not allocate in each round.
#[derive(Default)]
pub struct Subnet(Vec<(AgentId, Table)>);

/// A site that the agent can reach, and its chances there.
struct ReachableSite {
    at: Cell,
    excess: Excess,
    arrivals: Arrivals,
}

impl Subnet {
    /// Tables whose sum is the agent's utility. A neighbour that is out of reach is left out.
    pub fn tables(
        &mut self,
        part: &Part,
        place: &Place,
        observation: &Observation,
        ties: &Ties,
        exchange: &Exchange,
    ) -> Vec<Table> {
        let (seat, plans) = (exchange.seat(), Plan::count(part.horizon));
        let axis = |agent: AgentId| (plan_of(agent), plans);
        if self.0.is_empty() {
            let blank = |peer| Table::new([seat.id, peer].map(axis), vec![0.0; plans * plans]);
            let mut peers: Vec<_> = place.parent.iter().chain(&place.children).copied().collect();
            peers.sort_unstable();
            self.0 = peers.into_iter().map(|peer| (peer, blank(peer))).collect();
        }
        let sites = part.sites_in_reach(&observation.sites, &[observation.at]);
        let reachable: Vec<_> = (sites.iter())
            .map(|site| ReachableSite {
                at: site.at,
                excess: Excess::of(site, &part.field),
                arrivals: Arrivals::new(&part.field, observation.at, site.at, part.horizon),
            })
            .collect();
        let own_ends = ends(part, observation.at);
        let mut own = solo(part, &reachable);
        own.iter_mut()
            .zip(separation(part, observation, &own_ends))
            .for_each(|(v, more)| *v += more);
        ties.split(seat.id, &mut own);

        let mut tables = vec![Table::new([axis(seat.id)], own)];
        let reaches = |peer| match exchange.tree() {
            Some(tree) => tree.reachable.contains(peer),
            None => seat.port(peer).is_some_and(|port| exchange.is_up(port)),
        };
        for &mut (peer, ref mut table) in &mut self.0 {
            let Some(mate) = observation.position(peer).filter(|_| reaches(peer)) else { continue };
            // A link's adjustment counts once, so only one of its ends has it.
            let ends = (seat.id < peer).then(|| (&own_ends[..], ends(part, mate)));
            let ends = ends.as_ref().map(|(own, mate)| [*own, mate]);
            write_interaction(part, &reachable, mate, ends, table.cells_mut());
            tables.push(table.clone());
        }
        tables
    }
}

/// What each plan earns if nobody else comes.
fn solo(part: &Part, reachable: &[ReachableSite]) -> Vec<f64> {
    (1..=part.horizon).fold(vec![0.0], |shorter, length| {
        let last =
            |plan| reachable.iter().map(move |p| p.excess.u * p.arrivals.first(length)[plan]);
        (0..5 * shorter.len()).map(|plan| shorter[plan / 5] + last(plan).sum::<f64>()).collect()
    })
}

/// Writes what a mate's plan adds to the agent's own reward, with a row for each own plan.
///
/// What is earned by an action depends only on the moves up to it. So the table grows a move at a
/// time, and only the last move's terms cost a pass over all of it.
fn write_interaction(
    part: &Part,
    reachable: &[ReachableSite],
    mate: Cell,
    ends: Option<[&[Cell]; 2]>,
    cells: &mut [f64],
) {
    let shared = reachable.iter().filter(|site| part.reaches(mate, site.at));
    let shared: Vec<_> =
        shared.map(|p| (p, Arrivals::new(&part.field, mate, p.at, part.horizon))).collect();
    let terms = |length: u32| -> Vec<Term> {
        let met = shared.iter().filter(|(p, _)| mate.distance(p.at) <= length as i32);
        met.map(|(ReachableSite { excess, arrivals, .. }, theirs)| {
            // Coming together turns `u` into `b`; coming earlier leaves nothing.
            let change = |(first, never): (&f64, &f64)| excess.b * first - excess.u * (1.0 - never);
            let chances = theirs.first(length).iter().zip(theirs.never(length));
            Term { chance: arrivals.first(length), change: chances.map(change).collect() }
        })
        .collect()
    };
    let shorter = (1..part.horizon).fold(vec![0.0], |shorter, length| {
        let mut longer = vec![0.0; 25 * shorter.len()];
        lengthen(&shorter, &terms(length), None, &mut longer);
        longer
    });
    lengthen(&shorter, &terms(part.horizon), ends, cells);
}

/// One site at one action: an outer product over the two agents' plans.
struct Term<'a> {
    chance: &'a [f64],
    change: Vec<f64>,
}

/// Writes the square table over plans that are one move longer than those of `shorter`.
#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn lengthen(shorter: &[f64], terms: &[Term<'_>], ends: Option<[&[Cell]; 2]>, longer: &mut [f64]) {
    let plans = longer.len().isqrt();
    let mut so_far = vec![0.0; plans];
    for (own, row) in longer.chunks_exact_mut(plans).enumerate() {
        if own % 5 == 0 {
            let prefixes = &shorter[own / 5 * (plans / 5)..];
            so_far.chunks_exact_mut(5).zip(prefixes).for_each(|(same, &value)| same.fill(value));
        }
        row.copy_from_slice(&so_far);
        for term in terms.iter().filter(|term| term.chance[own] != 0.0) {
            let chance = term.chance[own];
            for (cell, change) in row.iter_mut().zip(&term.change) {
                *cell += chance * change;
            }
        }
        if let Some([own_ends, mate_ends]) = ends {
            let end = own_ends[own];
            for (cell, &other) in row.iter_mut().zip(mate_ends) {
                *cell += cohesion(end, other);
            }
        }
    }
}
