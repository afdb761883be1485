//! An agent's side of meeting limits by prices.

use std::sync::Arc;

use sepset_api::{Choices, Exchange, Failure, Findings, Heard, Policy, Progress, Seat};

use super::agent::{Agent, Stop};
use super::anneal::{self, Memory};
use super::{Report, Task, Work};
use crate::answers::add_share;
use crate::methods::round::{Links, Rounds};
use crate::model::{Claim, Decision, Legality, Part};

/// The policy of an agent whose limits are met by prices.
pub struct PricesPolicy {
    agent: Arc<Agent>,
    rounds: Rounds<Memory, Decision>,
    /// The round whose design its choices are.
    chosen: Option<u32>,
}

impl Policy for PricesPolicy {
    type Part = Arc<Part>;
    type Observation = Task;
    type Action = Decision;

    fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        let agent = Arc::new(Agent::new(part, seat)?);
        Ok(Self { agent, rounds: Rounds::new(Memory::default()), chosen: None })
    }

    fn observe(&mut self, task: Task, exchange: &mut Exchange) -> Progress<Decision> {
        self.rounds.memory.designs.retain(|&round, _| task.best == Some(round));
        self.chosen = task.best;
        let (agent, number) = (self.agent.clone(), exchange.moment().step);
        self.rounds.begin(|memory, links| round(agent, memory, links, task, number));
        self.rounds.advance(None, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        self.rounds.advance(Some(heard), exchange)
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.rounds.save())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        self.rounds.restore(saved)
    }

    fn choices(&self) -> Option<Choices> {
        Some(self.rounds.memory.designs.get(&self.chosen?)?.choices(&self.agent.part.variables))
    }

    fn findings(&self) -> Option<Findings> {
        let (_, utilities) = self.agent.evaluate(self.rounds.memory.designs.get(&self.chosen?)?);
        let mut findings = Findings::default();
        add_share(&mut findings, &self.agent.part, utilities);
        Some(findings)
    }

    fn is_slow(&self) -> bool {
        !self.agent.part.quick
    }
}

async fn round(
    agent: Arc<Agent>,
    mut memory: Memory,
    mut links: Links,
    task: Task,
    number: u32,
) -> Result<(Memory, Decision), Failure> {
    let (report, whole) = match work(&agent, &mut memory, &mut links, &task, number).await {
        Ok(report) => (report, true),
        Err(Stop::Lost) => (None, false),
        Err(Stop::Failed(failure)) => return Err(failure),
    };
    // Any other agent's sums are a part of the fleet's, which the coordinator is not told.
    let claim =
        report.filter(|_| agent.ports.parent.is_none()).map_or(Claim::Nothing, Claim::Prices);
    let public = memory.designs.get(&number).map(|design| agent.public(design)).unwrap_or_default();
    let forbids = agent.part.subnet.hard_tables().next().is_some();
    let legality = Legality { forbids, ..Legality::default() };
    Ok((memory, Decision { public, claim, whole, legality }))
}

async fn work(
    agent: &Agent,
    memory: &mut Memory,
    links: &mut Links,
    Task { work, prices, .. }: &Task,
    number: u32,
) -> Result<Option<Report>, Stop> {
    let design = match work {
        Work::Rest => None,
        Work::Measure => return agent.measure(links, prices).await.map(Some),
        Work::Solve => agent.solve(links, agent.priced(prices), 1, |_| None).await?.pop(),
        Work::Anneal(epoch) => {
            let random = &mut agent.random.at(number.into());
            anneal::epoch(agent, memory, links, (epoch, prices), random).await?
        }
    };
    let Some(design) = design else { return Ok(None) };
    let report = agent.score(links, &design).await?;
    memory.designs.insert(number, design);
    Ok(Some(report))
}
