//! Fleets in containers. `.ci/containers` and `.ci/kubernetes` run the tests that need an engine.

mod compose;
mod firewall;
mod kubernetes;
mod manifests;
mod project;

use std::process::{Child, Command, Stdio};

use sepset_scenario::Document;
use serde_json::Value;

use crate::support::{Ran, Running, Sandbox};

const EBIKE: &str = include_str!("../../../examples/ebike.yaml");
const OPTIMUM: f64 = 0.77708976;

/// Names that no engine takes as they are, and that two would share once cut down.
const AWKWARD: &str = r#"
kind: design
agents:
  "${HOME} \"$(id)\" # é": {design: {x: [a, b]}, utilities: {u: {parents: [x], table: [1, 2]}}}
  "no": {design: {x: [a, b], y: [a, b]}}
  "../Coordinator": {design: {y: [a, b], z: [a, b]}, utilities: {u: {parents: [y], table: [4, 3]}}}
  "A: b": {design: {z: [a, b]}}
  "a_b": {design: {z: [a, b]}}
"#;

fn with_scenario(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.yaml", text);
    sandbox
}

fn run(program: &str, words: &str) -> Ran {
    let mut command = Command::new(program);
    command.args(words.split_whitespace());
    Running::new(command).finish()
}

fn yaml(text: &str) -> Value {
    Document::parse("written", text).unwrap().root().read().unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Starts an attempt at a TCP connection, from the network namespace of a container's process.
fn call(process: impl ToString, address: &str, port: u16) -> Child {
    let mut call = Command::new("nsenter");
    call.args(["--net", "--target", &process.to_string(), "timeout", "10", "bash", "-c"]);
    call.arg(format!(": </dev/tcp/{address}/{port}")).stderr(Stdio::null()).spawn().unwrap()
}

fn assert_optimal(result: &Value) {
    assert_eq!(result["status"], "optimal", "{result}");
    assert!((result["value"].as_f64().unwrap() - OPTIMUM).abs() < 1e-9, "{result}");
    assert_eq!(result["assignment"].as_object().unwrap().len(), 10, "{result}");
}

fn simulated(sandbox: &Sandbox) -> Value {
    sandbox.sepset("run scenario.yaml --on sim --no-record --json").exits(0).json()
}

fn assert_as_simulated(result: &Value, sandbox: &Sandbox) {
    let simulated = simulated(sandbox);
    for key in ["status", "value", "history", "degraded", "messages", "bytes", "assignment"] {
        assert_eq!(result[key], simulated[key], "{key}");
    }
}

/// The parties of a run, with the coordinator first, and the pairs of them that have a link.
struct Links {
    names: Vec<String>,
    /// The later party, which is the one that calls, comes first.
    pairs: std::collections::BTreeSet<(usize, usize)>,
}

impl Links {
    fn of(sandbox: &Sandbox, run: &str) -> Self {
        let manifest: Value =
            serde_json::from_str(&sandbox.read(&format!("{run}/run.json"))).unwrap();
        let topology: sepset_model::Topology =
            serde_json::from_value(manifest["topology"].clone()).unwrap();
        let peers = topology.ends().into_iter().map(|[a, b]| (a.max(b) + 1, a.min(b) + 1));
        let pairs = peers.chain((1..=topology.agents.len()).map(|agent| (agent, 0))).collect();
        Self { names: [vec!["coordinator".into()], topology.agents].concat(), pairs }
    }

    /// The same on Kubernetes, where every party also calls the storage pod, which comes last.
    fn with_storage(&self) -> Self {
        let storage = self.names.len();
        let pairs = self.pairs.iter().copied().chain((0..storage).map(|party| (party, storage)));
        Self { names: [&self.names[..], &["storage".into()]].concat(), pairs: pairs.collect() }
    }
}
