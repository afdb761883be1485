//! Each check of `sepset conform` fails a subject that breaks its promise, and no other.

use std::sync::atomic::{AtomicU32, Ordering};

use sepset::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Flaw {
    Sound,
    DoubleLink,
    MissingPart,
    InterfaceViolation,
    NanUtility,
    InfiniteReward,
    InfiniteValue,
    UntaggedAction,
    UnseededUtility,
    UnseededObservation,
    UnseededPolicy,
    SkippedObservation,
    SkippedPart,
    Forgetful,
    NeedsLinks,
    NeedsAgents,
    NeedsMessages,
    NeedsItsPast,
}

use Flaw::*;

/// Never the same twice.
fn unseeded() -> u32 {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    COUNTER.fetch_add(1, Ordering::Relaxed)
}

/// A number, with another that is lost on any journey.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Leaky<T>(T, #[serde(skip)] u32);

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(u32),
}

#[derive(Clone, Serialize, Deserialize)]
struct Action(u32, Option<Untagged>);

struct Sum(Flaw);

impl World for Sum {
    type Rules = Flaw;
    type Observation = Leaky<u32>;
    type Action = Action;

    fn new(flaw: Flaw, _seed: u64) -> Result<Self, Failure> {
        Ok(Self(flaw))
    }

    fn steps(&self) -> u32 {
        8
    }

    fn observe(&self, _: AgentId) -> Leaky<u32> {
        let seen = if self.0 == UnseededObservation { unseeded() } else { 0 };
        Leaky(seen, (self.0 == SkippedObservation).into())
    }

    fn act(&mut self, actions: &[Option<Action>], rewards: &mut [f64]) -> Result<f64, Failure> {
        if self.0 == InfiniteReward {
            rewards[1] = f64::INFINITY;
        }
        Ok(match self.0 {
            NanUtility => f64::NAN,
            // Each step is finite, and their sum is not.
            InfiniteValue => f64::MAX,
            UnseededUtility => unseeded().into(),
            NeedsAgents => {
                actions.iter().map(|action| action.as_ref().unwrap().0).sum::<u32>().into()
            }
            _ => actions.iter().flatten().map(|action| action.0).sum::<u32>().into(),
        })
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        Verdict::new(Status::Finished, Some(history.iter().sum()))
    }
}

/// Greets its neighbour, and answers with the number of steps that it has seen.
struct Counter {
    flaw: Flaw,
    count: u32,
    observed: bool,
}

impl Policy for Counter {
    type Part = Leaky<Flaw>;
    type Observation = Leaky<u32>;
    type Action = Action;

    fn new(Leaky(flaw, count): Leaky<Flaw>, _: &Seat) -> Result<Self, Failure> {
        Ok(Self { flaw, count, observed: false })
    }

    fn observe(&mut self, Leaky(_, extra): Leaky<u32>, _: &mut Exchange) -> Progress<Action> {
        (self.count, self.observed) = (self.count + 1 + extra, true);
        let variable = Var((self.flaw == InterfaceViolation).into());
        Ok(Next::Share(0, Message::Values([(variable, 1)].into_iter().collect())))
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Action> {
        match (self.flaw, heard.from(0), exchange.is_up(0)) {
            (NeedsLinks, None, _) | (NeedsMessages, None, true) => Err(Failure::new("no greeting")),
            (UnseededPolicy, ..) => Ok(Next::Done(Action(unseeded(), None))),
            (flaw, ..) => {
                let note = (flaw == UntaggedAction).then_some(Untagged::Number(0));
                Ok(Next::Done(Action(self.count, note)))
            }
        }
    }

    fn feedback(&mut self, _: Feedback<Action>, _: &mut Exchange) -> Progress<()> {
        assert!(self.observed || self.flaw != NeedsItsPast, "feedback on nothing");
        Ok(Next::Done(()))
    }

    fn save(&self) -> Option<Vec<u8>> {
        (self.flaw != Forgetful).then(|| self.count.to_le_bytes().into())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        self.count = u32::from_le_bytes(saved.try_into().map_err(Failure::new)?);
        self.observed = true;
        Ok(())
    }
}

impl Kind for Flaw {
    const NAME: &str = "flawed";
    type World = Sum;
    type Policy = Counter;

    fn read(document: &Document, _: &Limits) -> Result<Self, Refusal> {
        document.root().require("flaw")?.read()
    }

    fn plan(&self, _seed: u64) -> Plan<Self> {
        let link = Link::between(0, 1, Interface::new([Variable::integer(Var(0), "hello", 0..=1)]));
        let links = vec![link; if *self == DoubleLink { 2 } else { 1 }];
        let part = Leaky(*self, (*self == SkippedPart).into());
        let parts = vec![part; if *self == MissingPart { 1 } else { 2 }];
        Plan { topology: Topology { agents: Topology::numbered(2), links }, rules: *self, parts }
    }
}

#[test]
fn each_flaw_fails_its_own_check() {
    let registry = Registry::built_in().with::<Flaw>();
    let verdict = |flaw| conform(&registry, &format!("{{kind: flawed, flaw: {flaw}}}"));
    assert_eq!(verdict("sound"), Ok(()));
    for (flaw, failure) in [
        ("double_link", "plan: link 1, from 0 to 1, is not a new pair"),
        ("missing_part", "plan: it panicked"),
        ("interface_violation", "run: a0: a message to a1 was refused"),
        ("nan_utility", "run: the world utility of step 0 is NaN"),
        ("infinite_reward", "run: the reward of a1 in step 0 is inf"),
        ("infinite_value", "run: the run's value is inf"),
        ("untagged_action", "encoding: the action of agent a0 cannot be read"),
        ("unseeded_utility", "world: the world did not repeat step 0"),
        ("unseeded_observation", "world: at step 0, a0 is told otherwise"),
        ("unseeded_policy", "policy: at step 0, a0 acts otherwise"),
        ("skipped_observation", "simulators: step 0 is worth 4 in one, and 2 in the other"),
        ("skipped_part", "processes: at step 0, a0 acts otherwise"),
        ("forgetful", "checkpoint: at step 1, a0 acts otherwise"),
        ("needs_links", "outage: a"),
        ("needs_agents", "absence: coordinator failed: it panicked"),
        ("needs_messages", "silence: a"),
        ("needs_its_past", "silence: a0 failed: it panicked: feedback on nothing"),
    ] {
        let seen = verdict(flaw).expect_err(flaw).to_string();
        assert!(seen.starts_with(failure), "{flaw}: {seen}");
    }
}

#[test]
fn a_number_that_is_not_finite_fails_the_run() {
    let registry = Registry::built_in().with::<Flaw>();
    for flaw in ["nan_utility", "infinite_reward", "infinite_value"] {
        let scenario = Scenario::parse(&format!("{{kind: flawed, flaw: {flaw}}}"), &registry);
        let result = Run::new(&scenario.unwrap()).run().unwrap();
        assert_eq!((result.status, result.value), (Status::Failed, None), "{flaw}");
        assert!(result.history.iter().all(|utility| utility.is_finite()), "{flaw}");
    }
}

#[test]
fn the_built_in_kinds_conform() {
    for scenario in [
        "{kind: congestion, agents: 6, steps: 12, utility: tree}",
        "{kind: congestion, agents: 6, steps: 12, utility: beu}",
        "{kind: congestion, agents: 6, steps: 12, utility: relay}",
        "{kind: expedition, steps: 6}",
        include_str!("../../examples/ebike.yaml"),
    ] {
        assert_eq!(conform(&Registry::built_in(), scenario), Ok(()), "{scenario}");
    }
}
