//! Fleets in containers: what Compose projects and Kubernetes manifests have in common.

use std::collections::HashMap;
use std::fmt::Write;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};

use sepset_model::{COORDINATOR, Failure, Party};
use sepset_scenario::Fleet;
use sepset_trace::folder::slug;
use sepset_wire::Authority;

use crate::random_id;
use crate::role::{self, Role, RunSettings, stored};

/// The port on which every process in a container listens.
pub const PORT: u16 = 7070;

/// Listens on that port at every address. One socket serves both IPv6 and IPv4, unless the kernel
/// has no IPv6.
pub(crate) fn listen_everywhere() -> std::io::Result<TcpListener> {
    TcpListener::bind((Ipv6Addr::UNSPECIFIED, PORT))
        .or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, PORT)))
}

/// Where the binary lies in an image of its own.
pub(crate) const PROGRAM: &str = "/sepset";

/// Where a container finds its role's folder, and its output folder.
pub(crate) const ROLE: &str = "/role";
pub(crate) const OUTPUT: &str = "/output";

/// The user and group of a container that has no other.
pub(crate) const NOBODY: u32 = 65532;

/// Who starts a fleet's containers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Starter {
    /// A user, from the files that `sepset deploy` wrote.
    User,
    /// `sepset run`.
    Launcher,
}

/// One run of a fleet in containers.
pub(crate) struct Deployment<'a> {
    pub fleet: &'a Fleet,
    pub settings: RunSettings,
    name: String,
    /// Each agent's.
    services: Vec<String>,
}

/// One container's share of a deployment.
pub(crate) struct Member {
    pub party: Party,
    pub role: Role,
}

impl<'a> Deployment<'a> {
    pub fn new(fleet: &'a Fleet, settings: RunSettings) -> Self {
        let (name, services) = (name(&settings.run), service_names(&fleet.topology().agents));
        Self { fleet, settings, name, services }
    }

    /// The same, under a name that no earlier deployment of this run had.
    pub fn renamed(self) -> std::io::Result<Self> {
        Ok(Self { name: name(&random_id()?), ..self })
    }

    /// Begins the name of all that the engine makes for this run.
    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// A party's name among the services of the run.
    pub fn service(&self, party: Party) -> &str {
        party.name(&self.services)
    }

    /// A party's name among all the containers of the engine.
    pub fn container(&self, party: Party) -> String {
        format!("{}-{}", self.name(), self.service(party))
    }

    /// A party's name in the scenario.
    pub fn party_name(&self, party: Party) -> &str {
        party.name(&self.fleet.topology().agents)
    }

    /// The coordinator, and then the agents.
    pub fn parties(&self) -> impl Iterator<Item = Party> + use<> {
        crate::parties(self.services.len())
    }

    /// Every role. `address` says where the first party finds the second.
    pub fn members(
        &self,
        address: impl Fn(Party, Party) -> String,
    ) -> impl Iterator<Item = Member> {
        self.parties().zip(role::participants(self.fleet)).map(move |(party, participant)| Member {
            party,
            role: Role::new(self.fleet, &self.settings, participant, |peer| address(party, peer)),
        })
    }

    /// The files of a member's folder, with a new key.
    pub fn files(
        &self,
        Member { party, role }: Member,
        authority: &Authority,
    ) -> Result<stored::Files, Failure> {
        let credentials = authority.issue(self.party_name(party)).map_err(Failure::from_error)?;
        Ok(stored::files(role, credentials))
    }
}

fn name(id: &str) -> String {
    format!("sepset-{}", &id[..8])
}

/// The subcommand that plays a party.
pub(crate) fn subcommand(party: Party) -> &'static str {
    if party == Party::Coordinator { "coordinator" } else { "agent" }
}

/// Host names for agents: their own where that leaves them apart, and otherwise numbered ones.
pub(crate) fn service_names(agents: &[String]) -> Vec<String> {
    let mut bearers = HashMap::from([(COORDINATOR.to_owned(), 1)]);
    agents.iter().for_each(|name| *bearers.entry(slug(name)).or_default() += 1);
    let service = |(id, slug): (usize, String)| {
        let fits =
            slug.starts_with(|c: char| c.is_ascii_lowercase()) && !slug.starts_with("agent-");
        if fits && bearers[&slug] == 1 { slug } else { format!("agent-{id}-{slug}") }
    };
    agents.iter().map(|name| slug(name)).enumerate().map(service).collect()
}

/// Any text as a YAML string on one line. Parsers disagree about all but printable ASCII.
pub(crate) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            ' '..='~' => quoted.push(c),
            _ => write!(quoted, "\\U{:08X}", u32::from(c)).expect("a string has room"),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use sepset_scenario::Document;

    use super::*;

    #[test]
    fn no_two_agents_share_a_service_name() {
        let names = ["bike_maker", "a b", "A-B", "agent-1-a-b", "7", "電池", "Coordinator"];
        let expected = "bike-maker agent-1-a-b agent-2-a-b agent-3-agent-1-a-b agent-4-7 x agent-6-coordinator";
        assert_eq!(service_names(&names.map(String::from)).join(" "), expected);
    }

    #[test]
    fn quoted_text_reads_back_the_same() {
        let text = "no: \"a\\b\" # ${HOME}\n\t\u{85}\u{2028}é🚲";
        let document = Document::parse("test", format!("key: {}", quoted(text))).unwrap();
        assert_eq!(document.root().at("key").text().unwrap(), text);
    }
}
