//! Who hears whom, and what each link may carry.

use sepset_api::{AgentId, Interface, Link, Stream, Var, Variable};

use super::Game;
use super::regular::regular_graph;

/// For each agent, the others that it hears. Hearing is one-way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hearing(Vec<Vec<AgentId>>);

impl Hearing {
    /// Lets each agent draw `seen − 1` distinct others, uniformly.
    pub fn draw(agents: usize, seen: usize, seed: u64) -> Self {
        let mut draws = Stream::new(seed).named("hearing");
        // A partial shuffle is uniform from any starting order, so one list serves everybody.
        let mut candidates: Vec<usize> = (0..agents - 1).collect();
        let heard_by = |receiver| {
            let draw_next = |drawn| {
                candidates.swap(drawn, drawn + draws.below(agents - 1 - drawn));
                candidates[drawn] + usize::from(candidates[drawn] >= receiver)
            };
            (0..seen - 1).map(draw_next).collect()
        };
        Self((0..agents).map(heard_by).collect())
    }

    /// How many others' actions an agent knows, once every agent has passed on all that it heard.
    pub fn reach(&self, receiver: AgentId) -> usize {
        let mut known = vec![false; self.0.len()];
        known[receiver] = true;
        let (mut open, mut others) = (vec![receiver], 0);
        while let Some(agent) = open.pop() {
            for &sender in &self.0[agent] {
                if !std::mem::replace(&mut known[sender], true) {
                    open.push(sender);
                    others += 1;
                }
            }
        }
        others
    }

    /// The links, given the interface that each sender uses. Two agents that hear each other share one.
    pub fn links(&self, says: impl Fn(AgentId) -> Interface) -> Vec<Link> {
        let says: Vec<_> = (0..self.0.len()).map(says).collect();
        let mut receivers = vec![vec![]; self.0.len()];
        for (receiver, senders) in self.0.iter().enumerate() {
            senders.iter().filter(|&&s| s < receiver).for_each(|&s| receivers[s].push(receiver));
        }
        let mut links = Vec::<Link>::new();
        // Where each later agent's link to an earlier one was last put.
        let mut placed = vec![usize::MAX; self.0.len()];
        for (agent, senders) in self.0.iter().enumerate() {
            for &receiver in &receivers[agent] {
                placed[receiver] = links.len();
                links.push(Link::one_way(agent, receiver, says[agent].clone()));
            }
            for &sender in senders.iter().filter(|&&sender| sender > agent) {
                let back = says[sender].clone();
                match links.get_mut(placed[sender]).filter(|link| link.ends[0] == agent) {
                    Some(link) => link.says[1] = Some(back),
                    None => links.push(Link::one_way(sender, agent, back)),
                }
            }
        }
        links
    }
}

/// An agent's parent in the hypertree: a binary heap, so it has three links at most.
pub fn parent(agent: AgentId) -> Option<AgentId> {
    Some(agent.checked_sub(1)? / 2)
}

/// The hypertree's links, each of which carries the K counts both ways.
pub fn tree(game: &Game) -> Vec<Link> {
    let counts = game.count_interface();
    let link = |child| Some(Link::between(parent(child)?, child, counts.clone()));
    (0..game.agents()).filter_map(link).collect()
}

/// The links of a random regular graph, each of which may carry the K counts both ways.
pub fn graph(game: &Game, degree: usize, seed: u64) -> Vec<Link> {
    let (counts, ends) = (game.count_interface(), regular_graph(game.agents(), degree, seed));
    ends.into_iter().map(|[a, b]| Link::between(a, b, counts.clone())).collect()
}

impl Game {
    /// One agent's action.
    pub fn action_interface(&self, agent: AgentId) -> Interface {
        Interface::new([self.action_of(agent)])
    }

    /// The number of agents on each action.
    fn count_interface(&self) -> Interface {
        let count = |k| Variable::integer(Var(k), format!("count{k}"), 0..=self.agents() as i32);
        Interface::new((0..self.actions() as u32).map(count))
    }

    /// Every agent's action, then the step in which each was taken: −1 if none is known.
    pub fn relay_interface(&self, steps: u32) -> Interface {
        let step = |agent| {
            let id = Var((self.agents() + agent) as u32);
            Variable::integer(id, format!("a{agent}.step"), -1..=steps as i32 - 1)
        };
        let agents = 0..self.agents();
        Interface::new(agents.clone().map(|agent| self.action_of(agent)).chain(agents.map(step)))
    }

    fn action_of(&self, agent: AgentId) -> Variable {
        let actions = 0..=self.actions() as i32 - 1;
        Variable::integer(Var(agent as u32), format!("a{agent}.action"), actions)
    }
}

#[cfg(test)]
mod tests {
    use sepset_api::Topology;

    use super::*;

    #[test]
    fn each_agent_hears_exactly_those_that_it_drew_over_one_link_each() {
        let game = Game::new(12, [5.0; 3]);
        for seen in 1..=12 {
            let hearing = Hearing::draw(12, seen, seen as u64);
            let links = hearing.links(|agent| game.action_interface(agent));
            for seat in (Topology { agents: Topology::numbered(12), links }).seats(0) {
                let mut drawn = hearing.0[seat.id].clone();
                drawn.sort_unstable();
                let heard = seat.ports.iter().filter_map(|p| Some((p.peer, p.hears.clone()?)));
                assert!(heard.eq(drawn.iter().map(|&peer| (peer, game.action_interface(peer)))));
                assert_eq!(drawn.len(), seen - 1);
                assert!(seat.ports.is_sorted_by(|a, b| a.peer < b.peer));
                assert_eq!(seat.port(seat.id), None);
            }
        }
    }

    #[test]
    fn every_other_agent_is_as_likely_to_be_heard() {
        let mut times = [[0; 5]; 5];
        for seed in 0..4000 {
            for (receiver, senders) in Hearing::draw(5, 3, seed).0.iter().enumerate() {
                senders.iter().for_each(|&sender| times[receiver][sender] += 1);
            }
        }
        let even = times.as_flattened().iter().filter(|n| (1880..2120).contains(*n));
        assert_eq!(even.count(), 20, "{times:?}");
    }

    #[test]
    fn an_action_reaches_an_agent_only_along_the_direction_of_hearing() {
        let hearing = Hearing(vec![vec![1], vec![2], vec![1], vec![0]]);
        assert_eq!([0, 1, 2, 3].map(|agent| hearing.reach(agent)), [2, 1, 1, 3]);
    }
}
