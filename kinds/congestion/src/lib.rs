//! `kind: congestion`: learners in the congestion game.

mod keys;
mod measure;
mod model;
mod policy;
#[cfg(test)]
mod tests;
mod world;

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use sepset_api::collectives::Exploration;
use sepset_api::command::Subcommand;
use sepset_api::{
    Document, Example, Kind, Limits, Outcome, Plan, Refusal, Topology, WorldView, examples,
};

use crate::model::{Hearing, Rules, Utility, graph, tree};
use crate::policy::{Part, Player};

/// What the timed simulator holds for one agent and for one link, apart from the numbers in them.
/// The lockstep simulator needs about an eighth of this.
const AGENT_BYTES: u64 = 7000;
const LINK_BYTES: u64 = 2500;

/// A congestion scenario.
#[derive(Clone, Debug)]
pub struct Congestion {
    /// The game, its length and its broadcast.
    rules: Rules,
    /// What the agents learn from.
    utility: Utility,
    /// B: the share of the agents that each one sees, where the utility leaves that open.
    communication: f64,
    /// How often they try an action at random.
    exploration: Exploration,
}

impl Kind for Congestion {
    const NAME: &'static str = "congestion";
    const VALUE_LABEL: &'static str = "G / G* in the last tenth of the steps";

    const EXAMPLES: &[Example] = examples!["congestion.yaml", "congestion-paper.yaml"];
    const COMMANDS: &[Subcommand] = &[Subcommand::of::<measure::command::Measure>()];
    const VIEW: WorldView = WorldView::script(include_str!("page.js"));

    type World = crate::world::CongestionWorld;
    type Policy = Player;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        let scenario = keys::read(document.root())?;
        scenario.fit(limits).map_err(|refusal| document.root().at("agents").locate(refusal))?;
        Ok(scenario)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        keys::Keys::json_schema(generator)
    }

    fn plan(&self, seed: u64) -> Plan<Self> {
        let Self { ref rules, utility, exploration, .. } = *self;
        let (game, steps, agents) = (&rules.game, rules.steps, rules.game.agents());
        let links = match self.seen().map(|seen| Hearing::draw(agents, seen, seed)) {
            None => rules.degree.map_or_else(|| tree(game), |degree| graph(game, degree, seed)),
            Some(hearing) if utility == Utility::Relay => {
                let interface = game.relay_interface(steps);
                hearing.links(|_| interface.clone())
            }
            Some(hearing) => hearing.links(|agent| game.action_interface(agent)),
        };
        let game = match self.seen().filter(|_| utility.estimates()) {
            Some(seen) => game.usually_scaled(agents as f64 / seen as f64),
            None => game.clone(),
        };
        Plan {
            topology: Topology { agents: Topology::numbered(agents), links },
            rules: rules.clone(),
            parts: vec![Part { game, steps, utility, exploration }; agents],
        }
    }

    fn steps(&self) -> Option<u32> {
        Some(self.rules.steps)
    }

    fn memory(&self) -> u64 {
        let game = &self.rules.game;
        let (agents, actions) = (game.agents() as u64, game.actions() as u64);
        // An agent keeps the numbers of one message, and a message is held at both its ends.
        let numbers = (agents + 2 * self.messages()).saturating_mul(self.message_bytes());
        let history = 16 * u64::from(self.rules.steps);
        numbers.saturating_add(
            agents * (AGENT_BYTES + 40 * actions) + self.links() * LINK_BYTES + history,
        )
    }

    fn describe(&self) -> String {
        let Rules { game, steps, broadcast_every, .. } = &self.rules;
        let (agents, actions, utility) = (game.agents(), game.actions(), self.utility.name());
        let broadcast = match broadcast_every {
            None => "not broadcast".into(),
            Some(1) => "broadcast in every step".into(),
            Some(every) => format!("broadcast every {every} steps"),
        };
        let bytes = ByteSize(self.messages().saturating_mul(self.message_bytes()));
        format!(
            "{agents} agents choose from {actions} actions for {steps} steps, and learn from `{utility}`.\n\
             An exchange is {} messages ({bytes}). G is {broadcast}.\n{}",
            self.messages(),
            self.optimum(),
        )
    }

    fn explain(&self, outcome: &Outcome) -> String {
        let Some(last) = outcome.verdict.value.and(outcome.history.last()) else {
            return String::new();
        };
        let meaning = "The value is the mean of G/G* over the last tenth of the steps.";
        format!("{meaning}\nG is {last:.6} in the last step.\n{}", self.optimum())
    }
}

impl Congestion {
    /// Refuses a fleet that would not fit in memory, before any link is made.
    fn fit(&self, limits: &Limits) -> Result<(), Refusal> {
        if self.memory() <= limits.memory {
            return Ok(());
        }
        let (agents, utility) = (self.rules.game.agents(), self.utility.name());
        let (needed, allowed) = (ByteSize(self.memory()), ByteSize(limits.memory));
        let hint = match self.utility {
            Utility::Tree | Utility::Team => {
                "lower `agents`, `actions` or `steps`, or raise --memory"
            }
            _ => {
                "`utility: tree` needs one link an agent; or lower `communication`, or raise --memory"
            }
        };
        Err(Refusal::new(format_args!(
            "{agents} agents on `{utility}` have about {} links and need {needed}, but --memory is {allowed}",
            self.links()
        ))
        .hint(hint))
    }

    /// The messages of one step's exchange.
    fn messages(&self) -> u64 {
        let agents = self.rules.game.agents() as u64;
        self.seen().map_or(2 * (agents - 1), |seen| agents * (seen as u64 - 1))
    }

    /// The size of each.
    fn message_bytes(&self) -> u64 {
        let values = match self.utility {
            Utility::Tree => self.rules.game.actions(),
            Utility::Relay => 2 * self.rules.game.agents(),
            _ => 1,
        };
        (values * size_of::<i32>()) as u64
    }

    fn seen(&self) -> Option<usize> {
        self.utility.seen(self.rules.game.agents(), self.communication)
    }

    /// How many links to expect. Two agents that hear each other share one.
    fn links(&self) -> u64 {
        if let Some(degree) = self.rules.degree {
            return (self.rules.game.agents() * degree / 2) as u64;
        }
        let others = (self.rules.game.agents() - 1).max(1) as f64;
        let mutual = self.seen().map_or(1.0, |seen| (seen - 1) as f64 / others);
        (self.messages() as f64 * (1.0 - mutual / 2.0)).round() as u64
    }

    fn optimum(&self) -> String {
        let counts = self.rules.game.optimum();
        let best = self.rules.game.world_utility(&counts, 1.0);
        match counts.len() {
            ..=24 => format!("The optimum G* is {best:.6}, with the counts {counts:?}."),
            _ => format!("The optimum G* is {best:.6}."),
        }
    }
}
