//! A design problem between separate parties, none of whom sees the whole of it.

use std::sync::Arc;

use sepset_api::engine::Axes;
use sepset_api::graph::has_cycle;
use sepset_api::{AgentId, Agreement, Joining, Kind, Refusal, Sharing, Stream, Var};

use super::formats::native::{self, Manifest};
use super::{Design, Request, hypertree};
use crate::hypertree::Hypertree;
use crate::methods::elimination::Graph;
use crate::methods::sealed::{self, Planner, Tables};
use crate::model::{Network, Part};

/// What one party makes of the public manifest and its own subnet.
pub fn join(joining: &Joining) -> Result<(Design, Agreement), Refusal> {
    let Joining { manifest: document, own, mut limits } = *joining;
    let Manifest { mut network, public, scopes, coordinator, addresses, approximate } =
        native::manifest(document, own, limits.memory)?;
    let request = Request::read(document.root())?;
    limits.approximate = approximate;
    network.links = Some(tree_links(&public, &request));

    let party = own.and_then(|(name, _)| public.subnets.iter().position(|own| own.name == name));
    let design = match request.tables {
        Some(Tables::Open) => Design::of_party(network, &request, &limits),
        _ if approximate => Err(sealed::needs_open_tables("`approximate`")),
        _ => Design::sealed(network, &request, Planner::Party(party, &scopes), &limits),
    };
    let mut design = design.map_err(|refusal| refusal.within(document.root().file()))?;
    // Its plan was made without the tables that its neighbours will send.
    for part in &mut design.parts {
        *part = Arc::new(Part::clone(part).for_party(limits.memory));
    }
    let name = design.name.clone().unwrap_or_default();
    let terms = serde_json::to_string(&(&name, &design.rules, &design.topology));
    let run = format!("{:016x}", Stream::new(0).named(&terms.map_err(Refusal::new)?).bits());
    let (sharing, mut description) = (sharing(&design, &public), design.describe());
    description.extend(party.map(|party| sealed::describe_party(&design, party)));
    Ok((design, Agreement { name, run, coordinator, addresses, sharing, description }))
}

/// The links of the hypertree. They follow from the manifest alone, so all parties find the same.
fn tree_links(public: &Network, request: &Request) -> Vec<[AgentId; 2]> {
    let (agents, holders) = (public.subnets.len(), hypertree::holders(public));
    let built = || match hypertree::junction_links(public, &holders) {
        Some(links) => Hypertree::of_links(agents, &links, &holders),
        // Their sharing has a cycle. Each party may have a table over all that it holds.
        None => {
            let axis = |&id: &Var| (id, public.variables[id.0 as usize].domain.size());
            let shape = |design: &[Var]| vec![design.iter().map(axis).collect::<Axes>()];
            let shapes: Vec<_> =
                public.subnets.iter().map(|subnet| shape(&subnet.design)).collect();
            Hypertree::of_order(public, &hypertree::search(public, &shapes, &holders), &holders)
        }
    };
    in_order(match public.links.clone() {
        Some(links) if !has_cycle(agents, &links) => links,
        Some(links) => {
            let graph = Graph::new(public, &in_order(links), &holders, &built().places);
            graph.first_tree(agents, &holders).links()
        }
        None => {
            let mut tree = built();
            if request.questions.any() || !public.limits.is_empty() {
                tree.join(1);
            }
            tree.links()
        }
    })
}

fn in_order(mut links: Vec<[AgentId; 2]>) -> Vec<[AgentId; 2]> {
    links.iter_mut().for_each(|ends| ends.sort_unstable());
    links.sort_unstable();
    links
}

fn sharing(design: &Design, public: &Network) -> Vec<Sharing> {
    let name = |id: &Var| String::from(&*public.variables[id.0 as usize].name);
    let agents = public.subnets.iter().zip(&design.rules.agents);
    let sharing = agents.map(|(subnet, &(_, parent))| Sharing {
        parent,
        holds: subnet.design.iter().map(name).collect(),
        carries: vec![],
    });
    let mut sharing: Vec<_> = sharing.collect();
    for (variable, carriers) in public.variables.iter().zip(design.carriers()) {
        carriers.into_iter().for_each(|agent| sharing[agent].carries.push(name(&variable.id)));
    }
    sharing
}
