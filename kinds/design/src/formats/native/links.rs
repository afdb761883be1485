//! Given links: a forest with the running intersection property, or a graph with a cycle.

use foldhash::{HashMap, HashSet};
use sepset_api::graph::{all_pairs, check_pairs, has_cycle};
use sepset_api::{
    AgentId, Node, Place, Refusal, SplitVariable, Var, Variable, quoted, rooted_at,
    running_intersection, suggest,
};

use crate::hypertree::root;
use crate::model::Subnet;

const LEAVE_OUT: &str = "leave `links` out to have a hypertree built";

pub fn read(
    list: &Node,
    subnets: &[Subnet],
    variables: &[Variable],
) -> Result<Vec<[AgentId; 2]>, Refusal> {
    let links = match all_pairs(list, subnets.len())? {
        Some(all) => all,
        None => pairs(list, subnets)?,
    };
    let forest = rooted_at(subnets.len(), &links, &[]);
    let is_graph = has_cycle(subnets.len(), &links);
    check_holders(&forest, is_graph, subnets, variables).map_err(|refusal| list.locate(refusal))?;
    Ok(links)
}

fn pairs(list: &Node, subnets: &[Subnet]) -> Result<Vec<[AgentId; 2]>, Refusal> {
    let names: Vec<_> = subnets.iter().map(|subnet| subnet.name.as_str()).collect();
    let ids: HashMap<&str, AgentId> = names.iter().copied().zip(0..).collect();
    let agent = |node: &Node| {
        let name = node.text()?;
        let unknown = || node.refuse(format!("no agent is called `{name}`"));
        ids.get(name).copied().ok_or_else(|| unknown().hint(suggest(name, &names)))
    };
    let ends = |link: &Node| match link.items() {
        Ok([a, b]) => Ok([agent(a)?, agent(b)?]),
        _ => Err(link.refuse("a link is a list of two agents, such as `[frame, battery]`")),
    };
    let links: Vec<_> = list.items()?.iter().map(ends).collect::<Result<_, _>>()?;
    check_pairs(&names, &links, list.items()?)?;
    Ok(links)
}

/// Refuses a variable whose holders the links do not join. In a forest, a link carries only what
/// both its ends hold. In a graph, any way between two holders will do.
fn check_holders(
    forest: &[Place],
    is_graph: bool,
    subnets: &[Subnet],
    variables: &[Variable],
) -> Result<(), Refusal> {
    let name_of = |agent: AgentId| &subnets[agent].name;
    let holdings = || {
        let subnets = subnets.iter().enumerate();
        subnets.flat_map(|(agent, subnet)| subnet.design.iter().map(move |&var| (agent, var)))
    };
    let holds: HashSet<(AgentId, Var)> = holdings().collect();
    let split = if is_graph {
        let (roots, mut first) = (roots(forest), HashMap::default());
        holdings().find_map(|(agent, variable)| {
            let holders = [*first.entry(variable).or_insert(agent), agent];
            (roots[holders[0]] != roots[agent]).then_some(SplitVariable { variable, holders })
        })
    } else {
        let goes_up = |agent: AgentId, var| {
            forest[agent].parent.is_some_and(|parent| holds.contains(&(parent, var)))
        };
        running_intersection(holdings(), goes_up).err()
    };
    let Some(SplitVariable { variable, holders }) = split else { return Ok(()) };
    let (gap, remedy) = match path(forest, holders) {
        None => ("no links join them".to_owned(), "link them"),
        Some(path) => {
            let lacking = path.into_iter().filter(|&between| !holds.contains(&(between, variable)));
            let gap = format!("not by {} between them", quoted(lacking.map(name_of)));
            (gap, "add it to the `design` of every agent on the way")
        }
    };
    let (name, holders) = (&variables[variable.0 as usize].name, quoted(holders.map(name_of)));
    let cause = format!("`{name}` is held by {holders}, but {gap}");
    Err(Refusal::new(cause).hint(format!("{remedy}, or {LEAVE_OUT}")))
}

/// The root of each agent's tree.
fn roots(forest: &[Place]) -> Vec<AgentId> {
    let parent = |(agent, place): (AgentId, &Place)| place.parent.unwrap_or(agent);
    let mut above: Vec<_> = forest.iter().enumerate().map(parent).collect();
    (0..forest.len()).map(|agent| root(&mut above, agent)).collect()
}

/// The agents from `a` to `b`, if they are in one tree.
fn path(forest: &[Place], [mut a, mut b]: [AgentId; 2]) -> Option<Vec<AgentId>> {
    let (mut up, mut down) = (Vec::new(), Vec::new());
    while a != b {
        let is_a_deeper = forest[a].depth >= forest[b].depth;
        let (side, end) = if is_a_deeper { (&mut up, &mut a) } else { (&mut down, &mut b) };
        side.push(*end);
        *end = forest[*end].parent?;
    }
    Some(up.into_iter().chain([a]).chain(down.into_iter().rev()).collect())
}
