//! The promises that a world and a policy make to the runtime, each with a run that tests it.

mod transcript;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sepset_link::fault::{Fault, FaultKind, Length, Links, Period};
use sepset_model::{Outcome, Party, Topology};
use sepset_scenario::{Fleet, KindEntry, Scenario, check_agent_name};
use transcript::{ActorSource, Side, Transcript};

/// The most agents or links that one check brings a fault on.
const MOST_FAULTS: usize = 8;

/// `Err` holds the evidence.
type CheckResult = Result<(), String>;

/// One promise.
pub struct Check {
    /// What it is called.
    pub name: &'static str,
    /// What the runtime asks.
    pub promise: &'static str,
    /// What to do if it fails.
    pub fix: &'static str,
    test: fn(&mut Subject) -> CheckResult,
}

/// Each relies on those before it, so the first to fail is the one to mend.
pub const CHECKS: [Check; 11] = [
    Check {
        name: "plan",
        promise: "a seed gives one well-formed fleet",
        fix: "have `Kind::plan` give one part for each agent and at most one link for each pair, and depend on the seed alone",
        test: Subject::plan,
    },
    Check {
        name: "run",
        promise: "a run without faults reaches its end, with finite utilities",
        fix: "mend what is reported above; a foreign program's own output comes before it",
        test: Subject::run,
    },
    Check {
        name: "encoding",
        promise: "observations and actions can cross a connection",
        fix: "they travel as postcard, so their types cannot use `untagged`, `flatten`, `skip_serializing_if` or `serde_json::Value`",
        test: Subject::encoding,
    },
    Check {
        name: "world",
        promise: "the world repeats itself from a seed and actions",
        fix: "draw randomness only from the seed; use no clock, hash order or state that outlives a run",
        test: Subject::world,
    },
    Check {
        name: "policy",
        promise: "the policy repeats itself from a seed and observations",
        fix: "draw randomness only from the agent's own stream (`seat.stream` in Rust, `self.random` in Python); use no clock, hash order or state that outlives a run",
        test: Subject::policy,
    },
    Check {
        name: "simulators",
        promise: "direct calls and connections give the same run",
        fix: "serialise every field of observations and actions, and do not depend on the order in which agents are called",
        test: Subject::simulators,
    },
    Check {
        name: "processes",
        promise: "each role can start afresh from its own part",
        fix: "rules and parts travel as JSON, so serialise every field, and use no NaN or infinity; in Python, do not iterate over a set of strings",
        test: Subject::processes,
    },
    Check {
        name: "checkpoint",
        promise: "a policy that is restored decides as it would have",
        fix: "have `save` return all that the policy remembers between steps, its random state included, and `restore` take it up",
        test: Subject::checkpoint,
    },
    Check {
        name: "outage",
        promise: "the policy carries on when links are down",
        fix: "decide without a neighbour whose link is down (`exchange.is_up` in Rust, `self.down` in Python)",
        test: Subject::outage,
    },
    Check {
        name: "absence",
        promise: "the world carries on when an agent is absent",
        fix: "give an agent whose action is `None` a default one",
        test: Subject::absence,
    },
    Check {
        name: "silence",
        promise: "the policy carries on after lost messages and a crash",
        fix: "expect no message to have come, and expect feedback on a step that was observed before a restart",
        test: Subject::silence,
    },
];

/// One seed of a scenario, with what the checks so far have seen of it.
pub struct Subject {
    scenario: Scenario,
    entry: KindEntry,
    seed: u64,
    /// The outcome in the lockstep simulator.
    direct: Option<Outcome>,
    /// A run without faults in the timed one, and a second like it.
    reference: Transcript,
    repeat: Transcript,
}

impl Check {
    /// Runs the check. An error says what was seen.
    pub fn apply(&self, subject: &mut Subject) -> CheckResult {
        catch_unwind(AssertUnwindSafe(|| (self.test)(subject))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(format!("it panicked: {}", text.or(panic.downcast_ref().copied()).unwrap_or("")))
        })
    }
}

impl Subject {
    /// A subject that no check has seen yet. `entry` is of the scenario's kind.
    pub fn new(scenario: Scenario, entry: KindEntry, seed: u64) -> Self {
        let (reference, repeat) = Default::default();
        Self { scenario, entry, seed, direct: None, reference, repeat }
    }

    /// The fleet without the scenario's own faults.
    fn fleet(&self) -> Result<Fleet, String> {
        let mut fleet = self.scenario.fleet(self.seed).map_err(|refusal| refusal.to_string())?;
        fleet.faults.clear();
        Ok(fleet)
    }

    fn simulate(&self, source: ActorSource, faults: &[Fault]) -> Result<Transcript, String> {
        transcript::run(self.fleet()?, source, faults)
    }

    fn plan(&mut self) -> CheckResult {
        let fleets = [self.fleet()?, self.fleet()?];
        check_topology(fleets[0].topology())?;
        let [first, second] = fleets.each_ref().map(|fleet| {
            let parts = (0..fleet.topology().agents.len()).map(|agent| fleet.part(agent));
            let texts: Vec<_> = parts.chain([fleet.rules()]).map(|json| json.to_string()).collect();
            (fleet.topology(), texts)
        });
        ensure(first == second, "two plans for one seed differ")
    }

    fn run(&mut self) -> CheckResult {
        let outcome = self.fleet()?.lockstep().map_err(|failure| failure.to_string())?;
        if let Some(cause) = outcome.failed_processes.values().next() {
            return Err(cause.clone());
        }
        self.direct = Some(outcome);
        Ok(())
    }

    fn encoding(&mut self) -> CheckResult {
        self.reference = self.simulate(ActorSource::Plan, &[])?;
        let mut absent =
            self.reference.missing.iter().filter(|missing| missing.starts_with("agent "));
        absent.next().map_or(Ok(()), |agent| Err(format!("the action of {agent} cannot be read")))
    }

    fn world(&mut self) -> CheckResult {
        let fleet = self.fleet()?;
        let replayed = fleet.actors().coordinator(
            fleet.setup(),
            &Default::default(),
            Some(&self.reference.journal),
        );
        drop(replayed.map_err(|failure| failure.to_string())?);
        self.repeat = self.simulate(ActorSource::Plan, &[])?;
        match self.reference.compare(&self.repeat) {
            Err((Side::World, evidence)) => Err(evidence),
            _ => Ok(()),
        }
    }

    fn policy(&mut self) -> CheckResult {
        self.same_as_reference(&self.repeat)
    }

    fn simulators(&mut self) -> CheckResult {
        let direct = self.direct.iter().flat_map(|outcome| &outcome.history);
        match direct.zip(&self.reference.history).enumerate().find(|(_, (a, b))| a != b) {
            Some((step, (a, b))) => {
                Err(format!("step {step} is worth {a} in one, and {b} in the other"))
            }
            None => Ok(()),
        }
    }

    fn processes(&mut self) -> CheckResult {
        self.same_as_reference(&self.simulate(ActorSource::Json(self.entry), &[])?)
    }

    fn checkpoint(&mut self) -> CheckResult {
        self.same_as_reference(&self.simulate(ActorSource::Checkpoints, &[])?)
    }

    fn outage(&mut self) -> CheckResult {
        // A problem of one step refuses outages.
        if self.scenario.is_one_step() {
            return Ok(());
        }
        self.survives([FaultKind::Outage(0.5.into(), Links::PEERS).always()])?;
        self.survives([FaultKind::Outage(1.0.into(), Links::PEERS).always()])
    }

    fn absence(&mut self) -> CheckResult {
        if self.scenario.is_one_step() {
            return self
                .survives([FaultKind::Kill(Party::Agent(0)).during(from(0, Length::ForGood))]);
        }
        let agents = 0..self.fleet()?.topology().agents.len().min(MOST_FAULTS);
        let away = |agent| {
            let period = from(agent % self.steps(), Length::Steps(1));
            FaultKind::Cut(Links::between(Party::Agent(agent), Party::Coordinator)).during(period)
        };
        self.survives(agents.map(away))
    }

    fn silence(&mut self) -> CheckResult {
        let links = self.fleet()?.topology().ends().into_iter().take(MOST_FAULTS).enumerate();
        let cut = |(step, ends): (_, [_; 2])| {
            FaultKind::Cut(Links::between(Party::Agent(ends[0]), Party::Agent(ends[1])))
                .during(from(step % self.steps(), Length::ForGood))
        };
        self.survives(links.map(cut))?;
        // The restart comes in time for the agent to be given the turn that it missed.
        let (midway, briefly) = (self.steps() / 2, Length::Time(Duration::from_secs(1)));
        let period = Period { after: Duration::from_micros(250), ..from(midway, briefly) };
        self.survives([FaultKind::Kill(Party::Agent(0)).during(period)])
    }

    fn steps(&self) -> usize {
        self.reference.history.len().max(1)
    }

    fn same_as_reference(&self, other: &Transcript) -> CheckResult {
        self.reference.compare(other).map_err(|(_, evidence)| evidence)
    }

    fn survives(&self, faults: impl IntoIterator<Item = Fault>) -> CheckResult {
        self.simulate(ActorSource::Plan, &Vec::from_iter(faults)).map(drop)
    }
}

fn from(step: usize, length: Length) -> Period {
    Period::new(step as u32, length)
}

fn ensure(holds: bool, evidence: impl ToString) -> CheckResult {
    if holds { Ok(()) } else { Err(evidence.to_string()) }
}

fn check_topology(Topology { agents, links }: &Topology) -> CheckResult {
    ensure(!agents.is_empty(), "there are no agents")?;
    let (mut names, mut pairs) = (BTreeSet::new(), BTreeSet::new());
    for name in agents {
        check_agent_name(name).map_err(|refusal| refusal.cause().to_owned())?;
        ensure(names.insert(name), format_args!("two agents are called `{name}`"))?;
    }
    for (index, link) in links.iter().enumerate() {
        let [a, b] = link.ends;
        let is_new = a != b && a.max(b) < agents.len() && pairs.insert([a.min(b), a.max(b)]);
        ensure(is_new, format_args!("link {index}, from {a} to {b}, is not a new pair of agents"))?;
    }
    Ok(())
}
