//! `sepset sweep` and `sepset measure`, as a user runs them.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Ran, Running, Sandbox, wait_for};

const FILES: [&str; 4] = ["runs.csv", "summary.json", "value.svg", "curves.svg"];
const JOURNAL: &str = "sweep-journal.jsonl";

fn game() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("game.yaml", "{kind: congestion, agents: 12, capacity: 2, steps: 40}");
    sandbox
}

fn outputs(sandbox: &Sandbox, folder: &str) -> [String; 4] {
    FILES.map(|file| sandbox.read(&format!("{folder}/{file}")))
}

#[test]
fn a_cell_is_the_mean_of_the_runs_with_its_flags_and_seeds() {
    let sandbox = game();
    let sweep = "sweep game.yaml --seed 5 --runs 2 --json --vary outage=0,0.3 --vary loss=0,0.2";
    let rows = sandbox.sepset(&format!("{sweep} --vary actions=3")).exits(0).json();
    assert_eq!(rows[3]["settings"], json!({"outage": 0.3, "loss": 0.2, "actions": 3}));
    for row in rows.as_array().unwrap() {
        let Value::Object(at) = &row["settings"] else { panic!("{row}") };
        let flags = format!("--outage {} --loss {} --set actions=3", at["outage"], at["loss"]);
        let [a, b] = [5, 6].map(|seed| {
            let run = format!("run game.yaml --on sim --no-record --json --seed {seed} {flags}");
            sandbox.sepset(&run).exits(0).json()["value"].as_f64().unwrap()
        });
        assert!((row["mean"].as_f64().unwrap() - (a + b) / 2.0).abs() < 1e-12, "{row}");
        assert_eq!(row["degraded_steps"] == 0.0, at["outage"] == 0, "{row}");
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let sandbox = game();
    let sweep = "sweep game.yaml --vary utility=eeu,relay --vary communication=0.2,0.6 --runs 9";
    let [one, many] = [1, 5].map(|threads| {
        let flags = format!("--baseline utility=eeu --threads {threads} --out t{threads}");
        sandbox.sepset(&format!("{sweep} {flags}")).exits(0).stdout
    });
    assert!(one.contains("paired p"), "{one}");
    assert_eq!((one, outputs(&sandbox, "t1")), (many, outputs(&sandbox, "t5")));
    assert_eq!(sandbox.read("t1/runs.csv").lines().count(), 1 + 4 * 9);
}

#[test]
fn a_killed_sweep_resumes_to_the_same_results() {
    let sandbox = game();
    let sweep = "sweep game.yaml --vary epsilon=0.05,0.2 --runs 150 --threads 1 --out";
    sandbox.sepset(&format!("{sweep} whole")).exits(0);
    let (running, journal) = (sandbox.start(&format!("{sweep} cut")), format!("cut/{JOURNAL}"));
    let lines = || std::fs::read_to_string(sandbox.path(&journal)).map(|text| text.lines().count());
    wait_for("some runs to finish", || lines().ok().filter(|&lines| lines > 3));
    drop(running);
    // Whenever the kill struck, make it look as if that was in the middle of a line.
    let text = sandbox.read(&journal);
    sandbox.write(&journal, &text[..text.len() - 9]);
    let resumed = sandbox.sepset(&format!("{sweep} cut")).exits(0);
    assert!(resumed.stderr.contains("resuming"), "{resumed:?}");
    assert_eq!(lines().unwrap(), 300, "no run is done twice");
    assert_eq!(outputs(&sandbox, "cut"), outputs(&sandbox, "whole"));
}

#[test]
fn runs_are_reused_only_while_they_would_come_out_the_same() {
    let sandbox = game();
    let notes = |flags| sandbox.sepset(&format!("sweep game.yaml {flags}")).exits(0).stderr;
    notes("--out s --runs 2 --vary actions=2,3");
    assert!(notes("--out s --runs 3 --vary actions=4,3,2").contains("4 of 9 runs are done"));
    assert!(!notes("--out s --runs 2 --vary actions=2,3 --outage 0.1").contains("resuming"));
    sandbox.write("game.yaml", "{kind: congestion, agents: 12, capacity: 3, steps: 40}");
    assert!(!notes("--out s --runs 2 --vary actions=2,3").contains("resuming"));
    assert_eq!(notes("--runs 2"), notes("--runs 2"), "a finished sweep is run again");
}

#[test]
fn a_scenario_may_come_through_a_pipe() {
    let sandbox = game();
    let flags = "--vary actions=2,3 --runs 2 --out s";
    let piped = |scenario: &str| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(scenario.as_bytes()).unwrap();
        drop(writer);
        let mut sweep = sandbox.command(&format!("sweep /dev/stdin {flags}"));
        Ran::from(sweep.stdin(reader).output().unwrap()).exits(0)
    };
    let scenario = sandbox.read("game.yaml");
    let table = piped(&scenario).stdout;
    assert_eq!(table, sandbox.sepset(&format!("sweep game.yaml {flags}")).exits(0).stdout);
    let faulty = scenario.replace('}', ", faults: [{outage: 0.5}]}");
    assert!(!piped(&faulty).stderr.contains("resuming"));
}

#[test]
fn runs_without_a_value_are_counted_and_not_averaged() {
    let sandbox = game();
    let mut command = sandbox.command("sweep game.yaml --runs 3 --out s --vary");
    command.arg("faults=[],[{kill: coordinator, at: 2}]");
    let table = Running::new(command).finish().exits(0).stdout;
    assert!(table.contains("3 incomplete"), "{table}");
    let rows: Value = serde_json::from_str(&sandbox.read("s/summary.json")).unwrap();
    assert_eq!(
        [&rows[1]["mean"], &rows[1]["without_value"]],
        [&Value::Null, &json!({"incomplete": 3})]
    );
    assert!(rows[0]["mean"].is_f64());
    assert!(sandbox.read("s/runs.csv").contains(",2,incomplete,,"));
    assert!(sandbox.read("s/value.svg").contains("lack of a value: 3"));
}

#[test]
fn bad_input_stops_a_sweep_before_it_starts() {
    let sandbox = game();
    sandbox.write("runs.csv", "mine");
    for (flags, cause) in [
        ("--vary utility=eeu,eue", "with utility=eue"),
        ("--vary outage=0,2", "a chance from 0 to 1"),
        ("--vary step=1,2", "did you mean `steps`"),
        ("--vary steps=1,2 --baseline steps=3", "not among the values"),
        ("--vary steps=1,2 --against agents", "`agents` is not varied"),
        ("--vary utility=du --memory 10kB", "--memory"),
        ("--runs 0", "--runs"),
        ("--seed 18446744073709551615", "--seed"),
        ("--out .", "runs.csv"),
    ] {
        let refused = sandbox.sepset(&format!("sweep game.yaml {flags}")).exits(2);
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    assert!(!sandbox.path("runs").exists());
    assert_eq!(sandbox.read("runs.csv"), "mine");
}

#[test]
fn measure_has_a_row_for_each_utility_and_level() {
    let measure = "measure game.yaml --communication 0.25,1 --samples 500 --json";
    let rows = game().sepset(measure).exits(0).json();
    let unfactored = rows.as_array().unwrap().iter().filter(|row| row["factoredness"] != 1.0);
    let names: Vec<_> =
        unfactored.map(|row| format!("{} {}", row["utility"], row["communication"])).collect();
    assert_eq!(names[..2], [r#""ttu" 0.25"#, r#""eeu" 0.25"#]);
    assert!(names.iter().all(|name| name.ends_with("0.25")), "{names:?}");
    assert_eq!((&rows[15]["utility"], &rows[15]["messages"]), (&json!("tree"), &json!(22)));
}

#[test]
fn measure_offers_only_the_options_that_it_heeds() {
    let help = Sandbox::new().sepset("measure --help").exits(0).stdout;
    for option in ["--loss", "--outage", "--approximate", "--max-cells", "--distribution"] {
        assert!(!help.contains(option), "{help}");
    }
}
