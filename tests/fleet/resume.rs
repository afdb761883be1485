//! `run --resume`, however the run was interrupted.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Running, Sandbox, chain, chain_optimum, wait_for};

fn game(steps: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("game.yaml", &format!("{{kind: congestion, agents: 4, steps: {steps}}}"));
    sandbox
}

/// Starts a run, and returns once its journal has about `turns` entries.
fn under_way(sandbox: &Sandbox, words: &str, turns: u64) -> Running {
    under_way_with(libc::SIG_DFL, sandbox, words, turns)
}

/// As [`under_way`], with this action for SIGHUP. The run would otherwise inherit ours, and the
/// tests may themselves be under `nohup`.
#[allow(unsafe_code)]
fn under_way_with(
    on_hangup: libc::sighandler_t,
    sandbox: &Sandbox,
    words: &str,
    turns: u64,
) -> Running {
    let mut command = sandbox.command(&format!("run game.yaml --json {words}"));
    // SAFETY: `signal` may be called between fork and exec, and the action is not a function.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGHUP, on_hangup);
            Ok(())
        });
    }
    let running = Running::new(command);
    let size = || sandbox.path("run/coordinator/journal").metadata().map_or(0, |file| file.len());
    wait_for("some turns", || (size() > 60 + 30 * turns).then_some(()));
    running
}

fn stop(mut running: Running, signal: Signal) {
    kill_process(Pid::from_child(&running.child), signal).unwrap();
    let status = running.child.wait().unwrap();
    assert!(status.code() == Some(4) || status.signal() == Some(9), "{}", running.stderr());
}

/// Resumes the run, and holds it to one that was never interrupted.
#[track_caller]
fn assert_resumes(sandbox: &Sandbox, first: &str, again: &str) -> String {
    let whole = sandbox.sepset(&format!("run game.yaml --on sim --no-record --json {first}"));
    let resumed = sandbox.sepset(&format!("run game.yaml --resume run --json {again}")).exits(0);
    for key in ["status", "value", "history", "degraded", "messages", "missing"] {
        assert_eq!(resumed.json()[key], whole.json()[key], "{key}: {}", resumed.stderr);
    }
    assert_eq!(sandbox.read("run/result.json").parse::<Value>().unwrap(), resumed.json());
    let verified = sandbox.sepset("verify run");
    assert!(matches!(verified.code, Some(0 | 4)), "{verified:?}");
    resumed.stderr
}

#[test]
fn a_local_run_goes_on_as_if_it_had_not_been_stopped() {
    for (signal, turns) in [(Signal::INT, 5), (Signal::HUP, 130), (Signal::KILL, 130)] {
        let sandbox = game(1000);
        stop(under_way(&sandbox, "--out run --seed 3 --outage 0.2 --pace 10ms", turns), signal);
        let said = assert_resumes(&sandbox, "--seed 3 --outage 0.2", "--outage 0.2");
        assert!(said.contains("resuming after"), "{said}");
    }
}

#[test]
fn a_simulated_run_does_too_even_twice() {
    for signal in [Signal::TERM, Signal::KILL] {
        let sandbox = game(6000);
        stop(under_way(&sandbox, "--out run --on sim", 150), signal);
        let size = sandbox.path("run/coordinator/journal").metadata().unwrap().len();
        stop(under_way(&sandbox, "--resume run", size / 30 + 50), signal);
        assert!(assert_resumes(&sandbox, "", "").contains("resuming after"));
    }
}

#[test]
fn a_run_under_nohup_needs_no_resuming() {
    let sandbox = game(100);
    let running = under_way_with(libc::SIG_IGN, &sandbox, "--out run --pace 10ms", 5);
    kill_process(Pid::from_child(&running.child), Signal::HUP).unwrap();
    assert_eq!(running.finish().exits(0).json()["steps"], 100);
}

#[test]
fn scripted_faults_come_once() {
    let faults = "[{kill: coordinator, at: 120}, {kill: a1, at: 3, for: 1ms}, {kill: a2, at: 118}]";
    for on in ["local", "sim"] {
        let sandbox = Sandbox::new();
        let scenario = format!("{{kind: congestion, agents: 4, steps: 130, faults: {faults}}}");
        sandbox.write("game.yaml", &scenario);
        let first =
            sandbox.sepset(&format!("run game.yaml --out run --json --on {on} --patience 2s"));
        let first = first.exits(4).json();
        let result = sandbox.sepset("run game.yaml --resume run --json").exits(0).json();
        let history = |result: &Value| result["history"].as_array().unwrap()[..120].to_vec();
        assert_eq!(history(&first), history(&result));
        assert_eq!((&result["steps"], &result["faults"]["kill"]), (&json!(130), &json!(3)));
        let degraded = result["degraded"].as_array().unwrap();
        assert!((118..130).all(|step| degraded.contains(&json!(step))), "{on}: {degraded:?}");
    }
}

#[test]
fn a_design_whose_result_was_lost_keeps_its_private_choices() {
    for on in ["local", "sim"] {
        let sandbox = Sandbox::new();
        sandbox.write("chain.json", &chain());
        let first = sandbox.sepset(&format!("run chain.json --out run --json --on {on}")).exits(0);
        for lost in [false, true] {
            if lost {
                std::fs::remove_file(sandbox.path("run/result.json")).unwrap();
            }
            let again = sandbox.sepset("run chain.json --resume run --json").exits(0).json();
            assert_eq!((&again, &again["value"]), (&first.json(), &json!(chain_optimum())));
        }
    }
}

#[test]
fn another_run_or_a_live_one_is_refused_and_nothing_is_lost() {
    let sandbox = game(1000);
    let refused = |words: &str, cause| {
        let said = sandbox.sepset(&format!("run game.yaml --resume run {words}")).exits(2).stderr;
        assert!(said.contains(cause), "{said}");
    };
    let running = under_way(&sandbox, "--out run --seed 3 --pace 50ms", 2);
    refused("", "still going on");
    stop(running, Signal::INT);
    let before = sandbox.read("run/result.json");
    refused("--seed 0", "has the seed 3");
    refused("--on sim", "--on local");
    refused("--deadline 5s", "another deadline");
    refused("--loss 0.1", "other faults");
    refused("--set steps=999", "another scenario");
    refused("--set agents=5", "another scenario");
    assert_eq!(sandbox.read("run/result.json"), before);
}

#[test]
fn a_run_of_the_first_release_is_resumed_from_its_journal() {
    let sandbox = Sandbox::new();
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
    let mut copy = std::process::Command::new("cp");
    copy.args(["-R", &format!("{released}/congestion")]).arg(sandbox.path("run"));
    Running::new(copy).finish().exits(0);
    std::fs::copy(format!("{released}/congestion.yaml"), sandbox.path("game.yaml")).unwrap();
    let whole: Value = sandbox.read("run/result.json").parse().unwrap();
    std::fs::remove_file(sandbox.path("run/result.json")).unwrap();
    let journal = std::fs::read(sandbox.path("run/coordinator/journal")).unwrap();
    std::fs::write(sandbox.path("run/coordinator/journal"), &journal[..journal.len() / 2]).unwrap();

    let words = "run game.yaml --resume run --json --set agents=6 --set steps=120";
    let other = sandbox.sepset(&format!("{words} --set epsilon=0.5")).exits(2);
    assert!(other.stderr.contains("another scenario"), "{other:?}");
    let resumed = sandbox.sepset(words).exits(0);
    assert!(resumed.stderr.contains("resuming after"), "{resumed:?}");
    assert_eq!(resumed.json()["history"], whole["history"]);
}
