//! The kinds that a command knows, with their types erased.

mod panics;

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use sepset_agent::{Agent, Policy};
use sepset_coordinator::{Coordinator, Setup, World};
use sepset_link::actor::{Actor, Notice, Timing};
use sepset_link::fault::Fault;
use sepset_model::{AgentId, Choices, Failure, Outcome, Party, Seat, Topology};
use sepset_sim::lockstep::Lockstep;
use sepset_sim::timed::{ActorFactory, Observer};
use sepset_supervisor::Conclusion;
use serde_json::value::{RawValue, to_raw_value};

use crate::command::Subcommand;
use crate::faults::Shape;
use crate::{
    Agreement, Document, Example, Files, Fleet, Input, Joining, Kind, Limits, Node, Plan, Refusal,
    WorldView, schema, suggest,
};

type Rules<K> = <<K as Kind>::World as World>::Rules;
type Part<K> = <<K as Kind>::Policy as Policy>::Part;
type Erased = Arc<dyn AnyKind>;
type Joined = (Fleet, Agreement);
type Made = Result<Box<dyn Actor>, Failure>;
type Journal<'a> = Option<&'a [Vec<u8>]>;

/// A scenario, and its `faults` as they were written.
pub(crate) type Read = (Arc<dyn AnyKind>, Option<Node>);

/// The kinds of scenario that can be run.
#[derive(Clone, Default)]
pub struct Kinds(Vec<KindEntry>);

/// How to read one kind, and how a process starts its role from its own part alone.
#[derive(Clone, Copy)]
pub struct KindEntry {
    name: &'static str,
    pub(crate) read: fn(&Document, &Limits) -> Result<Erased, Refusal>,
    import: fn(&Files, &Input) -> Result<Option<Read>, Refusal>,
    join: fn(&Joining) -> Result<Option<Joined>, Refusal>,
    schema: schema::Describe,
    view: WorldView,
    examples: &'static [Example],
    commands: &'static [Subcommand],
    /// Makes an agent from its part, its seat and any checkpoint from before a restart.
    pub agent: fn(&RawValue, Seat, &Timing, Option<&[u8]>) -> Made,
    /// Makes a coordinator from its rules, its setup and any journal from before a restart.
    pub coordinator: fn(&RawValue, Setup, &Timing, Journal) -> Made,
}

impl Kinds {
    /// Adds a kind, in place of any that has its name.
    pub fn with<K: Kind>(mut self) -> Self {
        self.0.retain(|entry| entry.name != K::NAME);
        self.0.push(KindEntry {
            name: K::NAME,
            read: |document, limits| Ok(Arc::new(K::read(document, limits)?)),
            import: |files, input| {
                Ok(K::import(files, input)?.map(|(kind, faults)| (Arc::new(kind) as _, faults)))
            },
            join: |joining| {
                Ok(K::join(joining)?.map(|(kind, agreement)| {
                    let plan = Box::new(Kind::plan(&kind, 0));
                    (Fleet { kind: Arc::new(kind), plan, seed: 0, faults: vec![] }, agreement)
                }))
            },
            schema: K::schema,
            view: K::VIEW,
            examples: K::EXAMPLES,
            commands: K::COMMANDS,
            agent: |part, seat, timing, saved| agent::<K>(parse(part)?, seat, timing, saved),
            coordinator: |rules, setup, timing, journal| {
                coordinator::<K>(parse(rules)?, setup, timing, journal)
            },
        });
        self
    }

    /// The kind with this name.
    #[doc(hidden)]
    pub fn find(&self, name: &str) -> Result<&KindEntry, Refusal> {
        self.0.iter().find(|entry| entry.name == name).ok_or_else(|| {
            Refusal::new(format_args!("unknown kind `{name}`")).hint(suggest(name, self.names()))
        })
    }

    /// The scenario in files of another tool's format, if some kind reads that.
    pub(crate) fn import(&self, files: &Files, input: &Input) -> Result<Option<Read>, Refusal> {
        self.0.iter().find_map(|entry| (entry.import)(files, input).transpose()).transpose()
    }

    /// The fleet of a manifest as one party sees it. Only that party's own role in it is whole.
    pub fn join(&self, joining: &Joining) -> Result<(Fleet, Agreement), Refusal> {
        let joined = self.0.iter().find_map(|entry| (entry.join)(joining).transpose());
        joined.unwrap_or_else(|| Err(Refusal::new("no kind in this program runs between parties")))
    }

    /// A JSON Schema of their scenarios, for editors. The readers alone decide what is valid.
    pub fn schema(&self) -> serde_json::Value {
        schema::compose(&self.0.iter().map(|entry| (entry.name, entry.schema)).collect::<Vec<_>>())
    }

    /// How the report shows a world of this kind, which may be another program's.
    pub fn view(&self, name: &str) -> WorldView {
        self.find(name).map_or(WorldView::NONE, |entry| entry.view)
    }

    /// Every kind's examples.
    pub fn examples(&self) -> impl Iterator<Item = &'static Example> + Clone {
        self.0.iter().flat_map(|entry| entry.examples)
    }

    /// Every kind's own commands.
    pub fn commands(&self) -> impl Iterator<Item = &'static Subcommand> {
        self.0.iter().flat_map(|entry| entry.commands)
    }

    /// The names of the kinds.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|entry| entry.name)
    }
}

fn parse<T: sepset_model::Data>(json: &RawValue) -> Result<T, Failure> {
    serde_json::from_str(json.get()).map_err(|error| {
        Failure::new(format_args!("this role's part of the scenario is unreadable: {error}"))
    })
}

fn agent<K: Kind>(part: Part<K>, seat: Seat, timing: &Timing, saved: Option<&[u8]>) -> Made {
    panics::guard(|| Agent::<K::Policy>::new(part, seat, timing, saved))
}

fn coordinator<K: Kind>(rules: Rules<K>, setup: Setup, timing: &Timing, journal: Journal) -> Made {
    panics::guard(|| Coordinator::<K::World>::new(rules, setup, timing, journal))
}

/// A [`Kind`] of any type. Each method is that trait's.
pub(crate) trait AnyKind: Any + Send + Sync {
    fn name(&self) -> &'static str;
    fn shape(&self) -> Shape;
    fn is_foreign(&self) -> bool;
    fn is_anytime(&self) -> bool;
    fn value_label(&self) -> &'static str;
    fn plan(&self, seed: u64) -> Box<dyn AnyPlan>;
    fn steps(&self) -> Option<u32>;
    fn memory(&self) -> u64;
    fn memory_of(&self, agent: AgentId) -> Option<u64>;
    fn image(&self, party: Party) -> Option<&str>;
    fn mount(&self, party: Party) -> Option<&Path>;
    fn describe(&self) -> String;
    fn complete(&self, outcome: &mut Outcome, choices: &Choices);
    fn explain(&self, outcome: &Outcome) -> String;
    fn picture(&self, outcome: &Outcome) -> Option<String>;
}

impl<K: Kind> AnyKind for K {
    fn name(&self) -> &'static str {
        K::NAME
    }

    fn shape(&self) -> Shape {
        let one_step = K::ONE_STEP && !Kind::is_anytime(self);
        Shape { one_step, spare_links: Kind::has_spare_links(self) }
    }

    fn is_foreign(&self) -> bool {
        K::FOREIGN
    }

    fn is_anytime(&self) -> bool {
        Kind::is_anytime(self)
    }

    fn value_label(&self) -> &'static str {
        K::VALUE_LABEL
    }

    fn plan(&self, seed: u64) -> Box<dyn AnyPlan> {
        Box::new(Kind::plan(self, seed))
    }

    fn steps(&self) -> Option<u32> {
        Kind::steps(self)
    }

    fn memory(&self) -> u64 {
        Kind::memory(self)
    }

    fn memory_of(&self, agent: AgentId) -> Option<u64> {
        Kind::memory_of(self, agent)
    }

    fn image(&self, party: Party) -> Option<&str> {
        Kind::image(self, party)
    }

    fn mount(&self, party: Party) -> Option<&Path> {
        Kind::mount(self, party)
    }

    fn describe(&self) -> String {
        Kind::describe(self)
    }

    fn complete(&self, outcome: &mut Outcome, choices: &Choices) {
        Kind::complete(self, outcome, choices);
    }

    fn explain(&self, outcome: &Outcome) -> String {
        Kind::explain(self, outcome)
    }

    fn picture(&self, outcome: &Outcome) -> Option<String> {
        Kind::picture(self, outcome)
    }
}

/// A [`Plan`] of any kind.
pub(crate) trait AnyPlan: ActorFactory + Send + Sync {
    fn topology(&self) -> &Topology;
    fn rules(&self) -> Box<RawValue>;
    fn part(&self, agent: AgentId) -> Box<RawValue>;
    fn edited(&self) -> Option<Box<dyn AnyPlan>>;
    fn lockstep(
        self: Box<Self>,
        faults: &[Fault],
        seed: u64,
        observer: &mut dyn Observer,
    ) -> Result<Conclusion, Failure>;
}

impl<K: Kind> AnyPlan for Plan<K> {
    fn topology(&self) -> &Topology {
        &self.topology
    }

    fn rules(&self) -> Box<RawValue> {
        to_raw_value(&self.rules).expect("rules can be written as JSON")
    }

    fn part(&self, agent: AgentId) -> Box<RawValue> {
        to_raw_value(&self.parts[agent]).expect("a part can be written as JSON")
    }

    fn edited(&self) -> Option<Box<dyn AnyPlan>> {
        let parts = self.parts.iter().map(K::edit).collect::<Option<_>>()?;
        Some(Box::new(Self { topology: self.topology.clone(), rules: self.rules.clone(), parts }))
    }

    fn lockstep(
        self: Box<Self>,
        faults: &[Fault],
        seed: u64,
        observer: &mut dyn Observer,
    ) -> Result<Conclusion, Failure> {
        let Plan { topology, rules, parts } = *self;
        panics::catch(|| {
            let fleet =
                Lockstep::<K::World, K::Policy>::new(&topology, rules, parts, faults, seed)?;
            let go_on = |done, world: &K::World| {
                let progress = Notice::Progress(done, world.steps());
                let mut notices = world.status().map(Notice::Status).into_iter().chain([progress]);
                notices.all(|notice| observer.notice(Party::Coordinator, &notice).is_ok())
                    && !(observer.finishes() || observer.interrupts())
            };
            let (outcome, choices) = fleet.run_while(go_on)?;
            Ok(Conclusion { outcome, choices })
        })
    }
}

impl<K: Kind> ActorFactory for Plan<K> {
    fn agent(&self, seat: Seat, timing: &Timing, checkpoint: Option<&[u8]>) -> Made {
        agent::<K>(self.parts[seat.id].clone(), seat, timing, checkpoint)
    }

    fn coordinator(&self, setup: Setup, timing: &Timing, journal: Journal) -> Made {
        coordinator::<K>(self.rules.clone(), setup, timing, journal)
    }

    fn salvage(&self, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        panics::catch(|| Coordinator::<K::World>::salvage(self.rules.clone(), setup, journal))
    }
}
