//! What a sealed solve takes, worked out from its circuits before anybody connects.

use sepset_api::engine::{Factor, cells};
use sepset_api::{Topology, Traffic};

use super::SealedRules;
use super::circuit::Circuit;
use super::crypto::{Key, Side, Triples};
use super::dealer::DEAL;
use super::schedule::{Batch, Schedule};

/// The bytes that one side holds for each match of its open batch: masks, shares and messages.
const BYTES_PER_OPEN_MATCH: usize = 640;

/// The one-way trips before the first wave and after the last: the turn, the request for a deal,
/// the deal and the report.
const TRIPS_TO_COORDINATOR: u64 = 4;

/// The size of a circuit, in floats because it may be far too large to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub matches: f64,
    /// The cells of all its tables.
    pub cells: f64,
    /// The cells and the variables of the largest.
    pub largest: (f64, usize),
    /// The most states of a variable that it eliminates.
    pub states: usize,
}

impl Extent {
    pub fn of(circuit: &Circuit) -> Self {
        let mut extent = Self::default();
        for axes in circuit.own.iter().chain(circuit.steps.iter().map(|step| &step.kept)) {
            let size = cells(axes.axes());
            extent.cells += size;
            if size > extent.largest.0 {
                extent.largest = (size, axes.len());
            }
        }
        extent.cells += circuit.children.iter().map(|child| child.cells as f64).sum::<f64>();
        for step in &circuit.steps {
            extent.matches += cells(step.kept.axes()) * (step.candidates() - 1) as f64;
            extent.states = extent.states.max(step.states());
        }
        extent
    }
}

/// The bytes that either side of a circuit holds at most.
pub fn memory(circuit: &Circuit, schedule: &Schedule) -> u64 {
    let extent = Extent::of(circuit);
    let batch = schedule.batches.iter().map(Batch::matches).max().unwrap_or(0);
    // Results are copied, padded and kept by the link. Winners are copied, padded and sent.
    let tables = size_of::<u128>() * (extent.cells as usize + 3 * circuit.result_cells());
    let deals = 2 * dealt(schedule).min(DEAL + Triples::correction_size(batch));
    (tables + extent.matches as usize / 2 + BYTES_PER_OPEN_MATCH * batch + deals) as u64
}

/// The bytes of an owner's corrections and transfers.
fn dealt(schedule: &Schedule) -> usize {
    let corrections =
        schedule.batches.iter().map(|batch| Triples::correction_size(batch.matches()));
    corrections.sum::<usize>() + schedule.openings.len()
}

/// The traffic of a whole run that finds a design.
#[derive(Debug, Default)]
pub struct Cost {
    pub matches: u64,
    /// What each agent sends to its neighbours, and what it is sent by them.
    pub sent: Vec<Traffic>,
    pub received: Vec<u64>,
    /// The bytes that the coordinator deals to each agent.
    pub dealt: Vec<u64>,
    /// Those that follow one another, which is what a slow network multiplies.
    pub round_trips: u64,
}

impl Cost {
    pub fn new(rules: &SealedRules, topology: &Topology) -> Self {
        let agents = rules.circuits.len();
        let (sent, none) = (vec![Traffic::default(); agents], vec![0; agents]);
        let mut cost = Self { sent, received: none.clone(), dealt: none, ..Self::default() };
        // A link's second end is the child.
        let mut states = vec![0; agents];
        for link in &topology.links {
            let variables = link.says[0].as_ref().map_or(0, |says| says.variables().len());
            states[link.ends[1]] = size_of::<i32>() * variables;
        }
        let mut waves = 0;
        for circuit in &rules.circuits {
            let (owner, Some(partner)) = (circuit.agent, circuit.partner) else { continue };
            let schedule = Schedule::new(circuit);
            cost.matches += Extent::of(circuit).matches as u64;
            cost.dealt[owner] += (2 * size_of::<Key>() + dealt(&schedule)) as u64;
            cost.dealt[partner] += ((1 + circuit.children.len()) * size_of::<Key>()) as u64;
            for (wave, content) in schedule.waves(circuit) {
                waves = waves.max(u64::from(wave) + 1);
                let bytes = schedule.bytes(content).unwrap_or(states[owner]) as u64;
                for (side, from, to) in
                    [(Side::Owner, owner, partner), (Side::Partner, partner, owner)]
                {
                    if content.is_sent_by(side) {
                        cost.sent[from] += Traffic { messages: 1, bytes };
                        cost.received[to] += bytes;
                    }
                }
            }
        }
        Self { round_trips: (waves + TRIPS_TO_COORDINATOR).div_ceil(2), ..cost }
    }

    /// All that agents send to each other.
    pub fn traffic(&self) -> Traffic {
        let mut all = Traffic::default();
        self.sent.iter().for_each(|&sent| all += sent);
        all
    }
}
