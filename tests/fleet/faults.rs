//! What each fault does to a run, in the simulator and on real processes.

use std::time::Duration;

use sepset_link::actor::{Channel, Effect, Input, Timing};
use sepset_link::event::{Event, EventKind};
use sepset_link::protocol::{Payload, Report};
use sepset_model::{Failure, Party, Status};
use sepset_sim::timed::Observer;
use sepset_supervisor::Command;
use serde_json::{Value, json};

use crate::support::{Running, Sandbox, chain, chain_optimum, fleet, wait_for};

const LEARNERS: &str = "{kind: congestion, agents: 6, steps: 30}";

/// The results of a scenario under some faults, in the simulator and then as processes.
fn both(scenario: &str, faults: &Value, flags: &str, code: i32) -> [Value; 2] {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.yaml", scenario);
    ["sim", "local"].map(|on| {
        let mut command = sandbox.command(&format!("run scenario.yaml --json --on {on} {flags}"));
        command.args(["--set", &format!("faults={faults}")]);
        let result = Running::new(command).finish().exits(code).json();
        let stored = sandbox.read(&format!("{}/result.json", result["run"].as_str().unwrap()));
        assert_eq!(serde_json::from_str::<Value>(&stored).unwrap(), result);
        result
    })
}

#[test]
fn passing_faults_leave_the_optimum_and_are_counted() {
    for faults in [
        json!([{"loss": 0.8}, {"duplicate": 1}, {"delay": "2ms", "jitter": "2ms"}]),
        json!([{"cut": ["a1", "a2"], "for": "300ms"}, {"cut": ["a4", "coordinator"], "for": "200ms"}]),
        json!([{"kill": "a2", "for": "200ms"}, {"pause": "a0", "for": "300ms"}]),
        json!([{"kill": "coordinator", "for": "100ms"}]),
    ] {
        for result in both(&chain(), &faults, "", 0) {
            assert_eq!(
                (&result["status"], &result["value"]),
                (&json!("optimal"), &json!(chain_optimum()))
            );
            assert_eq!(result["messages"], 8);
            for fault in faults.as_array().unwrap() {
                let name = fault.as_object().unwrap().keys().next().unwrap();
                assert!(result["faults"][name].as_u64() > Some(0), "{name} in {result}");
            }
        }
    }
}

#[test]
fn a_lasting_fault_is_named_and_no_optimum_is_claimed() {
    for (fault, named) in [
        (json!({"cut": ["a1", "a2"]}), "link a1 - a2"),
        (json!({"kill": "a3"}), "agent a3"),
        (json!({"pause": "a0"}), "agent a0"),
        (json!({"kill": "coordinator"}), "the coordinator"),
    ] {
        for result in both(&chain(), &json!([fault]), "--patience 1s", 4) {
            assert_eq!((&result["status"], &result["value"]), (&json!("incomplete"), &Value::Null));
            assert!(result["missing"].as_array().unwrap().contains(&json!(named)), "{result}");
        }
    }
}

#[test]
fn a_restarted_coordinator_loses_no_step_and_repeats_none() {
    let faults = json!([
        {"kill": "coordinator", "at": 7, "for": "50ms"},
        {"kill": "coordinator", "at": 15, "after": "300us", "for": "50ms"},
    ]);
    let [calm, _] = both(LEARNERS, &json!([]), "", 0);
    for result in both(LEARNERS, &faults, "--pace 2ms", 0) {
        assert_eq!(
            (&result["history"], &result["messages"]),
            (&calm["history"], &calm["messages"])
        );
        assert_eq!((&result["degraded_steps"], &result["faults"]["kill"]), (&json!(0), &json!(2)));
    }
}

#[test]
fn a_restarted_coordinator_keeps_a_report_that_comes_before_its_launchers_word() {
    let fleet = fleet(
        "{kind: congestion, agents: 1, steps: 1, faults: [{kill: coordinator, after: 1ms, for: 1ms}]}",
    );
    let mut coordinator =
        fleet.actors().coordinator(fleet.setup(), &Timing::default(), Some(&[])).unwrap();
    let report = Report { action: Some(vec![0].into()), ..Report::default() };
    let mut effects = vec![];
    for input in [
        Input::Start(None),
        Input::Received(Channel(0), Payload::Report(report.into())),
        Input::Proceed(0),
    ] {
        coordinator.handle(Duration::ZERO, input, &mut effects);
    }
    assert!(
        effects.iter().any(|effect| matches!(effect, Effect::Record(EventKind::Played { .. })))
    );
}

#[test]
fn a_restarted_agent_takes_up_its_checkpoint() {
    // At this pace a checkpoint is taken as each step begins, and the kill falls just after one.
    let mut scripted = json!({"kind": "expedition", "planner": "route", "groups": 1, "steps": 6});
    let calm = fleet(&scripted.to_string()).simulate(&Timing::default()).unwrap();
    scripted["faults"] = json!([{"kill": "a1", "at": 3, "after": "150us", "for": "10ms"}]);
    let timing = Timing { pace: Duration::from_secs(5), ..Timing::default() };
    let outcome = fleet(&scripted.to_string()).observe(&timing, &mut ()).unwrap();
    assert_eq!(
        (outcome.history, outcome.degraded, outcome.faults["kill"]),
        (calm.history, vec![], 1)
    );
}

#[test]
fn an_agent_that_is_down_is_waited_for_once_and_rejoins() {
    let faults = json!([{"kill": "a2", "at": 5, "for": "10 steps"}]);
    for result in both(LEARNERS, &faults, "--patience 2s", 0) {
        // The step of its return counts too, since it has lost what it learned.
        assert_eq!(result["degraded"], json!((5..=15).collect::<Vec<_>>()));
        assert_eq!(result["missing"], json!(["agent a2"]));
    }
    struct Clock(Duration);
    impl Observer for Clock {
        fn command(&mut self, now: Duration, _: Command) -> Result<(), Failure> {
            self.0 = now;
            Ok(())
        }
    }
    let scenario = json!({"kind": "congestion", "agents": 6, "steps": 30, "faults": faults});
    let mut restarted = Clock(Duration::ZERO);
    fleet(&scenario.to_string()).observe(&Timing::default(), &mut restarted).unwrap();
    assert!(
        (10..13).contains(&restarted.0.as_secs()),
        "ten steps took {:?} of virtual time",
        restarted.0
    );
}

/// The link from `a1` to the root is slow, so `a1` is killed while it waits for the values.
fn killed_between_collect_and_distribute() -> Value {
    json!([{"delay": "1s", "link": ["a1", "a2"]}, {"kill": "a1", "after": "1700ms", "for": "100ms"}])
}

#[test]
fn an_agent_killed_after_acknowledging_its_childs_table_restarts_to_the_optimum() {
    /// What became of the table from `a0`, in order.
    #[derive(Default)]
    struct Story(Vec<&'static str>);
    impl Observer for Story {
        fn is_recording(&self) -> bool {
            true
        }

        fn event(&mut self, party: Party, event: Event) -> Result<(), Failure> {
            self.0.extend(match (party, event.kind) {
                (Party::Agent(1), EventKind::Receive(Party::Agent(0), Payload::Envelope(_))) => {
                    Some("table in")
                }
                (Party::Agent(1), EventKind::Send(Party::Agent(0), _)) => Some("values out"),
                _ => None,
            });
            Ok(())
        }

        fn command(&mut self, _: Duration, command: Command) -> Result<(), Failure> {
            self.0.extend(command.begins());
            Ok(())
        }
    }
    let mut scenario: Value = serde_json::from_str(&chain()).unwrap();
    scenario["faults"] = killed_between_collect_and_distribute();
    let mut story = Story::default();
    let outcome = fleet(&scenario.to_string()).observe(&Timing::default(), &mut story).unwrap();
    assert_eq!(story.0, ["table in", "kill", "table in", "values out"]);
    assert_eq!(outcome.verdict.status, Status::Optimal);

    for result in both(&chain(), &killed_between_collect_and_distribute(), "", 0) {
        assert_eq!(
            (&result["value"], &result["faults"]["kill"]),
            (&json!(chain_optimum()), &json!(1))
        );
        assert_eq!(result["assignment"].as_object().unwrap().len(), 11);
    }
}

#[test]
fn a_new_life_that_never_gets_its_turn_is_not_waited_for_for_ever() {
    // The root reports and dies with a message still on its way, and comes back cut off.
    let mut scenario: Value = serde_json::from_str(&chain()).unwrap();
    scenario["faults"] = json!([
        {"delay": "100ms", "link": ["a1", "a2"]},
        {"kill": "a2", "after": "150ms", "for": "1s"},
        {"cut": ["a2", "coordinator"], "after": "150ms"},
    ]);
    let outcome = fleet(&scenario.to_string()).simulate(&Timing::default()).unwrap();
    assert_eq!(
        (outcome.verdict.status, outcome.missing),
        (Status::Incomplete, vec!["link a1 - a2".into()])
    );
}

#[test]
fn a_running_fleet_takes_faults_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &chain());
    let running = sandbox.start("run chain.json --hold --json --out run --patience 60s");
    wait_for("the fleet to connect", || {
        running.stderr().contains("sepset fault run go").then_some(())
    });
    let fault = |words: &str| sandbox.sepset(&format!("fault run {words}"));
    assert!(fault("cut a0 a2").exits(2).stderr.contains("no link joins `a0` and `a2`"));
    assert!(fault("restart a1").exits(2).stderr.contains("a1 is running"));
    for words in [
        "cut a1 a2",
        "kill a1",
        "pause a4",
        "go",
        "restart a1",
        "resume a4",
        "kill coordinator",
        "restart coordinator",
    ] {
        fault(words).exits(0);
    }
    assert!(!sandbox.path("run/result.json").exists(), "the cut link holds the run up");
    fault("heal a2 a1").exits(0);
    let result = running.finish().exits(0).json();
    assert_eq!(result["value"], chain_optimum());
    assert_eq!(result["faults"], json!({"cut": 1, "kill": 2, "pause": 1}));
    assert!(fault("kill a1").exits(2).stderr.contains("not running"));
}

#[test]
fn faults_that_cannot_happen_are_refused_with_their_line() {
    let sandbox = Sandbox::new();
    let design = "kind: design\nagents: {a: {design: {x: [p, q]}}, b: {design: {x: [p, q]}}}";
    let learners = "kind: congestion\nagents: 4";
    for (scenario, fault, said) in [
        (design, "{outage: 0.1}", "use `loss`"),
        (design, "{cut: [a, b], for: 2 steps}", "a length in steps"),
        (design, "{kill: a, at: 3}", "only step 0"),
        (learners, "{kill: a9}", "no agent `a9`"),
        (learners, "{kill: coordinator, for: 2 steps}", "without the coordinator"),
        (learners, "{loss: 20}", "from 0 to 1"),
        (learners, "{los: 0.2}", "`loss`"),
        (learners, "{delay: 20}", "with a unit"),
        (learners, "{pause: a1, for: 5}", "5 steps"),
        (learners, "{loss: 0.1, jitter: 3ms}", "`jitter`"),
    ] {
        sandbox.write("scenario.yaml", &format!("{scenario}\nfaults:\n  - {fault}\n"));
        let error = sandbox.sepset("run scenario.yaml").exits(2).stderr;
        assert!(error.contains("scenario.yaml:4:") && error.contains(said), "{error}");
    }
    assert!(!sandbox.path("runs").exists());
}
