//! Sealed fleets against brute force, and what their plans promise or refuse.

mod views;

use sepset_api::{Kind, Limits, Outcome, Status, Stream, Table, Var, Variable};

use super::Tables;
use super::cost::Cost;
use crate::model::{Network, SharedLimit, Subnet, Use, Utility};
use crate::tests::{oracle, read, run, worth};
use crate::{Design, Request};

fn sealed(network: &Network) -> Design {
    let request = Request { tables: Some(Tables::Sealed), ..Request::default() };
    Design::requested(network.clone(), &request, &Limits::default()).unwrap()
}

/// Solves a network, and holds a run that finds a design to the traffic that `check` foretold.
fn solve(network: &Network) -> Outcome {
    let design = sealed(network);
    let outcome = run(&design);
    if outcome.verdict.status == Status::Optimal {
        let cost = Cost::new(design.rules.sealed.as_ref().unwrap(), &design.topology);
        assert_eq!(outcome.traffic, cost.traffic());
    }
    outcome
}

/// The oracle's numbers are multiples of 2⁻⁷, so they are exact in twelve decimal places.
fn assert_solves(network: &Network, optimum: Option<f64>, seed: u64) -> Outcome {
    let outcome = solve(network);
    let status = if optimum.is_some() { Status::Optimal } else { Status::Infeasible };
    assert_eq!((outcome.verdict.status, outcome.verdict.value), (status, optimum), "seed {seed}");
    match optimum {
        Some(_) => assert_eq!(worth(network, &outcome), optimum, "seed {seed}"),
        None => assert_eq!(outcome.verdict.assignment(), None, "seed {seed}"),
    }
    outcome
}

#[test]
fn the_optimum_is_that_of_brute_force() {
    let mut infeasible = 0;
    for seed in 0..300 {
        let mut network = match seed % 3 {
            0 => oracle::dense(seed),
            linked => oracle::network(seed, linked == 1),
        };
        network.root = network.links.as_ref().map(|_| seed as usize % network.subnets.len());
        let optimum = oracle::optimum(&network);
        infeasible += usize::from(optimum.is_none());
        assert_solves(&network, optimum, seed);
    }
    assert!((30..270).contains(&infeasible), "{infeasible} of the networks have no legal design");
}

#[test]
fn one_limit_is_met_as_brute_force_meets_it() {
    let mut binding = 0;
    for seed in 0..200 {
        let (mut network, random) =
            (oracle::network(seed, false), &mut Stream::new(seed).named("limit"));
        let axes: Vec<_> = network.variables.iter().map(|v| (v.id, v.domain.size())).collect();
        for subnet in &mut network.subnets {
            for &id in subnet.design.iter().filter(|id| (id.0 as u64 + seed).is_multiple_of(3)) {
                let (_, states) = axes[id.0 as usize];
                let table = Table::new(
                    [(id, states)],
                    (0..states).map(|_| random.below(4) as f64).collect(),
                );
                subnet.uses.push(Use { limit: 0, table });
            }
        }
        let low = random.below(7) as f64;
        let (min, max) = [(None, Some(low + 0.5)), (Some(low), None), (Some(low), Some(low + 2.0))]
            [random.below(3)];
        let is_within = |design: &[usize]| {
            let uses = network.subnets.iter().flat_map(|subnet| &subnet.uses);
            let total: f64 = uses.map(|part| part.table.at(|id| design[id.0 as usize])).sum();
            min.is_none_or(|min| total >= min) && max.is_none_or(|max| total <= max)
        };
        let design = |mut index: usize| -> Vec<_> {
            axes.iter().map(|&(_, size)| (index % size, index /= size).0).collect()
        };
        let designs = (0..axes.iter().map(|axis| axis.1).product()).map(design);
        let values = designs.filter(|d| is_within(d)).filter_map(|d| oracle::value(&network, &d));
        let sign = network.objective.sign();
        let optimum = values.max_by(|a, b| (sign * a).total_cmp(&(sign * b)));
        binding += usize::from(optimum.is_some() && optimum != oracle::optimum(&network));

        let [min, max] = [min, max].map(|bound| bound.map(|bound| vec![bound]));
        let limits = vec![SharedLimit { name: "mass".into(), size: 1, min, max }];
        let outcome = assert_solves(&Network { limits, ..network.clone() }, optimum, seed);
        if let Some(chosen) = outcome.verdict.assignment() {
            let state = |v: &Variable| chosen[&*v.name].as_str().unwrap().parse().unwrap();
            assert!(is_within(&Vec::from_iter(network.variables.iter().map(state))), "seed {seed}");
        }
    }
    assert!(binding > 5, "the limit changes only {binding} optima");
}

#[test]
fn tables_of_many_batches_pieces_and_deals_give_the_open_optimum() {
    // The root is the first agent. The second eliminates `x`, and hands 131,406 cells up.
    let sizes = [("x", 2), ("y", 362), ("z", 363)];
    let variable =
        |(id, (name, size)): (u32, (&str, i32))| Variable::integer(Var(id), name, 0..=size - 1);
    let variables: Vec<_> = (0..).zip(sizes).map(variable).collect();
    let random = &mut Stream::new(0);
    let subnet = |(agent, held): (usize, &[u32])| {
        let axes = || held.iter().map(|&id| (Var(id), variables[id as usize].domain.size()));
        let cells =
            (0..axes().map(|axis| axis.1).product()).map(|_: usize| random.below(1 << 30) as f64);
        let utility =
            Utility { name: "u".into(), weight: 1.0, table: Table::new(axes(), cells.collect()) };
        let design = held.iter().copied().map(Var).collect();
        Subnet { utilities: vec![utility], ..Subnet::holding(format!("a{agent}"), design) }
    };
    let subnets = [&[1, 2][..], &[0, 1, 2], &[0]].into_iter().enumerate().map(subnet).collect();
    let (links, root) = (Some(vec![[0, 1], [1, 2]]), Some(0));
    let network = Network { variables, subnets, links, root, ..Network::default() };
    let open = run(&Design::new(network.clone(), &Limits::default()).unwrap());
    assert_eq!(solve(&network).verdict, open.verdict);
}

#[test]
fn what_cannot_be_sealed_is_refused_by_name() {
    let pair = |keys: &str, motor: &str| {
        format!(
            "{{tables: sealed, {keys} agents: {{frame: {{design: {{x: [a, b]}}}},
              motor: {{design: {{x: [a, b]}}, {motor}}}}}}}"
        )
    };
    let cost = |table| format!("utilities: {{cost: {{parents: [x], table: {table}}}}}");
    let mass = |table| format!("uses: {{mass: {{parents: [x], table: {table}}}}}");
    let (limit, two) = ("limits: {mass: {max: 9}},", "limits: {mass: {max: 9}, size: {max: 9}},");
    let both = "uses: {mass: {parents: [x], table: [1, 2]}, size: {parents: [x], table: [1, 2]}}";
    for (scenario, cause) in [
        (
            pair("", &cost("[1, 2e18]")),
            "agent `motor`: its largest utility, `cost`, reaches 2.0e18",
        ),
        (pair("", &cost("[1e-13, 2e-13]")), "`cost`, reaches 2.0e-13, but sealed tables round"),
        (pair("top: 2,", ""), "`top` needs open tables"),
        (pair("explain: true,", ""), "`explain` needs open tables"),
        (pair("rounds: 9,", ""), "a search needs open tables"),
        (pair(limit, &mass("[1, 2.5]")), "agent `motor` uses 2.5 of `mass`"),
        (pair(two, both), "more than one shared limit needs open tables"),
        (pair("limits: {mass: {max: 600000}},", &mass("[1, 2]")), "too large to seal: agent"),
    ] {
        let refusal = read(&scenario, &Limits::default()).err().expect(cause).to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let small = Limits { memory: 1 << 20, ..Limits::default() };
    let scenario = pair("limits: {mass: {max: 5000}},", &mass("[1, 2]"));
    assert!(read(&scenario, &Limits::default()).unwrap().memory() > small.memory);
    let refusal = read(&scenario, &small).err().unwrap().to_string();
    assert!(refusal.contains("for tables and masks, and --memory allows"), "{refusal}");
}
