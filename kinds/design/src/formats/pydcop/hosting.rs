//! Ownership that a file gives through pyDCOP's placement of computations.
//!
//! pyDCOP's generators tie a variable to its owner by making it cheapest to host there.

use foldhash::{HashMap, HashSet};
use sepset_api::{Node, Refusal, check_agent_name};

/// What it costs each agent to host each variable.
#[derive(Default)]
pub struct Hosting<'a> {
    /// The agents that `must_host` names, by variable.
    required: HashMap<&'a str, &'a str>,
    /// The agents that list a variable, each with its cost.
    listed: HashMap<&'a str, Vec<(f64, &'a str)>>,
    /// Each agent's cost for a variable that it does not list, cheapest first.
    defaults: Vec<(f64, &'a str)>,
}

impl<'a> Hosting<'a> {
    /// Reads the entries of `hosting_costs` and of `must_host`, in a problem that lists `agents`.
    pub fn read(
        agents: impl Iterator<Item = &'a Node>,
        costs: &[(&'a Node, &'a Node)],
        must_host: &[(&'a Node, &'a Node)],
    ) -> Result<Self, Refusal> {
        let mut hosting = Self::default();
        for (agent, hosted) in must_host {
            for variable in hosted.one_or_more() {
                hosting.required.insert(variable.text()?, name(agent)?);
            }
        }
        if costs.is_empty() {
            return Ok(hosting);
        }
        let is_default = |key: &Node| key.text().is_ok_and(|key| key == "default");
        let usual = costs.iter().find(|(key, _)| is_default(key));
        let usual = usual.map_or(Ok(0.0), |(_, cost)| cost.number())?;
        let mut defaults = HashMap::default();
        for agent in agents {
            defaults.insert(name(agent)?, usual);
        }
        for &(key, own) in costs.iter().filter(|(key, _)| !is_default(key)) {
            let agent = name(key)?;
            defaults.insert(agent, own.get("default").map_or(Ok(usual), Node::number)?);
            for (variable, cost) in own.get("computations").map_or(Ok(&[][..]), Node::entries)? {
                hosting.listed.entry(variable.text()?).or_default().push((cost.number()?, agent));
            }
        }
        hosting.defaults = defaults.into_iter().map(|(agent, cost)| (cost, agent)).collect();
        hosting.defaults.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(hosting)
    }

    /// The agent that must host a variable, or else the one that alone is cheapest for it.
    ///
    /// Of agents that are equally cheap, one that lists the variable goes before one that does not.
    pub fn owner(&self, variable: &str) -> Option<&'a str> {
        if let Some(agent) = self.required.get(variable) {
            return Some(agent);
        }
        let listed = self.listed.get(variable).map_or(&[][..], Vec::as_slice);
        let listing: HashSet<_> = listed.iter().map(|&(_, agent)| agent).collect();
        let others = self.defaults.iter().filter(|(_, agent)| !listing.contains(agent)).take(2);
        let mut offers: Vec<_> =
            listed.iter().map(|&(cost, agent)| ((cost, false), agent)).collect();
        offers.extend(others.map(|&(cost, agent)| ((cost, true), agent)));
        offers.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("no cost is NaN"));
        match offers[..] {
            [(first, _), (second, _), ..] if first == second => None,
            _ => offers.first().map(|&(_, agent)| agent),
        }
    }
}

fn name(agent: &Node) -> Result<&str, Refusal> {
    check_agent_name(agent.text()?).map_err(|refusal| agent.locate(refusal))?;
    agent.text()
}
