//! A run's record plays again to the same history, and shows what each fault cost.

use std::sync::Arc;
use std::time::Duration;

use sepset_link::actor::Timing;
use sepset_link::event::{Event, EventKind};
use sepset_link::incident::Incident;
use sepset_model::{Failure, Outcome, Party, Status, Stream};
use sepset_scenario::Scenario;
use sepset_sim::replay::Script;
use sepset_sim::timed::Observer;
use sepset_study::chaos::{Schedule, Trial};
use serde_json::{Value, json};

use crate::support::{Running, Sandbox, chain, wait_for};

/// How many seeds a test tries. `SEPSET_REPLAYS` raises it.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEPSET_REPLAYS").map_or(usual, |count| count.parse().unwrap())
}

#[derive(Default)]
struct Incidents(Vec<(Party, Incident)>);

impl Observer for Incidents {
    fn is_recording(&self) -> bool {
        true
    }

    fn event(&mut self, party: Party, event: Event) -> Result<(), Failure> {
        if let EventKind::Incident(incident) = event.kind {
            self.0.push((party, incident));
        }
        Ok(())
    }
}

#[test]
fn every_schedule_of_chaos_replays_to_the_same_outcome() {
    let kinds = sepset::Registry::built_in();
    for text in [
        "{kind: congestion, agents: 5, steps: 14}",
        "{kind: congestion, agents: 4, steps: 14, utility: relay, communication: 1}",
        "{kind: congestion, agents: 6, steps: 14, degree: 3}",
        "{kind: expedition, steps: 3, horizon: 1}",
        &chain(),
    ] {
        let scenario = Scenario::parse(text, &kinds).unwrap();
        for seed in seeds(25) {
            let mut fleet = scenario.fleet(seed).unwrap();
            let calm = Schedule { faults: vec![], timing: Timing::default() };
            let trial = Trial::new(fleet.actors(), fleet.topology(), seed).unwrap();
            let schedule = trial.draw(calm, scenario.is_one_step());
            let mut incidents = Incidents::default();
            fleet.faults = schedule.faults.clone();
            let ran = fleet.observe(&schedule.timing, &mut incidents).unwrap();

            fleet.faults.retain(|fault| fault.is_announced());
            let end =
                (ran.verdict.status == Status::Incomplete).then_some(ran.history.len() as u32);
            let again = fleet.replay(Arc::new(Script::new(incidents.0, end)), &mut ()).unwrap();
            let essence = |run: Outcome| (run.history, run.verdict.status, run.verdict.value);
            if end.is_none() {
                let counts = |run: &Outcome| (run.degraded.clone(), run.traffic);
                assert_eq!(counts(&again), counts(&ran), "{text}, seed {seed}: {schedule:?}");
            }
            assert_eq!(essence(again), essence(ran), "{text}, seed {seed}: {schedule:?}");
        }
    }
}

/// Starts `fleet.yaml` on real processes, and waits until it is connected.
fn held(sandbox: &Sandbox, options: &str) -> Running {
    let fleet = sandbox.start(&format!("run fleet.yaml --out live --json --hold {options}"));
    wait_for("the fleet", || fleet.stderr().contains(" go`").then_some(()));
    fleet
}

/// The same, and lets it go.
pub fn under_way(sandbox: &Sandbox, options: &str) -> Running {
    let fleet = held(sandbox, options);
    sandbox.sepset("fault live go").exits(0);
    fleet
}

/// Lets a held fleet of five go under seeded live faults. On a busy machine, the last come too late.
fn strike(sandbox: &Sandbox, seed: u64, pause: Duration) {
    let mut dice = Stream::new(seed);
    let mut pick = |choices: &[&'static str]| choices[dice.below(choices.len())];
    let (link, agent) = (pick(&["a0 a1", "a0 a2", "a1 a3"]), pick(&["a0", "a1", "a4"]));
    let frozen = pick(&["a2", "a3", "coordinator"]);
    let added = pick(&[
        "{loss:\t0.4,burst:\t3,for:\t200ms}",
        "{outage:\t0.5,for:\t4steps}",
        "{isolate:\ta1,from:\ta1,for:\t150ms}",
        "{delay:\t30ms,jitter:\t30ms,for:\t5steps}",
        "{kill:\tcoordinator,for:\t20ms}",
    ]);
    sandbox.sepset(&format!("fault live cut {link}")).exits(0);
    sandbox.sepset("fault live go").exits(0);
    for words in [
        format!("kill {agent}"),
        format!("add {added}"),
        format!("restart {agent}"),
        format!("pause {frozen}"),
        format!("heal {link}"),
        format!("resume {frozen}"),
    ] {
        std::thread::sleep(pause.mul_f64(dice.unit()));
        let mut command = sandbox.command("fault live");
        command.args(words.split(' ').map(|word| word.replace('\t', " ")));
        Running::new(command).finish();
    }
}

/// Replays a run, and holds it to `live`, which is that run's result.
pub fn assert_replays(sandbox: &Sandbox, scenario: &str, run: &str, live: &Value) {
    let ran = sandbox.sepset(&format!("run {scenario} --replay {run} --out again --json"));
    let (again, faults) =
        (ran.json(), sandbox.sepset(&format!("fault {run} list")).exits(0).stdout);
    for key in ["history", "status", "value", "degraded", "messages", "faults"] {
        assert_eq!(again[key], live[key], "{key}\n{faults}\n{}", ran.stderr);
    }
}

#[test]
fn real_runs_with_live_faults_and_deadlines_replay_to_the_same_history() {
    for seed in seeds(4) {
        let sandbox = Sandbox::new();
        let scenarios = [
            "{kind: congestion, agents: 5, steps: 80}",
            "{kind: congestion, agents: 5, steps: 80, utility: relay, communication: 1}",
            "{kind: congestion, agents: 5, steps: 80, resend: false, faults: [{loss: 0.1}]}",
            "{kind: congestion, agents: 5, steps: 80, degree: 4}",
        ];
        sandbox.write("fleet.yaml", scenarios[seed as usize % scenarios.len()]);
        let options = format!("--seed {seed} --pace 25ms --patience 400ms --deadline 150ms");
        let fleet = held(&sandbox, &options);
        strike(&sandbox, seed, Duration::from_millis(200));
        let live = fleet.finish().json();
        assert!(live["faults"]["cut"].as_u64() > Some(0), "seed {seed}: {live}");
        let [steps, degraded, faults] = ["steps", "degraded_steps", "faults"].map(|key| &live[key]);
        println!("seed {seed}: {steps} steps, {degraded} degraded, {faults}");
        assert_replays(&sandbox, "fleet.yaml", "live", &live);
    }
}

#[test]
fn a_replay_counts_its_faults_as_the_run_did() {
    let sandbox = Sandbox::new();
    let faults = "{loss: 0.2}, {delay: 5ms}, {cut: [a0, a1], at: 2, for: 3 steps}, \
                  {cut: [a0, a2], at: 8, for: 1s}";
    sandbox.write("all.yaml", &format!("{{kind: congestion, agents: 5, faults: [{faults}]}}"));
    let counts = |options: &str| {
        let ran = sandbox.sepset(&format!("run all.yaml --set steps=20 {options} --json"));
        ran.exits(0).json()["faults"].take()
    };
    let all = counts("--on sim --out all");
    assert!(all["loss"].as_u64() > Some(1) && all["cut"] == 4, "{all}");
    assert_eq!(counts("--replay all --out again"), all);
    assert_eq!(counts("--replay again --no-record"), all);
    let without = |faults: &str| counts(&format!("--replay all --without {faults} --no-record"));
    assert_eq!(without("loss,3"), json!({"delay": all["delay"], "cut": 1}));
    assert_eq!(without("delay,4"), json!({"loss": all["loss"], "cut": 3}));
}

#[test]
fn a_fault_that_is_left_out_shows_its_cost() {
    let sandbox = Sandbox::new();
    let scenario = |faults: &[&str]| {
        format!("{{kind: congestion, agents: 5, steps: 40, faults: [{}]}}", faults.join(", "))
    };
    let faults = [
        "{cut: [a0, a1], at: 5, for: 15s}",
        "{outage: 0.5, at: 30, for: 3 steps}",
        "{kill: a4, at: 20, for: 3 steps}",
    ];
    let run = |options: &str| sandbox.sepset(&format!("run {options} --json")).exits(0).json();
    sandbox.write("all.yaml", &scenario(&faults));
    let all = run("all.yaml --on sim --seed 7 --pace 1s --out all");
    let listed = sandbox.sepset("fault all list").exits(0).stdout;
    let lines: Vec<_> = listed.lines().skip(1).collect();
    assert!(lines.len() == 3 && lines[2].starts_with("3  kill: a4, at: 20"), "{listed}");

    for (left_out, name) in ["1", "outage", "kill"].into_iter().enumerate() {
        let mut others = faults.to_vec();
        others.remove(left_out);
        sandbox.write("others.yaml", &scenario(&others));
        let expected = run("others.yaml --on sim --seed 7 --pace 1s --no-record");
        let replayed = run(&format!("all.yaml --replay all --without {name} --out no-{name}"));
        assert_eq!(replayed["history"], expected["history"], "{name}");
        assert_eq!(replayed["faults"], expected["faults"], "{name}");
        assert_ne!(replayed["degraded"], all["degraded"], "{name}");
        sandbox.sepset(&format!("verify no-{name}")).exits(0);
    }
    let calm = run("all.yaml --replay no-kill --without cut,outage --out calm");
    assert_eq!(calm["degraded"], json!([]));
    let diff = sandbox.sepset("diff calm all --json").exits(0).json();
    assert!(diff["first_difference"].as_u64() >= Some(5), "{diff}");
    assert_eq!(diff["value"], all["value"].as_f64().unwrap() - calm["value"].as_f64().unwrap());

    for (options, cause) in [
        ("--without 4", "no fault `4` struck that run"),
        ("--set agents=4", "other agents or links"),
        ("--seed 8", "it had the seed 7"),
        ("--seed 0", "it had the seed 7"),
        ("--on local", "only the simulator"),
    ] {
        let ran = sandbox.sepset(&format!("run others.yaml --replay all {options}")).exits(2);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
    let changed = sandbox.sepset("run all.yaml --replay all --set epsilon=0.9 --no-record");
    assert!(changed.stderr.contains("the replay parts from the run"), "{}", changed.stderr);
}
