//! The keys of a design scenario. Their doc comments are the descriptions in the JSON Schema.
//!
//! A field of type `Node` is read later, when it can be checked against other keys.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use sepset_api::keys::{AnyOf, Name, Optional};
use sepset_api::{DecimalMark, Node};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::methods::sealed::Tables;
use crate::model::Objective;

type Map<T> = BTreeMap<String, T>;

/// A list of states, or a range such as `0 .. 20`.
type States = AnyOf<Vec<Name>, String>;

/// Several agents' subnets, which state one joint decision.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScenarioKeys {
    /// A label.
    #[schemars(with = "Option<Name>")]
    pub name: Option<String>,
    /// `min` if the tables hold costs. The default is `max`.
    #[schemars(with = "Option<String>", extend("enum" = ["max", "min", null]))]
    pub objective: Option<Objective>,
    /// A design whose total is no better than this is illegal.
    pub cutoff: Option<f64>,
    /// A subnet for each agent.
    #[schemars(with = "Map<Option<SubnetKeys>>")]
    pub agents: Node,
    /// The pairs of agents that may talk, or `all`. Leave it out to have a hypertree built.
    #[schemars(with = "Option<AnyOf<Vec<[Name; 2]>, String>>")]
    pub links: Option<Node>,
    /// Design variables whose names differ from another's only in case or separators, on purpose.
    #[schemars(with = "Option<Vec<Name>>")]
    pub distinct: Option<Vec<String>>,
    /// Bounds on the sum of what the agents use of something.
    #[schemars(with = "Option<Map<LimitKeys>>")]
    pub limits: Option<Node>,
    /// Design variables that are held at one state.
    #[schemars(with = "Option<Map<Name>>")]
    pub fix: Option<Node>,
    /// How many of the best designs to list.
    #[serde(rename = "top")]
    #[schemars(with = "Option<u32>")]
    _top: Option<IgnoredAny>,
    /// Whether to give the best total with each state, and each agent's share.
    #[serde(rename = "explain")]
    #[schemars(with = "Option<bool>")]
    _explain: Option<IgnoredAny>,
    /// `sealed` keeps each agent's numbers from all the others. The default is `open`.
    #[serde(rename = "tables")]
    _tables: Option<Tables>,
    /// The search to use. Naming one has even a narrow problem searched.
    #[serde(rename = "algorithm")]
    #[schemars(with = "Option<String>")]
    _algorithm: Option<IgnoredAny>,
    /// How many rounds a search has.
    #[serde(rename = "rounds")]
    #[schemars(with = "Option<u32>")]
    _rounds: Option<IgnoredAny>,
}

/// One agent's private model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SubnetKeys {
    /// The agent's weight, w. The default is 1.
    pub weight: Optional<Weight>,
    /// Design variables and their states. A name that two agents list is public.
    #[schemars(with = "Option<Map<States>>")]
    pub design: Option<Node>,
    /// Environmental factors and performance measures.
    #[schemars(with = "Option<Map<ChanceKeys>>")]
    pub chance: Option<Node>,
    /// What the agent cannot accept: formulas that must hold, or lists of tuples.
    #[schemars(with = "Option<Vec<AnyOf<String, ConstraintKeys>>>")]
    pub constraints: Option<Node>,
    /// What the agent values.
    #[schemars(with = "Option<Map<UtilityKeys>>")]
    pub utilities: Option<Node>,
    /// What the agent uses of each shared limit: a table, or a list of tables that add up.
    #[schemars(with = "Option<Map<AnyOf<UseKeys, Vec<UseKeys>>>>")]
    pub uses: Option<Node>,
    /// A YAML, JSON or BIFXML file that holds the subnet.
    #[schemars(with = "Optional<String>")]
    pub file: Optional<Node>,
    /// Beside `file`, weights that replace those of its utilities.
    #[schemars(with = "Option<Map<Weight>>")]
    pub utility_weights: Option<Node>,
}

/// A shared limit.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitKeys {
    /// The least legal total, or a list with one for each entry.
    #[schemars(with = "Option<AnyOf<f64, Vec<f64>>>")]
    pub min: Option<Node>,
    /// The greatest legal total, or a list with one for each entry.
    #[schemars(with = "Option<AnyOf<f64, Vec<f64>>>")]
    pub max: Option<Node>,
    /// How many entries it has, such as one for each hour.
    pub size: Option<usize>,
    /// What formulas and CSV files call the number of an entry. The default is the limit's name.
    #[schemars(with = "Option<Name>")]
    pub index: Option<String>,
}

/// Tuples of states that are forbidden, or that alone are allowed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConstraintKeys {
    /// Design variables.
    #[schemars(with = "Vec<Name>")]
    pub over: Node,
    /// The illegal tuples.
    #[serde(default)]
    #[schemars(with = "Optional<Vec<Node>>")]
    pub forbid: Optional<Node>,
    /// The only legal tuples.
    #[serde(default)]
    #[schemars(with = "Optional<Vec<Node>>")]
    pub allow: Optional<Node>,
}

/// A factor that is not negative.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("minimum" = 0))]
pub struct Weight(pub f64);

impl TryFrom<f64> for Weight {
    type Error = &'static str;

    fn try_from(weight: f64) -> Result<Self, Self::Error> {
        if weight < 0.0 { Err("a weight cannot be negative") } else { Ok(Self(weight)) }
    }
}

/// Declares the keys of something that has a table, which are the same wherever a table stands.
///
/// Serde's `flatten` would do it, but cannot refuse an unknown key or keep a value's place.
macro_rules! with_table {
    ($(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$about])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($own)*
            /// The variables that the table is over. A formula and a CSV file name their own.
            #[schemars(with = "Option<Vec<Name>>")]
            parents: Option<Node>,
            /// A number for each combination of states, with the last variable changing fastest.
            #[schemars(with = "Option<AnyOf<Vec<Node>, f64>>")]
            table: Option<Node>,
            /// A Python expression over this agent's variables, such as `0.1 * start`.
            #[schemars(with = "Option<Name>")]
            formula: Option<Node>,
            /// A CSV file that has a row for each combination of states.
            #[schemars(with = "Option<String>")]
            csv: Option<Node>,
            /// The column of the CSV file that holds the numbers.
            #[schemars(with = "Option<Name>")]
            column: Option<Node>,
            /// For a combination that the CSV file lacks: `forbid`, or a number.
            #[schemars(with = "Option<AnyOf<String, f64>>")]
            missing: Option<Node>,
            /// The CSV file's decimal mark, if its numbers do not show it.
            decimal: Option<DecimalMark>,
        }

        impl $name {
            /// The keys that give the table, of the map at `place`.
            pub fn table<'a>(&'a self, place: &'a Node) -> TableKeys<'a> {
                TableKeys {
                    place,
                    parents: self.parents.as_ref(),
                    table: self.table.as_ref(),
                    formula: self.formula.as_ref(),
                    csv: self.csv.as_ref(),
                    column: self.column.as_ref(),
                    missing: self.missing.as_ref(),
                    decimal: self.decimal,
                }
            }
        }
    };
}

/// The keys that `with_table` adds.
pub struct TableKeys<'a> {
    pub place: &'a Node,
    pub parents: Option<&'a Node>,
    pub table: Option<&'a Node>,
    pub formula: Option<&'a Node>,
    pub csv: Option<&'a Node>,
    pub column: Option<&'a Node>,
    pub missing: Option<&'a Node>,
    pub decimal: Option<DecimalMark>,
}

with_table! {
    /// A chance node. Its table is over its parents and then itself.
    ChanceKeys {
        /// Its states.
        #[schemars(with = "States")]
        pub states: Node,
    }
}

with_table! {
    /// A utility node.
    UtilityKeys {
        /// Its weight, k. The default is 1.
        #[serde(default)]
        pub weight: Optional<Weight>,
    }
}

with_table! {
    /// What an agent uses of a limit. If that has several entries, they are the table's last axis.
    UseKeys {}
}
