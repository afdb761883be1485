//! Annealing under prices and penalties, in several replicas.
//!
//! In a *sweep*, the fleet's totals walk round the tree, and each agent in turn redraws its private
//! variables given exactly what all others use. Public variables change in a *joint move*: some are
//! set free, the fleet solves for them, and the root takes or undoes the result. The root also
//! raises the penalty on each entry that stays overloaded.

use std::collections::BTreeMap;

use sepset_api::engine::{Axes, Axis, cells};
use sepset_api::{Message, PortId, Stream, Table};
use serde::{Deserialize, Serialize};

use super::agent::{Agent, Stop, Usage, add, receive_tables};
use super::{ENTRY, Epoch, REPLICA, REPLICAS};
use crate::methods::analysis::Positions;
use crate::methods::round::Links;

/// How many sweeps make an epoch.
const SWEEPS: usize = 10;

/// The share of a price that is charged only on an overload. With none, an entry with room to
/// spare would never be filled. With all, agents would not make way for those who need it more.
const ON_OVERLOAD: f64 = 0.2;

/// What a sweep multiplies a penalty by if its entry is overloaded, and if it is not.
const RAISE: f64 = 1.25;
const RELAX: f64 = 0.985;

/// How far a penalty can move from the first.
const PENALTY_RANGE: [f64; 2] = [0.1, 1e9];

/// The shares of the variables that joint moves set free, in turn.
const FREED: [f64; 4] = [0.03, 0.1, 0.3, 1.0];

/// The most joint states of private variables that are redrawn together.
const BLOCK: f64 = 256.0;

/// A state this many temperatures worse than the best is never drawn.
const HOPELESS: f64 = 12.0;

/// What the root says of a replica: that it is the best so far, or that its joint move is undone.
const KEEP: f64 = 1.0;
const UNDO: f64 = 2.0;

/// All that an agent keeps from one round to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    replicas: Vec<Positions>,
    /// At the root, the first penalty on each entry, and the present ones in each replica.
    first_penalties: Vec<f64>,
    penalties: Vec<f64>,
    /// The best design and the latest, by the rounds that found them.
    pub designs: BTreeMap<u32, Positions>,
}

/// What is passed round the tree. Each list has an item, or a row of entries, for each replica.
struct Totals {
    uses: Vec<f64>,
    utilities: Vec<f64>,
    penalties: Vec<f64>,
    marks: Vec<f64>,
}

/// One agent's epoch.
struct Annealer<'a> {
    agent: &'a Agent,
    links: &'a mut Links,
    random: &'a mut Stream,
    prices: &'a [f64],
    temperature: f64,
    replicas: Vec<Positions>,
    /// The replicas as they were before the last joint move.
    before: Vec<Positions>,
    totals: Totals,
    kept: Option<Positions>,
}

/// Runs an epoch, and returns the agent's part of a legal design that beats the best, if one came up.
pub async fn epoch(
    agent: &Agent,
    memory: &mut Memory,
    links: &mut Links,
    (epoch, prices): (&Epoch, &[f64]),
    random: &mut Stream,
) -> Result<Option<Positions>, Stop> {
    let temperature = epoch.temperature;
    if let Some(penalties) = &epoch.penalties {
        let noise = |axis| Some(bias(axis, temperature, random, |_, _| None));
        memory.replicas = agent.solve(links, agent.priced(prices), REPLICAS, noise).await?;
        if agent.ports.parent.is_none() {
            (memory.first_penalties, memory.penalties) =
                (penalties.clone(), penalties.repeat(REPLICAS));
        }
    }
    // An agent that was restarted without its checkpoint has none. The world then begins a new run.
    if memory.replicas.is_empty() {
        return Err(Stop::Lost);
    }
    let (uses, utilities, marks) = (vec![], vec![], vec![0.0; REPLICAS]);
    let totals = Totals { uses, utilities, penalties: memory.penalties.clone(), marks };
    let (replicas, before, kept) = (memory.replicas.clone(), vec![], None);
    let mut annealer =
        Annealer { agent, links, random, prices, temperature, replicas, before, totals, kept };
    let (blocks, mut to_beat) = (Block::all(agent), epoch.to_beat.unwrap_or(f64::NEG_INFINITY));
    annealer.add_up().await?;
    for sweep in 0..SWEEPS {
        if agent.has_public {
            annealer.joint_move(sweep).await?;
        }
        annealer.sweep(&blocks).await?;
        if agent.ports.parent.is_none() {
            annealer.judge(&memory.first_penalties, &mut to_beat);
        }
    }
    annealer.broadcast().await?;
    if agent.ports.parent.is_none() {
        memory.penalties = annealer.totals.penalties;
    }
    memory.replicas = annealer.replicas;
    Ok(annealer.kept)
}

/// A table that holds a variable at the state that `held` gives for a replica, or else adds noise.
fn bias(
    (variable, size): Axis,
    temperature: f64,
    random: &mut Stream,
    held: impl Fn(usize, &mut Stream) -> Option<usize>,
) -> Table {
    let mut cells = vec![f64::NEG_INFINITY; REPLICAS * size];
    for (replica, row) in cells.chunks_mut(size).enumerate() {
        match held(replica, random) {
            Some(state) => row[state] = 0.0,
            None => row.fill_with(|| temperature * gumbel(random)),
        }
    }
    Table::new([(REPLICA, REPLICAS), (variable, size)], cells)
}

/// The greatest of some utilities after this noise is a draw with weights exp(utility).
fn gumbel(random: &mut Stream) -> f64 {
    -libm::log(-libm::log(random.unit().max(f64::MIN_POSITIVE)))
}

impl Annealer<'_> {
    fn entries(&self) -> usize {
        self.agent.bounds.len()
    }

    /// What it costs a replica if its total of one entry is `total`.
    #[inline]
    fn cost(&self, replica: usize, entry: usize, total: f64) -> f64 {
        let (price, penalty) =
            (self.prices[entry], self.totals.penalties[replica * self.entries() + entry]);
        let overload = self.agent.bounds[entry].overload(total).abs();
        (1.0 - ON_OVERLOAD) * price * total + (ON_OVERLOAD * price.abs() + penalty) * overload
    }

    /// What it costs a replica if one table's uses change from the row `old` to `new`.
    #[inline]
    fn cost_of_change(&self, replica: usize, usage: &Usage, old: &[f64], new: &[f64]) -> f64 {
        let totals = &self.totals.uses[replica * self.entries()..];
        let mut cost = 0.0;
        for (entry, (old, new)) in usage.entries.clone().zip(old.iter().zip(new)) {
            if old != new {
                let total = totals[entry];
                cost +=
                    self.cost(replica, entry, total + new - old) - self.cost(replica, entry, total);
            }
        }
        cost
    }

    /// A replica's utility, less its costs.
    fn worth(&self, replica: usize) -> f64 {
        let totals = self.totals.uses.chunks(self.entries()).nth(replica).expect("each has a row");
        let costs =
            totals.iter().enumerate().map(|(entry, &total)| self.cost(replica, entry, total));
        self.totals.utilities[replica] - costs.sum::<f64>()
    }

    /// Sends the sums, and to a child the root's penalties and marks too.
    fn send(&self, ports: &[PortId], is_down: bool) {
        let Totals { uses, utilities, penalties, marks } = &self.totals;
        let axes = [(REPLICA, REPLICAS), (ENTRY, self.entries())];
        let lists = [(uses, 2), (utilities, 1), (penalties, 2), (marks, 1)];
        let tables = lists
            .map(|(list, count)| move || Table::new(axes.into_iter().take(count), list.clone()));
        if !ports.is_empty() {
            let tables = tables.iter().take(if is_down { 4 } else { 2 }).map(|table| table());
            self.links.send(0, ports, &Message::Tables(tables.collect()));
        }
    }

    /// The lists that a neighbour sent, in the order of [`Totals`].
    async fn receive<const N: usize>(&mut self, port: PortId) -> Result<[Vec<f64>; N], Stop> {
        let tables = receive_tables(self.links, &[port]).await?.remove(0);
        let sizes = [REPLICAS * self.entries(), REPLICAS].into_iter().cycle();
        let lists = tables.iter().zip(sizes).filter(|(table, size)| table.cells().len() == *size);
        let lists: Vec<_> = lists.map(|(table, _)| table.cells().to_vec()).collect();
        lists.try_into().map_err(|_| Stop::Lost)
    }

    /// Takes the totals from its parent, if it has one, and does what the root has marked.
    async fn follow(&mut self) -> Result<(), Stop> {
        if let Some(parent) = self.agent.ports.parent {
            let [uses, utilities, penalties, marks] = self.receive(parent).await?;
            self.totals = Totals { uses, utilities, penalties, marks };
        }
        for (replica, &mark) in self.totals.marks.iter().enumerate() {
            match self.before.get(replica) {
                _ if mark == KEEP => self.kept = Some(self.replicas[replica].clone()),
                Some(before) if mark == UNDO => self.replicas[replica].clone_from(before),
                _ => {}
            }
        }
        Ok(())
    }

    /// Ends a wave in which the marks went down.
    fn advance(&mut self) {
        self.totals.marks.fill(0.0);
        self.links.advance(1);
    }

    async fn broadcast(&mut self) -> Result<(), Stop> {
        self.follow().await?;
        self.send(&self.agent.ports.children, true);
        self.advance();
        Ok(())
    }

    /// Adds the replicas up afresh. Only the root's sums are then the whole fleet's.
    async fn add_up(&mut self) -> Result<(), Stop> {
        let (uses, terms): (Vec<_>, Vec<_>) =
            self.replicas.iter().map(|r| self.agent.evaluate(r)).unzip();
        self.totals.uses = uses.concat();
        self.totals.utilities = terms.iter().map(|terms| terms.iter().sum()).collect();
        for &child in &self.agent.ports.children {
            let [uses, utilities] = self.receive(child).await?;
            add(&mut self.totals.uses, &uses);
            add(&mut self.totals.utilities, &utilities);
        }
        self.send(self.agent.ports.parent.as_slice(), false);
        self.links.advance(1);
        Ok(())
    }

    /// The walk takes one wave, as each link carries the totals down once and then back.
    async fn sweep(&mut self, blocks: &[Block]) -> Result<(), Stop> {
        self.follow().await?;
        let mut worths = vec![];
        for block in blocks {
            (0..REPLICAS).for_each(|replica| self.redraw(replica, block, &mut worths));
        }
        for &child in &self.agent.ports.children {
            self.send(&[child], true);
            [self.totals.uses, self.totals.utilities] = self.receive(child).await?;
        }
        self.send(self.agent.ports.parent.as_slice(), false);
        self.advance();
        Ok(())
    }

    /// Draws a block's variables in one replica, given all the others.
    fn redraw(&mut self, replica: usize, block: &Block, worths: &mut Vec<f64>) {
        let (agent, design) = (self.agent, &self.replicas[replica]);
        let now = design.cell(block.axes.iter().copied());
        let utility = |state: usize| {
            let cell = |(number, offsets): &(usize, Vec<usize>)| {
                let table = &agent.utilities[*number];
                table.cells()[design.cell(table.axes()) - offsets[now] + offsets[state]]
            };
            block.utilities.iter().map(cell).sum::<f64>()
        };
        let rows = |(number, offsets): &(usize, Vec<usize>), state: usize| {
            let usage = &agent.uses[*number];
            let old = design.cell(usage.axes.iter().copied());
            (usage, usage.row(old), usage.row(old - offsets[now] + offsets[state]))
        };
        let cost = |state| {
            let changes = block.uses.iter().map(|term| rows(term, state));
            changes
                .map(|(usage, old, new)| self.cost_of_change(replica, usage, old, new))
                .sum::<f64>()
        };
        worths.clear();
        worths.extend((0..block.states).map(|state| utility(state) - cost(state)));
        let least = worths.iter().copied().fold(f64::MIN, f64::max) - HOPELESS * self.temperature;
        let mut drawn = (now, f64::NEG_INFINITY);
        for (state, worth) in worths.iter().enumerate().filter(|(_, worth)| **worth >= least) {
            let noisy = worth + self.temperature * gumbel(self.random);
            if noisy > drawn.1 {
                drawn = (state, noisy);
            }
        }
        let (state, _) = drawn;
        if state == now || !worths[now].is_finite() {
            return;
        }
        self.totals.utilities[replica] += utility(state) - utility(now);
        let totals = &mut self.totals.uses[replica * agent.bounds.len()..];
        for (usage, old, new) in block.uses.iter().map(|term| rows(term, state)) {
            for (entry, (old, new)) in usage.entries.clone().zip(old.iter().zip(new)) {
                totals[entry] += new - old;
            }
        }
        self.replicas[replica].set_cell(&block.axes, state);
    }

    async fn joint_move(&mut self, sweep: usize) -> Result<(), Stop> {
        self.broadcast().await?;
        let mut tables = self.agent.utilities.clone();
        for usage in &self.agent.uses {
            let mut cells = vec![];
            for (replica, design) in self.replicas.iter().enumerate() {
                let old = usage.at(design);
                cells
                    .extend(usage.rows().map(|new| -self.cost_of_change(replica, usage, old, new)));
            }
            let axes = [(REPLICA, REPLICAS)].into_iter().chain(usage.axes.iter().copied());
            tables.push(Table::new(axes, cells));
        }
        let Self { replicas, random, temperature, .. } = self;
        let free = |axis: Axis| {
            let held = |replica: usize, random: &mut Stream| {
                let is_free = random.chance(FREED[(replica + sweep) % FREED.len()]);
                (!is_free).then(|| replicas[replica].get(axis.0))
            };
            Some(bias(axis, *temperature, random, held))
        };
        let moved = self.agent.solve(self.links, tables, REPLICAS, free).await?;
        self.before = std::mem::replace(&mut self.replicas, moved);

        // Each agent took the others' uses as they were, so the root checks what came of it.
        let worths: Vec<_> = (0..REPLICAS).map(|replica| self.worth(replica)).collect();
        let (uses, utilities) = (self.totals.uses.clone(), self.totals.utilities.clone());
        self.add_up().await?;
        for replica in (0..REPLICAS).filter(|_| self.agent.ports.parent.is_none()) {
            let allowed = -self.temperature * libm::log(1.0 - self.random.unit());
            if self.worth(replica) + allowed < worths[replica] {
                let row = replica * self.entries()..(replica + 1) * self.entries();
                self.totals.uses[row.clone()].copy_from_slice(&uses[row]);
                (self.totals.utilities[replica], self.totals.marks[replica]) =
                    (utilities[replica], UNDO);
            }
        }
        Ok(())
    }

    /// Marks a legal replica that beats the best, and moves the penalties. Only the root does this.
    fn judge(&mut self, first_penalties: &[f64], to_beat: &mut f64) {
        let (Totals { uses, utilities, penalties, marks }, bounds) =
            (&mut self.totals, &self.agent.bounds);
        let rows = uses.chunks(bounds.len()).zip(penalties.chunks_mut(bounds.len()));
        for (replica, (uses, penalties)) in rows.enumerate() {
            let mut is_legal = true;
            for (entry, penalty) in penalties.iter_mut().enumerate() {
                let fits = bounds[entry].admits(uses[entry]);
                let [least, most] = PENALTY_RANGE.map(|factor| factor * first_penalties[entry]);
                *penalty = (*penalty * if fits { RELAX } else { RAISE }).max(least).min(most);
                is_legal &= fits;
            }
            if is_legal && utilities[replica] > *to_beat {
                marks.fill(0.0);
                (marks[replica], *to_beat) = (KEEP, utilities[replica]);
            }
        }
    }
}

/// Private variables that are redrawn together.
struct Block {
    axes: Axes,
    states: usize,
    /// The tables that name them, each with what every joint state adds to the index of its cell.
    utilities: Vec<(usize, Vec<usize>)>,
    uses: Vec<(usize, Vec<usize>)>,
}

impl Block {
    /// An agent's private variables, in the order in which it lists them.
    fn all(agent: &Agent) -> Vec<Self> {
        let mut groups: Vec<Axes> = vec![];
        for axis in agent.private().map(|variable| (variable.id, variable.domain.size())) {
            match groups.last_mut() {
                Some(last) if cells(last.iter().copied().chain([axis])) <= BLOCK => last.push(axis),
                _ => groups.push([axis].into_iter().collect()),
            }
        }
        groups.into_iter().map(|axes| Self::new(agent, axes)).collect()
    }

    fn new(agent: &Agent, axes: Axes) -> Self {
        let states = cells(axes.iter().copied()) as usize;
        let term = |(number, table): (usize, Axes)| {
            let offset = |state| {
                let mut positions = Positions::default();
                positions.set_cell(&axes, state);
                positions.cell(table.iter().copied())
            };
            let is_named = table.iter().any(|axis| axes.contains(axis));
            is_named.then(|| (number, (0..states).map(offset).collect()))
        };
        let utilities = agent.utilities.iter().map(|table| table.axes().collect());
        let utilities = utilities.enumerate().filter_map(term).collect();
        let uses = agent.uses.iter().map(|usage| usage.axes.clone()).enumerate();
        Self { uses: uses.filter_map(term).collect(), utilities, states, axes }
    }
}
