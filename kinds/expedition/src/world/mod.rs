//! The world of a multiagent expedition: a grid whose best cells pay only those who come in twos.

mod recorder;
mod terrain;
#[cfg(test)]
mod tests;

use recorder::Recorder;
use sepset_api::{AgentId, Failure, Status, Stream, Verdict, World};

use crate::model::{Cell, Field, Move, Observation, Plan, Record, Rules, Site};

/// An expedition under way.
pub struct ExpeditionWorld {
    rules: Rules,
    field: Field,
    slips: Stream,
    /// Row by row, each with whether anyone has been there.
    sites: Vec<(Site, bool)>,
    positions: Vec<Cell>,
    /// The agents row by row, so that those in one cell, or near one, are found by search.
    by_cell: Vec<(Cell, AgentId)>,
    actions: u64,
    recorder: Recorder,
}

impl ExpeditionWorld {
    fn actions_per_round(&self) -> u32 {
        self.rules.horizon / self.rounds_per_step()
    }

    fn sort_agents(&mut self) {
        self.by_cell.iter_mut().for_each(|(cell, agent)| *cell = self.positions[*agent]);
        self.by_cell.sort();
    }

    /// A slip depends on nothing that was decided, so all planners meet the same ones.
    fn slipped(&self, agent: AgentId, intended: Move) -> Move {
        let mut draws = self.slips.at(self.actions).at(agent as u64);
        let turn = if draws.chance(self.field.slip) { 1 + draws.below(4) } else { 0 };
        Move::ALL[(intended as usize + turn) % 5]
    }

    /// Pays everyone for where they stand, and makes those cells ordinary.
    fn pay(&mut self, rewards: &mut [f64]) {
        let base = self.field.base;
        for crowd in self.by_cell.chunk_by(|a, b| a.0 == b.0) {
            let site = take(&mut self.sites, crowd[0].0);
            let pay = |rank| site.map_or(base, |site| site.pays(rank, crowd.len(), base));
            for (rank, &(_, agent)) in crowd.iter().enumerate() {
                rewards[agent] += pay(rank);
            }
            if let Some(site) = site {
                self.recorder.visit(self.actions, site, crowd, (0..crowd.len()).map(pay).sum());
            }
        }
    }
}

impl World for ExpeditionWorld {
    type Rules = Rules;
    type Observation = Observation;
    type Action = Plan;

    fn new(rules: Rules, seed: u64) -> Result<Self, Failure> {
        let map = terrain::map(&rules, seed);
        if map.starts.len() != rules.agents() || rules.horizon == 0 {
            return Err(Failure::new("the rules need a start for each agent, and a horizon"));
        }
        let mut sites: Vec<_> = map.sites.into_iter().map(|site| (site, false)).collect();
        sites.sort_unstable_by_key(|(site, _)| site.at);
        for &start in &map.starts {
            take(&mut sites, start);
        }
        sites.retain(|&(_, visited)| !visited);
        let mut world = Self {
            field: map.field,
            slips: Stream::new(seed).named("slip"),
            sites,
            by_cell: map.starts.iter().copied().zip(0..).collect(),
            actions: 0,
            recorder: Recorder::new(&map.starts),
            positions: map.starts,
            rules,
        };
        world.sort_agents();
        Ok(world)
    }

    fn steps(&self) -> u32 {
        self.rules.steps
    }

    fn rounds_per_step(&self) -> u32 {
        if self.rules.replans { self.rules.horizon } else { 1 }
    }

    fn observe(&self, agent: AgentId) -> Observation {
        let (at, radius) = (self.positions[agent], self.rules.radius);
        let sites = within(&self.sites, |(site, _)| site.at, at, radius);
        let others = within(&self.by_cell, |&(cell, _)| cell, at, radius);
        let mut others: Vec<_> = others.filter(|o| o.1 != agent).map(|o| (o.1, o.0)).collect();
        others.sort_unstable();
        let sites = sites.filter_map(|&(site, visited)| (!visited).then_some(site)).collect();
        Observation { at, sites, others }
    }

    fn forms_trees(&self) -> bool {
        self.rules.spare_links > 0
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        let in_tree = self.rules.group_size - 1;
        Some((link % (in_tree + self.rules.spare_links) < in_tree).into())
    }

    fn blocked(&self, links: &[[AgentId; 2]]) -> Vec<usize> {
        let length = |[a, b]: [AgentId; 2]| self.positions[a].distance(self.positions[b]);
        (0..links.len()).filter(|&link| length(links[link]) > self.rules.radius).collect()
    }

    fn act(&mut self, plans: &[Option<Plan>], rewards: &mut [f64]) -> Result<f64, Failure> {
        let length = self.actions_per_round();
        if plans.iter().flatten().any(|plan| plan.0 >= Plan::count(length)) {
            return Err(Failure::new(format_args!("an agent planned more than {length} moves")));
        }
        for turn in 0..length as usize {
            self.actions += 1;
            for (agent, plan) in plans.iter().enumerate() {
                let intended = plan.and_then(|plan| plan.moves(length).nth(turn));
                let step = self.slipped(agent, intended.unwrap_or(Move::Halt));
                self.positions[agent] = self.field.after(self.positions[agent], step);
            }
            self.sort_agents();
            self.recorder.follow(self.actions, &self.positions);
            self.pay(rewards);
        }
        Ok(rewards.iter().sum())
    }

    /// The planners learn from what they see, so feedback is sent only to carry a broadcast.
    fn gives_feedback(&self) -> bool {
        self.rules.broadcast
    }

    fn broadcasts(&self, _step: u32) -> bool {
        self.rules.broadcast
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        let sites = self.sites.iter().map(|&(site, _)| site);
        let record = self.recorder.record(&self.rules, sites, self.actions);
        Verdict::new(Status::Finished, Some(history.iter().sum()))
            .with("floor", record.floor())
            .with(Record::KEY, record)
    }

    fn is_slow(&self) -> bool {
        false
    }
}

/// Makes a cell ordinary, and returns the site that was there.
fn take(sites: &mut [(Site, bool)], cell: Cell) -> Option<Site> {
    let index = sites.binary_search_by_key(&cell, |(site, _)| site.at).ok()?;
    let (site, visited) = &mut sites[index];
    (!std::mem::replace(visited, true)).then_some(*site)
}

/// The items that lie within `radius` of `centre`, out of some that are sorted by cell.
fn within<T>(
    sorted: &[T],
    cell: impl Fn(&T) -> Cell,
    centre: Cell,
    radius: i32,
) -> impl Iterator<Item = &T> {
    let mut rest = sorted;
    std::iter::from_fn(move || {
        loop {
            let (item, later) = rest.split_first()?;
            let at = cell(item);
            if at.distance(centre) <= radius {
                rest = later;
                return Some(item);
            }
            // Skip to the next cell of the diamond.
            let y = (at.y + i32::from(at.x > centre.x)).max(centre.y - radius);
            if y > centre.y + radius {
                return None;
            }
            let next = Cell::new(centre.x - radius + (y - centre.y).abs(), y);
            rest = &later[later.partition_point(|item| cell(item) < next)..];
        }
    })
}
