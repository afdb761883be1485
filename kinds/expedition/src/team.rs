//! Divides a team's work: who is linked to whom, about what, and in which role.

use std::collections::BTreeMap;
use std::ops::Range;

use sepset_api::{AgentId, Domain, Interface, Link, Topology, Variable, rooted, rooted_at};

use super::{Expedition, Planner};
use crate::model::{Move, Plan};
use crate::policy::{CREW, Part, Role, plan_of};

/// Links, each with the agents whose plans are its interface.
type LinkMembers = Vec<([AgentId; 2], Vec<AgentId>)>;

impl Expedition {
    pub(super) fn team(&self) -> (Topology, Vec<Part>) {
        let (rules, size) = (&self.rules, self.rules.group_size);
        let horizon = if rules.replans { 1 } else { rules.horizon };
        let crews = crews(size, &self.links);
        let carried = match self.planner {
            Planner::Cdn => self.links.iter().map(|&ends| (ends, ends.to_vec())).collect(),
            Planner::Route => crew_links(size, &self.links, &crews),
            // The other planners send nothing, so they get no links.
            _ => vec![],
        };
        let group = |agent: AgentId| agent - agent % size..agent - agent % size + size;
        let names = Topology::numbered(rules.agents());
        let plans = plan_names(if carried.is_empty() { 0 } else { horizon });
        let variable = |agent: AgentId| Variable {
            id: plan_of(agent),
            name: format!("{}.{}", names[agent], if horizon == 1 { "move" } else { "plan" }).into(),
            domain: plans.clone(),
        };
        let mut links = vec![];
        for first in (0..rules.agents()).step_by(size) {
            if !self.spare.is_empty() {
                // Any link may have to stand in for any other.
                let all = Interface::new((first..first + size).map(variable));
                let link = |[a, b]: &[AgentId; 2]| Link::between(first + a, first + b, all.clone());
                links.extend(self.links.iter().chain(&self.spare).map(link));
                continue;
            }
            for ([a, b], members) in &carried {
                let interface = Interface::new(members.iter().map(|m| variable(first + m)));
                links.push(Link::between(first + a, first + b, interface));
            }
        }
        let topology = Topology { agents: names, links };

        let shifted = |group: &Range<AgentId>| -> Vec<_> {
            self.links.iter().map(|ends| ends.map(|member| group.start + member)).collect()
        };
        let mut tree = topology.ends();
        if !self.spare.is_empty() {
            tree = (0..rules.agents())
                .step_by(size)
                .flat_map(|first| shifted(&group(first)))
                .collect();
        }
        let places = rooted(rules.agents(), &tree);
        let memory = (!self.spare.is_empty()).then_some(self.memory_share);
        let parts = places.into_iter().enumerate().map(|(agent, place)| {
            let group = group(agent);
            let role = match self.planner {
                Planner::Cdn => Role::Cdn(place),
                Planner::Rmm => Role::Rmm(shifted(&group)),
                Planner::Convention => Role::Convention(shifted(&group)),
                Planner::Grdu => Role::Grdu,
                Planner::Grdb => Role::Grdb,
                Planner::Route => {
                    let crew = crews[agent % size].iter().map(|m| group.start + m).collect();
                    Role::Route { place, crew, actions: rules.steps * rules.horizon }
                }
            };
            Part { field: rules.field(), horizon, radius: rules.radius, group, role, memory }
        });
        (topology, parts.collect())
    }
}

/// Plans as a trace shows them, such as `north+east`.
fn plan_names(horizon: u32) -> Domain {
    let name = |plan: Plan| plan.moves(horizon).map(Move::name).collect::<Vec<_>>().join("+");
    Domain::States(Plan::all(horizon).map(name).collect())
}

/// Each member's crew: neighbours in a walk round the hypertree, so that no link serves more than two.
fn crews(size: usize, links: &[[usize; 2]]) -> Vec<Vec<usize>> {
    let places = rooted_at(size, links, &[]);
    let (mut walk, mut open) = (vec![], vec![0]);
    while let Some(member) = open.pop() {
        walk.push(member);
        open.extend(places[member].children.iter().rev());
    }
    // Two pairs earn more than a full crew and an agent alone.
    let in_pairs = if size % CREW == 1 { size.min(4) } else { 0 };
    let (full, pairs) = walk.split_at(size - in_pairs);
    let mut crews = vec![vec![]; size];
    for crew in full.chunks(CREW).chain(pairs.chunks(2)) {
        let mut crew = crew.to_vec();
        crew.sort_unstable();
        crew.iter().for_each(|&member| crews[member].clone_from(&crew));
    }
    crews
}

/// A crew's moves cross the links between its members. A link that serves no crew is not made.
fn crew_links(size: usize, links: &[[usize; 2]], crews: &[Vec<usize>]) -> LinkMembers {
    let places = rooted_at(size, links, &[]);
    let mut carried = BTreeMap::<_, Vec<_>>::new();
    for (member, crew) in crews.iter().enumerate() {
        let mut ends = [member, crew[0]];
        while ends[0] != ends[1] {
            ends.sort_by_key(|&end| places[end].depth);
            let parent = places[ends[1]].parent.expect("the deeper of two is not the root");
            carried.entry([parent, ends[1]]).or_default().extend(crew);
            ends[1] = parent;
        }
    }
    carried.into_iter().collect()
}
