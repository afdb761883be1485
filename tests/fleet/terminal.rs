//! What commands print, and how they end when nobody reads it.

use crate::support::Sandbox;

#[test]
fn a_verdict_outlives_its_reader() {
    let sandbox = Sandbox::new();
    let agent = "{design: {x: [p]}, constraints: [{over: [x], forbid: [p]}]}";
    sandbox.write("illegal.yaml", &format!("{{kind: design, agents: {{a: {agent}}}}}"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut run = sandbox.command("run illegal.yaml --on sim --no-record");
    assert_eq!(run.stdout(writer).status().unwrap().code(), Some(3));
}

#[test]
fn a_command_to_paste_keeps_a_name_as_text() {
    let ran = Sandbox::new().sepset("init ebike --out $(x).yaml").exits(0);
    assert!(ran.stderr.contains("`sepset run '$(x).yaml'`"), "{}", ran.stderr);
}

#[test]
fn a_refusal_passes_no_escape_from_a_file_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("odd.yaml", r#"{kind: congestion, "\e[2J": 1}"#);
    let ran = sandbox.sepset("check odd.yaml").exits(2);
    assert!(ran.stderr.contains("unknown key") && !ran.stderr.contains('\x1b'), "{:?}", ran.stderr);
}

#[test]
fn a_fault_past_the_last_step_is_pointed_out_and_stops_nothing() {
    let sandbox = Sandbox::new();
    let cut = "{cut: [a0, a1], at: 5, for: 1 step}";
    sandbox.write("late.yaml", &format!("kind: congestion\nagents: 2\nsteps: 5\nfaults: [{cut}]"));
    let note = "late.yaml:4:30: a fault at step 5 never fires, because the last step is 4";
    for command in ["check", "run --on sim --no-record", "chaos --replay --processes"] {
        let ran = sandbox.sepset(&format!("{command} late.yaml")).exits(0);
        assert!(ran.stderr.contains(note), "{ran:?}");
    }
    assert_eq!(sandbox.sepset("check late.yaml --set steps=6").exits(0).stderr, "");
    let ran = sandbox.sepset("sweep late.yaml --vary steps=6,5,4 --runs 1 --no-record").exits(0);
    assert!(
        ran.stderr.contains(&format!("2 of 3 combinations, such as steps=5: {note}")),
        "{ran:?}"
    );
    assert_eq!(ran.stderr.matches("note:").count(), 1);
}

#[test]
fn a_name_without_its_extension_gets_a_hint() {
    let sandbox = Sandbox::new();
    sandbox.example("ebike.yaml");
    let ran = sandbox.sepset("run ebike").exits(2);
    assert!(ran.stderr.contains("did you mean `ebike.yaml`?"), "{ran:?}");
}

#[test]
fn a_manifest_that_is_given_as_a_scenario_is_called_what_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("manifest.yaml", include_str!("../../examples/parties/manifest.yaml"));
    sandbox.example("ebike.yaml");
    sandbox.sepset("run ebike.yaml --on sim --out run").exits(0);
    for (file, what) in [("manifest.yaml", "separate parties"), ("run/run.json", "record of a run")]
    {
        let ran = sandbox.sepset(&format!("run {file}")).exits(2);
        assert!(ran.stderr.contains(what), "{ran:?}");
    }
}
