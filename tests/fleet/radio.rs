//! Faults in windows, in bursts, one way, from a log, at a rate and without resending.

use serde_json::{Value, json};

use crate::replay::under_way;
use crate::support::{Running, Sandbox};

/// Runs two learners for 12 steps, with more keys.
fn pair(sandbox: &Sandbox, keys: &str, options: &str) -> Value {
    sandbox.write("pair.yaml", &format!("{{kind: congestion, agents: 2, steps: 12, {keys}}}"));
    sandbox.sepset(&format!("run pair.yaml --json {options}")).exits(0).json()
}

/// The sum of one count of `trace --summary`, over the links between agents.
pub fn counted(sandbox: &Sandbox, run: &str, key: &str) -> u64 {
    let summary = sandbox.sepset(&format!("trace {run} --summary --peers --json")).exits(0).stdout;
    summary.lines().map(|line| line.parse::<Value>().unwrap()[key].as_u64().unwrap()).sum()
}

#[test]
fn announced_faults_and_best_effort_loss_give_one_history_on_every_back_end() {
    let sandbox = Sandbox::new();
    sandbox.write("links.csv", "step,a,b,up\n3,a0,a1,0\n5,a0,a1,1\n9,a1,a0,0\n10,a1,a0,1\n");
    for (keys, degraded) in [
        ("faults: [{outage: 1, at: 1, for: 2 steps, every: 5 steps, until: 7}]", json!([1, 2, 6])),
        ("faults: [{isolate: a1, at: 2, for: 2 steps}]", json!([2, 3])),
        ("faults: [{partition: [[a0], [a1]], at: 4, for: 1 step}]", json!([4])),
        ("faults: [{outage: 1, from: a1, to: a0, at: 8, for: 1 step}]", json!([8])),
        ("faults: [{schedule: links.csv}]", json!([3, 4, 9])),
        ("resend: false, faults: [{loss: 1, at: 5, for: 2 steps}]", json!([5, 6])),
        ("faults: [{loss: 0.5, burst: 3, at: 5, for: 2 steps}, {bandwidth: 8kbit}]", json!([])),
    ] {
        let [quick, timed, real] = ["--on sim --no-record", "--on sim", "--on local"]
            .map(|options| pair(&sandbox, keys, options));
        for result in [&quick, &timed, &real] {
            assert_eq!(
                (&result["degraded"], &result["history"]),
                (&degraded, &quick["history"]),
                "{keys}"
            );
        }
    }
}

#[test]
fn without_resending_a_lost_message_stays_lost_and_is_counted_once() {
    let sandbox = Sandbox::new();
    let keys = "resend: false, faults: [{loss: 0.3, burst: 2}, {delay: 1ms, jitter: 3ms}]";
    // A patience that was waited out would outlast the test.
    let [simulated, real] = ["sim", "local"]
        .map(|on| pair(&sandbox, keys, &format!("--on {on} --out {on} --patience 1h")));
    assert_eq!(simulated["degraded"], real["degraded"]);
    let lost = real["faults"]["loss"].as_u64().unwrap();
    assert!(lost > 0);
    for run in ["sim", "local"] {
        let counts = ["sent", "received", "lost", "resent"].map(|key| counted(&sandbox, run, key));
        assert_eq!(counts[..3], [24, 24 - lost, lost], "{run}");
        sandbox.sepset(&format!("verify {run}")).exits(0);
    }
}

#[test]
fn without_resending_nobody_waits_for_the_answer_to_a_lost_message() {
    let sandbox = Sandbox::new();
    let ring = "kind: expedition, steps: 8, horizon: 1, links: [[a0, a1], [a1, a2], [a2, a0]]";
    sandbox.write("ring.yaml", &format!("{{{ring}, resend: false, faults: [{{loss: 0.3}}]}}"));
    let result = sandbox.sepset("run ring.yaml --on sim --patience 1h --out run --json").json();
    assert!(result["faults"]["loss"].as_u64() > Some(3), "{result}");
    let plays = sandbox.sepset("trace run --kind play --json").exits(0).stdout;
    let ended = plays.lines().last().unwrap().parse::<Value>().unwrap()["time"].as_f64().unwrap();
    assert!(ended < 1.0, "it took {ended} virtual seconds");
}

#[test]
fn a_one_way_fault_leaves_the_other_way_alone() {
    let sandbox = Sandbox::new();
    pair(&sandbox, "faults: [{outage: 1, from: a1}]", "--on sim --out run");
    let summary = sandbox.sepset("trace run --summary --peers --json").exits(0).stdout;
    let rows = summary.lines().map(|line| line.parse::<Value>().unwrap());
    let lost: Vec<_> = rows.map(|row| json!([row["from"], row["lost"]])).collect();
    assert_eq!(lost, [json!(["a0", 0]), json!(["a1", 12])]);
}

#[test]
fn lost_late_and_duplicate_messages_are_counted_apart() {
    let sandbox = Sandbox::new();
    let counts = |run| ["lost", "late", "duplicate", "dropped"].map(|k| counted(&sandbox, run, k));
    pair(&sandbox, "faults: [{duplicate: 1}]", "--on sim --out twice");
    assert_eq!(counts("twice"), [0, 0, 24, 0]);
    let slow = "faults: [{delay: 700ms, from: a1, at: 3, for: 1 step}]";
    pair(&sandbox, slow, "--on sim --out slow --deadline 1s --pace 2s");
    assert_eq!(counts("slow"), [0, 1, 0, 0]);
    pair(&sandbox, "faults: [{cut: [a0, a1], at: 11}]", "--on sim --out cut");
    assert_eq!(counts("cut")[..3], [2, 0, 0]);
}

#[test]
fn a_slow_link_takes_its_time_however_long_and_is_not_given_up() {
    let sandbox = Sandbox::new();
    let calm = pair(&sandbox, "faults: []", "--on sim --no-record");
    let slow = pair(&sandbox, "faults: [{bandwidth: 0.01bit}]", "--on sim --out run");
    assert_eq!((&slow["history"], &slow["degraded"]), (&calm["history"], &json!([])));
    assert_eq!(counted(&sandbox, "run", "resent"), 0);
    let trace = sandbox.sepset("trace run --kind end --json").exits(0).stdout;
    let ended = trace.lines().last().unwrap().parse::<Value>().unwrap()["time"].as_f64().unwrap();
    // The two directions take turns: tables go up, and then values come down.
    let expected = slow["bytes"].as_f64().unwrap() * 8.0 / 0.01;
    assert!((ended / expected - 1.0).abs() < 0.01, "{ended} and not {expected}");
}

#[test]
fn thinking_counts_against_the_deadline_in_the_simulator() {
    let sandbox = Sandbox::new();
    let degraded = |think: &str| {
        let keys = format!("faults: [{{think: {think}, agent: a1, at: 4, for: 1 step}}]");
        pair(&sandbox, &keys, "--on sim --no-record --deadline 1min --pace 2min")["degraded"]
            .clone()
    };
    assert_eq!([degraded("20s"), degraded("measured")], [json!([]), json!([])]);
    assert_eq!(degraded("90s"), json!([4]));
}

#[test]
fn a_run_outlives_a_step_in_which_every_agent_is_late_but_not_their_death() {
    let sandbox = Sandbox::new();
    let options = "--on sim --no-record --deadline 100ms";
    let slow = pair(&sandbox, "faults: [{think: 200ms, at: 4, for: 1 step}]", options);
    assert_eq!([&slow["status"], &slow["steps"]], [&json!("finished"), &json!(12)]);
    assert!(slow["degraded"].as_array().unwrap().contains(&json!(4)), "{slow}");
    let kills = "faults: [{kill: a0, at: 4}, {kill: a1, at: 4}]";
    sandbox.write("dead.yaml", &format!("{{kind: congestion, agents: 2, steps: 12, {kills}}}"));
    sandbox.sepset(&format!("run dead.yaml {options}")).exits(4);
}

#[test]
fn a_fault_that_is_added_outlives_the_coordinator_until_it_is_cleared() {
    let sandbox = Sandbox::new();
    let kill = "{kill: coordinator, for: 10ms, every: 20 steps, at: 10}";
    sandbox.write(
        "fleet.yaml",
        &format!("{{kind: congestion, agents: 2, steps: 2000, faults: [{kill}]}}"),
    );
    let mut fleet = under_way(&sandbox, "--pace 5ms");
    let mut add = sandbox.command("fault live add");
    add.arg("outage: 1, for: 1 step, every: 2 steps");
    Running::new(add).finish().exits(0);
    let degraded = || {
        let trace = sandbox.sepset("trace live --kind degrade --json").stdout;
        let step = |line: &str| line.parse::<Value>().unwrap()["step"].as_u64().unwrap();
        std::collections::BTreeSet::from_iter(trace.lines().map(step))
    };
    crate::support::wait_for("a restart in the outage", || (degraded().len() > 25).then_some(()));
    sandbox.sepset("fault live clear").exits(0);
    let list = || sandbox.sepset("fault live list").exits(0).stdout;
    let is_ended =
        |list: &String| list.lines().any(|l| l.contains("outage") && l.contains("until"));
    crate::support::wait_for("its end", || Some(list()).filter(is_ended));
    fleet.child.kill().unwrap();
    let steps = Vec::from_iter(degraded());
    assert!(steps.windows(2).all(|pair| pair[1] == pair[0] + 2), "{steps:?}");
}
