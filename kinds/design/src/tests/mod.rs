//! Whole fleets in the lockstep simulator.

mod answers;
mod graphs;
mod numbers;
pub(crate) mod oracle;
mod search;
mod wide;

use sepset_api::{Policy, rooted_at};
use sepset_sim::lockstep::Lockstep;

use super::*;
use crate::hypertree::Hypertree;
use crate::model::Network;
use crate::sizes::{Estimate, Own};

pub(crate) fn run(design: &Design) -> Outcome {
    let Plan { topology, rules, parts } = design.plan(0);
    let fleet = Lockstep::<<Design as Kind>::World, <Design as Kind>::Policy>::new(
        &topology,
        rules,
        parts,
        &[],
        0,
    )
    .unwrap();
    let (mut outcome, choices) = fleet.run().unwrap();
    design.complete(&mut outcome, &choices);
    outcome
}

/// The sum of the agents' shares after a run, if all gave one.
fn sum_of_shares(design: &Design) -> Option<f64> {
    let Plan { topology, rules, parts } = design.plan(0);
    let mut fleet =
        Lockstep::<DesignWorld, DesignPolicy>::new(&topology, rules, parts, &[], 0).unwrap();
    while fleet.round().unwrap() {}
    fleet.policies().iter().map(|policy| policy.findings()?.share()).sum()
}

/// The same fleet, with agents that have been told nothing about each other's tables.
fn between_parties(mut design: Design, memory: u64) -> Design {
    for part in &mut design.parts {
        *part = Arc::new(Part::clone(part).for_party(memory));
    }
    design
}

pub(crate) fn read(text: &str, limits: &Limits) -> Result<Design, Refusal> {
    Design::read(&Document::parse("test", text)?, limits)
}

/// The true value of the design that a run returned, unless that is illegal.
pub(crate) fn worth(network: &Network, outcome: &Outcome) -> Option<f64> {
    let assignment = &outcome.verdict.detail["assignment"];
    let state =
        |variable: &Variable| assignment[&*variable.name].as_str().unwrap().parse().unwrap();
    oracle::value(network, &network.variables.iter().map(state).collect::<Vec<_>>())
}

/// The oracle's numbers are all multiples of a power of two, so sums are exact.
fn assert_optimal(network: &Network, design: &Design, seed: u64) {
    let outcome = run(design);
    // Narrowing a conflict takes further steps.
    let each_step = 2 * design.topology.links.len() as u64;
    assert!(outcome.traffic.messages == each_step || outcome.verdict.status == Status::Infeasible);
    assert_answers(network, &outcome, seed);
}

fn assert_answers(network: &Network, outcome: &Outcome, seed: u64) {
    let optimum = oracle::optimum(network);
    assert_eq!(outcome.verdict.value, optimum, "seed {seed}");
    assert_eq!(outcome.history[0], optimum.unwrap_or(0.0), "seed {seed}");
    if optimum.is_some() {
        assert_eq!((outcome.verdict.status, worth(network, outcome)), (Status::Optimal, optimum));
        return;
    }
    assert_eq!(outcome.verdict.status, Status::Infeasible, "seed {seed}");
    let (mut named, conflict) = (network.clone(), &outcome.verdict.detail["conflict"]);
    named
        .subnets
        .retain(|subnet| conflict.as_array().unwrap().contains(&subnet.name.as_str().into()));
    assert_eq!(oracle::optimum(&named), None, "seed {seed}: {conflict} alone are feasible");
}

#[test]
fn the_optimum_is_that_of_brute_force_from_any_root() {
    let limits = &Limits::default();
    for seed in 0..200 {
        let network = oracle::network(seed, true);
        let (agents, links) = (network.subnets.len(), network.links.clone().unwrap());
        for root in 0..agents {
            let holders = hypertree::holders(&network);
            let tree = Hypertree::of_places(rooted_at(agents, &links, &[root]), &holders);
            let estimate = Estimate::new(&Own::new(&network, limits).unwrap(), &tree, None);
            let interfaces = sizes::interfaces(&tree, &holders, limits).unwrap();
            let design = Design::divide(network.clone(), holders, tree, &interfaces, estimate);
            assert_optimal(&network, &design, seed);
        }
    }
}

#[test]
fn a_built_hypertree_gives_the_optimum_and_keeps_private_variables_at_home() {
    for seed in 0..500 {
        let network = oracle::network(seed, false);
        let design = Design::new(network.clone(), &Limits::default()).unwrap();
        assert_optimal(&network, &design, seed);
        assert!(design.rules.public.iter().all(|v| design.holders[v.id.0 as usize].len() > 1));
        for (agent, part) in design.parts.iter().enumerate() {
            let text = serde_json::to_string(part).unwrap();
            for (variable, held) in network.variables.iter().zip(&design.holders) {
                assert_eq!(text.contains(&format!("{:?}", variable.name)), held.contains(&agent));
            }
        }
    }
}

#[test]
fn the_tree_of_any_order_gives_the_optimum() {
    for seed in 0..200 {
        let (network, mut random) = (oracle::dense(seed), sepset_api::Stream::new(seed));
        let mut order: Vec<_> = network.variables.iter().map(|variable| variable.id).collect();
        order.sort_by_cached_key(|_| random.bits());
        let network = Network { order: Some(order), ..network };
        assert_optimal(&network, &Design::new(network.clone(), &Limits::default()).unwrap(), seed);
    }
}

#[test]
fn nothing_is_carried_where_some_tree_needs_no_carrying() {
    for seed in 0..200 {
        let network = Network { links: None, ..oracle::network(seed, true) };
        let description = Design::new(network, &Limits::default()).unwrap().describe();
        assert!(description.contains("No variable passes through"), "seed {seed}: {description}");
    }
}

#[test]
fn a_party_can_make_its_part_from_its_own_subnet_and_place() {
    for seed in 0..100 {
        let network = oracle::network(seed, seed % 2 == 0);
        let design = Design::new(network.clone(), &Limits::default()).unwrap();
        assert_optimal(&network, &between_parties(design, 1 << 20), seed);
    }
}

#[test]
fn a_design_must_beat_the_cutoff_even_if_it_is_approximate() {
    let approximate = Limits { approximate: true, max_cells: Some(9), ..Limits::default() };
    for seed in 70..160 {
        let network = if seed < 100 { oracle::network(seed, false) } else { oracle::dense(seed) };
        let (Some(optimum), sign) = (oracle::optimum(&network), network.objective.sign()) else {
            continue;
        };
        let verdict = |cutoff, limits| {
            let design = Design::new(Network { cutoff: Some(cutoff), ..network.clone() }, limits);
            design.ok().map(|design| run(&design).verdict)
        };
        let (exact, near) = (Limits::default(), optimum - sign / 1024.0);
        assert_eq!(verdict(optimum, &exact).unwrap().status, Status::Infeasible, "seed {seed}");
        assert_eq!(verdict(near, &exact).unwrap().value, Some(optimum), "seed {seed}");
        let Some(Verdict { status, value, .. }) = verdict(near, &approximate) else { continue };
        assert!(value.is_none_or(|value| sign * value > sign * near), "seed {seed}");
        assert_ne!(status, Status::Infeasible, "seed {seed}");
    }
}

/// Each pair of `count` agents' variables must differ, and each has three states.
fn all_different(count: usize) -> String {
    let agent = |i| {
        let design: Vec<_> = (0..=i).map(|j| format!("x{j}: [r, g, b]")).collect();
        let differ = |j| format!("{{over: [x{i}, x{j}], forbid: [[r, r], [g, g], [b, b]]}}");
        let constraints: Vec<_> = (0..i).map(differ).collect();
        format!(
            "  a{i}: {{design: {{{}}}, constraints: [{}]}}\n",
            design.join(", "),
            constraints.join(", ")
        )
    };
    format!("agents:\n{}", (0..count).map(agent).collect::<String>())
}

#[test]
fn a_conflict_names_the_agents_whose_constraints_meet() {
    let exact = read(&all_different(4), &Limits::default()).unwrap();
    assert!(exact.explain(&run(&exact)).contains("are those of a1, a2, a3. None of them can"));
}

#[test]
fn a_problem_that_is_too_wide_is_refused_with_its_size_or_made_to_fit() {
    let limits = Limits { memory: 1 << 20, ..Limits::default() };
    let refusal = read(&all_different(14), &limits).err().unwrap().to_string();
    for expected in ["`a13`", "1594323 cells over 13 variables", "allows 1.0 MiB", "--approximate"]
    {
        assert!(refusal.contains(expected), "{refusal}");
    }
    let design = read(&all_different(14), &Limits { approximate: true, ..limits }).unwrap();
    assert!(design.memory() <= limits.memory && design.memory() > limits.memory / 8);
}

#[test]
fn a_cycle_of_sharing_is_described_with_who_carries_what() {
    let agent = |name, [a, b]: [&str; 2]| {
        format!(
            "  {name}: {{design: {{{a}: [n, y], {b}: [n, y]}}, utilities: {{u: {{parents: [{a}, {b}], table: [0, 1, 1, 0]}}}}}}\n"
        )
    };
    let ring = [("p", ["w", "x"]), ("q", ["x", "y"]), ("r", ["y", "z"]), ("s", ["z", "w"])];
    let text = format!("agents:\n{}", ring.map(|(name, held)| agent(name, held)).concat());
    let design = read(&text, &Limits::default()).unwrap();
    assert_eq!(run(&design).verdict.value, Some(4.0));
    assert_eq!(design.explain(&run(&design)).matches("; carried through ").count(), 2);
    let description = design.describe();
    let (_, carried) = description.split_once("do not hold them:\n").expect(&description);
    assert_eq!(carried.lines().count(), 2, "{description}");
    for (variable, carrier) in carried.lines().filter_map(|line| line.trim().split_once(": ")) {
        assert!(ring.iter().any(|(name, held)| *name == carrier && !held.contains(&variable)));
    }
}

#[test]
fn a_missing_agent_makes_the_result_incomplete() {
    use sepset_api::World;

    use crate::model::{Claim, Decision};

    let design = read(&all_different(2), &Limits::default()).unwrap();
    let claim = Claim::Total { value: 1.0, bound: None };
    let present =
        Some(Decision { public: vec![], claim, whole: true, legality: Default::default() });
    for (second, whole, status) in [
        (present.clone(), true, Status::Optimal),
        (present.clone(), false, Status::Incomplete),
        (None, true, Status::Incomplete),
    ] {
        let mut world = DesignWorld::new(design.rules.clone(), 0).unwrap();
        let history = [world.act(&[present.clone(), second], &mut [0.0; 2]).unwrap()];
        assert_eq!(world.verdict(&history, whole).status, status);
    }
}
