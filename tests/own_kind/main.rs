//! A program with a kind of its own that prints, fails, panics and crashes.
//!
//! The fleet's processes are this same program, so it has its own `main`. With
//! `AS_COMMAND` set it is a `sepset` command.

mod kind;
#[allow(dead_code)]
#[path = "../fleet/support.rs"]
mod support;

use std::process::{Command, ExitCode};
use std::time::Duration;

use kind::{Mishap, STEPS, Unruly};
use libtest_mimic::{Arguments, Trial};
use sepset::{BackEnd, Cancel, Registry, Run, RunFolder, Scenario, Status, Timing, Update};
use serde_json::json;
use support::{Ran, Running, Sandbox};

const AS_COMMAND: &str = "AS_COMMAND";
const EVERYWHERE: [&str; 3] = ["--on local", "--on sim", "--on sim --no-record"];

fn main() -> ExitCode {
    let registry = Registry::built_in().with::<Unruly>();
    sepset::worker(&registry);
    if std::env::var_os(AS_COMMAND).is_some() {
        return sepset::main(registry);
    }
    let trial = |name: &str, test: fn()| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let trials = vec![
        trial("printing_spoils_nothing", printing_spoils_nothing),
        trial("a_failure_or_a_crash_exits_with_1", a_failure_or_a_crash_exits_with_1),
        trial("a_sweep_counts_failed_runs", a_sweep_counts_failed_runs),
        trial("an_unsaved_policy_resumes_exactly", an_unsaved_policy_resumes_exactly),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn sepset(verb: &str, mishap: &str, options: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("unruly.yaml", &format!("{{kind: unruly, mishap: {mishap}}}"));
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(AS_COMMAND, "").current_dir(sandbox.path(""));
    // A fleet that waited for a process that has gone would outlast the test.
    command.args([verb, "unruly.yaml", "--json", "--patience=1h"]).args(options.split_whitespace());
    Running::new(command).finish()
}

fn printing_spoils_nothing() {
    for on in EVERYWHERE {
        let ran = sepset("run", "prints", on).exits(0);
        assert_eq!((&ran.json()["steps"], &ran.json()["missing"]), (&json!(STEPS), &json!([])));
        assert_eq!(ran.stderr.matches("policy ").count(), STEPS as usize, "{on}");
        assert!(ran.stderr.contains("world ") && !ran.stderr.contains("secret"), "{ran:?}");
    }
    assert_eq!(sepset("sweep", "prints", "--runs 2").exits(0).json()[0]["runs"], 2);
}

fn a_failure_or_a_crash_exits_with_1() {
    let local = &EVERYWHERE[..1];
    for (mishap, back_ends, process, cause, steps) in [
        ("policy_fails", &EVERYWHERE[..], "a0", "as told", STEPS),
        ("policy_panics", &EVERYWHERE, "a0", "it panicked: as told", STEPS),
        ("policy_panics_at_birth", &EVERYWHERE, "a0", "as told", STEPS),
        ("world_panics", &EVERYWHERE, "coordinator", "it panicked: as told", 3),
        ("world_panics_at_birth", &EVERYWHERE, "coordinator", "as told", 0),
        ("verdict_panics", &EVERYWHERE, "coordinator", "as told", 0),
        ("policy_aborts", local, "a0", "SIGABRT", STEPS),
        ("policy_exits", local, "a0", "exit status: 0", STEPS),
        ("world_aborts", local, "coordinator", "SIGABRT", 3),
    ] {
        for on in back_ends {
            let result = sepset("run", mishap, on).exits(1).json();
            let seen = json!([result["status"], result["value"], result["steps"]]);
            assert_eq!(seen, json!(["failed", null, steps]), "{mishap} {on}");
            let said = result["failed_processes"][process].as_str();
            assert!(said.is_some_and(|said| said.contains(cause)), "{mishap} {on}: {result}");
        }
    }
    sepset("run", "reader_panics", "").exits(1);
}

fn a_sweep_counts_failed_runs() {
    let options = "--runs 3 --vary mishap=policy_panics,world_panics,unsaved";
    let rows = sepset("sweep", "prints", options).exits(1).json();
    let rows = rows.as_array().unwrap().iter();
    let seen: Vec<_> = rows.map(|row| json!([row["mean"], row["without_value"]])).collect();
    let failed = json!([null, {"failed": 3}]);
    assert_eq!(seen, [failed.clone(), failed, json!([1830.0, {}])]);
}

fn an_unsaved_policy_resumes_exactly() {
    let (scenario, sandbox) = (Scenario::new(Unruly(Mishap::Unsaved)), Sandbox::new());
    let cancel = Cancel::new();
    let paced = Timing { pace: Duration::from_millis(50), ..Timing::default() };
    let first = Run::new(&scenario).on(BackEnd::Local).timing(paced).record(sandbox.path("run"));
    let first = first.cancel(&cancel).observe(|update| {
        if matches!(update, Update::Steps { done: 25.., .. }) {
            cancel.cancel();
        }
    });
    assert_eq!(first.run().unwrap().status, Status::Incomplete);
    let resumed = Run::resume(&scenario, &RunFolder::open(sandbox.path("run")).unwrap()).run();
    assert_eq!(resumed.unwrap().history, Vec::from_iter((1..=STEPS).map(f64::from)));
}
