//! Separate parties, each in a folder of its own, as docs/parties.md walks through them.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Ran, Running, Sandbox, wait_for};

const GUIDE: &str = include_str!("../../docs/parties.md");
const FIRMS: [&str; 3] = ["frame", "motor", "battery"];

/// The guide's blocks in one language.
fn blocks(language: &str) -> Vec<&'static str> {
    blocks_of(GUIDE, language)
}

pub fn blocks_of(page: &'static str, language: &str) -> Vec<&'static str> {
    page.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

pub fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    let programs = Path::new(env!("CARGO_BIN_EXE_sepset")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(sandbox.path(""));
    shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    Running::new(shell).finish()
}

/// A folder of `examples/`, with its manifest on a loopback address that no other test has.
pub fn copy_example(name: &str) -> Sandbox {
    static TESTS: AtomicU8 = AtomicU8::new(1);
    let [low, high, ..] = std::process::id().to_le_bytes();
    let host = format!("127.{high}.{low}.{}", TESTS.fetch_add(1, Ordering::Relaxed));
    let sandbox = Sandbox::new();
    shell(&sandbox, &format!("cp -R '{}/examples/{name}/.' .", env!("CARGO_MANIFEST_DIR")))
        .exits(0);
    edit(&sandbox, "manifest.yaml", "127.0.0.1", &host);
    sandbox
}

/// The example with its certificates made.
fn certified() -> Sandbox {
    let sandbox = copy_example("parties");
    shell(&sandbox, &blocks("sh")[..2].concat()).exits(0);
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{file} has no {old}");
    sandbox.write(file, &text.replace(old, new));
}

fn start(sandbox: &Sandbox, party: &str) -> Running {
    start_with(sandbox, party, &["--patience", "30s"])
}

fn start_with(sandbox: &Sandbox, party: &str, options: &[&str]) -> Running {
    let mut command = sandbox.command(&match party {
        "coordinator" => "coordinator --manifest manifest.yaml".into(),
        _ => format!("agent --manifest manifest.yaml --name {party} --subnet subnet.yaml"),
    });
    command.args(options).current_dir(sandbox.path(party));
    Running::new(command)
}

fn await_log(running: &Running, text: &str) {
    wait_for(text, || running.stderr().contains(text).then_some(()));
}

fn signal(running: &Running, signal: Signal) {
    kill_process(Pid::from_child(&running.child), signal).unwrap();
}

/// The coordinator and the firms, once every firm has reported to a coordinator that is frozen.
fn reported_to_a_frozen_coordinator(sandbox: &Sandbox) -> [Running; 4] {
    // With sealed tables they could not get that far without their dealer.
    for party in FIRMS.into_iter().chain(["coordinator"]) {
        edit(sandbox, &format!("{party}/manifest.yaml"), "objective:", "tables: open\nobjective:");
    }
    let [coordinator, frame] = ["coordinator", "frame"].map(|party| start(sandbox, party));
    // A firm that is frozen still counts as connected, and holds up the others' work.
    await_log(&frame, "connected");
    signal(&frame, Signal::STOP);
    let [motor, battery] = ["motor", "battery"].map(|party| start(sandbox, party));
    let has = |firm: &str, what: &str| {
        let trace = sandbox.sepset(&format!("trace {firm}/runs/scooter-{firm}"));
        trace.stdout.contains(what).then_some(())
    };
    wait_for("the turn", || has("motor", "turn 0").and(has("battery", "turn 0")));
    signal(&coordinator, Signal::STOP);
    signal(&frame, Signal::CONT);
    for firm in FIRMS {
        wait_for("a report", || has(firm, "report on turn 0"));
    }
    [coordinator, frame, motor, battery]
}

/// Has the battery maker forbid the voltage of the optimum.
fn forbid_48v(sandbox: &Sandbox) {
    let subnet = sandbox.read("battery/subnet.yaml");
    let constraint = "constraints: [{over: [voltage], forbid: [[48V]]}]";
    sandbox.write("battery/subnet.yaml", &format!("{subnet}{constraint}\n"));
}

#[track_caller]
fn all_choose(parties: [Running; 4], voltage: &str) {
    for (place, party) in parties.into_iter().enumerate() {
        let said = party.finish().exits(0).stdout;
        // The frame maker does not hold the voltage.
        assert!(place == 1 || said.contains(&format!("voltage = {voltage}")), "{said}");
    }
}

#[test]
fn a_model_that_is_edited_after_its_report_is_solved_for_afresh() {
    let sandbox = certified();
    let [coordinator, frame, motor, battery] = reported_to_a_frozen_coordinator(&sandbox);
    drop(battery);
    forbid_48v(&sandbox);
    let battery = start(&sandbox, "battery");
    signal(&coordinator, Signal::CONT);
    all_choose([coordinator, frame, motor, battery], "36V");
    let verified = sandbox.sepset("verify motor/runs/scooter-motor");
    assert!(!verified.stdout.contains("fail"), "{verified:?}");
}

#[test]
fn a_party_that_restarts_in_a_sealed_solve_begins_a_new_attempt() {
    let sandbox = certified();
    let [coordinator, frame] = ["coordinator", "frame"].map(|party| start(&sandbox, party));
    await_log(&frame, "connected");
    signal(&frame, Signal::STOP);
    let [motor, battery] = ["motor", "battery"].map(|party| start(&sandbox, party));
    let sent = || sandbox.sepset("trace battery/runs/scooter-battery --kind send").stdout;
    wait_for("its masked table", || sent().contains("sealed").then_some(()));
    drop(battery);
    let battery = start(&sandbox, "battery");
    wait_for("an attempt", || (coordinator.stderr().matches("attempt").count() > 1).then_some(()));
    signal(&frame, Signal::CONT);
    all_choose([coordinator, frame, motor, battery], "48V");
}

#[test]
fn a_party_that_restarts_with_the_same_model_carries_on() {
    let sandbox = certified();
    let [coordinator, frame, motor, battery] = reported_to_a_frozen_coordinator(&sandbox);
    drop(battery);
    let battery = start(&sandbox, "battery");
    signal(&coordinator, Signal::CONT);
    let log = coordinator.finish().exits(0).stderr;
    assert_eq!(log.matches("attempt").count(), 1, "{log}");
    for firm in [frame, motor, battery] {
        firm.finish().exits(0);
    }
}

#[test]
fn a_new_run_takes_nothing_from_the_parties_that_the_last_one_left() {
    let sandbox = certified();
    let [coordinator, frame, motor, battery] = reported_to_a_frozen_coordinator(&sandbox);
    drop((coordinator, battery));
    shell(&sandbox, "rm -r coordinator/runs battery/runs").exits(0);
    forbid_48v(&sandbox);
    all_choose([start(&sandbox, "coordinator"), frame, motor, start(&sandbox, "battery")], "36V");
}

#[test]
fn no_table_is_sent_in_a_run_that_a_party_never_joins() {
    let sandbox = certified();
    let firms = ["motor", "battery"].map(|firm| start_with(&sandbox, firm, &["--gather", "5s"]));
    let said = start_with(&sandbox, "coordinator", &["--gather", "3s"]).finish().exits(4).stdout;
    assert!(said.contains("agent frame"), "{said}");
    for (firm, running) in ["motor", "battery"].into_iter().zip(firms) {
        running.finish().exits(4);
        let sent = sandbox.sepset(&format!("trace {firm}/runs/scooter-{firm} --kind send"));
        assert_eq!(sent.exits(0).stdout, "");
    }
}

#[test]
fn the_walkthrough_finds_what_pooling_the_models_would() {
    let sandbox = certified();
    shell(&sandbox, blocks("sh")[2]).exits(0);
    assert_eq!(sandbox.read("motor/said.txt"), blocks("text")[0]);
    assert_eq!(sandbox.read("coordinator/said.txt"), blocks("text")[1]);

    let agents = FIRMS.map(|firm| format!("{firm}: {{file: {firm}/subnet.yaml}}")).join(", ");
    sandbox.write("pooled.yaml", &format!("{{kind: design, agents: {{{agents}}}}}"));
    let pooled = sandbox.sepset("run pooled.yaml --on sim --no-record --json").exits(0).json();
    let stored = |party, file| -> Value {
        serde_json::from_str(&sandbox.read(&format!("{party}/runs/scooter-{party}/{file}")))
            .unwrap()
    };
    let total = stored("coordinator", "result.json")["value"].as_f64().unwrap();
    assert!((total - pooled["value"].as_f64().unwrap()).abs() < 1e-9);
    for (firm, private) in FIRMS.into_iter().zip(["deck", "winding", "cell"]) {
        let chosen = stored(firm, "choices.json");
        assert_eq!(chosen["status"], "optimal");
        assert_eq!(chosen["assignment"][private], pooled["assignment"][private]);
        // PEM is random messages, among which a short name may turn up.
        let holders = shell(&sandbox, &format!("grep -rlw {private} */ | xargs grep -L BEGIN"));
        assert!(holders.stdout.lines().all(|file| file.starts_with(firm)), "{holders:?}");
        assert!(holders.stdout.contains("choices.json"), "{holders:?}");
    }
    let again = start(&sandbox, "frame").finish().exits(2);
    assert!(again.stderr.contains("a run that has ended"), "{again:?}");
}

#[test]
fn a_disagreement_is_named_at_the_handshake_and_can_be_mended() {
    let sandbox = certified();
    // The links follow from what each holds, so this copy still agrees with the others.
    edit(&sandbox, "frame/manifest.yaml", "links:\n  - [frame, motor]\n  - [motor, battery]\n", "");
    let change = |old, new| {
        edit(&sandbox, "battery/manifest.yaml", old, new);
        edit(&sandbox, "battery/subnet.yaml", old, new);
    };
    let subnet = sandbox.read("battery/subnet.yaml");
    change("[36V, 48V]", "[36V, 48V, 52V]");
    edit(&sandbox, "battery/subnet.yaml", "0.55]", "0.55, 1, 1]");
    let [coordinator, frame, motor, battery] =
        ["coordinator", "frame", "motor", "battery"].map(|party| start(&sandbox, party));
    for end in [&motor, &battery] {
        await_log(end, blocks("text")[2].trim_end());
    }
    drop(battery);

    // The order in which a party lists the states in its own subnet is its own affair.
    change("[36V, 48V, 52V]", "[36V, 48V]");
    let reordered = subnet.replace("[36V, 48V]", "[48V, 36V]");
    sandbox
        .write("battery/subnet.yaml", &reordered.replace("1, 0.8, 0.6, 0.55", "0.6, 0.55, 1, 0.8"));
    for party in [start(&sandbox, "battery"), frame, motor] {
        party.finish().exits(0);
    }
    assert_eq!(coordinator.finish().exits(0).stdout, blocks("text")[1]);
}

#[test]
fn a_coordinator_that_was_stopped_gathers_its_fleet_again() {
    let sandbox = certified();
    let (first, frame) = (start(&sandbox, "coordinator"), start(&sandbox, "frame"));
    await_log(&first, "connected");
    signal(&first, Signal::TERM);
    first.finish().exits(4);

    // Had it gone straight to its first turn, it would have given the others up by now.
    let mut second = start_with(&sandbox, "coordinator", &["--patience", "1ms"]);
    await_log(&second, "connected");
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert_eq!(second.child.try_wait().unwrap(), None);
    assert!(!sandbox.path("coordinator/runs/scooter-coordinator/result.json").exists());
    drop(frame);
}

#[test]
fn what_does_not_fit_is_refused_before_anything_is_sent() {
    let sandbox = certified();
    let refused = |change: &str, cause: &str| {
        shell(&sandbox, &format!("rm -rf kept; cp -R frame kept; cd frame; {change}")).exits(0);
        let ran = start(&sandbox, "frame").finish().exits(2);
        assert!(ran.stderr.contains(cause), "{change}: {}", ran.stderr);
        shell(&sandbox, "rm -r frame; mv kept frame").exits(0);
    };
    refused("cp ../motor/certificate.pem .", "not made for `frame`");
    refused("cp ../motor/key.pem .", "does not go with the key");
    refused("rm authority.pem; sepset cert authority", "does not vouch");
    let expired = "sepset cert sign frame request.pem --keys ../broker --valid 0s >certificate.pem";
    refused(&format!("{expired}; sleep 1"), "expired");
    refused("sed -i s/10in/12in/ subnet.yaml", "`wheel` has the states `8in`, `12in`");
    refused(
        "sed -i 's/deck/voltage/; s/pressed, cast/36V, 48V/' subnet.yaml",
        "the subnet has the public `voltage`",
    );
    refused("sed -i s/wheel/tyre/ subnet.yaml", "no design variable `wheel`");
    refused("sed -i s/frame/chassis/ manifest.yaml", "no agent is called `frame`");
    refused("sed -i s/:7072// manifest.yaml", "a host and a port");
    refused("sed -i 's/format: 1/format: 2/' manifest.yaml", "upgrade sepset");
    refused(
        "sed -i 's/- .motor, battery./- [frame, battery]/' manifest.yaml",
        "`voltage` is held by",
    );
}

#[test]
fn keys_are_not_overwritten_and_a_request_is_signed_under_its_own_name_only() {
    let sandbox = certified();
    let key = sandbox.read("frame/key.pem");
    sandbox.sepset("cert request frame --keys frame").exits(2);
    assert_eq!(sandbox.read("frame/key.pem"), key);
    let readable = shell(&sandbox, "find . -name '*key.pem' ! -perm 600").exits(0);
    assert_eq!(readable.stdout, "");

    let misnamed = sandbox.sepset("cert sign motor frame/request.pem --keys broker").exits(2);
    assert!(misnamed.stderr.contains("not made for `motor`"), "{misnamed:?}");
    sandbox.sepset("cert sign frame frame/key.pem --keys broker").exits(2);

    // The second line of the text lies within the public key.
    let [own, other] = ["frame", "motor"].map(|firm| sandbox.read(&format!("{firm}/request.pem")));
    let line = |pem: &str| pem.lines().nth(2).unwrap().to_owned();
    sandbox.write("altered.pem", &own.replace(&line(&own), &line(&other)));
    let altered = sandbox.sepset("cert sign frame altered.pem --keys broker").exits(2);
    assert!(altered.stderr.contains("not signed by its own"), "{altered:?}");
}
