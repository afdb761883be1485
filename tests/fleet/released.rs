//! What the first release stored opens whole, and its scenarios mean the same.

use std::path::{Path, PathBuf};

use sepset_launch::role::Store;
use serde_json::{Map, Value};

use crate::support::{Sandbox, fleet};

const RUNS: [&str; 3] = ["design", "expedition", "congestion"];

/// The files in `tests/released` were written by that release, and are never written again.
fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

/// What `sepset VERB PATH OPTIONS` prints, if it succeeds.
fn output(sandbox: &Sandbox, verb: &str, path: &Path, options: &str) -> String {
    let output = sandbox.command(verb).arg(path).args(options.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{verb} {path:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_event_keeps_its_keys_and_values() {
    let events = |text: &str| -> Vec<Map<String, Value>> {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    for run in RUNS {
        let then = std::fs::read_to_string(released(&format!("{run}.events.jsonl"))).unwrap();
        let now = output(&Sandbox::new(), "trace", &released(run), "--json");
        let (then, now) = (events(&then), events(&now));
        assert_eq!(then.len(), now.len(), "{run}");
        for (then, now) in then.iter().zip(&now) {
            assert!(
                then.iter().all(|(key, value)| now.get(key) == Some(value)),
                "{then:?} {now:?}"
            );
        }
    }
}

#[test]
fn run_folders_verify_and_make_a_report() {
    for run in RUNS {
        let sandbox = Sandbox::new();
        assert!(output(&sandbox, "verify", &released(run), "").contains("verdict: pass"));
        output(&sandbox, "report", &released(run), "--out report.html");
        assert!(sandbox.read("report.html").contains("data-step/0"));
    }
}

#[test]
fn journals_and_checkpoints_are_read_and_carried_on() {
    let read = |name: &str| std::fs::read(released(name)).unwrap();
    let (journal, sandbox) = (read("congestion/coordinator/journal"), Sandbox::new());
    // The header is its length, `sepset 1 `, and the run's id.
    let run = std::str::from_utf8(&journal[10..=usize::from(journal[0])]).unwrap();
    // A power cut has left a block of zeros behind it.
    std::fs::write(sandbox.path("journal"), [&journal[..], &[0; 64]].concat()).unwrap();
    let mut store = Store::new(&sandbox.path(""), run);
    let entries = store.resume_journal().unwrap().unwrap();
    assert_eq!(store.journal().unwrap().unwrap(), entries, "once written in the current format");

    let fleet = fleet("{kind: congestion, agents: 6, steps: 120}");
    let outcome = fleet.actors().salvage(fleet.setup(), &entries).unwrap();
    let result: Value = serde_json::from_slice(&read("congestion/result.json")).unwrap();
    assert_eq!(Value::from(outcome.history), result["history"]);

    let checkpoint = Store::new(&released("congestion/agents/0-a0"), run).checkpoint().unwrap();
    let seat = fleet.topology().seats(0).swap_remove(0);
    assert!(fleet.actors().agent(seat, &Default::default(), Some(&checkpoint.unwrap())).is_ok());
}

#[test]
fn scenarios_keep_their_values() {
    let index = std::fs::read_to_string(released("index.tsv")).unwrap();
    for (file, value) in index.lines().skip(1).map(|row| row.split_once('\t').unwrap()) {
        let result = output(&Sandbox::new(), "run", &released(file), "--on sim --json");
        let found = serde_json::from_str::<Value>(&result).unwrap()["value"].as_f64().unwrap();
        assert!((found - value.parse::<f64>().unwrap()).abs() < 1e-9, "{file}: {found}");
    }
}
