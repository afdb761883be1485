//! Given links, which must form a hypertree: a forest with the running intersection property.

use foldhash::{HashMap, HashSet};
use sepset_api::{AgentId, Forest, Node, Refusal, Var, Variable, quoted, suggest};

use crate::model::Subnet;

const LEAVE_OUT: &str = "leave `links` out to have a hypertree built";

pub fn read(
    list: &Node,
    subnets: &[Subnet],
    variables: &[Variable],
) -> Result<Vec<[AgentId; 2]>, Refusal> {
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
    let forest =
        Forest::new(&names, &links, list.items()?, &format!("remove one, or {LEAVE_OUT}"))?;
    check_intersection(&forest, subnets, variables).map_err(|refusal| list.locate(refusal))?;
    Ok(links)
}

/// A variable's holders are joined if only one of them has no parent that holds it too.
fn check_intersection(
    forest: &Forest,
    subnets: &[Subnet],
    variables: &[Variable],
) -> Result<(), Refusal> {
    let name_of = |agent: AgentId| &subnets[agent].name;
    let holdings = || {
        let subnets = subnets.iter().enumerate();
        subnets.flat_map(|(agent, subnet)| subnet.design.iter().map(move |&var| (agent, var)))
    };
    let holds: HashSet<(AgentId, Var)> = holdings().collect();
    let mut tops = vec![None; variables.len()];
    for (agent, var) in holdings() {
        if forest.parent(agent).is_some_and(|parent| holds.contains(&(parent, var))) {
            continue;
        }
        let Some(other) = tops[var.0 as usize].replace(agent) else { continue };
        let name = &variables[var.0 as usize].name;
        let (gap, remedy) = match forest.path(other, agent) {
            None => ("no links join them".to_owned(), "link them"),
            Some(path) => {
                let lacking = path.into_iter().filter(|&between| !holds.contains(&(between, var)));
                let gap = format!("not by {} between them", quoted(lacking.map(name_of)));
                (gap, "add it to the `design` of every agent on the way")
            }
        };
        let holders = quoted([other, agent].map(name_of));
        let cause = format!("`{name}` is held by {holders}, but {gap}");
        return Err(Refusal::new(cause).hint(format!("{remedy}, or {LEAVE_OUT}")));
    }
    Ok(())
}
