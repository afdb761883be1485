//! Exact solving of problems whose tables are large: the automatic tree, and pruning.

use sepset_api::{Stream, Table};
use serde_json::{Map, Value, json};

use super::answers::ask;
use super::search::random_faults;
use super::*;
use crate::model::{Subnet, Utility};

/// Six firms that share variables along a random tree, and pass a running total along a line.
///
/// With `is_by_hand`, the links follow that line, and each firm holds what passes through it.
fn supply_chain(seed: u64, totals: usize, is_by_hand: bool) -> String {
    const FIRMS: usize = 6;
    let random = &mut Stream::new(seed);
    let mut line: Vec<_> = (0..FIRMS).collect();
    line.sort_by_cached_key(|_| random.bits());
    let pairs: Vec<_> = (1..FIRMS).map(|firm| [line[random.below(firm)], line[firm]]).collect();
    let mut firm = |firm: usize| {
        let (own, total) = (format!("own{firm}"), |firm| format!("total{firm}"));
        let mut design = Map::from_iter([(own.clone(), json!("0 .. 3"))]);
        let mut utilities = Map::new();
        for (number, &[a, b]) in pairs.iter().enumerate() {
            let shared = format!("shared{number}");
            if firm == a || firm == b {
                let table: Vec<_> = (0..20).map(|_| random.below(100)).collect();
                utilities.insert(
                    format!("u{number}"),
                    json!({"parents": [shared, own], "table": table}),
                );
            }
            if firm == a || firm == b || is_by_hand && (a < firm) != (b < firm) {
                design.insert(shared, json!("0 .. 4"));
            }
        }
        design.extend(
            (firm.saturating_sub(1)..=firm).map(|at| (total(at), json!(format!("0 .. {totals}")))),
        );
        let before = if firm == 0 { "0".into() } else { total(firm - 1) };
        let adds = format!("{} >= {before} + {own} * {}", total(firm), totals / 10);
        (
            format!("f{firm}"),
            json!({"design": design, "utilities": utilities, "constraints": [adds]}),
        )
    };
    let agents: Map<_, _> = (0..FIRMS).map(&mut firm).collect();
    let links: Value =
        (1..FIRMS).map(|firm| json!([format!("f{}", firm - 1), format!("f{firm}")])).collect();
    json!({"agents": agents, "links": if is_by_hand { links } else { Value::Null }}).to_string()
}

#[test]
fn the_built_tree_of_a_running_total_is_as_good_as_one_made_by_hand() {
    for (seed, totals) in (0..8).flat_map(|seed| [(seed, 20), (seed, 60)]) {
        let [built, by_hand] = [false, true].map(|is_by_hand| {
            run(&read(&supply_chain(seed, totals, is_by_hand), &Limits::default()).unwrap())
        });
        assert_eq!(built.verdict.value, by_hand.verdict.value, "seed {seed}");
        let bytes = [built.traffic.bytes, by_hand.traffic.bytes];
        assert!(bytes[0] <= 2 * bytes[1], "seed {seed}, {totals} totals: {bytes:?}");
    }
}

/// A DCOP of 19 agents with three values, whose tables are large. Some have hard constraints.
fn dense(seed: u64) -> Network {
    const AGENTS: u32 = 19;
    let random = &mut Stream::new(seed).named("dense");
    let variable = |id| Variable::with_states(Var(id), format!("x{id}"), ["0", "1", "2"]);
    let (tightness, costs) = ([0.0, 0.05, 0.3][seed as usize % 3], [2, 100][random.below(2)]);
    let subnet = |own: u32| {
        let others: Vec<_> = (0..own).filter(|_| random.chance(0.42)).map(Var).collect();
        let mut utility = |&other: &Var| {
            let cell = |_| {
                if random.chance(tightness) {
                    f64::NEG_INFINITY
                } else {
                    random.below(costs) as f64
                }
            };
            let table = Table::new([(other, 3), (Var(own), 3)], (0..9).map(cell).collect());
            Utility { name: format!("u{}", other.0), weight: 1.0, table }
        };
        let utilities = others.iter().map(&mut utility).collect();
        let (name, design) = (format!("a{own}"), [others, vec![Var(own)]].concat());
        Subnet { utilities, ..Subnet::holding(name, design) }
    };
    Network {
        variables: (0..AGENTS).map(variable).collect(),
        owners: Some((0..AGENTS as usize).collect()),
        subnets: (0..AGENTS).map(subnet).collect(),
        ..oracle::network(seed, false)
    }
}

#[test]
fn pruning_finds_the_optimum_of_whole_tables_in_fewer_bytes() {
    let (mut tried, mut saved) = (0, 0);
    for seed in 0..12 {
        let network = dense(seed);
        let [pruned, whole] = [vec![], vec![0]].map(|private| {
            Design::new(Network { private, ..network.clone() }, &Limits::default()).unwrap()
        });
        assert!(whole.parts[0].pruning.is_none());
        tried += usize::from(pruned.parts[0].pruning.is_some());
        let (outcome, truth) = (run(&pruned), run(&whole));
        let claim = |outcome: &Outcome| (outcome.verdict.status, outcome.verdict.value);
        assert_eq!(claim(&outcome), claim(&truth), "seed {seed}");
        if truth.verdict.value.is_some() {
            assert_eq!(worth(&network, &outcome), truth.verdict.value, "seed {seed}");
        }
        saved += usize::from(4 * outcome.traffic.bytes < truth.traffic.bytes);
        let faulty = random_faults(pruned, seed);
        assert!(faulty.verdict.status == Status::Incomplete || claim(&faulty) == claim(&truth));
    }
    assert!(tried >= 4 && saved >= 2, "it was tried on {tried}, and paid on {saved}");
}

#[test]
fn the_best_designs_take_no_larger_tables_than_the_best_one() {
    let network = dense(0);
    let [one, many] = [1, 50].map(|top| ask(&network, Some(top), false));
    assert_eq!(many.verdict.value, one.verdict.value);
    assert_eq!(many.verdict.detail["designs"].as_array().unwrap().len(), 50);
    assert!(many.traffic.bytes < 2 * one.traffic.bytes, "{:?}", [one.traffic, many.traffic]);
}
