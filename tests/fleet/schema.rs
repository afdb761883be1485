//! The JSON Schema knows the same keys as the readers.

use std::collections::BTreeSet;

use crate::support::Sandbox;

#[test]
fn each_object_of_the_schema_has_the_keys_that_its_reader_offers() {
    let sandbox = Sandbox::new();
    let schema = sandbox.sepset("schema").exits(0).json();
    let subnet = |keys: &str| format!("{{kind: design, agents: {{a: {{{keys}}}}}}}");
    let external = "kind: external, agents: 2, world: {command: w";
    for (pointer, scenario) in [
        ("design", "{kind: design, zzz: 0}".into()),
        ("SubnetKeys", subnet("zzz: 0")),
        ("ChanceKeys", subnet("chance: {c: {zzz: 0}}")),
        ("UtilityKeys", subnet("utilities: {u: {zzz: 0}}")),
        ("ConstraintKeys", subnet("constraints: [{zzz: 0}]")),
        (
            "UseKeys",
            "{kind: design, limits: {m: {max: 1}}, agents: {a: {uses: {m: {zzz: 0}}}}}".into(),
        ),
        ("LimitKeys", "{kind: design, limits: {m: {zzz: 0}}, agents: {a: {}}}".into()),
        ("expedition", "{kind: expedition, zzz: 0}".into()),
        ("MapKeys", "{kind: expedition, map: {zzz: 0}}".into()),
        ("congestion", "{kind: congestion, zzz: 0}".into()),
        ("external", "{kind: external, zzz: 0}".into()),
        ("ProgramKeys", format!("{{{external}, zzz: 0}}}}")),
        ("ProgramKeys", format!("{{{external}}}, policy: {{zzz: 0}}}}")),
        ("fault/oneOf/3", "{kind: congestion, faults: [{delay: 1s, zzz: 0}]}".into()),
        ("fault/oneOf/9", "{kind: congestion, faults: [{kill: a0, zzz: 0}]}".into()),
    ] {
        sandbox.write("scenario.yaml", &scenario);
        let error = sandbox.sepset("check scenario.yaml").exits(2).stderr;
        let (_, hint) = error.split_once("hint:").unwrap_or_else(|| panic!("{error}"));
        let declared =
            schema.pointer(&format!("/$defs/{pointer}/properties")).unwrap().as_object().unwrap();
        // These are offered only where they make sense.
        let is_general =
            |key: &&str| !["kind", "faults", "resend", "utility_weights"].contains(key);
        let offered: BTreeSet<_> = hint.split('`').skip(1).step_by(2).filter(is_general).collect();
        assert_eq!(
            offered,
            declared.keys().map(String::as_str).filter(is_general).collect(),
            "{pointer}"
        );
    }
}
