//! Random regular graphs, on which the `tree` learners can route round lost links.

use std::collections::BTreeSet;

use sepset_api::{AgentId, Stream};

/// How often each link is offered a swap. More would not make the graph more random.
const SWAPS: usize = 10;

/// A connected graph in which each agent has `degree` links, where `2 <= degree < agents`.
///
/// If both numbers are odd, one agent has a link fewer.
pub fn regular_graph(agents: usize, degree: usize, seed: u64) -> Vec<[AgentId; 2]> {
    let mut draws = Stream::new(seed).named("regular graph");
    let mut ring: Vec<AgentId> = (0..agents).collect();
    (1..agents).for_each(|last| ring.swap(last, draws.below(last + 1)));
    let ordered = |a: AgentId, b: AgentId| [a.min(b), a.max(b)];
    let chord = |from: usize, span: usize| ordered(ring[from], ring[(from + span) % agents]);
    let round = |span| (0..agents).map(move |from| chord(from, span));
    let across = (0..agents / 2 * (degree % 2)).map(|from| chord(from, agents / 2));
    let mut links: Vec<_> = (1..=degree / 2).flat_map(round).chain(across).collect();

    // The ring comes first and stays, which keeps the graph connected. The rest trade ends.
    let mut taken: BTreeSet<_> = links.iter().copied().collect();
    let chords = &mut links[agents..];
    for _ in 0..SWAPS * chords.len() {
        let (first, second) = (draws.below(chords.len()), draws.below(chords.len()));
        let ([a, b], [mut c, mut d]) = (chords[first], chords[second]);
        if draws.chance(0.5) {
            (c, d) = (d, c);
        }
        let new = [ordered(a, c), ordered(b, d)];
        if first != second && new.iter().all(|ends| ends[0] != ends[1] && !taken.contains(ends)) {
            taken.remove(&chords[first]);
            taken.remove(&chords[second]);
            taken.extend(new);
            [chords[first], chords[second]] = new;
        }
    }
    taken.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use sepset_api::rooted_at;

    use super::*;

    #[test]
    fn every_agent_has_its_links_and_all_are_joined() {
        for (agents, degree) in (3..20).flat_map(|n| (2..n).map(move |degree| (n, degree))) {
            let links = regular_graph(agents, degree, 7);
            let of = |agent| links.iter().filter(|ends| ends.contains(&agent)).count();
            let full = (0..agents).filter(|&agent| of(agent) == degree).count();
            assert_eq!((links.len(), full), (agents * degree / 2, agents - agents * degree % 2));
            let places = rooted_at(agents, &links, &[]);
            assert_eq!(places.iter().filter(|place| place.parent.is_none()).count(), 1);
        }
    }
}
