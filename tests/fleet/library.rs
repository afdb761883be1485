//! The library, from a program that is not the `sepset` command.

use std::error::Error as _;
use std::time::Duration;

use sepset::{
    BackEnd, Cancel, CheckStatus, Error, FaultKind, Input, Length, Party, Period, Registry, Run,
    RunFolder, Scenario, Status, Sweep, Timing, Update,
};
use serde_json::json;

use crate::support::{Sandbox, chain, chain_optimum};

const SEPSET: &str = env!("CARGO_BIN_EXE_sepset");

fn parse(text: &str) -> Scenario {
    Scenario::parse(text, &Registry::built_in()).unwrap()
}

#[test]
fn a_run_gives_what_the_command_prints_on_each_back_end() {
    let keys = json!({"kind": "congestion", "agents": 4, "steps": 30});
    let sandbox = Sandbox::new();
    sandbox.write("game.json", &keys.to_string());
    let printed = sandbox.sepset("run game.json --seed 3 --no-record --json").exits(0).json();
    let scenario = Scenario::from_value(&keys, &Registry::built_in()).unwrap();
    for back_end in [BackEnd::Sim, BackEnd::Local] {
        let result = Run::new(&scenario).seed(3).on(back_end).worker(SEPSET).run().unwrap();
        assert_eq!(json!(result), printed);
    }
}

#[test]
fn several_threads_run_local_fleets_at_once() {
    let scenario = parse(&chain());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let result = Run::new(&scenario).on(BackEnd::Local).worker(SEPSET).run().unwrap();
                assert_eq!(result.value, Some(chain_optimum()));
                assert_eq!(result.assignment().unwrap().len(), 11);
            });
        }
    });
}

#[test]
fn a_recorded_run_can_be_opened() {
    let (sandbox, mut updates) = (Sandbox::new(), vec![]);
    let run = Run::new(&parse(&chain())).record(sandbox.path("run"));
    let result = run.observe(|update| updates.push(update)).run().unwrap();
    assert_eq!(updates[0], Update::Folder(sandbox.path("run")));

    let folder = RunFolder::open(sandbox.path("run")).unwrap();
    assert_eq!(folder.result().unwrap(), Some(result));
    assert!(folder.verify().unwrap().iter().all(|check| check.verdict == CheckStatus::Pass));
    assert!(folder.report(&Registry::built_in()).unwrap().contains("secret_a0"));
    let printed = sandbox.sepset("trace run --json").exits(0).stdout;
    let printed = printed.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    assert!(folder.events().unwrap().map(Result::unwrap).eq(printed));
}

#[test]
fn a_cancelled_run_keeps_its_steps() {
    let scenario = parse("{kind: congestion, agents: 4, steps: 1000000}");
    let usual = Timing::default();
    let timed = Timing { deadline: Some(Duration::from_secs(60)), ..usual };
    for (back_end, timing) in
        [(BackEnd::Local, usual), (BackEnd::Sim, usual), (BackEnd::Sim, timed)]
    {
        let cancel = Cancel::new();
        let run = Run::new(&scenario).on(back_end).timing(timing).worker(SEPSET).cancel(&cancel);
        let run = run.observe(|update| {
            if matches!(update, Update::Steps { done: 1.., .. }) {
                cancel.cancel();
            }
        });
        let result = run.run().unwrap();
        assert!(result.status == Status::Incomplete && result.steps > 0, "{result}");
    }
}

#[test]
fn a_cancelled_simulation_starts_no_more_programs() {
    let mute = "{command: sleep 100, startup: 1s}";
    let scenario = parse(&format!("{{kind: external, agents: 3, world: {mute}, policy: {mute}}}"));
    let cancel = Cancel::new();
    cancel.cancel();
    // Any program that was started would fail the run.
    let result = Run::new(&scenario).cancel(&cancel).run().unwrap();
    assert_eq!(result.status, Status::Incomplete, "{result}");
    assert_eq!(result.missing, ["the run was interrupted"]);
}

#[test]
fn errors_are_typed_and_keep_their_sources() {
    let scenario = parse(&chain());
    let local = || Run::new(&scenario).on(BackEnd::Local);
    let error = local().run().unwrap_err();
    assert!(matches!(&error, Error::Refused(r) if r.to_string().contains("sepset::worker")));

    let error = local().worker("/no/such/program").run().unwrap_err();
    let source = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
    assert_eq!(source.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound), "{error}");

    let period = Period::new(0, Length::ForGood);
    let stranger = scenario.with_fault(FaultKind::Kill(Party::Agent(5)).during(period));
    assert!(matches!(Run::new(&stranger).run(), Err(Error::Refused(_))));
}

#[test]
fn a_sweep_of_keys_and_one_built_in_code_agree_with_single_runs() {
    let game = |agents| parse(&format!("{{kind: congestion, agents: {agents}, steps: 20}}"));
    let keys = Sweep::new(Input::text("{kind: congestion, steps: 20}"), &Registry::built_in());
    let code = Sweep::from_fn(|settings| Ok(game(settings["agents"].clone())));
    for sweep in [keys, code] {
        let result = sweep.vary("agents", [3, 5]).seed(7).runs(2).run().unwrap();
        assert_eq!(result.rows().count(), 4);
        for (settings, run) in result.rows() {
            let single = Run::new(&game(settings["agents"].clone())).seed(run.seed).run().unwrap();
            assert_eq!(run.value, single.value);
        }
    }
}

#[test]
fn a_cancelled_sweep_resumes_from_its_folder() {
    let (sandbox, cancel, mut first) = (Sandbox::new(), Cancel::new(), None);
    let sweep = || {
        let input = Input::text("{kind: congestion, agents: 3, steps: 20}");
        Sweep::new(input, &Registry::built_in()).runs(5).record(sandbox.path("sweep"))
    };
    let cancelled = sweep().threads(1.try_into().unwrap()).cancel(&cancel).observe(|update| {
        if matches!(update, Update::Runs { done: 2, .. }) {
            cancel.cancel();
        }
    });
    assert!(matches!(cancelled.run(), Err(Error::Cancelled)));
    let resumed = sweep().observe(|update| {
        if let Update::Runs { done, .. } = update {
            first.get_or_insert(done);
        }
    });
    assert_eq!(resumed.run().unwrap().runs[0].len(), 5);
    assert_eq!(first, Some(2));
}
