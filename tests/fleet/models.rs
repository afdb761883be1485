//! Limits and questions through the command, as the docs and the examples show them.

use serde_json::{Value, json};

use crate::parties::{blocks_of, copy_example, shell};
use crate::support::{Running, Sandbox};

const SUPPLY_CHAIN: &str = include_str!("../../docs/supply-chain.md");
const QUESTIONS: &str = include_str!("../../docs/questions.md");

fn ebike() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sepset("init ebike-prices").exits(0);
    sandbox
}

fn read_json(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

#[test]
fn six_parties_with_a_cycle_price_lists_and_a_limit_find_the_optimum() {
    let sandbox = copy_example("supply-chain");
    shell(&sandbox, &blocks_of(SUPPLY_CHAIN, "sh").concat()).exits(0);
    let files = ["checked.txt", "frame/said.txt", "coordinator/said.txt"];
    for (file, shown) in files.into_iter().zip(blocks_of(SUPPLY_CHAIN, "text")) {
        let said = sandbox.read(file);
        let said: Vec<_> = said.lines().filter(|line| !line.starts_with("messages")).collect();
        assert_eq!(said, shown.lines().collect::<Vec<_>>(), "{file}");
    }

    let whole = ebike().sepset("run ebike-prices.yaml --on sim --json --explain").exits(0).json();
    let result = read_json(&sandbox, "coordinator/runs/e-bike-coordinator/result.json");
    assert_eq!(result["value"], whole["value"]);
    for (firm, share) in whole["shares"].as_object().unwrap() {
        let own = read_json(&sandbox, &format!("{firm}/runs/e-bike-{firm}/choices.json"));
        assert_eq!(own["findings"]["shares"], json!({firm: share}));
    }
}

/// Runs the supply chain with more keys in its manifest, and returns the coordinator's result.
fn between_parties(keys: &str) -> (Sandbox, Value) {
    let sandbox = copy_example("supply-chain");
    sandbox.write("manifest.yaml", &(sandbox.read("manifest.yaml") + keys));
    // The coordinator's exit code must not end the shell before the firms have ended.
    let script = blocks_of(SUPPLY_CHAIN, "sh").concat().replace(")\nwait", ") &\nwait");
    shell(&sandbox, &script).exits(0);
    let result = read_json(&sandbox, "coordinator/runs/e-bike-coordinator/result.json");
    (sandbox, result)
}

#[test]
fn a_conflict_between_parties_names_constraints_only_to_their_holder() {
    let (sandbox, result) = between_parties("fix: {voltage: 36, power: 500}\n");
    assert_eq!((&result["conflict"], &result["constraints"]), (&json!(["controller"]), &json!({})));
    assert!(sandbox.read("controller/said.txt").contains("power / voltage <= 12"));
    assert_eq!(sandbox.read("motor/said.txt"), "status    infeasible\n");
}

#[test]
fn parties_may_agree_to_questions_and_the_coordinator_gets_the_public_part() {
    let (sandbox, result) = between_parties("top: 3\nexplain: true\n");
    let whole = ebike().sepset("run ebike-prices.yaml --on sim --json --explain --top 3").json();
    assert_eq!(result["designs"][2]["value"], whole["designs"][2]["value"]);
    assert_eq!(result["alternatives"]["mount"], whole["alternatives"]["mount"]);
    assert!(!result.to_string().contains("material") && result["shares"] == json!({}));
    let own = read_json(&sandbox, "frame/runs/e-bike-frame/choices.json");
    assert_eq!(own["findings"]["alternatives"]["material"], whole["alternatives"]["material"]);
}

#[test]
fn check_gives_a_manifests_plan_as_json_and_refuses_a_subnet_that_does_not_fit() {
    let sandbox = copy_example("supply-chain");
    let plan = sandbox.sepset("check --manifest manifest.yaml --json").exits(0).json();
    assert_eq!(plan["parties"]["frame"]["parent"], Value::Null);
    assert_eq!(plan["links"].as_array().unwrap().len(), 5);
    let own = "check --manifest manifest.yaml --json --name motor --subnet";
    let seen = sandbox.sepset(&format!("{own} motor/subnet.yaml")).exits(0).json();
    assert_eq!((&seen["fingerprint"], &seen["parties"]), (&plan["fingerprint"], &plan["parties"]));
    let refused = sandbox.sepset(&format!("{own} frame/subnet.yaml")).exits(2);
    assert!(refused.stderr.contains("public `mount`"), "{}", refused.stderr);
    assert!(sandbox.sepset("check manifest.yaml").exits(2).stderr.contains("--manifest"));
}

#[test]
fn the_questions_are_answered_as_their_page_shows() {
    let sandbox = Sandbox::new();
    for (script, shown) in blocks_of(QUESTIONS, "sh").into_iter().zip(blocks_of(QUESTIONS, "text"))
    {
        let said = shell(&sandbox, script).stdout;
        assert!(said.contains(shown), "{said}");
    }
}

#[test]
fn limits_and_questions_survive_faults_and_conversion() {
    let sandbox = ebike();
    sandbox.sepset("init ebike").exits(0);
    sandbox.sepset("chaos ebike.yaml --top 4 --explain --runs 30").exits(0);
    sandbox.sepset("chaos ebike-prices.yaml --top 2 --explain --runs 30").exits(0);
    sandbox.sepset("init charging").exits(0);
    for scenario in ["ebike-prices.yaml", "charging.yaml"] {
        let once = sandbox.sepset(&format!("convert {scenario}")).exits(0).stdout;
        sandbox.write("converted.yaml", &once);
        assert!(once.contains("uses:") && sandbox.sepset("convert converted.yaml").stdout == once);
    }
}

#[test]
fn an_agent_that_restarts_with_other_tables_does_not_fail() {
    let sandbox = ebike();
    sandbox.sepset("init ebike").exits(0);
    let brakes = "{kill: brakes, after: 450us, for: 3414us}, {think: 4930ms, agent: battery}";
    for (options, faults) in [
        ("ebike.yaml --seed 57 --top 4 --explain", "{kill: motor, for: 5776us}"),
        ("ebike-prices.yaml --seed 662 --explain", brakes),
        ("ebike-prices.yaml --seed 662", brakes),
    ] {
        let mut command = sandbox.command(&format!("chaos --replay {options} --set resend=false"));
        command.args(["--set", &format!("faults=[{faults}]")]);
        Running::new(command).finish().exits(0);
    }
}

#[test]
fn cars_charge_under_the_limit_even_if_a_home_restarts() {
    let sandbox = Sandbox::new();
    sandbox.sepset("init charging").exits(0);
    let mut command =
        sandbox.command("run charging.yaml --on sim --no-record --json --set rounds=6");
    command.args(["--set", "faults=[{kill: home2, at: 0, after: 200ms, for: 15s}]"]);
    let result = Running::new(command).finish().exits(0).json();
    let [value, bound] = ["value", "bound"].map(|key| result[key].as_f64().unwrap());
    assert!(bound <= value && value < 1.03 * bound && result["degraded_steps"] != 0, "{result}");
    let used = result["limits"]["load"]["used"].as_array().unwrap();
    assert!(used.iter().all(|load| load.as_f64().unwrap() <= 52.0 + 1e-9));
}
