//! Kinds of scenario: what ties a world and a policy to the keys of a file.

use std::path::Path;
use std::time::Duration;

use schemars::{Schema, SchemaGenerator};
use sepset_agent::Policy;
use sepset_coordinator::World;
use sepset_model::{AgentId, Choices, Outcome, Party, Topology};
use serde_json::Value;

use crate::command::Subcommand;
use crate::{Agreement, Document, Files, Input, Joining, Node, Refusal};

/// What a run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes for tables, over all that runs on this machine.
    pub memory: u64,
    /// Whether a problem that is too wide is solved approximately, and not refused.
    pub approximate: bool,
    /// The most cells in any one table that is sent or stored.
    pub max_cells: Option<u64>,
    /// How long a search goes on, in real time. Without this it makes its usual effort.
    pub time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 4 << 30, approximate: false, max_cells: None, time: None }
    }
}

/// A validated scenario of one kind, which can plan a fleet for any seed.
pub trait Kind: Sized + Send + Sync + 'static {
    /// What the key `kind` says to choose it.
    const NAME: &'static str;

    /// Whether a run is one decision. Such a kind refuses outages, unless it
    /// [has spare links](Self::has_spare_links).
    const ONE_STEP: bool = false;

    /// Whether it runs other programs, which may fail, or change while the scenario does not.
    const FOREIGN: bool = false;

    /// What a run's value stands for, on the axis of a plot.
    const VALUE_LABEL: &'static str = "value";

    /// The scenarios that `sepset init` can write.
    const EXAMPLES: &'static [Example] = &[];
    /// The commands that it adds to the command line.
    const COMMANDS: &'static [Subcommand] = &[];

    /// How the report shows its world. By default that is its [`picture`](Self::picture).
    const VIEW: WorldView = WorldView::NONE;

    /// What its coordinator hosts.
    type World: World;
    /// What its agents decide with.
    type Policy: Policy<
            Observation = <Self::World as World>::Observation,
            Action = <Self::World as World>::Action,
        >;

    /// Reads and validates the scenario, from which `kind` and `faults` have been taken out.
    ///
    /// Sizes are worked out here, so that what is too large is refused before anything starts.
    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal>;

    /// The JSON Schema of the keys that [`read`](Self::read) takes, which editors use.
    ///
    /// Derive it from the struct that is read, as [`keys`](crate::keys) shows. By default an
    /// editor accepts any keys.
    fn schema(_generator: &mut SchemaGenerator) -> Schema {
        Schema::default()
    }

    /// Reads files that have no key `kind`, if they are in a format that it imports.
    ///
    /// It also returns their `faults`, which the runtime reads.
    fn import(_files: &Files, _input: &Input) -> Result<Option<(Self, Option<Node>)>, Refusal> {
        Ok(None)
    }

    /// Reads a manifest as one party does, if the kind can run between separate parties.
    fn join(_joining: &Joining) -> Result<Option<(Self, Agreement)>, Refusal> {
        Ok(None)
    }

    /// Divides the scenario between the processes of one run.
    fn plan(&self, seed: u64) -> Plan<Self>;

    /// An agent's part as its owner might have edited it, with other preferences and the same links.
    ///
    /// `sepset chaos --no-launcher` restarts agents with it, to check that no stale answer is given.
    fn edit(_part: &<Self::Policy as Policy>::Part) -> Option<<Self::Policy as Policy>::Part> {
        None
    }

    /// Whether a problem of one step forms its tree from the links that are up.
    fn has_spare_links(&self) -> bool {
        false
    }

    /// How many steps a run has at most, so that a fault that begins too late can be pointed out.
    fn steps(&self) -> Option<u32> {
        None
    }

    /// Whether it is a search, which has many steps and can give its best so far after any.
    ///
    /// Given [`Limits::time`], its world need not end by itself: the launcher ends the run between
    /// two steps, and [`World::interrupted`] judges it.
    fn is_anytime(&self) -> bool {
        false
    }

    /// The bytes that its tables need, over the whole fleet.
    fn memory(&self) -> u64 {
        0
    }

    /// One agent's share of those bytes, if the shares are not even.
    fn memory_of(&self, _agent: AgentId) -> Option<u64> {
        None
    }

    /// The container image that a process needs around it, if `sepset` alone is not enough.
    fn image(&self, _party: Party) -> Option<&str> {
        None
    }

    /// A folder of this machine that a process must work in, even from inside a container.
    fn mount(&self, _party: Party) -> Option<&Path> {
        None
    }

    /// What `sepset check` says of it, above the list of links.
    fn describe(&self) -> String {
        String::new()
    }

    /// Adds to an outcome what takes the whole scenario to know, such as the `assignment`.
    fn complete(&self, _outcome: &mut Outcome, _choices: &Choices) {}

    /// A completed outcome in words, below the status and the counts that every run has.
    fn explain(&self, _outcome: &Outcome) -> String {
        String::new()
    }

    /// A picture of a completed outcome, as an SVG document.
    fn picture(&self, _outcome: &Outcome) -> Option<String> {
        None
    }
}

/// A kind's own part of the report page. It works from the stored result alone.
#[derive(Clone, Copy, Debug)]
pub struct WorldView {
    /// JavaScript that defines `drawWorld`, as `docs/traces.md` describes.
    pub script: &'static str,
    /// Makes the `data` that the script is given, from the JSON of the run's result.
    pub data: fn(&Value) -> Value,
}

impl WorldView {
    /// No script, which leaves the page to show the assignment or the picture.
    pub const NONE: Self = Self::script("");

    /// A script that needs only the result.
    pub const fn script(script: &'static str) -> Self {
        Self { script, data: |_| Value::Null }
    }
}

/// One run's topology, and what each process is given.
pub struct Plan<K: Kind> {
    /// The agents and their links.
    pub topology: Topology,
    /// The coordinator's part.
    pub rules: <K::World as World>::Rules,
    /// Each agent's part.
    pub parts: Vec<<K::Policy as Policy>::Part>,
}

/// A scenario that `sepset init` can write.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// The file's name.
    pub file: &'static str,
    /// Its text. The first line is a comment that says what it is.
    pub text: &'static str,
}

/// [`Kind::EXAMPLES`], from files in the calling crate's `examples` folder.
#[macro_export]
macro_rules! examples {
    ($($file:literal),* $(,)?) => {
        &[$($crate::Example {
            file: $file,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/", $file)),
        }),*]
    };
}
