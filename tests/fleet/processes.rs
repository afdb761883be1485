//! A local fleet's processes and its run folder, however the run ends.

use std::os::unix::fs::FileExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Running, Sandbox, chain, chain_optimum, fleet, wait_for};

const ENDLESS: &str = "{kind: congestion, agents: 4, steps: 1000000}";

/// Starts a fleet that is held, and returns it with the ids of its coordinator and agents.
#[cfg(target_os = "linux")]
fn held(sandbox: &Sandbox, scenario: &str) -> (Running, Vec<Pid>) {
    sandbox.write("scenario.yaml", scenario);
    let running = sandbox.start("run scenario.yaml --hold --json --out run");
    wait_for("the fleet to connect", || running.stderr().contains("go` starts it").then_some(()));
    let children =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", running.child.id()))
            .unwrap();
    (
        running,
        children.split_whitespace().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap()).collect(),
    )
}

#[cfg(target_os = "linux")]
fn wait_until_gone(processes: &[Pid]) {
    let is_gone = |pid: &Pid| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid()));
        stat.map_or(true, |stat| stat.contains(") Z "))
    };
    wait_for("the fleet to go", || processes.iter().all(is_gone).then_some(()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_launcher_takes_its_fleet_with_it_even_if_paused() {
    let sandbox = Sandbox::new();
    let (running, processes) = held(&sandbox, ENDLESS);
    assert_eq!(processes.len(), 5);
    sandbox.sepset("fault run pause a1").exits(0);
    drop(running);
    wait_until_gone(&processes);
}

#[test]
#[cfg(target_os = "linux")]
fn each_process_bears_its_name_and_no_memory_of_the_others() {
    let sandbox = Sandbox::new();
    let (_running, processes) = held(&sandbox, &chain());
    let seen = processes.iter().map(|pid| {
        let file = |name| format!("/proc/{}/{name}", pid.as_raw_pid());
        let text = |name| std::fs::read_to_string(file(name)).unwrap();
        // Where the system lets only a parent look at a process, the names are still checked.
        let heap = std::fs::File::open(file("mem")).ok().map(|memory| {
            let maps = text("maps");
            let range = maps.lines().find(|line| line.ends_with("[heap]")).unwrap();
            let ends = range.split([' ', '-']).map(|end| u64::from_str_radix(end, 16).unwrap());
            let [start, end] = ends.take(2).collect::<Vec<_>>()[..] else { unreachable!() };
            let mut heap = vec![0; (end - start) as usize];
            memory.read_exact_at(&mut heap, start).unwrap();
            String::from_utf8_lossy(&heap).into_owned()
        });
        (text("comm"), heap)
    });
    for (index, (name, heap)) in seen.enumerate() {
        let own = index.checked_sub(1);
        assert_eq!(name, own.map_or("coordinator\n".into(), |a| format!("a{a}\n")));
        let Some(heap) = heap else { continue };
        let known: Vec<_> = (0..5).filter(|a| heap.contains(&format!("secret_a{a}"))).collect();
        assert_eq!(known, Vec::from_iter(own), "{name}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_or_a_crash_ends_the_run_and_keeps_the_steps_so_far() {
    for (victim, signal, said) in [
        (None, Signal::INT, "interrupted"),
        (Some(0), Signal::KILL, "coordinator ended unexpectedly"),
    ] {
        let sandbox = Sandbox::new();
        let (running, processes) = held(&sandbox, ENDLESS);
        sandbox.sepset("fault run go").exits(0);
        let journal = || sandbox.path("run/coordinator/journal").metadata().unwrap().len();
        wait_for("some steps", || (journal() > 1000).then_some(()));
        kill_process(
            victim.map_or(Pid::from_child(&running.child), |index: usize| processes[index]),
            signal,
        )
        .unwrap();
        let ran = running.finish().exits(4);
        assert_eq!(ran.stderr.contains("`--resume run`"), victim.is_none(), "{}", ran.stderr);
        let result = ran.json();
        assert!(result["missing"][0].as_str().unwrap().contains(said), "{}", result["missing"]);
        assert!(result["steps"].as_u64() > Some(0) && result["status"] == "incomplete");
        assert!(sandbox.path("run/result.json").exists());
        wait_until_gone(&processes);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_clear_error() {
    let sandbox = Sandbox::new();
    let (running, processes) = held(&sandbox, ENDLESS);
    std::fs::create_dir_all(sandbox.path("run/agents/2-a2")).unwrap();
    std::os::unix::fs::symlink("/dev/full", sandbox.path("run/agents/2-a2/checkpoint.part"))
        .unwrap();
    sandbox.sepset("fault run go").exits(0);
    let error = running.finish().exits(1).stderr;
    assert!(error.contains("a2: run/agents/2-a2/checkpoint: No space left on device"), "{error}");
    wait_until_gone(&processes);
}

#[test]
fn a_fleet_runs_whatever_signals_its_caller_ignores_and_one_error_says_that_files_ran_out() {
    let sandbox = Sandbox::new();
    sandbox.write("fleet.yaml", "{kind: congestion, agents: 40, steps: 1}");
    let after = |setting: &str| {
        let mut shell = std::process::Command::new("bash");
        shell.args(["-c", &format!("{setting}; exec \"$0\" run \"$1\" --no-record")]);
        shell.arg(env!("CARGO_BIN_EXE_sepset")).arg(sandbox.path("fleet.yaml"));
        Running::new(shell).finish()
    };
    after("trap '' CHLD").exits(0);
    let errors = after("ulimit -n 50").exits(1).stderr;
    assert!(errors.lines().count() == 1 && errors.contains("Too many open files"), "{errors}");
}

#[test]
fn two_fleets_run_at_once_in_folders_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &chain());
    let fleets = [(); 2]
        .map(|()| sandbox.start(r#"run chain.json --json --set faults=[{"delay":"100ms"}]"#));
    let [first, second] = fleets.map(|running| running.finish().exits(0).json());
    assert_eq!([&first["value"], &second["value"]], [&json!(chain_optimum()); 2]);
    assert_ne!(first["run"], second["run"]);
}

#[test]
fn a_run_folder_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &chain());
    sandbox.sepset("run chain.json --out kept").exits(0);
    let before = sandbox.read("kept/result.json");
    assert!(
        sandbox
            .sepset("run chain.json --out kept --seed 1")
            .exits(2)
            .stderr
            .contains("not overwritten")
    );
    assert_eq!(sandbox.read("kept/result.json"), before);
    sandbox.sepset("run chain.json --no-record").exits(0);
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn a_slip_on_the_command_line_is_refused_and_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &chain());
    sandbox.sepset("run chain.json --on sim --out run").exits(0);
    for (words, said) in [
        ("report run --out chain.json", "only a page is overwritten"),
        ("sweep chain.json --runs 2 --out run", "run.json"),
        ("run chain.json --set agents.a7.weight=2", "no agent `a7`"),
        ("run chain.json --set seed=3", "--seed"),
        ("run run", "this is a folder"),
    ] {
        let error = sandbox.sepset(words).exits(2).stderr;
        assert!(error.contains(said), "{error}");
    }
    assert_eq!(sandbox.read("chain.json"), chain());
}

#[test]
fn each_process_is_given_only_its_own_part() {
    let fleet = fleet(&chain());
    for (agent, seat) in fleet.topology().seats(0).iter().enumerate() {
        let given = format!("{}{}", fleet.part(agent), serde_json::to_string(seat).unwrap());
        let known: Vec<_> =
            (0..5).filter(|other| given.contains(&format!("secret_a{other}"))).collect();
        assert_eq!(known, [agent]);
    }
    let given = format!("{}{}", fleet.rules(), serde_json::to_string(&fleet.setup()).unwrap());
    assert!(!given.contains("secret") && !given.contains("gain"), "{given}");
}

#[test]
fn every_example_can_be_written_and_run() {
    let sandbox = Sandbox::new();
    let listing = sandbox.sepset("init").exits(0).stdout;
    assert!(listing.contains("ebike"), "{listing}");
    for name in listing.lines().map(|line| line.split_whitespace().next().unwrap()) {
        let said = sandbox.sepset(&format!("init {name}")).exits(0).stderr;
        let last = said.lines().last().unwrap();
        let file = last.split_whitespace().nth(1).unwrap().trim_end_matches(';');
        let text = sandbox.read(file);
        let steps = if text.contains("kind: congestion") { "--set steps=20" } else { "" };
        // The Python tests play the external ones.
        let command =
            if text.contains("kind: external") { "check" } else { "run --on sim --no-record" };
        sandbox.sepset(&format!("{command} {file} {steps}")).exits(0);
        assert!(
            sandbox.sepset(&format!("init {name}")).exits(2).stderr.contains("not overwritten")
        );
    }
}
