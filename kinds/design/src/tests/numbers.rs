//! Very large numbers, ties, and problems whose size is not in their tables.

use sepset_api::{Stream, Table};

use super::*;
use crate::model::{Objective, Utility};

fn solve(text: &str) -> Verdict {
    run(&read(text, &Limits::default()).unwrap()).verdict
}

fn failure(design: &Design) -> String {
    let Plan { topology, rules, parts } = design.plan(0);
    let fleet = Lockstep::<<Design as Kind>::World, <Design as Kind>::Policy>::new(
        &topology,
        rules,
        parts,
        &[],
        0,
    );
    fleet.unwrap().run().unwrap_err().to_string()
}

/// Each agent gets a vast utility that is the same for every design, which must change no choice.
#[test]
fn vast_costs_that_cannot_be_avoided_hide_no_better_design() {
    for seed in 0..300 {
        let (plain, random) = (oracle::dense(seed), &mut Stream::new(seed));
        let mut vast = plain.clone();
        for subnet in vast.subnets.iter_mut().filter(|subnet| !subnet.design.is_empty()) {
            let id = subnet.design[random.below(subnet.design.len())];
            let size = plain.variables[id.0 as usize].domain.size();
            let cost = [9007199254740992.0, 1e18, -1e18, 1e40, -1e300][random.below(5)];
            for paid in 0..size {
                let cells = (0..size).map(|state| if state == paid { cost } else { 0.0 });
                let table = Table::new([(id, size)], cells.collect());
                subnet.utilities.push(Utility { name: "vast".into(), weight: 1.0, table });
            }
        }
        let design = || Design::new(vast.clone(), &Limits::default()).unwrap();
        for outcome in [run(&design()), run(&between_parties(design(), 1 << 20))] {
            let found = outcome.verdict.value.and_then(|_| worth(&plain, &outcome));
            assert_eq!(found, oracle::optimum(&plain), "seed {seed}");
        }
    }
}

#[test]
fn a_value_keeps_its_digits_when_vast_terms_cancel() {
    let verdict = solve(
        "agents:
          a: {design: {x: [p, q]}, utilities: {u: {table: [1e18]}, v: {parents: [x], table: [1, 50]}}}
          b: {design: {y: [p]}, utilities: {u: {table: [-1e18]}}}",
    );
    assert_eq!((verdict.status, verdict.value), (Status::Optimal, Some(50.0)));
}

#[test]
fn an_expectation_over_a_vast_penalty_keeps_the_small_cells() {
    let verdict = solve(
        "agents:
          a:
            design: {x: [p, q]}
            chance: {fails: {states: [y, n], table: [0.5, 0.5]}}
            utilities: {u: {parents: [fails, x], table: [-1e18, -1e18, 0, 50]}}",
    );
    assert_eq!(verdict.detail["assignment"]["x"], "q");
}

#[test]
fn a_weight_that_would_round_a_difference_away_is_refused() {
    for (weight, table, is_refused) in [
        ("3", "9007199254740989, 9007199254740990", true),
        ("1e-200", "0, 1e-200", true),
        ("0.5", "9007199254740989, 9007199254740990", false),
        ("0.3", "1e18, 2e18", false),
        ("0", "0, 1", false),
    ] {
        let utilities = format!("{{u: {{weight: {weight}, parents: [x], table: [{table}]}}}}");
        let text = format!("agents: {{a: {{design: {{x: [p, q]}}, utilities: {utilities}}}}}");
        let refusal = read(&text, &Limits::default()).err();
        assert_eq!(refusal.is_some_and(|r| r.cause().contains("precision")), is_refused, "{text}");
    }
}

#[test]
fn a_tie_with_the_cutoff_is_illegal_however_it_is_rounded() {
    for (objective, [a, b], cutoff, status) in [
        ("min", ["0.7", "0.1"], "0.8", Status::Infeasible),
        ("max", ["0.1", "0.2"], "0.3", Status::Infeasible),
        ("max", ["1000.1", "-1000"], "0.1", Status::Infeasible),
        ("max", ["0.1", "0.2"], "0.2999999999", Status::Optimal),
        ("max", ["1e15", "1"], "1e15", Status::Optimal),
        ("max", ["1e18", "1"], "1e18", Status::Optimal),
        ("min", ["1e18", "1"], "1e18", Status::Infeasible),
    ] {
        let utilities = format!("{{u: {{table: [{a}]}}, v: {{table: [{b}]}}}}");
        let agents = format!("{{a: {{design: {{x: [p]}}, utilities: {utilities}}}}}");
        let text = format!("{{objective: {objective}, cutoff: {cutoff}, agents: {agents}}}");
        assert_eq!(solve(&text).status, status, "{text}");
    }
}

#[test]
fn an_overflow_between_parties_is_not_infeasibility() {
    let pair = |other: &str| {
        let agent = |x| format!("{{design: {{{x}: [p, q]}}, utilities: {{u: {{table: [1]}}}}}}");
        let text = format!("agents: {{a: {}, b: {}}}", agent("x"), agent(other));
        let mut design = read(&text, &Limits::default()).unwrap();
        for part in &mut design.parts {
            Arc::make_mut(part).subnet.utilities[0].table = Table::constant(-1.5e308);
        }
        between_parties(design, 1 << 20)
    };
    assert!(failure(&pair("x")).contains("overflow"));
    let apart = run(&pair("y")).verdict;
    assert_eq!(apart.status, Status::Incomplete);
    assert!(apart.detail["reason"].as_str().unwrap().contains("overflow"));
}

#[test]
fn a_party_stops_before_it_passes_its_memory() {
    let design = read(&all_different(9), &Limits::default()).unwrap();
    assert!(failure(&between_parties(design, 10_000)).contains("--memory allows 9.8 KiB"));
}

/// Each node copies its parent with chance 0.9, and has a noisy reading that is worth one if true.
fn chain(length: usize) -> String {
    let node = |i: usize| {
        let parent = i.checked_sub(1).map_or("x".into(), |above| format!("c{above}"));
        format!(
            "c{i}: {{states: [n, y], parents: [{parent}], table: [0.9, 0.1, 0.1, 0.9]}}, \
             r{i}: {{states: [n, y], parents: [c{i}], table: [0.75, 0.25, 0.25, 0.75]}}, "
        )
    };
    let utility = |i| format!("u{i}: {{parents: [r{i}], table: [0, 1]}}, ");
    let (chance, utilities): (String, String) = (0..length).map(|i| (node(i), utility(i))).unzip();
    format!(
        "agents: {{a: {{design: {{x: [n, y]}}, chance: {{{chance}}}, utilities: {{{utilities}}}}}}}"
    )
}

#[test]
fn a_chain_of_chance_nodes_takes_work_in_proportion_to_its_length() {
    let expected: f64 = (1..=100).map(|steps| 0.5 + 0.25 * 0.8_f64.powi(steps)).sum();
    assert!((solve(&chain(100)).value.unwrap() - expected).abs() < 1e-9);
    let work = |length| {
        let network =
            formats::native::network(&Document::parse("test", chain(length)).unwrap(), u64::MAX)
                .unwrap();
        let holders = hypertree::holders(&network);
        let own = Own::new(&network, &Limits::default()).unwrap();
        Estimate::new(&own, &Hypertree::of_links(1, &[], &holders), None).agents[0].1.work
    };
    assert!(work(640) < 11.0 * work(64));
}

#[test]
fn variables_of_one_state_widen_no_table() {
    let mut network = oracle::dense(3);
    network.objective = Objective::Max;
    for variable in &mut network.variables {
        *variable = Variable::with_states(variable.id, variable.name.clone(), ["0"]);
    }
    for subnet in &mut network.subnets {
        let table = Table::new(subnet.design.iter().map(|&id| (id, 1)), vec![1.0]);
        (subnet.weight, subnet.chance, subnet.constraints) = (1.0, vec![], vec![]);
        subnet.utilities = vec![Utility { name: "u".into(), weight: 1.0, table }];
    }
    network.order = Some(network.variables.iter().map(|variable| variable.id).collect());
    let design = Design::new(network.clone(), &Limits::default()).unwrap();
    assert_eq!((design.largest.1.width, design.topology.links.len()), (0, 0));
    assert_optimal(&network, &design, 3);
}
