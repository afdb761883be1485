//! NetworkPolicies as firewall rules on the nodes, since the test cluster has nothing to enforce them.

use std::fmt::Write;
use std::process::Command;

use serde_json::Value;

use super::items;
use super::manifests::{of_kind, selects};
use crate::support::{Running, Sandbox};

/// The rules for one namespace's pods. They are lifted when this is dropped, as addresses are reused.
pub struct Firewall;

impl Firewall {
    /// Enforces the policies among these objects, for the pods among them.
    pub fn raise(objects: &[Value]) -> Self {
        let mut rules = "*filter\n".to_owned();
        for (direction, peers, own, far) in
            [("egress", "to", "-s", "-d"), ("ingress", "from", "-d", "-s")]
        {
            let chain = format!("policy-{direction}");
            writeln!(
                rules,
                ":{chain} - [0:0]\n-I FORWARD -m conntrack --ctdir ORIGINAL -j {chain}"
            )
            .unwrap();
            for spec in of_kind(objects, "NetworkPolicy").map(|policy| &policy["spec"]) {
                assert_eq!(spec["policyTypes"], serde_json::json!(["Ingress", "Egress"]));
                let pods = addresses(objects, &spec["podSelector"]);
                writeln!(rules, "-A {chain} {own} {pods} -j REJECT").unwrap();
                for rule in items(&spec[direction]) {
                    let selected = |peer: &Value| addresses(objects, &peer["podSelector"]);
                    let others: Vec<_> = items(&rule[peers]).iter().map(selected).collect();
                    // A rule that names nobody admits everybody.
                    let others = if others.is_empty() {
                        String::new()
                    } else {
                        format!("{far} {}", others.join(","))
                    };
                    for port in items(&rule["ports"]) {
                        let (protocol, port) = (port["protocol"].as_str().unwrap(), &port["port"]);
                        writeln!(rules, "-I {chain} {own} {pods} {others} -p {protocol} --dport {port} -j RETURN").unwrap();
                    }
                }
            }
        }
        on_every_node(&(rules + "COMMIT\n"));
        Self
    }
}

impl Drop for Firewall {
    fn drop(&mut self) {
        on_every_node("*filter\n-F policy-egress\n-F policy-ingress\nCOMMIT\n");
    }
}

fn addresses(objects: &[Value], selector: &Value) -> String {
    let pods = of_kind(objects, "Pod").filter(|pod| selects(selector, &pod["metadata"]["labels"]));
    pods.map(|pod| pod["status"]["podIP"].as_str().unwrap()).collect::<Vec<_>>().join(",")
}

fn on_every_node(rules: &str) {
    let folder = Sandbox::new();
    folder.write("rules", rules);
    for node in std::fs::read_dir(std::env::var("NODE_NETWORKS").unwrap()).unwrap() {
        let mut restore = Command::new("nsenter");
        restore.arg(format!("--net={}", node.unwrap().path().display()));
        restore.args(["iptables-restore", "--wait", "--noflush"]).arg(folder.path("rules"));
        Running::new(restore).finish().exits(0);
    }
}
