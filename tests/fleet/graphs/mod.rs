//! Links with cycles: trees that are formed in each round, and that heal.

mod kind;

use kind::{Moving, STEPS};
use sepset::{CheckStatus, Outcome, Registry, Run, RunFolder, Scenario, Status, Timing};
use serde_json::{Value, json};

use crate::support::{Sandbox, chain, chain_optimum, fleet};

fn registry() -> Registry {
    Registry::built_in().with::<Moving>()
}

fn moving(faults: &str) -> Scenario {
    Scenario::parse(&format!("{{kind: moving, faults: [{faults}]}}"), &registry()).unwrap()
}

fn timed(scenario: &Scenario, seed: u64) -> Outcome {
    scenario.fleet(seed).unwrap().observe(&Timing::default(), &mut ()).unwrap()
}

fn splits(outcome: &Outcome) -> f64 {
    outcome.verdict.detail["metrics"]["splits"].as_f64().unwrap()
}

#[test]
fn each_part_of_a_moving_fleet_makes_its_best_safe_plan_in_both_simulators() {
    let (scenario, mut split_steps) = (moving("{outage: 0.2}"), 0.0);
    for seed in 0..60 {
        let outcome = timed(&scenario, seed);
        assert_eq!(outcome.history, [0.0; STEPS as usize], "seed {seed}");
        assert_eq!(scenario.fleet(seed).unwrap().lockstep().unwrap(), outcome, "seed {seed}");
        // Without the world's doing, a step is degraded just when the fleet was split.
        if seed % 2 == 0 {
            assert_eq!(outcome.degraded.len() as f64, splits(&outcome), "seed {seed}");
        }
        split_steps += splits(&outcome);
    }
    assert!(split_steps > 50.0);
}

#[test]
fn links_that_the_world_takes_down_degrade_no_step() {
    let outcomes: Vec<_> = (1..20).step_by(2).map(|seed| timed(&moving(""), seed)).collect();
    assert!(outcomes.iter().all(|outcome| outcome.degraded.is_empty()));
    assert!(outcomes.iter().map(splits).sum::<f64>() > 0.0);
}

#[test]
fn a_link_that_falls_silent_costs_at_most_the_step_in_which_it_does() {
    let scenario = moving("{cut: [a0, a1], at: 3}");
    for seed in (0..40).step_by(2) {
        let outcome = timed(&scenario, seed);
        assert!(outcome.degraded.len() <= 1, "seed {seed}: {:?}", outcome.degraded);
        let whole = (0..STEPS).filter(|step| !outcome.degraded.contains(step));
        assert!(whole.into_iter().all(|step| outcome.history[step as usize] == 0.0), "seed {seed}");
    }
}

#[test]
fn the_others_plan_together_without_a_dead_relay() {
    let scenario = moving("{kill: a1, at: 3}");
    for seed in (0..40).step_by(2) {
        let outcome = timed(&scenario, seed);
        assert_eq!(outcome.history[5..], [0.0; STEPS as usize - 5], "seed {seed}");
        assert!(splits(&outcome) <= 2.0, "seed {seed}");
    }
}

#[test]
fn a_recorded_moving_fleet_verifies_and_conforms() {
    let sandbox = Sandbox::new();
    for (seed, faults) in (0..).zip(["{outage: 0.2}", "{outage: 0.2}", "{cut: [a0, a1], at: 3}"]) {
        let folder = sandbox.path(&format!("run{seed}"));
        Run::new(&moving(faults)).seed(seed).record(&folder).run().unwrap();
        let checks = RunFolder::open(folder).unwrap().verify().unwrap();
        assert!(checks.iter().all(|check| check.verdict == CheckStatus::Pass), "{checks:?}");
        assert!(checks.iter().any(|check| check.check == "trees"));
    }
    sepset::conform(&registry(), "kind: moving").unwrap();
}

/// The chain of five with its ends linked, so that a variable can go the long way round.
fn ring(faults: Value) -> String {
    let mut ring: Value = chain().parse().unwrap();
    ring["links"].as_array_mut().unwrap().push(json!(["a4", "a0"]));
    ring["faults"] = faults;
    ring.to_string()
}

#[test]
fn a_design_is_optimal_with_any_one_link_lost_announced_or_not() {
    for (a, b) in (0..5).map(|i| (format!("a{i}"), format!("a{}", (i + 1) % 5))) {
        for length in [json!({}), json!({"for": "1 steps"}), json!({"after": "300us"})] {
            let mut cut = length;
            cut["cut"] = json!([a, b]);
            let outcome = fleet(&ring(json!([cut]))).simulate(&Timing::default()).unwrap();
            let (status, value) = (outcome.verdict.status, outcome.verdict.value);
            assert_eq!((status, value), (Status::Optimal, Some(chain_optimum())), "{cut}");
            assert!(outcome.degraded.is_empty(), "{cut}");
        }
    }
}

#[test]
fn a_design_whose_links_no_longer_join_everybody_is_incomplete() {
    for length in [json!({}), json!({"for": "1 steps"})] {
        let cuts = [["a0", "a1"], ["a2", "a3"]].map(|ends| {
            let mut cut = length.clone();
            cut["cut"] = json!(ends);
            cut
        });
        let outcome = fleet(&ring(json!(cuts))).simulate(&Timing::default()).unwrap();
        assert_eq!((outcome.verdict.status, outcome.verdict.value), (Status::Incomplete, None));
    }
}

#[test]
fn a_design_heals_as_processes_and_its_trace_shows_the_second_try() {
    let sandbox = Sandbox::new();
    sandbox.write("ring.json", &ring(json!([{"cut": ["a1", "a2"]}])));
    let result = sandbox.sepset("run ring.json --patience 1s --out run --json").exits(0).json();
    assert_eq!(result["status"], "optimal");
    assert_eq!(result["value"].as_f64(), Some(chain_optimum()));
    assert!(sandbox.sepset("verify run").exits(0).stdout.contains("trees"));
    assert!(sandbox.sepset("trace run --json").exits(0).stdout.contains("\"retry\""));
}

#[test]
fn an_expedition_with_a_spare_link_plans_as_if_no_link_were_cut() {
    for planner in ["cdn", "route"] {
        let run = |keys: &str| {
            let keys =
                format!("{{kind: expedition, planner: {planner}, steps: 4, radius: 99, {keys}}}");
            let outcome = fleet(&keys).lockstep().unwrap();
            (outcome.history, outcome.degraded)
        };
        let cut = "faults: [{cut: [a0, a1], for: 4 steps}]";
        assert_eq!(
            run(&format!("links: [[a0, a1], [a1, a2], [a2, a0]], {cut}")),
            run("faults: []")
        );
        assert_eq!(run(cut).1, [0, 1, 2, 3]);
    }
}

#[test]
fn learners_with_spare_links_hardly_notice_an_outage() {
    let value = |keys: &str| {
        let keys = format!("{{kind: congestion, utility: tree, agents: 30, steps: 40, {keys}}}");
        fleet(&keys).lockstep().unwrap()
    };
    let (calm, struck) = (value("degree: 8"), value("degree: 8, faults: [{outage: 0.1}]"));
    assert!(struck.faults["outage"] > 100);
    assert_eq!((struck.history, struck.degraded), (calm.history, vec![]));
}
