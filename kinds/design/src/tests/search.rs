//! Search against brute force: every value is true, every bound valid and every proof right.

use std::time::Duration;

use sepset_api::{FaultKind, Length, Links, Party, Period, Scenario, Stream, Table, Timing};

use super::*;
use crate::methods::search::Algorithm;
use crate::model::{Objective, Subnet, Utility};

/// A problem of eight variables, with tables over up to three, constraints and hard equalities.
///
/// By its seed it is a DCOP, a DCOP with private tables, or a design network.
pub fn tangled(seed: u64) -> Network {
    let random = &mut Stream::new(seed).named("tangled");
    let variable = |id| Variable::with_states(Var(id), format!("x{id}"), ["0", "1", "2"]);
    let variables: Vec<_> = (0..8).map(variable).collect();
    let agents = 1 + random.below(8);
    let owners: Vec<_> = variables.iter().map(|_| random.below(agents)).collect();
    let subnet = |agent| {
        let design = variables.iter().map(|v| v.id).filter(|id| owners[id.0 as usize] == agent);
        Subnet::holding(format!("a{agent}"), design.collect())
    };
    let mut subnets: Vec<_> = (0..agents).map(subnet).collect();
    let tightness = 0.55 * random.unit();
    let step = [1.0, 0.125][random.below(2)];
    for number in 0..24 {
        let mut scope: Vec<_> = variables.iter().map(|variable| (variable.id, 3)).collect();
        scope.sort_by_cached_key(|_| random.bits());
        scope.truncate([1, 2, 2, 2, 2, 3][random.below(6)]);
        let host = &mut subnets[owners[scope[0].0.0 as usize]];
        host.design.extend(scope.iter().map(|axis| axis.0));
        let (cells, turn) = (0..3_usize.pow(scope.len() as u32), random.below(3));
        let legal = |is_legal| if is_legal { 0.0 } else { f64::NEG_INFINITY };
        if scope.len() == 2 && random.chance(0.05) {
            let cells = cells.map(|cell| legal((cell / 3 + turn) % 3 == cell % 3));
            host.constraints.push(Table::new(scope, cells.collect()));
        } else if random.chance(0.35) {
            let cells = cells.map(|_| legal(!random.chance(tightness)));
            host.constraints.push(Table::new(scope, cells.collect()));
        } else {
            let table = Table::new(scope, cells.map(|_| step * random.below(20) as f64).collect());
            host.utilities.push(Utility { name: format!("u{number}"), weight: 1.0, table });
        }
    }
    for subnet in &mut subnets {
        subnet.design.sort_unstable();
        subnet.design.dedup();
    }
    Network {
        objective: [Objective::Max, Objective::Min][random.below(2)],
        variables,
        owners: (seed % 3 < 2).then_some(owners),
        private: (0..agents).filter(|agent| seed % 3 == 1 && agent % 2 == 0).collect(),
        subnets,
        ..oracle::network(seed, false)
    }
}

fn searching(network: &Network, algorithm: Algorithm, rounds: u32, cells: u64) -> Option<Design> {
    let request =
        Request { algorithm: Some(algorithm), rounds: Some(rounds), ..Request::default() };
    let limits = Limits { max_cells: Some(cells), ..Limits::default() };
    // A utility with many design ancestors may pass the cap, and cannot be split.
    Design::requested(network.clone(), &request, &limits).ok()
}

/// Holds a verdict to brute force, and returns its status.
fn assert_sound(network: &Network, outcome: &Outcome, seed: u64) -> Status {
    let (Verdict { status, value, detail }, optimum) = (&outcome.verdict, oracle::optimum(network));
    if let (Some(bound), Some(optimum)) = (detail.get("bound"), optimum) {
        let excess = network.objective.sign() * (bound.as_f64().unwrap() - optimum);
        assert!(excess >= 0.0, "seed {seed}: the bound {bound} is beyond {optimum}");
    }
    match status {
        Status::Bounded | Status::Optimal => {
            assert!(value.is_some() && *value == worth(network, outcome), "seed {seed}");
            assert!(*status == Status::Bounded || *value == optimum, "seed {seed}");
        }
        Status::Infeasible => {
            let (mut named, conflict) = (network.clone(), detail["conflict"].as_array().unwrap());
            named.subnets.retain(|subnet| conflict.contains(&subnet.name.as_str().into()));
            assert_eq!(oracle::optimum(&named), None, "seed {seed}");
        }
        _ => assert_eq!(*value, None, "seed {seed}"),
    }
    *status
}

fn count(statuses: &[Status], status: Status) -> usize {
    statuses.iter().filter(|&&other| other == status).count()
}

#[test]
fn a_search_with_room_for_its_rows_proves_its_answer() {
    let mut statuses = vec![];
    for seed in 0..60 {
        let network = tangled(seed);
        let mut design = searching(&network, Algorithm::Anneal, 1, 27).unwrap();
        // Tables stay split, so the proof is the pruning's.
        crate::methods::search::tests::allow_rows(&mut design, 10_000);
        statuses.push(assert_sound(&network, &run(&design), seed));
    }
    let (optimal, infeasible) =
        (count(&statuses, Status::Optimal), count(&statuses, Status::Infeasible));
    assert!(optimal + infeasible == 60 && optimal > 20 && infeasible > 3, "{statuses:?}");
}

#[test]
fn a_search_that_runs_out_of_rows_brackets_the_optimum() {
    let mut statuses = vec![];
    for seed in 0..120 {
        let network = tangled(seed);
        let mut design = searching(&network, Algorithm::Anneal, 1, 27).unwrap();
        crate::methods::search::tests::allow_rows(&mut design, 1 + seed as usize % 2);
        statuses.push(assert_sound(&network, &run(&design), seed));
    }
    assert!(count(&statuses, Status::Bounded) >= 5, "{statuses:?}");
}

#[test]
fn a_search_keeps_to_given_links_and_sums_out_chance() {
    for seed in 0..150 {
        let network = oracle::network(seed, true);
        let Some(design) = searching(&network, Algorithm::Anneal, 2, 64) else { continue };
        let mut given = network.links.clone().unwrap();
        given.sort_unstable();
        assert_eq!(design.topology.ends(), given, "seed {seed}");
        assert!(design.rules.public.iter().all(|v| design.holders[v.id.0 as usize].len() > 1));
        assert_ne!(assert_sound(&network, &run(&design), seed), Status::Incomplete, "seed {seed}");
    }
}

#[test]
fn where_variables_are_private_the_shares_add_up_to_the_value() {
    let mut checked = 0;
    for seed in 0..60 {
        let algorithm = [Algorithm::Anneal, Algorithm::Dsa][seed as usize % 2];
        let Some(design) = searching(&oracle::network(seed, true), algorithm, 4, 27) else {
            continue;
        };
        let has_private = design.rules.public.len() < design.variables.len();
        if let Some(value) = run(&design).verdict.value.filter(|_| has_private) {
            assert_eq!(sum_of_shares(&design), Some(value), "seed {seed}");
            checked += 1;
        }
    }
    assert!(checked > 10, "{checked}");
}

#[test]
fn a_private_table_stays_with_its_holder() {
    for seed in (0..30).filter(|seed| seed % 3 > 0) {
        let mut network = tangled(seed);
        network.private = (0..network.subnets.len()).collect();
        for part in &searching(&network, Algorithm::Anneal, 1, 1000).unwrap().parts {
            let known = &serde_json::to_value(part).unwrap()["search"]["known"];
            assert_eq!(known.as_array().unwrap().len(), 0, "seed {seed}");
        }
    }
}

#[test]
fn the_baselines_give_true_values_and_beat_their_random_start() {
    for algorithm in [Algorithm::Dsa, Algorithm::Mgm, Algorithm::MaxSum] {
        let mut legal = [0, 0];
        for seed in 0..30 {
            let network = tangled(seed);
            for (rounds, legal) in [1, 40].into_iter().zip(&mut legal) {
                let outcome = run(&searching(&network, algorithm, rounds, 1000).unwrap());
                assert_sound(&network, &outcome, seed);
                *legal += usize::from(outcome.verdict.value.is_some());
            }
        }
        assert!(legal[1] > legal[0] && legal[1] >= 15, "{algorithm:?}: {legal:?}");
    }
}

/// Runs a fleet's actors while messages are lost for good, links fail and processes restart.
pub fn random_faults(design: Design, seed: u64) -> Outcome {
    let random = &mut Stream::new(seed).named("faults");
    let (agents, steps) = (design.parts.len(), if design.is_anytime() { 8 } else { 1 });
    let mut faults = match random.below(3) {
        0 if steps > 1 => vec![FaultKind::Outage(0.05.into(), Links::PEERS).always()],
        1 => vec![
            FaultKind::Loss(0.002.into(), Links::PEERS).always(),
            FaultKind::BestEffort.always(),
        ],
        _ => vec![],
    };
    for _ in 0..random.below(3) {
        let agent = Party::Agent(random.below(agents));
        let kinds =
            [FaultKind::Kill(agent), FaultKind::Pause(agent), FaultKind::Kill(Party::Coordinator)];
        let length = Length::Time(Duration::from_millis([1, 15_000][random.below(2)]));
        let after = Duration::from_micros(random.below(5000) as u64);
        let period = Period { after, ..Period::new(random.below(steps) as u32, length) };
        faults.push(kinds[random.below(3)].clone().during(period));
    }
    let scenario = faults.into_iter().fold(Scenario::new(design), Scenario::with_fault);
    let outcome = scenario.fleet(seed).unwrap().simulate(&Timing::default()).unwrap();
    assert!(outcome.failed_processes.is_empty(), "seed {seed}: {:?}", outcome.failed_processes);
    outcome
}

#[test]
fn no_fault_makes_a_value_a_bound_or_a_proof_false() {
    let mut statuses = vec![];
    let seeds = std::env::var("SEPSET_SEEDS").map_or(240, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let network = if seed % 5 == 0 { oracle::network(seed, true) } else { tangled(seed) };
        let baselines = [Algorithm::Dsa, Algorithm::Mgm, Algorithm::MaxSum];
        let algorithm = baselines.get(seed as usize % 8).copied().unwrap_or(Algorithm::Anneal);
        let Some(mut design) = searching(&network, algorithm, 5, 27) else { continue };
        if algorithm == Algorithm::Anneal && seed % 7 < 4 {
            crate::methods::search::tests::allow_rows(&mut design, [1, 1000][seed as usize % 2]);
        }
        let outcome = random_faults(design, seed);
        let status = assert_sound(&network, &outcome, seed);
        statuses.extend((!outcome.degraded.is_empty()).then_some(status));
    }
    let counts =
        [Status::Optimal, Status::Bounded, Status::Infeasible].map(|it| count(&statuses, it));
    assert!(counts[0] >= 10 && counts[1] >= 10 && counts[2] >= 1, "degraded runs: {counts:?}");
}

#[test]
fn a_search_that_is_stopped_after_any_round_claims_only_what_is_true() {
    let mut designs = 0;
    for seed in 0..90 {
        let network = tangled(seed);
        let algorithm = [Algorithm::Anneal, Algorithm::Dsa][seed as usize % 2];
        let design = searching(&network, algorithm, 6, 27).unwrap();
        let Plan { topology, rules, parts } = design.plan(seed);
        let fleet = Lockstep::<DesignWorld, DesignPolicy>::new(&topology, rules, parts, &[], seed);
        let stopped = fleet.unwrap().run_while(|done, _| u64::from(done) <= seed % 7).unwrap();
        let mut outcome = stopped.0;
        design.complete(&mut outcome, &stopped.1);
        assert!(outcome.missing.is_empty(), "seed {seed}: {:?}", outcome.missing);
        designs += usize::from(assert_sound(&network, &outcome, seed) == Status::Bounded);
    }
    assert!(designs > 20, "{designs}");
}

/// The problem with its constraints as costs.
fn softened(mut network: Network, penalty: f64) -> Network {
    let penalty = -network.objective.sign() * penalty;
    for subnet in &mut network.subnets {
        for mut table in std::mem::take(&mut subnet.constraints) {
            table.cells_mut().iter_mut().filter(|cell| **cell < 0.0).for_each(|x| *x = penalty);
            subnet.utilities.push(Utility { name: "penalty".into(), weight: 1.0, table });
        }
    }
    network
}

#[test]
fn vast_penalties_lead_to_no_false_proof() {
    for seed in 0..90 {
        let vast = softened(tangled(seed), [1e4, 1e9, 1e18][seed as usize / 3 % 3]);
        let outcome = run(&searching(&vast, Algorithm::Anneal, 1, 1000).unwrap());
        // This one puts the designs in the same order, and its sums are exact.
        let modest = softened(tangled(seed), 1e4);
        match outcome.verdict.status {
            Status::Optimal => {
                assert_eq!(worth(&modest, &outcome), oracle::optimum(&modest), "seed {seed}");
            }
            status => {
                let avoidable = oracle::optimum(&tangled(seed)).is_some();
                assert_eq!((status, avoidable), (Status::Bounded, false), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_problem_made_smaller_by_its_constraints_keeps_its_optimum() {
    let (mut smaller, mut merged) = (0, 0);
    for seed in 0..80 {
        let network = tangled(seed);
        let full = Design::new(network.clone(), &Limits::default()).unwrap();
        let limits = Limits { memory: full.memory() - 1, ..Limits::default() };
        let Ok(design) = Design::new(network.clone(), &limits) else { continue };
        let status = assert_sound(&network, &run(&design), seed);
        assert!(matches!(status, Status::Optimal | Status::Infeasible), "seed {seed}");
        smaller += usize::from(!design.rules.implicated.is_empty());
        merged += design.leaders.len();
    }
    assert!(smaller > 20 && merged > 10, "{smaller} were made smaller, by {merged} merges");
}
