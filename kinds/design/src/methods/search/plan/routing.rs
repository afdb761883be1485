//! Who is told of each variable in a search, and along which links.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use sepset_api::{AgentId, Table, Var};

use crate::hypertree::{Holders, Hypertree};
use crate::methods::search::routes::{Audience, Hop, Route};
use crate::model::Network;

pub struct Routing {
    /// Each agent's, in the order of the variables.
    pub routes: Vec<Vec<Route>>,
    /// For each agent, the common tables of others over the variables that it owns.
    pub known: Vec<Vec<Table>>,
    /// Whether each agent's tables are common.
    pub common: Vec<bool>,
    /// Each variable's holders, with the agents that know a common table over it.
    pub holders: Holders,
    pub colours: u32,
    pub depth: u32,
}

/// The agents that are told of one variable, each with the narrowest audience that it is in.
type Members = BTreeMap<AgentId, Audience>;

impl Routing {
    pub fn new(
        network: &Network,
        tables: &[Vec<Table>],
        (holders, owners): (&Holders, &[AgentId]),
        tree: &Hypertree,
    ) -> Self {
        let agents = tables.len();
        let is_dcop = network.owners.is_some() && network.links.is_none();
        let common: Vec<_> = (0..agents)
            .map(|agent| is_dcop && network.private.binary_search(&agent).is_err())
            .collect();
        let mut members: Vec<Members> = holders
            .iter()
            .map(|held| held.iter().map(|&agent| (agent, Audience::Holders)).collect())
            .collect();
        let (mut known, mut counts) = (vec![vec![]; agents], vec![0; holders.len()]);
        for (host, table) in
            tables.iter().enumerate().flat_map(|(a, own)| own.iter().map(move |t| (a, t)))
        {
            let ids = || table.scope().iter().map(|id| id.0 as usize);
            let mut knowers: Vec<_> =
                ids().map(|id| owners[id]).filter(|&owner| common[host] && owner != host).collect();
            knowers.sort_unstable();
            knowers.dedup();
            for id in ids() {
                counts[id] += 1;
                members[id]
                    .insert(host, if common[host] { Audience::Hosts } else { Audience::Private });
                for &knower in &knowers {
                    members[id].entry(knower).or_insert(Audience::Holders);
                }
            }
            knowers.into_iter().for_each(|knower| known[knower].push(table.clone()));
        }

        let colours = colour(tables, holders.len());
        let given: Option<HashSet<_>> = network
            .links
            .as_ref()
            .map(|links| links.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).collect());
        let mut routes = vec![vec![]; agents];
        for (variable, members) in network.variables.iter().zip(&members) {
            let (id, size) = (variable.id.0 as usize, variable.domain.size());
            if size == 1 {
                continue;
            }
            let owner = owners[id];
            let others = || members.keys().filter(|&&agent| agent != owner);
            let direct =
                given.as_ref().is_none_or(|links| others().all(|&a| links.contains(&[owner, a])));
            let links = match direct {
                true => others().map(|&agent| [owner, agent]).collect(),
                false => tree.links_of(variable.id, &holders[id]),
            };
            let (variable, colour, tables) = (variable.id, colours[id], counts[id]);
            let root = Route { variable, size, colour, depth: 0, tables, up: None, down: vec![] };
            for (agent, route) in orient(owner, root, &links, members) {
                routes[agent].push(route);
            }
        }
        Self {
            depth: routes.iter().flatten().map(|route| route.depth).max().unwrap_or(0),
            colours: colours.iter().max().map_or(0, |last| last + 1),
            holders: members.iter().map(|members| members.keys().copied().collect()).collect(),
            routes,
            known,
            common,
        }
    }

    /// Whether a variable has more than one state, and so is searched.
    pub fn is_routed(&self, variable: Var) -> bool {
        let holder = self.holders[variable.0 as usize].first();
        holder.is_some_and(|&agent| {
            self.routes[agent].binary_search_by_key(&variable, |route| route.variable).is_ok()
        })
    }
}

/// Each agent's route in a tree of links, given that of the owner without its hops.
fn orient(
    owner: AgentId,
    root: Route,
    links: &[[AgentId; 2]],
    members: &Members,
) -> Vec<(AgentId, Route)> {
    let mut neighbours = BTreeMap::<AgentId, Vec<AgentId>>::new();
    for &[a, b] in links {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    // Each comes with the place of the one above it in this list.
    let (mut found, mut above, mut next) = (vec![(owner, root)], vec![0], 0);
    while let Some((near, route)) = found.get(next).cloned() {
        let is_new = |&far: &AgentId| route.up.is_none_or(|hop| hop.agent != far);
        for far in neighbours.remove(&near).into_iter().flatten().filter(is_new) {
            let audience = members.get(&far).copied().unwrap_or(Audience::Holders);
            let up = Some(Hop { agent: near, audience });
            found.push((far, Route { depth: route.depth + 1, tables: 0, up, ..route.clone() }));
            above.push(next);
        }
        next += 1;
    }
    for place in (1..found.len()).rev() {
        let (agent, Route { up, down, .. }) = &mut found[place];
        let up = up.as_mut().expect("only the owner has no way up");
        up.audience = down.iter().fold(up.audience, |narrowest, hop| narrowest.min(hop.audience));
        let hop = Hop { agent: *agent, audience: up.audience };
        found[above[place]].1.down.push(hop);
    }
    found
}

/// A colour for each variable, so that no two in one table have the same. Those in most go first.
fn colour(tables: &[Vec<Table>], variables: usize) -> Vec<u32> {
    let mut scopes = vec![vec![]; variables];
    for scope in tables.iter().flatten().map(Table::scope) {
        scope.iter().for_each(|id| scopes[id.0 as usize].push(scope));
    }
    let mut order: Vec<_> = (0..variables).collect();
    order.sort_by_key(|&id| Reverse(scopes[id].len()));
    let mut colours = vec![u32::MAX; variables];
    for id in order {
        let taken: HashSet<_> =
            scopes[id].iter().copied().flatten().map(|other| colours[other.0 as usize]).collect();
        colours[id] = (0..).find(|colour| !taken.contains(colour)).expect("one is free");
    }
    colours
}
