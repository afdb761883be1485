//! A design problem between separate parties, none of whom sees the whole of it.

use std::sync::Arc;

use sepset_api::graph::has_cycle;
use sepset_api::{Agreement, Joining, Refusal, Stream};

use super::formats::native::{self, Manifest};
use super::{Design, hypertree};
use crate::model::Part;

/// What one party makes of the public manifest and its own subnet.
pub fn join(joining: &Joining) -> Result<(Design, Agreement), Refusal> {
    let Joining { manifest: document, own, limits } = *joining;
    let Manifest { mut network, coordinator, addresses } =
        native::manifest(document, own, limits.memory)?;
    // Any other tree would take all the subnets to choose.
    let built = || hypertree::junction_links(&network, &hypertree::holders(&network));
    let mut links = network.links.clone().or_else(built).ok_or_else(|| {
        let refusal = document.root().at("agents").refuse("their holdings form a cycle");
        refusal.hint("break it by having an agent on it hold one more of its variables")
    })?;
    links.iter_mut().for_each(|ends| ends.sort_unstable());
    links.sort_unstable();
    if has_cycle(network.subnets.len(), &links) {
        let refusal = document.root().at("links").refuse("a manifest's links cannot form a cycle");
        return Err(refusal.hint("remove one, or leave `links` out to have a hypertree built"));
    }
    network.links = Some(links);

    let mut design = Design::of_party(network, &limits)?;
    // Its plan was made without the tables that its neighbours will send.
    for part in &mut design.parts {
        *part = Arc::new(Part::clone(part).for_party(limits.memory));
    }
    let name = design.name.clone().unwrap_or_default();
    let public = serde_json::to_string(&(&name, &design.rules, &design.topology));
    let run = format!("{:016x}", Stream::new(0).named(&public.map_err(Refusal::new)?).bits());
    Ok((design, Agreement { name, run, coordinator, addresses }))
}
