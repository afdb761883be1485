//! Searches through the command: their effort, their endings and their faults.

use rustix::process::{Pid, Signal, kill_process};
use sepset::{Input, Registry, Run, Stream, Update};
use serde_json::{Map, Value, json};

use crate::support::{Sandbox, wait_for};

/// Limits under which [`wide`] is too wide to solve or to prove.
const NARROW: &str = "--approximate --max-cells 27";

/// A table for each pair of `agents`, over the variables of both.
fn costs(agents: usize) -> Vec<(usize, usize, Vec<usize>)> {
    let mut random = Stream::new(0);
    let pairs = (0..agents).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.map(|(a, b)| (a, b, (0..9).map(|_| random.below(100)).collect())).collect()
}

/// Agents that each share a variable with all the others, and have a private one that must equal
/// it or pay.
pub fn wide(agents: usize) -> String {
    let subnet = |b: usize| {
        let names = (0..=b).map(|a| format!("x{a}")).chain([format!("own{b}")]);
        let design: Map<_, _> = names.map(|name| (name, json!([0, 1, 2]))).collect();
        let utility = |(a, b, table): (usize, usize, Vec<usize>)| {
            (
                format!("u{a}"),
                json!({"parents": [format!("x{a}"), format!("x{b}")], "table": table}),
            )
        };
        let mut utilities: Map<_, _> =
            costs(agents).into_iter().filter(|cost| cost.1 == b).map(utility).collect();
        utilities.insert("own".into(), json!({"formula": format!("50 * (own{b} != x{b})")}));
        (format!("a{b}"), json!({"design": design, "utilities": utilities}))
    };
    let agents: Map<_, _> = (0..agents).map(subnet).collect();
    json!({"kind": "design", "objective": "min", "agents": agents}).to_string()
}

const AGENTS: usize = 12;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("wide.yaml", &wide(AGENTS));
    sandbox
}

/// Asserts that a result has a whole design, which is worth what it says and is within its bound.
#[track_caller]
fn assert_bounded(result: &Value) {
    assert_eq!(result["status"], "bounded", "{result}");
    let state = |name: String| result["assignment"][name].as_str().unwrap().parse().unwrap();
    let x = |agent: usize| -> usize { state(format!("x{agent}")) };
    let shared: usize = costs(AGENTS).iter().map(|(a, b, table)| table[3 * x(*a) + x(*b)]).sum();
    let own = 50 * (0..AGENTS).filter(|&agent| state(format!("own{agent}")) != x(agent)).count();
    assert_eq!(result["value"].as_f64(), Some((shared + own) as f64));
    assert!(result["bound"].as_f64() < result["value"].as_f64());
}

#[test]
fn a_seed_and_rounds_give_one_answer_on_every_back_end() {
    let sandbox = sandbox();
    for algorithm in ["anneal", "max-sum"] {
        let answers = ["sim --no-record", "sim", "local"].map(|on| {
            let options = format!("{NARROW} --algorithm {algorithm} --rounds 5 --seed 3 --json");
            let result =
                sandbox.sepset(&format!("run wide.yaml --on {on} {options}")).exits(0).json();
            assert_bounded(&result);
            if let Some(folder) = result["run"].as_str() {
                sandbox.sepset(&format!("verify {folder}")).exits(0);
            }
            ["assignment", "progress", "history", "messages"].map(|key| result[key].clone())
        });
        assert!(answers.iter().all(|answer| *answer == answers[0]), "{algorithm}: {answers:?}");
    }
}

#[test]
fn a_search_ends_when_its_time_is_up_and_can_be_replayed() {
    let sandbox = sandbox();
    for on in ["sim --no-record", "sim", "local"] {
        let run = format!("run wide.yaml {NARROW} --time 200ms --json");
        let result = sandbox.sepset(&format!("{run} --on {on}")).exits(0).json();
        assert_bounded(&result);
        assert_eq!(result["missing"], json!([]));
        let Some(folder) = result["run"].as_str() else { continue };
        sandbox.sepset(&format!("verify {folder}")).exits(0);
        let again = sandbox.sepset(&format!("{run} --replay {folder} --no-record")).exits(0).json();
        assert_eq!(again["history"], result["history"]);
    }
    sandbox.write("game.yaml", "kind: congestion");
    assert!(sandbox.sepset("run game.yaml --time 1s").exits(2).stderr.contains("is no search"));
}

#[test]
fn ctrl_c_gives_the_best_design_so_far() {
    let sandbox = sandbox();
    let running = sandbox.start(&format!("run wide.yaml {NARROW} --time 1000s --out run --json"));
    let journal = || sandbox.path("run/coordinator/journal").metadata().map_or(0, |it| it.len());
    wait_for("some steps", || (journal() > 2000).then_some(()));
    kill_process(Pid::from_child(&running.child), Signal::INT).unwrap();
    assert_bounded(&running.finish().exits(0).json());
    sandbox.sepset("verify run").exits(0);
}

#[test]
fn a_search_tells_its_caller_the_best_value_and_the_gap() {
    let mut input = Input::text(wide(AGENTS)).set("rounds", 4);
    input.limits.max_cells = Some(27);
    let (scenario, mut said) = (input.read(&Registry::built_in()).unwrap(), vec![]);
    let observer = |update| {
        if let Update::Status(status) = update {
            said.push(status);
        }
    };
    let result = Run::new(&scenario).observe(observer).run().unwrap();
    let (value, bound) = (result.value.unwrap(), result.detail["bound"].as_f64().unwrap());
    let gap = 100.0 * (value - bound) / value;
    assert!(said.len() > 1, "{said:?}");
    assert_eq!(said.last(), Some(&format!("best {value}, gap {gap:.2}%")));
}

#[test]
fn the_algorithms_can_be_swept_under_outages() {
    let sweep = format!("sweep wide.yaml {NARROW} --rounds 8 --runs 2 --no-record --json");
    let vary = "--vary algorithm=anneal,dsa,mgm,max-sum --vary outage=0,0.2";
    let cells = sandbox().sepset(&format!("{sweep} {vary}")).exits(0).json();
    let cells = cells.as_array().unwrap();
    assert_eq!(cells.len(), 8);
    assert!(cells.iter().all(|cell| cell["mean"].as_f64() > Some(0.0)), "{cells:?}");
}

#[test]
fn a_search_keeps_its_promises_under_chaos() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.yaml", &wide(4));
    for algorithm in ["anneal", "mgm"] {
        let options = format!("{NARROW} --algorithm {algorithm} --rounds 3 --runs 15");
        sandbox.sepset(&format!("chaos wide.yaml {options}")).exits(0);
    }
}

/// Checks the promises of a search of the e-bike under these faults, and returns its status.
fn ebike_under(faults: &str, seed: u64) -> Value {
    let sandbox = Sandbox::new();
    sandbox.sepset("init ebike").exits(0);
    sandbox.write("ebike.yaml", &format!("{}\nfaults: {faults}\n", sandbox.read("ebike.yaml")));
    let search = format!("ebike.yaml --algorithm anneal --rounds 2 --seed {seed}");
    sandbox.sepset(&format!("chaos --replay {search}")).exits(0);
    sandbox.sepset(&format!("run {search} --on sim --no-record --json")).json()["status"].take()
}

#[test]
fn a_search_that_loses_its_coordinator_may_stop_short_of_its_proof() {
    assert_eq!(ebike_under("[{kill: coordinator, at: 1}]", 25), "bounded");
}

/// A step has hundreds of messages, so no new connection brings them all without a loss.
#[test]
fn an_agent_that_cannot_ask_for_lost_messages_stops_waiting_for_them() {
    let cut = "{cut: [bike_maker, motor], from: bike_maker, at: 1, after: 400us}";
    assert_eq!(ebike_under(&format!("[{{loss: 0.1}}, {cut}]"), 33), "bounded");
}

#[test]
fn check_says_which_links_a_search_adds_and_what_each_agent_is_told() {
    let agent = |i: usize| {
        let [left, right] = [i, (i + 1) % 5].map(|at| format!("x{at}"));
        let design = json!({&left: [0, 1], &right: [0, 1], format!("own{i}"): [0, 1]});
        let gain = json!({"formula": format!("{left} + {right} * own{i}")});
        (format!("a{i}"), json!({"design": design, "utilities": {"gain": gain}}))
    };
    let (sandbox, agents) = (Sandbox::new(), Map::from_iter((0..5).map(agent)));
    sandbox.write("ring.yaml", &json!({"kind": "design", "agents": agents}).to_string());
    let said = sandbox.sepset("check ring.yaml --algorithm anneal").exits(0).stdout;
    let list = |title| -> Vec<_> {
        let below = said.lines().skip_while(|line| !line.starts_with(title)).skip(1);
        below.take_while(|line| line.starts_with("  ")).collect()
    };
    // A tree of five agents has four links.
    let added = list("Links that it adds").iter().flat_map(|line| line.split(',')).count();
    assert!(added > 0 && said.contains(&format!("links     {}\n", 4 + added)), "{said}");
    let told = list("What each agent is told");
    assert_eq!(told.len(), 5, "{said}");
    assert!(told.iter().all(|line| !line.contains("own") && !line.contains("table")), "{said}");
    assert!(told.concat().contains("what each state of x0 costs, by "), "{said}");
}
