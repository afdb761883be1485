//! The announced faults of a run: which links each has down, step by step.

use std::collections::BTreeMap;

use sepset_link::fault::{Bursts, Fault, LinkScope};
use sepset_model::{AgentId, Party, Stream};

use super::{Down, Setup};

/// A link that a fault touches.
struct Target {
    /// The link's position, or the agent whose link to the coordinator it is.
    index: u32,
    way: Way,
    bursts: Bursts,
}

/// What a fault takes down of a link.
#[derive(Clone, Copy)]
enum Way {
    Both,
    /// Only what the end at this place in the link sends.
    From(u8),
    ToCoordinator,
}

struct Announced {
    fault: Fault,
    draws: Stream,
    /// The links that it touches, which are found when it is first in force.
    targets: Option<Vec<Target>>,
}

pub struct Outages {
    draws: Stream,
    announced: Vec<Announced>,
    /// Each link's position by its ends, once a fault on one link has needed it.
    positions: BTreeMap<[AgentId; 2], usize>,
    /// How many links each kind of fault has had down, over all steps.
    pub fired: BTreeMap<&'static str, u64>,
}

impl Outages {
    pub fn new(setup: &Setup) -> Self {
        let draws = Stream::new(setup.seed).named("outage");
        let mut outages =
            Self { draws, announced: vec![], positions: BTreeMap::new(), fired: BTreeMap::new() };
        outages.update(&setup.faults);
        outages
    }

    /// Takes the run's faults again, after some have been added at the end or ended.
    pub fn update(&mut self, faults: &[Fault]) {
        for (number, fault) in faults.iter().filter(|fault| fault.is_announced()).enumerate() {
            match self.announced.get_mut(number) {
                Some(known) => known.fault.period = fault.period,
                None => self.announced.push(Announced {
                    fault: fault.clone(),
                    draws: self.draws.at(number as u64),
                    targets: None,
                }),
            }
        }
    }

    /// What is down in a round of `step`, unsorted, apart from the `blocked` links.
    ///
    /// Only a step's first round `counts` towards `fired`.
    pub fn down(&mut self, setup: &Setup, step: u32, blocked: &[usize], counts: bool) -> Down {
        let mut down = Down::default();
        for Announced { fault, draws, targets } in &mut self.announced {
            if !fault.period.covers(step) {
                continue;
            }
            let mut hits = 0;
            for target in targets.get_or_insert_with(|| find(fault, setup, &mut self.positions)) {
                let index = target.index as usize;
                let ends = match target.way {
                    Way::ToCoordinator => [Party::Agent(index), Party::Coordinator],
                    Way::Both | Way::From(_) => setup.links[index].map(Party::Agent),
                };
                if !fault.has_down(ends, step, draws, &mut target.bursts) {
                    continue;
                }
                match target.way {
                    Way::ToCoordinator => down.agents.push(index),
                    _ if blocked.binary_search(&index).is_ok() => continue,
                    Way::Both => down.links.push(index),
                    Way::From(end) => down.one_way.push((index, setup.links[index][end as usize])),
                }
                hits += 1;
            }
            if counts && hits > 0 {
                *self.fired.entry(fault.name()).or_default() += hits;
            }
        }
        down
    }
}

/// The links that a fault touches.
fn find(
    fault: &Fault,
    setup: &Setup,
    positions: &mut BTreeMap<[AgentId; 2], usize>,
) -> Vec<Target> {
    let target = |index, way| Target { index: index as u32, way, bursts: Bursts::default() };
    let peer_link = |index: usize| {
        let [a, b] = setup.links[index].map(Party::Agent);
        let way = match (fault.touches(a, b), fault.touches(b, a)) {
            (true, true) => Way::Both,
            (true, false) => Way::From(0),
            (false, true) => Way::From(1),
            (false, false) => return None,
        };
        Some(target(index, way))
    };
    // A scenario may script thousands of cuts, which must not each search every link.
    if let Some(&LinkScope::Link([Party::Agent(a), Party::Agent(b)])) =
        fault.links().map(|l| &l.scope)
    {
        if positions.is_empty() {
            let sorted = |&[a, b]: &[AgentId; 2]| [a.min(b), a.max(b)];
            positions.extend(setup.links.iter().map(sorted).zip(0..));
        }
        return Vec::from_iter(positions.get(&[a.min(b), a.max(b)]).copied().and_then(peer_link));
    }
    let cut_off = (0..setup.agents.len())
        .filter(|&agent| fault.touches(Party::Coordinator, Party::Agent(agent)))
        .map(|agent| target(agent, Way::ToCoordinator));
    (0..setup.links.len()).filter_map(peer_link).chain(cut_off).collect()
}
