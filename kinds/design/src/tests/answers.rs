//! Limits, the best designs, alternatives and conflicts, against brute force.

use sepset_api::{Stream, Table};
use serde_json::{Value, json};

use super::*;
use crate::methods::analysis::Questions;
use crate::model::{SharedLimit, Subnet, Use};

/// Gives a network a limit of `size` entries, with bounds on either side or both.
///
/// Uses are quarters of either sign, so that sums are exact and often meet a bound exactly.
pub fn add_limit(network: &mut Network, size: usize, random: &mut Stream) {
    let limit = network.limits.len();
    for subnet in &mut network.subnets {
        for _ in 0..random.below(3) {
            let held = subnet.design.iter().filter(|_| random.chance(0.5)).take(2);
            let mut axes: Vec<_> =
                held.map(|&id| (id, network.variables[id.0 as usize].domain.size())).collect();
            axes.push((Use::ENTRY, size));
            let count: usize = axes.iter().map(|axis| axis.1).product();
            let cells = (0..count).map(|_| random.below(16) as f64 / 4.0 - 1.0).collect();
            subnet.uses.push(Use { limit, table: Table::new(axes, cells) });
        }
    }
    // The bounds lie near the totals of some design, so that most of them bind.
    let design: Vec<_> = network.variables.iter().map(|v| random.below(v.domain.size())).collect();
    let totals: Vec<_> =
        (0..size).map(|entry| oracle::used(network, &design, limit, entry)).collect();
    let (sides, shift) = (random.below(4), random.below(6) as f64 / 4.0 - 0.25);
    let near = |by: f64| totals.iter().map(|total| total + by).collect();
    let (min, max) = ((sides < 2).then(|| near(shift - 1.0)), (sides > 0).then(|| near(shift)));
    network.limits.push(SharedLimit { name: format!("limit{limit}"), size, min, max });
}

/// A network with ties and chance nodes. Every other one has a limit.
fn network(seed: u64) -> Network {
    let mut network =
        if seed.is_multiple_of(3) { oracle::dense(seed) } else { oracle::network(seed, false) };
    if seed % 2 == 1 {
        add_limit(&mut network, 1, &mut Stream::new(seed).named("limit"));
    }
    network
}

fn asking(network: &Network, top: Option<usize>, explain: bool) -> Design {
    let request = Request { questions: Questions { top, explain }, ..Request::default() };
    Design::requested(network.clone(), &request, &Limits::default()).unwrap()
}

pub fn ask(network: &Network, top: Option<usize>, explain: bool) -> Outcome {
    run(&asking(network, top, explain))
}

fn positions(network: &Network, assignment: &Value) -> Vec<usize> {
    let state = |v: &Variable| assignment[&*v.name].as_str().unwrap().parse().unwrap();
    network.variables.iter().map(state).collect()
}

#[test]
fn one_limit_is_met_exactly() {
    let mut bound = 0;
    for seed in (1..400).step_by(2) {
        let network = network(seed);
        let (outcome, optimum) = (ask(&network, None, false), oracle::optimum(&network));
        assert_eq!(outcome.verdict.value, optimum, "seed {seed}");
        if let Some(assignment) = outcome.verdict.detail.get("assignment") {
            assert_eq!(
                (outcome.verdict.status, worth(&network, &outcome)),
                (Status::Optimal, optimum)
            );
            let used = oracle::used(&network, &positions(&network, assignment), 0, 0);
            assert_eq!(outcome.verdict.detail["limits"]["limit0"]["used"], used, "seed {seed}");
        }
        bound += usize::from(optimum != oracle::optimum(&Network { limits: vec![], ..network }));
    }
    assert!(bound > 40, "the limit changed only {bound} answers");
}

#[test]
fn the_best_designs_and_the_alternatives_are_those_of_brute_force() {
    for seed in 0..240 {
        let mut network = network(seed);
        let sign = network.objective.sign();
        if seed % 5 == 0 {
            network.cutoff = oracle::optimum(&network).map(|optimum| optimum - 2.0 * sign);
        }
        let mut ranked = oracle::ranked(&network);
        ranked
            .retain(|(value, _)| network.cutoff.is_none_or(|cutoff| sign * value > sign * cutoff));
        let top = [None, Some(1), Some(7), Some(40)][seed as usize / 2 % 4];
        let Verdict { value, detail, .. } = ask(&network, top, true).verdict;
        assert_eq!(value, ranked.first().map(|best| best.0), "seed {seed}");
        if ranked.is_empty() {
            continue;
        }

        let listed = detail.get("designs").map_or(&[][..], |designs| designs.as_array().unwrap());
        assert_eq!(listed.len(), top.unwrap_or(0).min(ranked.len()), "seed {seed}");
        let mut seen = std::collections::BTreeSet::new();
        for (design, (value, _)) in listed.iter().zip(&ranked) {
            let states = positions(&network, &design["assignment"]);
            assert_eq!(design["value"], *value, "seed {seed}");
            assert_eq!(oracle::value(&network, &states), Some(*value), "seed {seed}");
            assert!(seen.insert(states), "seed {seed}: a design is listed twice");
        }
        for (number, variable) in network.variables.iter().enumerate() {
            for state in 0..variable.domain.size() {
                let best =
                    ranked.iter().find(|(_, design)| design[number] == state).map(|best| best.0);
                let given = detail["alternatives"][&*variable.name].get(state.to_string());
                assert_eq!(given, Some(&json!(best)), "seed {seed}: x{number} = {state}");
            }
        }
        let chosen = positions(&network, &detail["assignment"]);
        for subnet in &network.subnets {
            let alone =
                Network { subnets: vec![subnet.clone()], limits: vec![], ..network.clone() };
            let share = detail["shares"][&subnet.name].as_f64();
            assert_eq!(share, oracle::value(&alone, &chosen), "seed {seed}");
        }
    }
}

#[test]
fn faults_leave_the_best_designs_as_they_are_or_leave_none() {
    let mut answered = 0;
    for seed in 0..200 {
        let (network, top) = (network(seed), Some(5));
        let faulty = search::random_faults(asking(&network, top, false), seed).verdict;
        if faulty.status != Status::Incomplete {
            let calm = ask(&network, top, false).verdict;
            assert_eq!(faulty.detail.get("designs"), calm.detail.get("designs"), "seed {seed}");
            answered += 1;
        }
    }
    assert!((50..200).contains(&answered), "{answered} were answered");
}

#[test]
fn nobody_and_no_constraint_can_be_spared_from_a_conflict() {
    let mut sizes = vec![];
    for seed in 0..150 {
        let mut network = if seed % 2 == 0 { search::tangled(seed) } else { network(seed) };
        network.subnets.iter_mut().for_each(|subnet| subnet.utilities.clear());
        let Verdict { status, detail, .. } = ask(&network, None, false).verdict;
        if status != Status::Infeasible || detail["conflict"] == json!([]) {
            continue;
        }
        if !detail.contains_key("limits") {
            network.limits.clear();
        }
        let number = |name: &Value| -> usize {
            name.as_str().unwrap()["constraint ".len()..]
                .split(',')
                .next()
                .unwrap()
                .parse()
                .unwrap()
        };
        let named = detail["constraints"].as_object().unwrap();
        assert_eq!(json!(named.keys().collect::<Vec<_>>()), detail["conflict"], "seed {seed}");
        for Subnet { name, constraints, .. } in &mut network.subnets {
            let own = named.get(name).and_then(Value::as_array).into_iter().flatten();
            *constraints = own.map(|name| constraints[number(name) - 1].clone()).collect();
        }
        assert!(!oracle::is_feasible(&network), "seed {seed}: what is named is no conflict");
        for (agent, subnet) in network.subnets.iter().enumerate() {
            for spared in 0..subnet.constraints.len() {
                let mut fewer = network.clone();
                fewer.subnets[agent].constraints.remove(spared);
                assert!(oracle::is_feasible(&fewer), "seed {seed}: {agent} can spare {spared}");
            }
        }
        sizes.push(named.len());
    }
    assert!(sizes.len() > 20 && sizes.iter().any(|&size| size > 2), "too few conflicts: {sizes:?}");
}

#[test]
fn prices_give_legal_designs_and_true_bounds() {
    let limits = Limits { approximate: true, ..Limits::default() };
    let (mut feasible, mut optimal) = (0, 0);
    for seed in 0..30 {
        let (mut network, random) = (oracle::network(seed, false), &mut Stream::new(seed));
        add_limit(&mut network, 2, random);
        if seed % 3 == 0 {
            add_limit(&mut network, 1, random);
        }
        let request = Request { rounds: Some(2), ..Request::default() };
        let design = Design::requested(network.clone(), &request, &limits).unwrap();
        let outcome = run(&design);
        let (Verdict { status, value, detail }, sign) =
            (&outcome.verdict, network.objective.sign());
        let Some(optimum) = oracle::optimum(&network) else {
            assert_eq!(*value, None, "seed {seed}");
            continue;
        };
        assert_ne!(*status, Status::Infeasible, "seed {seed}");
        let bound = detail.get("bound").and_then(Value::as_f64).or(*value).unwrap();
        assert!(sign * bound >= sign * optimum, "seed {seed}: {bound} is no bound on {optimum}");
        assert!(value.is_none() || worth(&network, &outcome) == *value, "seed {seed}");
        assert!(value.is_none() || sum_of_shares(&design) == *value, "seed {seed}");
        (feasible, optimal) = (feasible + 1, optimal + usize::from(*value == Some(optimum)));
    }
    assert!(feasible > 10 && 10 * optimal >= 8 * feasible, "{optimal} of {feasible} are optimal");
}

const FIRMS: &str = "
objective: min
limits: {mass: {max: 0.3}}
agents:
  hull:
    design: {wood: [oak, ash], sail: [big, small]}
    constraints: [\"wood == 'oak' or sail == 'small'\"]
    utilities: {cost: {parents: [wood], table: [100, 100.5]}}
    uses: {mass: {parents: [wood], table: [0.2, 0.1]}}
  rig:
    design: {sail: [big, small]}
    utilities: {cost: {parents: [sail], table: [50, 50.25]}}
    uses: {mass: {formula: '0.1'}}
";

fn said(change: [&str; 2], keys: &str) -> String {
    let text = FIRMS.replace(change[0], change[1]) + keys;
    match read(&text, &Limits::default()) {
        Ok(design) => design.explain(&run(&design)),
        Err(refusal) => refusal.to_string(),
    }
}

#[test]
fn results_and_refusals_say_what_matters() {
    let (same, rig) = (["", ""], "{formula: '0.1'}");
    for (change, keys, expected) in [
        (same, "", "mass: 0.3 used, at most 0.3"),
        (same, "", "afresh:\n  sail = small gives 150.25: 0.25 or 0.17% worse\n  wood = ash"),
        (same, "top: 2", "2. 150.25 (0.25 or 0.17% worse): sail = small"),
        (same, "explain: true\nfix: {wood: ash}", "sail = small  (big: illegal)"),
        (same, "fix: {wood: ash, sail: big}", "legal with sail = big, wood = ash."),
        (same, "fix: {wood: ash, sail: big}", "hull: wood == 'oak' or sail == 'small'"),
        (["0.3}", "0.15}"], "", "limit on mass: the nearest total is 0.2"),
        (same, "fix: {wod: ash}", "did you mean `wood`"),
        (same, "fix: {wood: elm}", "`wood` has no state `elm`"),
        (same, "top: 0", "1 to 1000"),
        (same, "algorithm: dsa", "knows no shared limits"),
        (["max: 0.3", "max: [1, 2]"], "", "needs one for each state"),
        (["max: 0.3", "min: 2, max: 1"], "", "`min` is greater than `max`"),
        (["max: 0.3", "size: 3, max: [1]"], "", "1 numbers, not 3"),
        (["max: 0.3", ""], "", "needs a `max`"),
        (["0.3}", "0.3}, cash: {max: 1}"], "", "no agent uses `cash`"),
        (["mass: {formula", "mas: {formula"], "", "`mas`: no limit has this name"),
        ([rig, "{formula: '1'}}\n  spare: {"], "links: [[hull, rig]]", "none lead from"),
    ] {
        let said = said(change, keys);
        assert!(said.contains(expected), "{change:?} {keys}: {said}");
    }
}

#[test]
fn a_small_cost_counts_beside_a_vast_one() {
    let vast = ["table: [50, 50.25]}", "table: [50.5, 50.25]}, fine: {table: 1.0e+18}"];
    assert!(said(vast, "top: 2").contains("sail = small  public"), "{}", said(vast, "top: 2"));
}

#[test]
fn totals_that_outgrow_the_memory_are_a_failure_that_names_the_remedy() {
    let firm = |i| {
        format!(
            "  f{i}: {{design: {{x{i}: 0 .. 1}}, utilities: {{u: {{formula: x{i} * 2 ** {i}}}}}, uses: {{mass: {{formula: x{i} * 2 ** {i}}}}}}}\n"
        )
    };
    let text = format!(
        "limits: {{mass: {{max: 1000000}}}}\nagents:\n{}",
        (0..30).map(firm).collect::<String>()
    );
    let limits = Limits { memory: 16 << 20, ..Limits::default() };
    let Plan { topology, rules, parts } = read(&text, &limits).unwrap().plan(0);
    let fleet = Lockstep::<DesignWorld, DesignPolicy>::new(&topology, rules, parts, &[], 0);
    assert!(fleet.unwrap().run().unwrap_err().to_string().contains("--approximate"));
    let design = read(&text, &Limits { approximate: true, ..limits }).unwrap();
    assert!(design.describe().contains("met by prices"));
}
