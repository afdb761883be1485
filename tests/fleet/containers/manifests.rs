//! Kubernetes manifests, as they are written.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{AWKWARD, Links, items, with_scenario, yaml};
use crate::support::Sandbox;

const MESH: &str = "{kind: congestion, agents: 12, utility: beu, communication: 0.3}";

fn written(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    sandbox.read(file).split("---\n").skip(1).map(yaml).collect()
}

pub fn of_kind<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| object["kind"] == kind)
}

pub fn selects(selector: &Value, labels: &Value) -> bool {
    let mut equalities = selector["matchLabels"].as_object().into_iter().flatten();
    equalities.all(|(key, value)| &labels[key] == value)
        && items(&selector["matchExpressions"]).iter().all(|term| {
            assert_eq!(term["operator"], "In");
            items(&term["values"]).contains(&labels[term["key"].as_str().unwrap()])
        })
}

/// Whether a pod's policies let it meet another in its namespace, by the rules of NetworkPolicy.
fn lets(objects: &[Value], pod: &Value, [kind, rules, peers]: [&str; 3], other: &Value) -> bool {
    let specs = of_kind(objects, "NetworkPolicy").map(|policy| &policy["spec"]);
    let isolating: Vec<_> = specs
        .filter(|spec| {
            selects(&spec["podSelector"], pod) && items(&spec["policyTypes"]).contains(&kind.into())
        })
        .collect();
    let admits = |rule: &Value| {
        let (ports, peers) = (items(&rule["ports"]), items(&rule[peers]));
        let is_other = |peer: &Value| {
            peer["namespaceSelector"].is_null() && selects(&peer["podSelector"], other)
        };
        (ports.is_empty() || ports.iter().any(|port| port["port"] == 7070))
            && (peers.is_empty() || peers.iter().any(is_other))
    };
    isolating.is_empty() || isolating.iter().flat_map(|spec| items(&spec[rules])).any(admits)
}

/// Each end's own policy must allow just the links, and the way to the storage pod, even
/// with a stranger in the namespace.
fn assert_exactly_the_links(objects: &[Value], links: &Links) {
    let pod = |name: &String| {
        let is_theirs = |set: &&Value| set["metadata"]["annotations"]["sepset/name"] == **name;
        of_kind(objects, "StatefulSet").find(is_theirs).unwrap()["spec"]["template"]["metadata"]["labels"]
            .clone()
    };
    let mut pods: Vec<_> = links.with_storage().names.iter().map(pod).collect();
    let (members, mut stranger) = (pods.len(), pods[1].clone());
    stranger["sepset/fleet"] = "another".into();
    pods.push(stranger);
    let (mut let_out, mut let_in) = (BTreeSet::new(), BTreeSet::new());
    for (own, pod) in pods[..members].iter().enumerate() {
        for (far, other) in pods.iter().enumerate() {
            let_out.extend(
                lets(objects, pod, ["Egress", "egress", "to"], other).then_some((own, far)),
            );
            let_in.extend(
                lets(objects, pod, ["Ingress", "ingress", "from"], other).then_some((far, own)),
            );
        }
    }
    assert_eq!(let_out, links.with_storage().pairs);
    assert_eq!(let_in, links.with_storage().pairs);
}

#[test]
fn the_policies_allow_exactly_the_links() {
    for scenario in [AWKWARD, MESH] {
        let sandbox = with_scenario(scenario);
        sandbox.sepset("deploy scenario.yaml --to kubernetes --out k").exits(0);
        assert_exactly_the_links(&written(&sandbox, "k/fleet.yaml"), &Links::of(&sandbox, "k/run"));
    }
}

#[test]
fn memory_is_requested_where_the_tables_are() {
    let names: Vec<_> = (0..24).map(|n| format!("x{n}")).collect();
    let design = names.iter().map(|x| format!("{x}: [a, b]")).collect::<Vec<_>>().join(", ");
    let pairs =
        names.iter().flat_map(|x| names.iter().filter(move |&y| x < y).map(move |y| (x, y)));
    let tie = |(x, y)| format!("{x}{y}: {{parents: [{x}, {y}], table: [1, 0, 0, 1]}}");
    let ties = pairs.map(tie).collect::<Vec<_>>().join(", ");
    let large = format!("{{design: {{{design}}}, utilities: {{{ties}}}}}");
    let sandbox = with_scenario(&format!(
        "{{kind: design, agents: {{large: {large}, small: {{design: {{x0: [a, b]}}}}}}}}"
    ));
    sandbox.sepset("deploy scenario.yaml --to kubernetes --out k").exits(0);
    let mebibytes = |set: &Value| {
        let request = &set["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"];
        request["memory"].as_str().unwrap().trim_end_matches("Mi").parse().unwrap()
    };
    let requests: Vec<u64> =
        of_kind(&written(&sandbox, "k/fleet.yaml"), "StatefulSet").map(mebibytes).collect();
    // The first variable to be eliminated leaves a table of 2^23 doubles, which is 64 MiB.
    assert!(matches!(requests[..], [..64, ..64, 96..1024, ..64]), "{requests:?}");
}

/// What `deploy` says and writes for a fleet of a hundred agents, with these options.
fn hundred(pod: &str, options: &str) -> (String, Vec<Value>) {
    let sandbox = with_scenario("{kind: congestion, agents: 100}");
    sandbox.write("pod.yaml", pod);
    let ran = sandbox.sepset(&format!("deploy scenario.yaml --to kubernetes --out k {options}"));
    (
        ran.exits(0).stderr,
        ["k/fleet.yaml", "k/secrets.yaml"].map(|file| written(&sandbox, file)).concat(),
    )
}

#[test]
fn a_hundred_agents_share_two_volumes_that_hold_their_traces() {
    let claims = |options| -> Vec<_> {
        let (_, objects) = hundred("", options);
        let claim = |claim: &Value| {
            json!([
                claim["spec"]["resources"]["requests"]["storage"],
                claim["spec"]["storageClassName"]
            ])
        };
        of_kind(&objects, "PersistentVolumeClaim").map(claim).collect()
    };
    assert_eq!(claims(""), [json!(["1Gi", null]), json!(["1Gi", null])]);
    // The coordinator has 100 of the 398 ends of links.
    assert_eq!(
        claims("--trace-budget 10GiB --storage-class fast"),
        [json!(["31Gi", "fast"]), json!(["8Gi", "fast"])]
    );
    assert!(claims("--storage-class none").is_empty());
}

#[test]
fn a_users_settings_reach_every_pod_and_the_totals() {
    let pod = "
resources: {requests: {memory: 64Mi}, limits: {cpu: 20m, example.com/gpu: 1}}
nodeSelector: {spot: true}
tolerations: [{key: batch, operator: Exists, tolerationSeconds: 60, effect: NoExecute}]
imagePullSecrets: [{name: registry}]
labels: {team: 7, sepset/role: mine}
";
    let (said, objects) = hundred(pod, "--pod pod.yaml --namespace no");
    assert!(
        said.contains("102 pods, 2.04 CPUs, 6.4 GiB of memory and 2.0 GiB in 2 volumes"),
        "{said}"
    );
    assert!(objects.iter().all(|object| object["metadata"]["namespace"] == "no"));
    for set in of_kind(&objects, "StatefulSet") {
        let (labels, spec) =
            (&set["spec"]["template"]["metadata"]["labels"], &set["spec"]["template"]["spec"]);
        assert!(selects(&set["spec"]["selector"], labels) && labels["team"] == "7");
        assert_eq!(spec["nodeSelector"], json!({"spot": "true"}));
        assert_eq!(spec["tolerations"][0]["tolerationSeconds"], 60);
        assert_eq!(spec["imagePullSecrets"][0]["name"], "registry");
        let resources = &spec["containers"][0]["resources"];
        assert_eq!([&resources["requests"]["cpu"], &resources["limits"]["cpu"]], ["20m"; 2]);
        let is_storage = set["metadata"]["annotations"]["sepset/name"] == "storage";
        assert_eq!(resources["limits"]["example.com/gpu"].is_null(), is_storage);
    }
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    for (pod, engine, cause) in [
        ("labels: {}\nnodeselector: {a: b}", "kubernetes", "pod.yaml:2"),
        ("resources: {limits: {memory: 1GB}}", "kubernetes", "a quantity"),
        ("resources: {limit: {memory: 1G}}", "kubernetes", "limits"),
        ("labels: {a: b}", "compose", "are for --to kubernetes"),
    ] {
        let sandbox = with_scenario(AWKWARD);
        sandbox.write("pod.yaml", pod);
        let ran =
            sandbox.sepset(&format!("deploy scenario.yaml --to {engine} --pod pod.yaml --out k"));
        assert!(ran.exits(2).stderr.contains(cause), "{pod}");
        assert!(!sandbox.path("k").exists());
    }
}
