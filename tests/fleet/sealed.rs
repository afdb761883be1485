//! Sealed tables through the command: as processes, under faults, and as `check` foretells them.

use serde_json::Value;

use crate::support::{Sandbox, chain, chain_optimum};

fn with_chain() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &chain());
    sandbox
}

#[track_caller]
fn assert_optimal(sandbox: &Sandbox, result: &Value) -> String {
    assert_eq!((&result["status"], &result["value"]), (&"optimal".into(), &chain_optimum().into()));
    let run = result["run"].as_str().unwrap();
    let verified = sandbox.sepset(&format!("verify {run}")).exits(0);
    assert!(verified.stdout.contains("verdict: pass"), "{verified:?}");
    run.into()
}

#[test]
fn processes_send_what_check_foretold_and_their_traces_hold_no_number() {
    let sandbox = with_chain();
    let result = sandbox.sepset("run chain.json --sealed --trace-tables --json").exits(0).json();
    let run = assert_optimal(&sandbox, &result);
    let sent = sandbox.sepset(&format!("trace {run} --kind send --json")).exits(0).stdout;
    let events = sent.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let kinds = events.map(|event| event["message"].as_str().unwrap().to_owned());
    assert_eq!(
        Vec::from_iter(kinds.collect::<std::collections::BTreeSet<_>>()),
        ["deal", "deal_request", "finish", "report", "sealed", "turn", "values"]
    );
    let foretold = sandbox.sepset("check chain.json --sealed").exits(0).stdout;
    assert!(foretold.contains(&format!(" in {} messages", result["messages"])), "{foretold}");
    sandbox.sepset(&format!("report {run} --out report.html")).exits(0);
}

#[test]
fn a_process_that_is_killed_in_mid_solve_costs_only_a_new_attempt() {
    for victim in ["a1", "coordinator"] {
        let sandbox = with_chain();
        let faults = format!("faults=[{{delay: 5ms}}, {{kill: {victim}, after: 80ms, for: 20ms}}]");
        let mut command = sandbox.command("run chain.json --sealed --json --set");
        command.arg(&faults);
        let result = crate::support::Running::new(command).finish().exits(0).json();
        assert_eq!(result["faults"]["kill"], 1);
        let run = assert_optimal(&sandbox, &result);
        let replay = format!("run chain.json --sealed --replay {run} --json");
        assert_eq!(sandbox.sepset(&replay).exits(0).json()["value"], chain_optimum());
    }
}

#[test]
fn chaos_finds_no_broken_promise() {
    let sandbox = with_chain();
    sandbox.sepset("chaos chain.json --sealed --runs 100").exits(0);
    sandbox.sepset("chaos chain.json --sealed --runs 100 --no-launcher").exits(0);
}

/// A hub that holds 16 variables of 4 states, and shares two with each of its suppliers.
fn hub_manifest(scopes: bool) -> String {
    let pair = |supplier: usize| format!("[x{supplier}, y{supplier}]");
    let each = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..8).map(item)).join(", ");
    let variables = each(&|i| format!("x{i}: 1 .. 4, y{i}: 1 .. 4"));
    let suppliers = each(&|i| format!("s{i}: {{address: 's{i}.example:1', holds: {}}}", pair(i)));
    let holds = each(&|i| format!("x{i}, y{i}"));
    let scopes = if scopes { format!("scopes: [{}]", each(&pair)) } else { String::new() };
    format!(
        "{{name: star, coordinator: 'broker.example:1', variables: {{{variables}}},
          agents: {{{suppliers}, hub: {{address: 'hub.example:1', holds: [{holds}], {scopes}}}}}}}"
    )
}

#[test]
fn check_tells_a_party_what_others_learn_and_refuses_a_run_that_is_too_large() {
    let sandbox = Sandbox::new();
    let design = Vec::from_iter((0..8).map(|i| format!("x{i}: 1 .. 4, y{i}: 1 .. 4"))).join(", ");
    let subnet =
        |formula| format!("{{design: {{{design}}}, utilities: {{u: {{formula: {formula}}}}}}}");
    let check = || sandbox.sepset("check --manifest manifest.yaml --name hub --subnet hub.yaml");
    sandbox.write("hub.yaml", &subnet("x3 * y3"));
    sandbox.write("manifest.yaml", &hub_manifest(false));
    let refused = check().exits(2).stderr;
    assert!(refused.contains("too large to seal: agent `hub`"), "{refused}");

    sandbox.write("manifest.yaml", &hub_manifest(true));
    let said = check().exits(0).stdout;
    for words in ["round trips", "hub sends", "s3: the chosen x3, y3\n", "the total of its tree"] {
        assert!(said.contains(words), "{said}");
    }
    sandbox.write("hub.yaml", &subnet("x3 * y4"));
    let refused = check().exits(2).stderr;
    assert!(refused.contains("one of its `scopes` to have all of [x3, y4]"), "{refused}");
}

#[test]
fn check_tells_a_party_who_learns_its_use_of_a_limit() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "b.yaml",
        "{design: {x: [0, 1]}, utilities: {u: {formula: x}}, uses: {mass: {formula: x}}}",
    );
    let check = |keys: &str| {
        let manifest = format!(
            "{{name: m, coordinator: 'localhost:7070', variables: {{x: [0, 1]}}, root: a, {keys}, \
             limits: {{mass: {{max: 9}}}}, agents: {{a: {{address: 'localhost:7071', holds: [x]}}, \
             b: {{address: 'localhost:7072', holds: [x]}}}}}}"
        );
        sandbox.write("manifest.yaml", &manifest);
        sandbox.sepset("check --manifest manifest.yaml --name b --subnet b.yaml").exits(0).stdout
    };
    let open = check("tables: open");
    assert!(open.contains("a: the chosen x; how much mass it and all below it use"), "{open}");
    assert!(open.contains("mass the whole fleet uses in the chosen design"), "{open}");
    let sealed = check("tables: sealed");
    assert!(sealed.contains("it and all below it use in the chosen design"), "{sealed}");
    assert!(!sealed.contains("whole fleet"), "{sealed}");
}

#[test]
fn open_tables_need_the_consent_of_every_copy_of_the_manifest() {
    let sandbox = Sandbox::new();
    let check = |keys: &str| {
        sandbox.write("manifest.yaml", &hub_manifest(true).replacen('{', &format!("{{{keys}"), 1));
        sandbox.sepset("check --manifest manifest.yaml --json")
    };
    // Parties whose fingerprints differ refuse each other at the handshake.
    let fingerprint = |keys| check(keys).exits(0).json()["fingerprint"].clone();
    assert_eq!(fingerprint(""), fingerprint("tables: sealed, "));
    assert_ne!(fingerprint(""), fingerprint("tables: open, "));
    for keys in ["top: 2, ", "explain: true, ", "approximate: true, "] {
        assert!(check(keys).exits(2).stderr.contains("needs open tables"), "{keys}");
        check(&format!("tables: open, {keys}")).exits(0);
    }
}
