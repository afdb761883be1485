//! The names behind a trace's numbers.

use foldhash::{HashMap, HashSet};
use sepset_model::{COORDINATOR, Domain, Party, Topology, Var};

use crate::Author;

/// A run's names, each spelled once for the text that it will stand in.
pub struct Names {
    agents: Vec<String>,
    coordinator: String,
    launcher: String,
    unknown: String,
    variables: HashMap<Var, (String, Vec<String>)>,
}

impl Names {
    /// Names for a terminal, where a control character must not act.
    pub fn plain(topology: &Topology) -> Self {
        let visible =
            |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
        Self::spelled(topology, |name| name.chars().map(visible).collect())
    }

    /// Names as JSON strings.
    pub fn quoted(topology: &Topology) -> Self {
        Self::spelled(topology, |name| serde_json::Value::from(name).to_string())
    }

    fn spelled(topology: &Topology, spell: impl Fn(&str) -> String) -> Self {
        let (mut variables, mut seen) = (HashMap::default(), HashSet::default());
        let interfaces = topology.links.iter().flat_map(|link| link.says.iter().flatten());
        let distinct = interfaces.filter(|interface| seen.insert(interface.scope().as_ptr()));
        for variable in distinct.flat_map(|interface| interface.variables()) {
            variables.entry(variable.id).or_insert_with(|| {
                let states = match &variable.domain {
                    Domain::States(states) => states.iter().map(|state| spell(state)).collect(),
                    Domain::Integers(..) | Domain::Real => vec![],
                };
                (spell(&variable.name), states)
            });
        }
        Self {
            agents: topology.agents.iter().map(|name| spell(name)).collect(),
            coordinator: spell(COORDINATOR),
            launcher: spell("launcher"),
            unknown: spell("?"),
            variables,
        }
    }

    /// A process's name.
    pub fn party(&self, party: Party) -> &str {
        match party {
            Party::Coordinator => &self.coordinator,
            Party::Agent(id) => &self.agents[id],
        }
    }

    /// A process's name, or the launcher's.
    pub(crate) fn author(&self, author: Author) -> &str {
        author.map_or(&self.launcher, |party| self.party(party))
    }

    /// An interface variable's name.
    pub fn variable(&self, variable: Var) -> &str {
        self.variables.get(&variable).map_or(&self.unknown, |(name, _)| name)
    }

    /// The name of a value, unless it is an integer.
    pub fn state(&self, variable: Var, value: i32) -> Option<&str> {
        self.variables.get(&variable)?.1.get(value as usize).map(|state| &**state)
    }
}
