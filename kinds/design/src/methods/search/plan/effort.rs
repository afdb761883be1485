//! How many replicas, cells and rows a search can afford. It counts work, and never reads a clock.

use bytesize::ByteSize;
use sepset_api::engine::Axes;
use sepset_api::{AgentId, Limits, Refusal, Table};

use super::routing::Routing;
use crate::hypertree::{Carried, Holders, Hypertree};
use crate::methods::pass::Pass;
use crate::methods::search::anneal::{ISLAND, Sampler};
use crate::methods::search::routes::{Audience, slot_of};
use crate::methods::search::scale::best_cell;
use crate::methods::search::schedule::{Algorithm, Passes, SWEEPS};
use crate::sizes::{Estimate, Own};

/// The replicas of a small problem, and the fewest that a large one gets for the sake of time.
const REPLICAS: [usize; 2] = [2048, 32];

/// The cycles of a baseline.
const CYCLES: u32 = 200;

/// The most and fewest epochs of annealing.
const EPOCHS: [f64; 2] = [100.0, 20.0];

/// What all annealing may take. Messages set the time of processes, and work that of the simulator.
struct Allowance {
    messages: f64,
    /// Vector operations.
    work: f64,
}

/// Constraints make a problem rugged, and so worth more.
const UNCONSTRAINED: Allowance = Allowance { messages: 5e5, work: 7e8 };
const CONSTRAINED: Allowance = Allowance { messages: 8.5e5, work: 1.6e9 };

/// The cells that tightening reads in all, its messages, and the most and fewest sweeps that it makes.
const TIGHTENING_CELLS: f64 = 3e7;
const TIGHTENING_MESSAGES: f64 = 4e4;
const TIGHTENING_SWEEPS: [f64; 2] = [100.0, 4.0];

/// The cap on tables in the quick pass, and the highest in the full one.
const CELLS: [u64; 2] = [1 << 10, 1 << 20];

/// The rows of the quick pass and of the full one, added up over all buckets.
const ROWS: [usize; 2] = [100_000, 4_000_000];

/// A problem of up to so many variables may get a pass with so many rows, if a proof seems near.
const DEEP: (usize, usize) = (64, 200_000_000);

/// The bytes for the rows of the full pass.
const ROW_BYTES: u64 = 512 << 20;

/// The bytes for the tables of a pass. More cost much time, and tighten little.
const TABLE_BYTES: u64 = 512 << 20;

/// A hypertree whose links carry more than this for each variable is of no use, and slow to size.
const CARRIED_EACH: u64 = 128;

/// What each agent's local search takes.
pub struct Needs {
    agents: Vec<Need>,
    /// The most values of a variable whose costs travel for every replica.
    widest_message: usize,
    /// The messages of one sweep.
    messages: usize,
    allowance: Allowance,
}

#[derive(Clone, Default)]
struct Need {
    /// The cells of its own tables, once for each of their variables.
    cells: f64,
    bytes: f64,
    bytes_for_replica: f64,
    /// The vector operations of a sweep, for one replica.
    work: f64,
}

impl Needs {
    pub fn new(tables: &[Vec<Table>], routing: &Routing) -> Self {
        let (mut agents, mut widest_message) = (vec![Need::default(); tables.len()], 1);
        for (agent, need) in agents.iter_mut().enumerate() {
            let routes = &routing.routes[agent];
            for (number, table) in tables[agent].iter().chain(&routing.known[agent]).enumerate() {
                let (cells, is_own) = (table.cells().len() as f64, number < tables[agent].len());
                // It is held as given, as relative utilities, and shifted.
                need.bytes += 3.0 * 8.0 * cells;
                need.cells += if is_own { cells * table.scope().len() as f64 } else { 0.0 };
                for (variable, size) in table.axes() {
                    let is_owned =
                        slot_of(routes, variable).is_some_and(|at| routes[at].is_owned());
                    if is_owned || !routing.common[agent] {
                        let lanes = Sampler::lanes(size);
                        need.bytes += 2.0 * 4.0 * cells * lanes as f64 / size as f64;
                        need.work += (lanes.div_ceil(16) + table.scope().len() / 3) as f64;
                    }
                }
            }
            for route in routes {
                let sends_costs = route.up.is_some_and(|hop| hop.audience == Audience::Private);
                let sent = if sends_costs { route.size } else { 0 };
                let drawn = if route.is_owned() { 4 * route.size.div_ceil(16) } else { 0 };
                widest_message = widest_message.max(sent);
                need.work += (2 * sent + drawn) as f64;
                // A message is kept until its round is over, in case it has to be sent again.
                need.bytes_for_replica += (4 + SWEEPS as usize * (2 + 8 * sent)) as f64;
            }
        }
        let hops = routing.routes.iter().flatten().filter_map(|route| route.up);
        let messages = hops.map(|hop| 1 + usize::from(hop.audience == Audience::Private)).sum();
        let all = || tables.iter().flatten();
        let is_constrained = all().any(|table| table.cell_kinds().illegal)
            || 2 * all().filter(|table| is_soft_constraint(table)).count() > all().count();
        let allowance = if is_constrained { CONSTRAINED } else { UNCONSTRAINED };
        Self { agents, widest_message, messages, allowance }
    }

    pub fn bytes_of(&self, agent: AgentId, replicas: usize) -> u64 {
        let Need { bytes, bytes_for_replica, .. } = self.agents[agent];
        (bytes + bytes_for_replica * replicas as f64) as u64
    }

    pub fn bytes(&self, replicas: usize) -> u64 {
        (0..self.agents.len()).map(|agent| self.bytes_of(agent, replicas)).sum()
    }

    /// Whether an agent's longest call outside a pass is done in some milliseconds.
    pub fn is_quick(&self, agent: AgentId, replicas: usize) -> bool {
        let Need { cells, work, .. } = self.agents[agent];
        cells < 1e5 && work * (replicas as f64) < 1e6
    }

    /// The usual number of rounds.
    pub fn rounds(&self, algorithm: Algorithm) -> u32 {
        if algorithm == Algorithm::Anneal { self.epochs() } else { CYCLES }
    }

    fn epochs(&self) -> u32 {
        let epochs = self.allowance.messages / (f64::from(SWEEPS) * self.messages as f64);
        epochs.clamp(EPOCHS[1], EPOCHS[0]) as u32
    }

    /// As many replicas as time and the limits allow.
    pub fn replicas(&self, algorithm: Algorithm, limits: &Limits) -> Result<usize, Refusal> {
        if self.bytes(1) > limits.memory {
            let [needed, memory] = [self.bytes(1), limits.memory].map(ByteSize);
            let cause = format!("a search needs {needed} in all, and --memory allows {memory}");
            return Err(Refusal::new(cause).hint("raise the limit"));
        }
        let work: f64 = self.agents.iter().map(|need| need.work).sum();
        let work = work * f64::from(SWEEPS * self.epochs());
        let is_too_many = |replicas: usize| {
            self.bytes(replicas) - self.bytes(0) > (limits.memory - self.bytes(0)) / 2
                || limits
                    .max_cells
                    .is_some_and(|most| (replicas * self.widest_message) as u64 > most)
        };
        let affordable = ((self.allowance.work / work) as usize).min(REPLICAS[0]);
        let mut replicas = match algorithm {
            Algorithm::Anneal => (affordable - affordable % ISLAND).max(REPLICAS[1]),
            _ => 1,
        };
        while replicas > 1 && is_too_many(replicas) {
            replicas /= 2;
        }
        Ok(replicas)
    }

    pub fn tightening_sweeps(&self) -> u32 {
        let cells: f64 = self.agents.iter().map(|need| need.cells).sum();
        let sweeps = (TIGHTENING_CELLS / cells).min(TIGHTENING_MESSAGES / self.messages as f64);
        sweeps.clamp(TIGHTENING_SWEEPS[1], TIGHTENING_SWEEPS[0]) as u32
    }
}

/// Whether a table only charges for a few of its cells, as one that asks for different colours does.
fn is_soft_constraint(table: &Table) -> bool {
    let best = best_cell(table);
    2 * table.cells().iter().filter(|&&cell| cell == best).count() >= table.cells().len()
}

/// The passes over a hypertree, and what they take.
pub struct Proofs {
    pub passes: Passes,
    /// Each agent's with its parent.
    pub interfaces: Vec<Carried>,
    /// That of the full pass.
    pub estimate: Estimate,
    /// The bytes that one more row at each of its buckets costs each agent.
    row_bytes: Vec<u64>,
    /// The most rows that the run will use.
    rows: u64,
}

impl Proofs {
    /// None if even the coarsest tables and a single row do not fit beside the `used` bytes.
    pub fn new(
        mut own: Own,
        tree: &Hypertree,
        holders: &Holders,
        routing: &Routing,
        limits: &Limits,
        used: u64,
    ) -> Option<Self> {
        let interfaces = tree.interfaces(holders, CARRIED_EACH * holders.len() as u64)?;
        let mut buckets = vec![0; interfaces.len()];
        let mut sizes = vec![1.0; holders.len()];
        // The joint states of the variables that each agent eliminates or shares with its parent.
        let mut states = vec![1.0; interfaces.len()];
        for (shapes, routes) in own.shapes.iter_mut().zip(&routing.routes) {
            for route in routes.iter().filter(|route| route.is_owned()) {
                shapes.push(Axes::from_slice(&[(route.variable, route.size)]));
                let (id, size) = (route.variable.0 as usize, route.size as f64);
                let site = tree.sites[id]?;
                (buckets[site], states[site], sizes[id]) =
                    (buckets[site] + 1, states[site] * size, size);
            }
        }
        for (states, carried) in states.iter_mut().zip(&interfaces) {
            *states *= carried.iter().map(|id| sizes[id.0 as usize]).product::<f64>();
        }
        let distinct_rows = states.into_iter().fold(1.0, f64::max) as u64;
        let room = limits.memory - used;
        let for_tables = Limits { memory: TABLE_BYTES.min(room / 2), ..*limits };
        let (estimate, cells) = Estimate::capped(&own, tree, &for_tables, CELLS[1])?;

        // A row has two bytes for each variable, and is held where it is sent and where it arrives.
        let row_bytes = interfaces.iter().zip(&buckets);
        let row_bytes: Vec<u64> =
            row_bytes.map(|(carried, n)| (n + 1) * (2 * (carried.len() as u64 + n) + 32)).collect();
        let row: u64 = row_bytes.iter().sum();
        let most_rows = ((room - estimate.bytes as u64) / row).min(distinct_rows);
        let most_rows = most_rows.min(limits.max_cells.unwrap_or(u64::MAX)).min(1 << 28) as usize;
        let buckets = buckets.iter().sum::<u64>().max(1) as usize;
        let usual_rows = most_rows.min(ROW_BYTES.div_ceil(row) as usize);
        let pass =
            |cells, rows: usize| Pass { cells, rows: rows.div_ceil(buckets).min(usual_rows) };
        let (quick, full) = (pass(cells.min(CELLS[0]), ROWS[0]), pass(cells, ROWS[1]));
        let deep_rows = if buckets <= DEEP.0 { most_rows.min(DEEP.1 / buckets) } else { 0 };
        let rows = full.rows.max(deep_rows) as u64;
        let passes = Passes { quick, full, deep_rows, most_rows };
        (most_rows > 0).then_some(Self { passes, interfaces, estimate, row_bytes, rows })
    }

    pub fn bytes_of(&self, agent: AgentId) -> u64 {
        self.estimate.shares[agent] + self.rows * self.row_bytes[agent]
    }

    pub fn bytes(&self) -> u64 {
        self.estimate.bytes as u64 + self.rows * self.row_bytes.iter().sum::<u64>()
    }
}
