//! What `sepset check` says of a search.

use std::fmt::{self, Formatter};

use sepset_api::{AgentId, listed};

use super::routes::{Audience, Route};
use super::schedule::{Algorithm, Passes};
use super::{SearchPart, SearchRules};
use crate::Design;

/// How the fleet searches, which links that adds, and what its agents are told.
///
/// Who is told what is a matter of privacy, so no list is cut short.
pub fn describe(f: &mut Formatter, design: &Design, rules: &SearchRules) -> fmt::Result {
    let parts: Vec<_> = design.parts.iter().filter_map(|part| part.search.as_deref()).collect();
    let replicas = parts.first().map_or(1, |part| part.replicas);
    let is_annealing = rules.effort.algorithm == Algorithm::Anneal;
    match rules.effort.algorithm {
        Algorithm::Anneal => write!(f, "The fleet anneals {replicas} designs at once")?,
        Algorithm::Dsa => write!(f, "The fleet runs DSA")?,
        Algorithm::Mgm => write!(f, "The fleet runs MGM")?,
        Algorithm::MaxSum => write!(f, "The fleet runs Max-Sum")?,
    }
    write!(f, " for {} rounds", rules.effort.rounds)?;
    match rules.effort.passes {
        Some(Passes { full, .. }) => writeln!(
            f,
            ", and then looks for a proof with tables of up to {} cells and {} rows.",
            full.cells, full.rows
        )?,
        None if is_annealing => writeln!(f, ". No hypertree fits, so its bound will be loose.")?,
        None => writeln!(f, ", and looks for no proof.")?,
    }
    if rules.has_given_links {
        writeln!(f, "It keeps to the given links.")?;
    } else {
        added_links(f, design)?;
    }

    writeln!(f, "\nWhat each agent is told, beside the scale of the costs and the best total:")?;
    for (name, part) in design.topology.agents.iter().zip(parts) {
        let told = told(design, part);
        writeln!(
            f,
            "  {name}: {}",
            if told.is_empty() { "nothing".into() } else { told.join("; ") }
        )?;
    }
    if is_annealing {
        writeln!(f, "Along the hypertree go bounds on the total, for values of each interface.")?;
        writeln!(
            f,
            "After a fault, the coordinator is told each agent's share of a design's value."
        )
    } else {
        writeln!(f, "The coordinator is told each agent's share of each design's value.")
    }
}

/// The links that are in no hypertree, each listed at its first end.
fn added_links(f: &mut Formatter, design: &Design) -> fmt::Result {
    let mut added = design.topology.ends();
    added.retain(|&[a, b]| !design.parts[a].place.is_next_to(b));
    if added.is_empty() {
        return writeln!(f, "It adds no link to the hypertree.");
    }
    writeln!(f, "\nLinks that it adds, between a variable's owner and its other holders:")?;
    let name = |agent: AgentId| &design.topology.agents[agent];
    for links in added.chunk_by(|one, other| one[0] == other[0]) {
        let others = listed(links.iter().map(|&[_, other]| name(other)), usize::MAX);
        writeln!(f, "  {}: {others}", name(links[0][0]))?;
    }
    Ok(())
}

fn told(design: &Design, part: &SearchPart) -> Vec<String> {
    let name = |route: &Route| &design.variables[route.variable.0 as usize].name;
    let mut told = vec![];
    let others: Vec<_> = part.routes.iter().filter(|route| !route.is_owned()).map(name).collect();
    if !others.is_empty() {
        told.push(format!("the values tried for {}", listed(others, usize::MAX)));
    }
    match part.known.len() {
        0 => {}
        1 => told.push("another agent's table over a variable of its own".into()),
        count => told.push(format!("{count} tables of other agents over variables of its own")),
    }
    for route in &part.routes {
        let private = route.down.iter().filter(|hop| hop.audience == Audience::Private);
        let senders: Vec<_> = private.map(|hop| &design.topology.agents[hop.agent]).collect();
        if !senders.is_empty() {
            let senders = listed(senders, usize::MAX);
            told.push(format!("what each state of {} costs, by {senders}", name(route)));
        }
    }
    told
}
