//! Runs fleets of agents that decide together, and share only their interface variables.
//!
//! # Running a scenario
//!
//! Read or build a [`Scenario`], and give it to a [`Run`] on any [`BackEnd`]. A [`Sweep`] makes
//! many runs, a [`Deploy`] writes files for a container engine, and a [`RunFolder`] reads what a
//! run recorded. The `sepset` command is built on these.
//!
//! ```
//! use sepset::{Registry, Run, Scenario, Status};
//!
//! let scenario = Scenario::parse("{kind: congestion, agents: 8, steps: 50}", &Registry::built_in())?;
//! let result = Run::new(&scenario).seed(3).run()?;
//! assert_eq!((result.status, result.history.len()), (Status::Finished, 50));
//! # Ok::<(), sepset::Error>(())
//! ```
//!
//! # Your own world and policy
//!
//! - A [`World`] is what the coordinator hosts.
//! - A [`Policy`] is what an agent decides with. It reaches its neighbours through an
//!   [`Exchange`], most often by handing its [`Table`]s to the collect-and-distribute [`Engine`].
//! - A [`Kind`] reads a scenario, and plans the [`Topology`] and each process's part.
//! - [`main`] is the whole command line, for the kinds in a [`Registry`].
//! - [`conform`] tests a kind against what the runtime asks of it.
//!
//! The built-in kinds implement the same traits. Here two agents score only if they choose the
//! same side, and each knows only what the sides are worth to itself:
//!
//! ```
//! use sepset::*;
//!
//! struct Meeting(Stream);
//!
//! impl World for Meeting {
//!     type Rules = ();
//!     type Observation = [f64; 2];
//!     type Action = usize;
//!
//!     fn new((): (), seed: u64) -> Result<Self, Failure> {
//!         Ok(Self(Stream::new(seed)))
//!     }
//!
//!     fn steps(&self) -> u32 {
//!         10
//!     }
//!
//!     fn observe(&self, agent: AgentId) -> [f64; 2] {
//!         let mut worth = self.0.at(agent as u64);
//!         [worth.unit(), worth.unit()]
//!     }
//!
//!     fn act(&mut self, sides: &[Option<usize>], _: &mut [f64]) -> Result<f64, Failure> {
//!         let met = sides[0].filter(|_| sides[0] == sides[1]);
//!         let utility = met.map_or(0.0, |side| self.observe(0)[side] + self.observe(1)[side]);
//!         self.0 = self.0.named("next");
//!         Ok(utility)
//!     }
//!
//!     fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
//!         Verdict::new(Status::Finished, Some(history.iter().sum()))
//!     }
//! }
//!
//! const SIDE: Var = Var(0);
//!
//! struct Guest(Place, Engine);
//!
//! impl Policy for Guest {
//!     type Part = Place;
//!     type Observation = [f64; 2];
//!     type Action = usize;
//!
//!     fn new(place: Place, _: &Seat) -> Result<Self, Failure> {
//!         Ok(Self(place, Engine::new()))
//!     }
//!
//!     fn observe(&mut self, worth: [f64; 2], exchange: &mut Exchange) -> Progress<usize> {
//!         let tables = vec![Table::new([(SIDE, 2)], worth.into())];
//!         Ok(self.1.start(tables, &self.0, 0, exchange)?.map(|best| best.position(SIDE)))
//!     }
//!
//!     fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<usize> {
//!         Ok(self.1.resume(heard, exchange)?.map(|best| best.position(SIDE)))
//!     }
//! }
//!
//! struct Meet;
//!
//! impl Kind for Meet {
//!     const NAME: &str = "meet";
//!     type World = Meeting;
//!     type Policy = Guest;
//!
//!     fn read(document: &Document, _: &Limits) -> Result<Self, Refusal> {
//!         document.root().check_keys(&[]).map(|()| Self)
//!     }
//!
//!     fn plan(&self, _seed: u64) -> Plan<Self> {
//!         let interface = Interface::new([Variable::with_states(SIDE, "side", ["east", "west"])]);
//!         let links = vec![Link::between(0, 1, interface)];
//!         let topology = Topology { agents: Topology::numbered(2), links };
//!         Plan { parts: rooted(2, &topology.ends()), topology, rules: () }
//!     }
//! }
//!
//! conform(&Registry::built_in().with::<Meet>(), "kind: meet")?;
//! # Ok::<(), Failure>(())
//! ```

mod api;
mod args;
mod cli;
mod commands;
mod exit;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod help;
mod logging;
mod signals;
mod terminal;

pub use api::{Registry, conform, main, worker};
#[doc(inline)]
pub use sepset_api::*;
#[doc(inline)]
pub use sepset_external::{Array, External, ForeignPolicy, ForeignWorld, View};
#[doc(inline)]
pub use sepset_launch::{
    BackEnd, Cancel, Cluster, Deploy, Error, Gather, Run, Target, TraceOptions, Update, Worker,
};
#[doc(inline)]
pub use sepset_study::sweep::{Axis, Summary, Sweep, SweepResult, SweepRun, TTest};
#[doc(inline)]
pub use sepset_trace::{
    diff::{Diff, Side, StepDiff},
    folder::{FolderError, Manifest, RunFolder},
    result::RunResult,
    struck::{FaultRecord, Struck},
    verify::{Check, CheckStatus},
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct LibraryPage;
