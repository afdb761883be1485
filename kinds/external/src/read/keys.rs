//! The keys of an external scenario. Their comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use sepset_api::Node;
use sepset_api::keys::{AnyOf, Count, Name, Optional, Switch};
use serde::Deserialize;

/// Each agent is a process even in the simulator.
pub const MOST_AGENTS: u32 = 1_000;
pub const MOST_STEPS: u32 = 100_000_000;
pub const MOST_VALUES: u32 = 1_000_000;

type Discrete = AnyOf<Count<1, MOST_VALUES>, Vec<Name>>;
type Domain = AnyOf<Discrete, Real>;
type Agents = AnyOf<AnyOf<Count<1, MOST_AGENTS>, Vec<Name>>, BTreeMap<String, Option<ProgramKeys>>>;

/// A world and policies that are programs in any language.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    /// The world's program.
    #[schemars(with = "ProgramKeys")]
    pub world: Node,
    /// What every agent runs, unless its own keys say otherwise.
    #[serde(default)]
    #[schemars(with = "Optional<ProgramKeys>")]
    pub policy: Optional<Node>,
    /// A number, a list of names, or a map from names to keys that override `policy`.
    #[schemars(with = "Agents")]
    pub agents: Node,
    /// Gives every agent a shared variable of its own name, with these values.
    #[serde(default)]
    #[schemars(with = "Optional<Domain>")]
    pub each: Optional<Node>,
    /// The shared variables. Each is a list of states, a number of values, or `real`.
    #[serde(default)]
    #[schemars(with = "Optional<BTreeMap<String, AnyOf<Domain, OwnedKeys>>>")]
    pub variables: Optional<Node>,
    /// Who may talk, and of what. `all` links every pair.
    #[serde(default)]
    #[schemars(with = "Optional<AnyOf<All, Vec<AnyOf<[Name; 2], LinkKeys>>>>")]
    pub links: Optional<Node>,
    /// The most steps in an episode.
    #[serde(default = "usual_steps")]
    pub steps: Count<1, MOST_STEPS>,
    /// How often the world is reset. The default is once.
    #[serde(default)]
    pub episodes: Optional<Count<1, MOST_STEPS>>,
    /// Whether feedback holds the world utility.
    #[serde(default = "on")]
    pub broadcast: Switch,
    /// A run folder. Policies start from what they had saved when that run ended.
    #[serde(default)]
    #[schemars(with = "Optional<String>")]
    pub load: Optional<Node>,
    /// Whether policies are given no feedback, as in an evaluation.
    #[serde(default)]
    pub frozen: Switch,
}

/// A program. For an agent, each key that is left out comes from `policy`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProgramKeys {
    /// What starts it: a list of words, or a line that is split as a shell would.
    #[schemars(with = "AnyOf<String, Vec<Name>>")]
    pub command: Optional<Node>,
    /// Handed to the program.
    #[schemars(with = "BTreeMap<String, Node>")]
    pub settings: Optional<Node>,
    /// For a policy, the agent's own variables, which never leave it.
    #[schemars(with = "BTreeMap<String, Discrete>")]
    pub variables: Optional<Node>,
    /// The image that holds it, under Compose and Kubernetes.
    #[schemars(with = "String")]
    pub image: Optional<Node>,
    /// The folder that it starts in. Under Compose, that folder is mounted in its container.
    #[schemars(with = "Optional<String>")]
    pub mount: Optional<Node>,
    /// How long it may take to start serving. The default is 60s.
    #[schemars(with = "String")]
    pub startup: Optional<Node>,
    /// How long one answer may take. The default is 60s.
    #[schemars(with = "String")]
    pub timeout: Optional<Node>,
}

/// A shared variable that may have an owner.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnedKeys {
    /// A list of states, or a number of values.
    #[schemars(with = "Domain")]
    pub states: Node,
    /// The agent without whom it is never chosen.
    #[serde(default)]
    #[schemars(with = "Optional<Name>")]
    pub owner: Optional<Node>,
}

/// A link between two agents.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LinkKeys {
    /// Its ends.
    #[schemars(with = "[Name; 2]")]
    pub between: Node,
    /// The variables that may cross it. The default is all that are shared.
    #[serde(default)]
    #[schemars(with = "Optional<Vec<Name>>")]
    pub variables: Optional<Node>,
}

/// Any finite number. It travels in messages, and no table can name it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Real {
    Real,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum All {
    All,
}

fn usual_steps() -> Count<1, MOST_STEPS> {
    Count(100)
}

fn on() -> Switch {
    Switch(true)
}
