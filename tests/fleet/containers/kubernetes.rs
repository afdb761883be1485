//! Fleets on the two nodes that `.ci/kubernetes` brings up. Each test has a namespace of its own.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::firewall::Firewall;
use super::manifests::of_kind;
use super::{
    AWKWARD, EBIKE, Links, assert_as_simulated, assert_optimal, call, items, run, simulated,
    with_scenario,
};
use crate::support::{PATIENCE, Ran, Running, Sandbox, wait_for, wait_within};

/// A scenario, and a namespace that enforces the `restricted` Pod Security Standard.
struct Namespace {
    name: &'static str,
    sandbox: Sandbox,
}

impl Namespace {
    fn new(name: &'static str, scenario: &str) -> Self {
        std::env::var("NODE_NETWORKS")
            .expect("only the throwaway cluster of `.ci/cluster` is used");
        let namespace = Self { name, sandbox: with_scenario(scenario) };
        namespace.kubectl(&format!("create namespace {name}"));
        namespace.kubectl(&format!(
            "label namespace {name} pod-security.kubernetes.io/enforce=restricted"
        ));
        namespace
    }

    fn kubectl(&self, words: &str) -> Ran {
        run("kubectl", &format!("--namespace {} {words}", self.name)).exits(0)
    }

    fn get(&self, kinds: &str) -> Vec<Value> {
        items(&self.kubectl(&format!("get {kinds} --output json")).json()["items"]).to_vec()
    }

    fn start(&self, options: &str) -> Running {
        let usual = "run scenario.yaml --on kubernetes --patience 100s --out run --json";
        self.sandbox.start(&format!("{usual} --namespace {} {options}", self.name))
    }

    fn hold(&self, options: &str) -> Running {
        let mut launcher = self.start(&format!("--hold {options}"));
        wait_for("the fleet", || {
            assert!(launcher.child.try_wait().unwrap().is_none(), "{}", launcher.stderr());
            launcher.stderr().contains("is connected").then_some(())
        });
        launcher
    }

    fn fault(&self, words: &str) {
        self.sandbox.sepset(&format!("fault run {words}")).exits(0);
    }

    /// Waits until these pods are listed as running, with their addresses and containers.
    /// A node reports that some time after the fact, so a fleet may have connected before.
    fn wait_for_pods(&self, pods: &str) {
        let is_running =
            |pod: &Value| pod["status"]["phase"] == "Running" && pod["status"]["podIP"].is_string();
        slowly("the pods' status", || {
            let pods = self.get(pods);
            !pods.is_empty() && pods.iter().all(is_running)
        });
    }

    /// Deletes a role's pod, and waits for the next.
    fn replace_pod(&self, role: &str) {
        let pods = format!("pods --selector sepset/role={role}");
        self.kubectl(&format!("delete {pods}"));
        self.wait_for_pods(&pods);
    }

    fn events(&self, options: &str) -> Vec<Value> {
        let printed = self.sandbox.sepset(&format!("trace run --json {options}")).stdout;
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn wait_for_step(&self, step: u32) {
        slowly("a step", || !self.events(&format!("--step {step}")).is_empty());
    }

    /// Waits for a command that must leave nothing behind in the cluster.
    fn finish(&self, mut command: Running, code: i32) -> Ran {
        // On a busy machine the whole cluster has the share of one process.
        wait_within(4 * PATIENCE, "the command", || command.child.try_wait().unwrap());
        let ran = command.finish().exits(code);
        let left = self.get("statefulsets,pods,services,networkpolicies,secrets,pvc");
        assert!(left.is_empty(), "{left:?}");
        slowly("what Kubernetes added", || {
            self.get("controllerrevisions,endpointslices").is_empty()
        });
        assert!(!self.sandbox.path("run/kubernetes").exists());
        ran
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        run("kubectl", &format!("delete namespace {} --wait=false", self.name));
    }
}

/// Waits for something that takes a process to look at.
fn slowly(what: &str, mut is_ready: impl FnMut() -> bool) {
    wait_for(what, || {
        std::thread::sleep(Duration::from_millis(500));
        is_ready().then_some(())
    });
}

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let listed = run("find", &format!("{} -type f -printf %P\\n", folder.display())).exits(0);
    listed.stdout.lines().map(PathBuf::from).collect()
}

/// A process in a pod, which is known by its control group.
fn process_of(pod: &Value) -> String {
    let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap();
    let (_, id) = id.split_once("://").unwrap();
    let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
    let is_its = |process: &std::fs::DirEntry| {
        std::fs::read_to_string(process.path().join("cgroup"))
            .is_ok_and(|groups| groups.contains(id))
    };
    processes.find(is_its).unwrap().file_name().into_string().unwrap()
}

/// Asserts that connections open along the links and to a resolver, and nowhere else.
fn assert_isolated(objects: &[Value], links: &Links) {
    let pod = |name: &String| {
        let set = of_kind(objects, "StatefulSet")
            .find(|set| set["metadata"]["annotations"]["sepset/name"] == **name);
        let name = format!("{}-0", set.unwrap()["metadata"]["name"].as_str().unwrap());
        let pod = of_kind(objects, "Pod").find(|pod| pod["metadata"]["name"] == name).unwrap();
        (process_of(pod), pod["status"]["podIP"].as_str().unwrap())
    };
    let pods: Vec<_> = links.names.iter().map(pod).collect();
    let opens =
        |process: &str, address: &str, port| call(process, address, port).wait().unwrap().success();
    let pairs = (0..pods.len()).flat_map(|from| (0..pods.len()).map(move |to| (from, to)));
    let reached = pairs.filter(|&(from, to)| from != to && opens(&pods[from].0, pods[to].1, 7070));
    assert_eq!(reached.collect::<BTreeSet<_>>(), links.pairs);

    // This test is on the control plane's network, and so is no pod, as a node's DNS cache is none.
    let [resolver, other] = [53, 0].map(|port| TcpListener::bind(("10.200.0.1", port)).unwrap());
    let (agent, address) = &pods[1];
    let reaches =
        |server: &TcpListener| opens(agent, "10.200.0.1", server.local_addr().unwrap().port());
    assert!(reaches(&resolver) && !reaches(&other));
    assert!(TcpStream::connect((*address, 7070)).is_err());
    assert!(opens(agent, "::1", 7070));
}

#[test]
#[ignore = "needs the cluster"]
fn a_fleet_under_outage_and_its_policies_has_the_simulators_history() {
    let cluster = Namespace::new("outage", "{kind: expedition, faults: [{outage: 0.3}]}");
    let launcher = cluster.hold("");
    cluster.wait_for_pods("pods");
    let objects = cluster.get("statefulsets,pods,networkpolicies");
    let nodes: BTreeSet<_> =
        of_kind(&objects, "Pod").map(|pod| pod["spec"]["nodeName"].as_str()).collect();
    assert_eq!(nodes.len(), 2);
    let firewall = Firewall::raise(&objects);
    assert_isolated(&objects, &Links::of(&cluster.sandbox, "run").with_storage());
    // This one looks up its peers and connects again, now through the firewall.
    cluster.fault("kill a1");
    cluster.fault("restart a1");
    cluster.fault("go");
    slowly("the fleet's end", || !cluster.sandbox.path("run/kubernetes").exists());
    drop(firewall);

    let sandbox = &cluster.sandbox;
    assert_as_simulated(&cluster.finish(launcher, 0).json(), sandbox);
    sandbox.sepset("verify run").exits(0);
    sandbox.sepset("run scenario.yaml --out local").exits(0);
    assert_eq!(files(&sandbox.path("run")), files(&sandbox.path("local")));
}

#[test]
#[ignore = "needs the cluster"]
fn learners_outlive_the_deletion_of_each_kind_of_pod_with_no_degraded_step() {
    let cluster = Namespace::new("deleted", "{kind: congestion, agents: 3, steps: 200}");
    let launcher = cluster.hold("");
    cluster.replace_pod("fleet.storage");
    // The run lasts for as long as the deletions take, and they fall in the middle of exchanges.
    let mut slow = cluster.sandbox.command("fault run add");
    slow.arg("delay: 200ms");
    Running::new(slow).finish().exits(0);
    cluster.fault("go");
    cluster.wait_for_step(3);
    cluster.replace_pod("a1");
    cluster.replace_pod("coordinator");
    cluster.fault("clear");
    let result = cluster.finish(launcher, 0).json();
    assert_eq!(result["degraded"], json!([]));
    assert_eq!(result["history"], simulated(&cluster.sandbox)["history"]);
    cluster.sandbox.sepset("verify run").exits(0);
    let restarts = cluster.events("--kind start --step 1..");
    let restarted: Vec<_> = restarts.iter().map(|event| &event["process"]).collect();
    assert_eq!(restarted, ["a1", "coordinator"]);
}

#[test]
#[ignore = "needs the cluster"]
fn the_optimum_outlives_faults_from_the_script_and_by_hand() {
    let script = "faults: [{kill: controller, at: 0, for: 1s}, {pause: frame, at: 0, for: 1s}]";
    let cluster = Namespace::new("faults", &format!("{EBIKE}\n{script}"));
    let launcher = cluster.hold("--storage-class none");
    assert!(cluster.get("pvc").is_empty());
    cluster.fault("cut frame bike_maker");
    cluster.fault("go");
    cluster.fault("kill coordinator");
    // With no volume, the next storage pod gets everything back from the launcher and the roles.
    cluster.replace_pod("fleet.storage");
    cluster.fault("restart coordinator");
    cluster.fault("heal frame bike_maker");
    let result = cluster.finish(launcher, 0).json();
    assert_optimal(&result);
    assert_eq!(result["faults"], json!({"cut": 1, "kill": 2, "pause": 1}));
}

#[test]
#[ignore = "needs the cluster"]
fn a_watched_run_that_is_interrupted_keeps_its_steps_and_can_be_resumed() {
    let cluster = Namespace::new("interrupted", "{kind: congestion, agents: 2, steps: 60}");
    let launcher = cluster.start("--pace 1s");
    cluster.wait_for_step(3);
    let watch = cluster.sandbox.start("watch run");
    let url = wait_for("its address", || {
        Some(watch.stderr().split_once("http://")?.1.split_once(' ')?.0.to_owned())
    });
    let (host, path) = url.split_once('/').unwrap();
    let mut page = TcpStream::connect(host).unwrap();
    write!(page, "GET /{path}overview HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
    let mut overview = String::new();
    page.read_to_string(&mut overview).unwrap();
    assert!(overview.contains(r#""ended":false"#), "{overview}");

    kill_process(Pid::from_child(&launcher.child), Signal::INT).unwrap();
    let kept = cluster.finish(launcher, 4).json();
    let whole = simulated(&cluster.sandbox);
    assert!(
        items(&kept["history"]).len() >= 3
            && items(&whole["history"]).starts_with(items(&kept["history"]))
    );

    let resumed = cluster
        .sandbox
        .start("run scenario.yaml --resume run --on kubernetes --namespace interrupted --json");
    let resumed = cluster.finish(resumed, 0).json();
    assert!(
        items(&resumed["history"]).len() == 60
            && items(&resumed["history"]).starts_with(items(&kept["history"]))
    );
}

#[test]
#[ignore = "needs the cluster"]
fn gather_fetches_and_removes_a_fleet_whose_launcher_was_killed() {
    let cluster = Namespace::new("orphan", "{kind: congestion, agents: 2, steps: 100}");
    let launcher = cluster.start("--pace 100ms");
    cluster.wait_for_step(1);
    drop(launcher);
    let result = cluster.finish(cluster.sandbox.start("gather run --json"), 0).json();
    assert_as_simulated(&result, &cluster.sandbox);
}

#[test]
#[ignore = "needs the cluster"]
fn gather_stops_a_fleet_that_cannot_go_on_without_its_launcher() {
    let cluster = Namespace::new("held", "{kind: congestion, agents: 2}");
    drop(cluster.hold("--storage-class none"));
    let ran = cluster.finish(cluster.sandbox.start("gather run"), 1);
    assert!(ran.stderr.contains("--resume"), "{ran:?}");
}

#[test]
#[ignore = "needs the cluster"]
fn a_deployed_fleet_is_gathered_though_an_agent_returns_after_its_end() {
    let cluster = Namespace::new("deployed", AWKWARD);
    let sandbox = &cluster.sandbox;
    sandbox.sepset("deploy scenario.yaml --to kubernetes --out k").exits(0);
    let gather = "gather k/run --namespace deployed --json";
    assert!(sandbox.sepset(gather).exits(2).stderr.contains("is not in the cluster"));
    let [secrets, fleet] = ["k/secrets.yaml", "k/fleet.yaml"].map(|file| sandbox.path(file));
    let files = format!("-f {} -f {}", secrets.display(), fleet.display());
    cluster.kubectl(&format!("create --validate=strict --warnings-as-errors {files}"));
    let logs =
        |role| run("kubectl", &format!("-n deployed logs --tail=-1 -l sepset/role={role}")).stdout;
    slowly("the result", || logs("coordinator").contains("status    optimal"));
    slowly("the agent's end", || logs("no").contains("the run has ended"));
    cluster.replace_pod("no");

    assert_as_simulated(&sandbox.sepset(gather).exits(0).json(), sandbox);
    assert_eq!(logs("no"), "");
    cluster.kubectl(&format!("delete --wait=false {files}"));
    sandbox.sepset("verify k/run").exits(0);
    assert_as_simulated(&sandbox.sepset("gather k/run --json").exits(0).json(), sandbox);
}

#[test]
#[ignore = "needs the cluster"]
fn a_fleet_that_cannot_start_says_who_is_missing_and_why() {
    let cluster = Namespace::new("stuck", "{kind: congestion, agents: 2}");
    for (pod, options, cause) in [
        ("imagePullPolicy: Never", "--image absent", "ErrImageNeverPull"),
        (
            "nodeSelector: {pool: none}",
            "--gather 8s",
            "the storage pod, coordinator, a0, a1: 0/2 nodes are available",
        ),
    ] {
        cluster.sandbox.write("pod.yaml", pod);
        let launcher = cluster.start(&format!("--pod pod.yaml --storage-class none {options}"));
        let ran = cluster.finish(launcher, 1);
        assert!(ran.stderr.contains(cause), "{ran:?}");
        std::fs::remove_dir_all(cluster.sandbox.path("run")).unwrap();
    }
    let ran = cluster.sandbox.sepset("run scenario.yaml --on kubernetes --namespace absent");
    assert!(ran.exits(1).stderr.contains(r#""absent" not found"#));
    assert!(!cluster.sandbox.path("runs").exists());
}
