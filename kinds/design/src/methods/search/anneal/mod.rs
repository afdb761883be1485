//! Population annealing: the fleet holds many designs, redraws them all at once by Gibbs sampling,
//! and after each epoch lets the better ones take the place of the worse.

mod sampler;

pub use sampler::Sampler;
use sepset_api::{Column, Message, Rows, Stream, Table, Var};

use super::agent::{Agent, Finding, Memory, Replicas};
use super::links::Links;
use super::routes::{Payload, Slot, add, slot_of};
use super::schedule::{Epoch, SWEEPS};

/// Replicas compete only within groups of this many, which keeps the population varied.
pub const ISLAND: usize = 64;

/// How strongly the better replicas are favoured. One would keep them in thermal equilibrium.
const SELECTION: f64 = 2.0;

/// The last sweeps of a run are greedy: this cold, and with constraints at this price.
const GREEDY_SWEEPS: u32 = 3;
const GREEDY: (f64, f64) = (1e-6, 100.0);

pub async fn epoch(
    agent: &Agent,
    memory: &mut Memory,
    links: &mut Links,
    epoch: Epoch,
    to_beat: f64,
    random: &mut Stream,
) -> Finding {
    if epoch.is_first {
        agent.scatter(links, memory, random).await;
    }
    let [from, to] = epoch.temperatures;
    let (mut temperature, mut price) = (from, epoch.price);
    let mut cells = agent.sampler.priced(price);
    for done in 0..SWEEPS {
        if !epoch.is_last || done < SWEEPS - GREEDY_SWEEPS {
            temperature = from + (to - from) * f64::from(done) / f64::from(SWEEPS);
        } else if done == SWEEPS - GREEDY_SWEEPS {
            (temperature, price) = GREEDY;
            cells = agent.sampler.priced(price);
        }
        sweep(agent, &mut memory.replicas, links, &cells, temperature, random).await;
    }

    let totals = add_up(agent, memory, links, price).await;
    let choice = match agent.tally.parent {
        Some(parent) => links.receive_from(parent).await.and_then(|told| told.rows().cloned()),
        None => totals.map(|totals| select(agent.search.replica, &totals, epoch, to_beat, random)),
    };
    let choice = choice.unwrap_or_default();
    links.send(0, &agent.tally.children, &Message::Rows(choice.clone()));
    links.advance(1);

    let picks = choice.column(agent.search.replica).map_or(&[][..], |picks| picks);
    let Some((ancestors, best)) = picks.split_at_checked(agent.search.replicas) else {
        return Finding { design: Some(memory.replica(0)), ..Finding::default() };
    };
    let design = memory.replica(best.first().map_or(0, |&best| best.into()));
    for column in &mut memory.replicas {
        *column = ancestors.iter().map(|&ancestor| column[usize::from(ancestor)]).collect();
    }
    Finding { design: Some(design), is_agreed: !best.is_empty(), bound: None }
}

/// The colours take turns, and each owner redraws its variables in every replica.
async fn sweep(
    agent: &Agent,
    replicas: &mut [Column],
    links: &mut Links,
    cells: &[f32],
    temperature: f64,
    random: &mut Stream,
) {
    let routes = agent.routes();
    for group in &agent.colours {
        let mut costs = PrivateCosts { agent, replicas, cells, below: vec![] };
        group.from_private.run(links, group.first, &mut costs).await;
        let mut below = costs.below;
        for &slot in group.slots.iter().filter(|&&slot| routes[slot].is_owned()) {
            let told = take(&mut below, slot);
            replicas[slot] = agent.sampler.draw(slot, cells, replicas, &told, temperature, random);
        }
        let mut values = Replicas { routes, columns: replicas };
        group.to_holders.run(links, group.first + agent.search.depth, &mut values).await;
    }
    links.advance(agent.sweep_waves());
}

/// What private tables make each value of a variable worth, in each replica.
struct PrivateCosts<'a> {
    agent: &'a Agent,
    replicas: &'a [Column],
    cells: &'a [f32],
    /// What has come from agents farther from the owners.
    below: Vec<(Slot, Table)>,
}

fn take(below: &mut Vec<(Slot, Table)>, slot: Slot) -> Vec<Table> {
    below.extract_if(.., |(other, _)| *other == slot).map(|(_, table)| table).collect()
}

impl Payload for PrivateCosts<'_> {
    fn write(&mut self, slots: &[Slot]) -> Message {
        let Self { agent, replicas, cells, below } = self;
        let table = |&slot: &Slot| {
            let (route, search) = (&agent.routes()[slot], &agent.search);
            let utilities = agent.sampler.utilities(slot, cells, replicas, &take(below, slot));
            Table::new([(search.replica, search.replicas), (route.variable, route.size)], utilities)
        };
        Message::Tables(slots.iter().map(table).collect())
    }

    fn read(&mut self, message: &Message) {
        for table in message.tables().unwrap_or_default() {
            if let &[replica, variable] = table.scope()
                && replica == self.agent.search.replica
                && let Some(slot) = slot_of(self.agent.routes(), variable)
            {
                self.below.push((slot, table.clone()));
            }
        }
    }
}

/// For each replica, its relative utility, and what annealing takes it to be worth.
type Totals = [Vec<f64>; 2];

/// Adds the replicas up the tree, in one wave. It gives the sums of the subtree, if all came.
async fn add_up(agent: &Agent, memory: &Memory, links: &mut Links, price: f64) -> Option<Totals> {
    let (count, scale) = (agent.search.replicas, &agent.search.scale);
    let [mut utilities, mut worths] = [vec![0.0; count], vec![0.0; count]];
    let mut indices = vec![0; count];
    for table in &agent.relative {
        indices.fill(0);
        for (variable, size) in table.axes() {
            for (index, &x) in indices.iter_mut().zip(&*memory.replicas[agent.slot(variable)]) {
                *index = *index * size + usize::from(x);
            }
        }
        for ((utility, worth), &index) in utilities.iter_mut().zip(&mut worths).zip(&indices) {
            let cell = table.cells()[index];
            *utility += cell;
            *worth -= f64::from(sampler::priced(scale.energy(cell), price as f32));
        }
    }
    let mut complete = 0;
    for (_, message) in links.receive(0, &agent.tally.children).await {
        if let Some([their_utilities, their_worths]) = message.tables() {
            add(&mut utilities, their_utilities.cells());
            add(&mut worths, their_worths.cells());
            complete += 1;
        }
    }
    let totals = (complete == agent.tally.children.len()).then_some([utilities, worths]);
    let table = |cells: &Vec<f64>| Table::new([(agent.search.replica, count)], cells.clone());
    let message = Message::Tables(totals.iter().flatten().map(table).collect());
    links.send(0, agent.tally.parent.as_slice(), &message);
    links.advance(1);
    totals
}

/// The replica that each is to become a copy of. A last row names one that beats the best design.
fn select(
    replica: Var,
    [utilities, worths]: &Totals,
    epoch: Epoch,
    to_beat: f64,
    random: &mut Stream,
) -> Rows {
    let [from, to] = epoch.temperatures;
    // At the end of a run, each island becomes its best design.
    let pressure = if epoch.is_last { 1.0 / GREEDY.0 } else { SELECTION * (1.0 / to - 1.0 / from) };
    let mut picks = Vec::with_capacity(worths.len() + 1);
    for island in worths.chunks(ISLAND) {
        let (first, best) = (picks.len(), super::scale::greatest(island));
        let weights: Vec<_> = island.iter().map(|w| libm::exp(pressure * (w - best))).collect();
        // Systematic resampling: evenly spaced marks on the weights laid end to end.
        let spacing = weights.iter().sum::<f64>() / island.len() as f64;
        let (mut mark, mut ancestor) = (random.unit() * spacing, 0);
        for _ in island {
            while mark >= weights[ancestor] && ancestor + 1 < island.len() {
                (mark, ancestor) = (mark - weights[ancestor], ancestor + 1);
            }
            picks.push((first + ancestor) as u16);
            mark += spacing;
        }
    }
    let best = super::scale::greatest(utilities);
    if best > to_beat {
        picks.extend(utilities.iter().position(|&utility| utility == best).map(|at| at as u16));
    }
    Rows::new([(replica, picks.into())], vec![])
}
