//! Recording on real and simulated fleets, and the commands that read it.

mod browser;
mod telemetry;

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Running, Sandbox, wait_for};

const TROUBLED: &str = "
kind: congestion
agents: 5
steps: 12
faults:
  - {loss: 0.3}
  - {duplicate: 0.2}
  - {kill: a2, at: 3, for: 50ms}
  - {kill: coordinator, at: 6, for: 50ms}
  - {cut: [a0, a1], at: 9, for: 1 steps}
";

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn events(sandbox: &Sandbox, words: &str) -> Vec<Value> {
    objects(&sandbox.sepset(&format!("trace --json {words}")).exits(0).stdout)
}

#[track_caller]
fn assert_causal(events: &[Value]) {
    let mut sent = BTreeSet::new();
    for event in events {
        let keys = ["from", "to", "message", "turn", "round", "wave", "values"];
        let message = keys.map(|key| event[key].to_string());
        match event["event"].as_str().unwrap() {
            "send" => _ = sent.insert(message),
            "receive" | "resend" | "drop" => assert!(sent.contains(&message), "{event}"),
            _ => {}
        }
    }
}

/// The address in the first URL that a command announces.
/// The address that a server printed, with any token, up to its last slash.
fn address(command: &Running) -> String {
    wait_for("an address", || {
        let printed = command.stderr();
        let (line, _) = printed.split_once("http://")?.1.split_once('\n')?;
        Some(line.rsplit_once('/')?.0.into())
    })
}

/// The host and the port alone.
fn without_token(address: &str) -> &str {
    address.split('/').next().unwrap()
}

fn get(address: &str, host: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(without_token(address)).unwrap();
    let path = format!("{}{path}", &address[without_token(address).len()..]);
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// A fleet that is connected, and waits to be let go.
fn held(sandbox: &Sandbox, words: &str) -> Running {
    let fleet = sandbox.start(&format!("run {words} --out run --hold"));
    wait_for("the fleet to connect", || fleet.stderr().contains("is connected").then_some(()));
    fleet
}

#[test]
fn a_troubled_run_is_recorded_in_causal_order_and_verifies_on_both_back_ends() {
    let sandbox = Sandbox::new();
    sandbox.write("troubled.yaml", TROUBLED);
    for on in ["sim", "local"] {
        let result = sandbox.sepset(&format!("run troubled.yaml --on {on} --out {on} --json"));
        let result = result.exits(0).json();
        sandbox.sepset(&format!("verify {on}")).exits(0);
        let events = events(&sandbox, on);
        assert_causal(&events);
        let of = |kind: &str, key: &str| -> Vec<Value> {
            events.iter().filter(|e| e["event"] == kind).map(|e| e[key].clone()).collect()
        };
        assert_eq!(of("fault", "fault"), ["kill", "restart", "kill", "restart"]);
        assert_eq!(Value::from(of("play", "utility")), result["history"]);
        assert!(of("degrade", "step").contains(&9.into()));
        assert!(of("link", "change").contains(&"down".into()));
        assert!(["loss", "duplicate"].iter().all(|&c| of("drop", "cause").contains(&c.into())));
        assert!(!of("resend", "to").is_empty() && !of("decide", "step").is_empty());
    }
}

#[test]
fn a_design_shows_interface_values_and_nothing_private_and_cells_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.example("ebike.yaml");
    let result = sandbox.sepset("run ebike.yaml --on sim --out plain --json").exits(0).json();
    sandbox.sepset("run ebike.yaml --on sim --out full --trace-tables").exits(0);
    sandbox.sepset("verify full").exits(0);
    let told = &events(&sandbox, "plain --link controller motor --kind receive")[1];
    assert_eq!(told["variables"][0], "voltage");
    assert_eq!(told["values"][0], result["assignment"]["voltage"]);
    let [plain, full] = ["plain", "full"].map(|run| Value::from(events(&sandbox, run)).to_string());
    assert!(!plain.contains("\"cells\":") && full.contains("\"cells\":["));
    assert!(sandbox.read("ebike.yaml").contains("magnets") && !full.contains("magnets"));
}

#[test]
fn past_the_budget_the_totals_are_still_exact_and_verify_is_undetermined() {
    let sandbox = Sandbox::new();
    sandbox.write("long.yaml", "{kind: congestion, agents: 4, steps: 600}");
    sandbox.sepset("run long.yaml --on sim --out whole").exits(0);
    sandbox.sepset("run long.yaml --on sim --out spent --trace-budget 1KiB").exits(0);
    for filter in ["", "--peers --step 300"] {
        let summary = |run| events(&sandbox, &format!("{run} --summary {filter}"));
        assert_eq!(summary("spent"), summary("whole"));
        assert!(!summary("whole").is_empty());
    }
    assert!(sandbox.sepset("trace spent --step 0").stderr.contains("--trace-budget"));
    assert!(sandbox.sepset("verify spent").exits(4).stdout.contains("kept only totals"));
}

#[test]
fn verify_fails_a_folder_that_was_tampered_with_and_doubts_one_with_a_piece_missing() {
    let sandbox = Sandbox::new();
    sandbox.example("ebike.yaml");
    sandbox.sepset("run ebike.yaml --on sim --out run").exits(0);
    let tamper = |name: &str, change: fn(&mut Vec<u8>), code, finding: &str| {
        let good = std::fs::read(sandbox.path(name)).unwrap();
        let mut bad = good.clone();
        change(&mut bad);
        std::fs::write(sandbox.path(name), bad).unwrap();
        let verified = sandbox.sepset("verify run").exits(code);
        assert!(verified.stdout.contains(finding), "{}", verified.stdout);
        std::fs::write(sandbox.path(name), good).unwrap();
    };
    let trace = "run/agents/1-motor/trace";
    tamper(trace, |bytes| *bytes.last_mut().unwrap() ^= 1, 1, "fails its checksum");
    tamper(trace, Vec::clear, 4, "motor left no trace");
    let narrow = |bytes: &mut Vec<u8>| {
        let mut manifest: Value = serde_json::from_slice(bytes).unwrap();
        manifest["topology"]["interfaces"][0].as_array_mut().unwrap().pop();
        *bytes = manifest.to_string().into();
    };
    tamper("run/run.json", narrow, 1, "outside the link's interface");
    sandbox.sepset("verify run").exits(0);
}

#[test]
fn a_running_fleet_can_be_followed_watched_and_scraped() {
    let sandbox = Sandbox::new();
    sandbox.write("small.yaml", "{kind: congestion, agents: 4, steps: 20}");
    let fleet = held(&sandbox, "small.yaml --metrics 127.0.0.1:0");
    let scraped = get(&address(&fleet), "fleet.example", "/metrics");
    assert!(scraped.contains("\nsepset_steps_total 0\n"), "{scraped}");
    assert!(get(&address(&fleet), "localhost", "/run").starts_with("HTTP/1.1 404"));

    let (follower, watcher) =
        (sandbox.start("trace run --follow --json"), sandbox.start("watch run"));
    let watched = address(&watcher);
    assert!(get(&watched, "localhost", "/overview").contains("\"ended\":false"));
    assert!(get(&watched, "elsewhere.example", "/").starts_with("HTTP/1.1 403"));
    sandbox.sepset("fault run go").exits(0);
    fleet.finish().exits(0);

    let followed = objects(&follower.finish().exits(0).stdout);
    assert_causal(&followed);
    assert_eq!(followed.len(), events(&sandbox, "run").len());
    assert!(get(&watched, "localhost", "/metrics").contains("\nsepset_steps_total 20\n"));
    assert!(get(&watched, "localhost", "/overview").contains("\"has_result\":true"));
    assert!(get(&watched, "localhost", "/step/19").contains("\"arrows\":[[-1,0,"));
}

#[test]
fn watch_serves_nothing_without_its_token() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &crate::support::chain());
    sandbox.sepset("run chain.json --on sim --out run").exits(0);
    let watchers = [(); 2].map(|()| sandbox.start("watch run"));
    let [first, second] = watchers.each_ref().map(address);
    assert!(get(&first, "localhost", "/run").contains("secret_a0"));
    let (bare, others) = (without_token(&first), &second[without_token(&second).len()..]);
    for address in [bare, &format!("{bare}{others}"), &first[..first.len() - 1]] {
        for path in ["/", "/run", "/overview", "/step/0", "/metrics"] {
            assert!(get(address, "localhost", path).starts_with("HTTP/1.1 403"), "{address}{path}");
        }
    }
    let with_token = |token| {
        let mut command = sandbox.command("watch run");
        command.env("SEPSET_WATCH_TOKEN", token);
        Running::new(command)
    };
    assert!(address(&with_token("one-that-i-chose")).ends_with("/one-that-i-chose"));
    with_token("short").finish().exits(2);
}

#[test]
fn a_follower_ends_when_the_launcher_is_killed() {
    let sandbox = Sandbox::new();
    sandbox.write("small.yaml", "{kind: congestion, agents: 2, steps: 2}");
    let fleet = held(&sandbox, "small.yaml");
    let follower = sandbox.start("trace run --follow");
    drop(fleet);
    follower.finish().exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn servers_outlast_a_shortage_of_files() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    fn starve<T>(server: &Running, call: impl FnOnce() -> T) -> T {
        let set = |limit| prlimit(Some(Pid::from_child(&server.child)), Resource::Nofile, limit);
        let usual = set(Rlimit { current: Some(0), ..getrlimit(Resource::Nofile) }).unwrap();
        let caller = call();
        wait_for("a failure", || server.stderr().contains("cannot accept").then_some(()));
        set(usual).unwrap();
        caller
    }

    let sandbox = Sandbox::new();
    sandbox.write("small.yaml", "{kind: congestion, agents: 2, steps: 2}");
    let fleet = held(&sandbox, "small.yaml");
    let watcher = sandbox.start("watch run");
    let watched = address(&watcher);
    assert!(get(&watched, "localhost", "/run").starts_with("HTTP/1.1 200"));
    starve(&watcher, || TcpStream::connect(without_token(&watched)).unwrap());
    assert!(get(&watched, "localhost", "/run").starts_with("HTTP/1.1 200"));
    starve(&fleet, || sandbox.start("fault run go")).finish().exits(0);
    fleet.finish().exits(0);
}

#[test]
fn jaeger_joins_no_two_processes() {
    let sandbox = Sandbox::new();
    sandbox.write("small.yaml", "{kind: congestion, agents: 3}");
    sandbox.sepset("deploy small.yaml --to compose --image sepset --jaeger --out out").exits(0);
    let file = sandbox.read("out/compose.yaml");
    let members = |network: &str| file.matches(&format!("      {network}: {{ipv4_address")).count();
    for service in ["coordinator", "a0", "a1", "a2"] {
        assert_eq!(members(&format!("jaeger_{service}")), 2, "{file}");
        assert!(file.contains(&format!("  jaeger_{service}:\n    <<: *network")), "{file}");
    }
    assert_eq!(members("jaeger__viewer"), 1);
    let viewer = file.split_once("jaeger__viewer: {ipv4_address: ").unwrap().1.split('}').next();
    assert!(sandbox.read("out/jaeger.yaml").contains(&format!("{}:16686", viewer.unwrap())));
    // Jaeger has a user of its own.
    let settings = sandbox.path("out/jaeger.yaml").metadata().unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&settings) & 0o777, 0o644);
}
