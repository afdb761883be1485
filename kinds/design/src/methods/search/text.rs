//! What `sepset check` says of a search.

use std::fmt::{self, Formatter};

use super::routes::Audience;
use super::schedule::{Algorithm, Passes};
use super::{SearchPart, SearchRules};
use crate::Design;

/// How the fleet searches, which links that adds, and what its agents are told.
pub fn describe(f: &mut Formatter, design: &Design, rules: &SearchRules) -> fmt::Result {
    let parts = || design.parts.iter().filter_map(|part| part.search.as_deref());
    let replicas = parts().next().map_or(1, |part| part.replicas);
    match rules.effort.algorithm {
        Algorithm::Anneal => write!(f, "The fleet anneals {replicas} designs at once")?,
        Algorithm::Dsa => write!(f, "The fleet runs DSA")?,
        Algorithm::Mgm => write!(f, "The fleet runs MGM")?,
        Algorithm::MaxSum => write!(f, "The fleet runs Max-Sum")?,
    }
    match rules.effort.passes {
        Some(Passes { full, .. }) => writeln!(
            f,
            ", and then looks for a proof with tables of up to {} cells and {} rows.",
            full.cells, full.rows
        )?,
        None => writeln!(f, ", without a hypertree, so its bound will be loose.")?,
    }

    let on_hypertree = design.parts.iter().filter(|part| part.place.parent.is_some()).count();
    match design.topology.links.len() - on_hypertree {
        _ if rules.has_given_links => writeln!(f, "It keeps to the given links.")?,
        added => writeln!(
            f,
            "It has {on_hypertree} links in a hypertree, and adds {added} between a variable's \
             owner and its other holders."
        )?,
    }
    writeln!(f, "\nWhat agents are told:")?;
    writeln!(f, "  A variable's holders are told the values that its owner tries.")?;
    let known: usize = parts().map(|part| part.known.len()).sum();
    if known > 0 {
        writeln!(f, "  A constraint that is not private is given to the owners of its variables.")?;
    }
    if parts().any(has_private_tables) {
        writeln!(
            f,
            "  A private table stays with its holder, who sends its costs over one variable."
        )?;
    }
    writeln!(f, "  Every agent is told the scale of the fleet's costs, and its best total so far.")
}

fn has_private_tables(part: &SearchPart) -> bool {
    part.routes.iter().filter_map(|route| route.up).any(|hop| hop.audience == Audience::Private)
}
