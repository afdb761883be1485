//! Fleets on a real Docker engine. No image is pulled, and only their own containers are called.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{
    AWKWARD, EBIKE, Links, assert_as_simulated, assert_optimal, call, items, run, with_scenario,
};
use crate::radio::counted;
use crate::replay::assert_replays;
use crate::support::{PATIENCE, Ran, Running, Sandbox, wait_for, wait_within};

fn docker(words: &str) -> String {
    run("docker", words).exits(0).stdout
}

/// A Compose project, whatever is left of which is removed when the test ends.
struct Project(String);

impl Project {
    /// The ids that `docker ps` or `docker network ls` lists.
    fn list(&self, words: &str) -> String {
        docker(&format!("{words} --quiet --filter label=com.docker.compose.project={}", self.0))
    }

    /// What the engine says of one party's container.
    fn inspect(&self, party: &str) -> Value {
        let all = run("docker", &format!("inspect {}", self.list("ps --all"))).json();
        let is_theirs = |found: &&Value| found["Config"]["Labels"]["sepset.name"] == party;
        items(&all).iter().find(is_theirs).unwrap_or_else(|| panic!("no {party}")).clone()
    }

    fn is_gone(&self) -> bool {
        self.list("ps --all").is_empty()
            && ["network ls", "volume ls"].iter().all(|words| self.list(words).is_empty())
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        run("docker", &format!("rm --force {}", self.list("ps --all")));
        run("docker", &format!("network rm {}", self.list("network ls")));
        run("docker", &format!("volume rm {}", self.list("volume ls")));
    }
}

/// `sepset run --on compose --hold`.
struct Held {
    launcher: Running,
    project: Project,
    sandbox: Sandbox,
}

impl Held {
    fn starting(scenario: &str) -> Self {
        Self::starting_with(scenario, "--patience 100s")
    }

    fn starting_with(scenario: &str, options: &str) -> Self {
        let sandbox = with_scenario(scenario);
        let launcher = sandbox
            .start(&format!("run scenario.yaml --on compose --hold --out run --json {options}"));
        let project = wait_for("the project's name", || {
            Some(launcher.stderr().split_once("Compose project ")?.1.split_once('\n')?.0.into())
        });
        Self { launcher, project: Project(project), sandbox }
    }

    fn connected(scenario: &str) -> Self {
        Self::starting(scenario).once_connected()
    }

    fn once_connected(self) -> Self {
        wait_within(4 * PATIENCE, "the fleet", || {
            self.launcher.stderr().contains("is connected").then_some(())
        });
        self
    }

    fn fault(&self, words: &str) {
        self.sandbox.sepset(&format!("fault run {words}")).exits(0);
    }

    /// The pairs of parties in which the first can open a TCP connection to the second.
    fn reach(&self, links: &Links) -> BTreeSet<(usize, usize)> {
        let containers: Vec<_> =
            links.names.iter().map(|name| self.project.inspect(name)).collect();
        let mut reached = BTreeSet::new();
        for (from, caller) in containers.iter().enumerate() {
            let mut calls = vec![];
            for (to, called) in containers.iter().enumerate().filter(|&(to, _)| to != from) {
                for network in called["NetworkSettings"]["Networks"].as_object().unwrap().values() {
                    // A container with no network is listed under `none`, with no address.
                    let address =
                        network["IPAddress"].as_str().filter(|address| !address.is_empty());
                    calls.extend(
                        address.map(|address| (to, call(&caller["State"]["Pid"], address, 7070))),
                    );
                }
            }
            for (to, mut call) in calls {
                reached.extend(call.wait().unwrap().success().then_some((from, to)));
            }
        }
        reached
    }

    /// Asserts that connections open along the links between agents, apart from `cut`, and nowhere else.
    fn assert_isolated(&self, cut: &[&str]) {
        let links = Links::of(&self.sandbox, "run");
        let is_cut = |&party: &usize| cut.contains(&&*links.names[party]);
        let whole = links.pairs.iter().filter(|(a, b)| *b != 0 && !(is_cut(a) && is_cut(b)));
        assert_eq!(self.reach(&links), whole.flat_map(|&(a, b)| [(a, b), (b, a)]).collect());
    }

    /// Waits for the launcher, which must leave nothing behind but a run folder.
    fn finish(self, code: i32) -> (Value, Sandbox) {
        let result = self.launcher.finish().exits(code).json();
        assert!(self.project.is_gone());
        assert!(!self.sandbox.path("run/compose").exists());
        (result, self.sandbox)
    }
}

#[test]
#[ignore = "needs Docker, and root to enter network namespaces"]
fn an_agent_reaches_only_its_neighbours_and_holds_only_its_own_model() {
    // The binary has the example built in, so these get names that it does not know.
    let secrets = [
        ("frame", "fatigue_life"),
        ("motor", "magnets"),
        ("controller", "commutation"),
        ("battery", "chemistry"),
    ];
    let rename =
        |text: String, (_, name): &(_, &str)| text.replace(name, &format!("secret_{name}"));
    let held = Held::connected(&secrets.iter().fold(EBIKE.into(), rename));
    held.assert_isolated(&[]);

    for party in Links::of(&held.sandbox, "run").names {
        let container = held.project.inspect(&party);
        assert_eq!(container["HostConfig"]["ReadonlyRootfs"], true);
        let status = format!("/proc/{}/status", container["State"]["Pid"]);
        assert!(!std::fs::read_to_string(status).unwrap().contains("Uid:\t0\t"));
        // The volume that they all mount is no way between agents.
        let is_shared = |mount: &&Value| mount["Type"] == "volume";
        assert_eq!(
            items(&container["Mounts"]).iter().find(is_shared).unwrap()["RW"],
            party == "coordinator"
        );
        let export = held.sandbox.path("export.tar").display().to_string();
        docker(&format!("export --output {export} {}", container["Id"].as_str().unwrap()));
        let mounts = items(&container["Mounts"]).iter().map(|m| m["Source"].as_str().unwrap());
        let files = mounts.chain([&*export]).collect::<Vec<_>>().join(" ");
        for (owner, name) in secrets {
            let found = run("grep", &format!("-rq secret_{name} {files}"));
            assert_eq!(found.code, Some(i32::from(owner != party)), "{name} at {party}");
        }
    }
    held.fault("go");
    assert_optimal(&held.finish(0).0);
}

#[test]
#[ignore = "needs Docker, and root to enter network namespaces"]
fn the_optimum_outlives_a_disconnected_network_and_a_killed_container() {
    let held = Held::connected(EBIKE);
    held.fault("cut frame bike_maker");
    held.fault("go");
    // The cut holds the round open, after the motor has sent its table.
    held.assert_isolated(&["frame", "bike_maker"]);
    for party in ["motor", "coordinator"] {
        held.fault(&format!("kill {party}"));
        assert_eq!(held.project.inspect(party)["State"]["ExitCode"], 137);
        held.fault(&format!("restart {party}"));
    }
    held.fault("pause battery");
    assert_eq!(held.project.inspect("battery")["State"]["Paused"], true);
    held.fault("heal frame bike_maker");
    held.fault("resume battery");
    let (result, sandbox) = held.finish(0);
    assert_optimal(&result);
    sandbox.sepset("verify run").exits(0);
    assert_eq!(result["faults"], serde_json::json!({"cut": 1, "kill": 2, "pause": 1}));
}

#[test]
#[ignore = "needs Docker"]
fn a_real_cut_is_counted_and_a_run_of_live_faults_replays_to_the_same_history() {
    let options = "--patience 2s --deadline 1s --pace 100ms";
    let held = Held::starting_with("{kind: congestion, agents: 3, steps: 40}", options);
    let held = held.once_connected();
    held.fault("cut a0 a1");
    held.fault("go");
    wait_for("a step without the link", || {
        let degraded = held.sandbox.sepset("trace run --kind degrade").stdout;
        (degraded.lines().count() >= 2).then_some(())
    });
    // The fleet waits for a paused coordinator, however long the engine takes over the rest.
    for words in ["pause coordinator", "heal a0 a1", "kill a2", "restart a2", "resume coordinator"]
    {
        held.fault(words);
    }
    let (live, sandbox) = held.finish(0);
    let [sent, received, lost, late] =
        ["sent", "received", "lost", "late"].map(|key| counted(&sandbox, "run --link a0 a1", key));
    assert!(lost + late >= 2 && sent == received + lost + late, "{sent} {received} {lost} {late}");
    assert_replays(&sandbox, "scenario.yaml", "run", &live);
}

#[test]
#[ignore = "needs Docker, and root to enter network namespaces"]
fn a_dense_mesh_shares_networks_and_still_keeps_strangers_apart() {
    let held = Held::connected(
        "{kind: congestion, agents: 9, steps: 20, utility: beu, communication: 0.65}",
    );
    let links = Links::of(&held.sandbox, "run").pairs.len();
    assert!(links < 45 && held.project.list("network ls").lines().count() < links);
    held.assert_isolated(&[]);
    held.fault("go");
    let (result, sandbox) = held.finish(0);
    assert_as_simulated(&result, &sandbox);
}

#[test]
#[ignore = "needs Docker"]
fn fifty_containers_give_the_simulators_history() {
    let began = Instant::now();
    let held = Held::connected("{kind: congestion, agents: 49, steps: 50}");
    println!("50 containers were connected after {:.1?}", began.elapsed());
    held.fault("go");
    let (result, sandbox) = held.finish(0);
    assert_as_simulated(&result, &sandbox);
}

#[test]
#[ignore = "needs Docker"]
fn either_compose_cleans_up_after_an_interrupt_while_starting_or_running() {
    let scenario = "{kind: congestion, agents: 3}";
    let interrupt = |held: Held| {
        kill_process(Pid::from_child(&held.launcher.child), Signal::INT).unwrap();
        assert_eq!(held.finish(4).0["status"], "incomplete");
    };
    let held = Held::starting(scenario);
    wait_for("a network", || (!held.project.list("network ls").is_empty()).then_some(()));
    interrupt(held);
    let held = Held::connected(scenario);
    held.fault("pause a1");
    interrupt(held);
}

#[test]
#[ignore = "needs Docker"]
fn a_fleet_stops_when_its_launcher_is_killed() {
    let Held { launcher, project, sandbox: _kept } =
        Held::connected("{kind: congestion, agents: 2}");
    drop(launcher);
    wait_for("the containers to stop", || project.list("ps").is_empty().then_some(()));
}

#[test]
#[ignore = "needs Docker"]
fn an_image_with_sepset_added_starts_it_as_kubernetes_does() {
    let (sandbox, base) = (Sandbox::new(), format!("sepset-test-shell:{}", std::process::id()));
    let linked = run("ldd", "/bin/sh").exits(0).stdout;
    let libraries: Vec<_> = linked.split_whitespace().filter(|w| w.starts_with('/')).collect();
    let archive = sandbox.path("shell.tar").display().to_string();
    run("tar", &format!("-chf {archive} /bin/sh {}", libraries.join(" "))).exits(0);
    docker(&format!("import {archive} {base}"));
    let image = sandbox.sepset(&format!("image --from {base}")).exits(0).stdout;
    let ran = run("docker", &format!("run --rm --network none {image} /sepset --version"));
    docker(&format!("rmi {image} {base}"));
    assert_eq!(ran.exits(0).stdout, sandbox.sepset("--version").stdout);
}

/// A deployed project, and a way to run Compose in its folder.
fn deploy(sandbox: &Sandbox) -> (Project, impl Fn(&str) -> Ran) {
    sandbox.sepset("deploy scenario.yaml --to compose --out project").exits(0);
    let name = sandbox.read("project/.env").trim().split_once('=').unwrap().1.into();
    let has_plugin = run("docker", "compose version").code == Some(0);
    let compose = move |words: &str| {
        let mut command = Command::new(if has_plugin { "docker" } else { "docker-compose" });
        command.args(has_plugin.then_some("compose")).args(words.split(' '));
        command.current_dir(sandbox.path("project"));
        Running::new(command).finish().exits(0)
    };
    (Project(name), compose)
}

#[test]
#[ignore = "needs Docker, and root to crash a container"]
fn either_compose_runs_a_deployed_project_to_its_end_across_a_crash() {
    let sandbox = with_scenario(AWKWARD);
    let (project, compose) = deploy(&sandbox);
    compose("up --detach no coordinator");
    let crashing = project.inspect("no")["State"]["Pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(crashing as i32).unwrap(), Signal::KILL).unwrap();
    wait_for("a healthy new life", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        let container = project.inspect("no");
        (container["RestartCount"] == 1 && container["State"]["Health"]["Status"] == "healthy")
            .then_some(())
    });
    compose("up");
    assert!(compose("logs coordinator").stdout.contains("status    optimal"));
    for party in Links::of(&sandbox, "project/run").names {
        assert_eq!(project.inspect(&party)["State"]["ExitCode"], 0, "{party}");
    }
    assert_as_simulated(&sandbox.sepset("gather project/run --json").exits(0).json(), &sandbox);
    compose("down --volumes");
    assert!(project.is_gone());
}

#[test]
#[ignore = "needs Docker"]
fn an_infeasible_problem_is_not_restarted() {
    let agent = |state| {
        format!("{{design: {{x: [a, b]}}, constraints: [{{over: [x], forbid: [{state}]}}]}}")
    };
    let sandbox = with_scenario(&format!(
        "{{kind: design, agents: {{p: {}, q: {}}}}}",
        agent("a"),
        agent("b")
    ));
    let (project, compose) = deploy(&sandbox);
    compose("up");
    assert_eq!(project.inspect("coordinator")["RestartCount"], 0);
    sandbox.sepset("gather project/run").exits(3);
    sandbox.sepset("verify project/run").exits(0);
}
