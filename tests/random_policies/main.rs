//! Both simulators and real processes give one history for random policies, right or wrong.
//!
//! A fleet's processes are the program that launched it, so this test has a `main` of its own.

mod kind;
mod script;

use std::collections::BTreeMap;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use sepset::{Failure, Outcome, Registry, Scenario, Timing};
use serde_json::{Value, json};

/// Set where this program is to act as the `sepset` command.
const AS_COMMAND: &str = "RANDOM_POLICIES_AS_COMMAND";

const SEEDS: u64 = 400;

fn main() -> ExitCode {
    if std::env::var_os(AS_COMMAND).is_some() {
        return sepset::main(registry());
    }
    let trial = |name: &str, test: fn()| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let trials = vec![
        trial("sound_policies_have_one_history", sound_policies_have_one_history),
        trial("a_mistake_has_one_consequence", a_mistake_has_one_consequence),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn sound_policies_have_one_history() {
    for seed in 0..SEEDS {
        let case = Case::new(false, seed);
        let timed = case.timed().unwrap();
        assert_eq!(case.lockstep().unwrap(), timed, "seed {seed}");
        if seed < 4 {
            case.compare_processes(&timed);
        }
    }
}

fn a_mistake_has_one_consequence() {
    let mut seen = BTreeMap::<_, u32>::new();
    for seed in 0..SEEDS {
        let case = Case::new(true, seed);
        let timed = case.timed().map_err(|failure| failure.to_string());
        assert_eq!(case.unrecorded().map_err(|failure| failure.to_string()), timed, "seed {seed}");
        let consequence = match &timed {
            Err(_) => Consequence::Deadlock,
            Ok(outcome) if outcome.missing.is_empty() => Consequence::None,
            Ok(outcome) if failures(&outcome.missing).is_empty() => Consequence::MissingMessage,
            Ok(_) => Consequence::Failure,
        };
        assert_eq!(case.lockstep().is_ok(), consequence == Consequence::None, "seed {seed}");
        let times = seen.entry(consequence).or_default();
        *times += 1;
        match timed {
            Err(error) => {
                assert!(error.contains("wait for each other"), "seed {seed}: {error}");
                if *times <= 2 {
                    assert!(case.processes().unwrap_err().contains("wait for each other"));
                }
            }
            Ok(_) if *times > 2 => {}
            // An exit races with the agent's last messages, so later steps may differ.
            Ok(timed) if consequence == Consequence::Failure => {
                let real = case.processes().unwrap();
                let missing: Vec<String> = serde_json::from_value(real["missing"].clone()).unwrap();
                assert_eq!(failures(&missing), failures(&timed.missing), "seed {seed}");
            }
            Ok(timed) => case.compare_processes(&timed),
        }
    }
    assert!(seen.len() == 4 && seen.values().all(|&times| times >= 5), "{seen:?}");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Consequence {
    None,
    MissingMessage,
    Failure,
    Deadlock,
}

fn failures(missing: &[String]) -> Vec<&String> {
    missing.iter().filter(|line| line.contains(" failed: ")).collect()
}

fn registry() -> Registry {
    Registry::built_in().with::<kind::Random>()
}

struct Case {
    text: String,
    seed: u64,
}

impl Case {
    /// Every other seed has announced faults.
    fn new(mistake: bool, seed: u64) -> Self {
        let faults = ["", "{outage: 0.1}, {cut: [a1, coordinator], at: 1, for: 1 step}"];
        let faults = faults[seed as usize % 2];
        Self { text: format!("{{kind: random, mistake: {mistake}, faults: [{faults}]}}"), seed }
    }

    fn fleet(&self) -> sepset::Fleet {
        Scenario::parse(&self.text, &registry()).unwrap().fleet(self.seed).unwrap()
    }

    fn lockstep(&self) -> Result<Outcome, Failure> {
        self.fleet().lockstep()
    }

    fn timed(&self) -> Result<Outcome, Failure> {
        self.fleet().observe(&Timing::default(), &mut ())
    }

    /// What `--on sim --no-record` and sweeps do.
    fn unrecorded(&self) -> Result<Outcome, Failure> {
        self.fleet().simulate(&Timing::default())
    }

    /// The result of a run as local processes, or its error.
    fn processes(&self) -> Result<Value, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("random.yaml"), &self.text).unwrap();
        let words = format!("run random.yaml --json --patience 4s --seed {}", self.seed);
        let output = Command::new(std::env::current_exe().unwrap())
            .env(AS_COMMAND, "")
            .args(words.split(' '))
            .current_dir(folder.path())
            .output()
            .unwrap();
        serde_json::from_slice(&output.stdout)
            .map_err(|_| String::from_utf8_lossy(&output.stderr).into())
    }

    fn compare_processes(&self, expected: &Outcome) {
        let real = self.processes().unwrap();
        for (key, value) in json!(expected).as_object().unwrap() {
            assert_eq!(&real[key], value, "{key} of seed {}", self.seed);
        }
    }
}
