//! An agent's side of a search: it runs each round's work, and keeps the best design.

use std::sync::Arc;

use sepset_api::{
    Choices, Exchange, Failure, Findings, Heard, Policy, Progress, Seat, Var, Variable,
};

use super::agent::{Agent, Finding, Memory, Positions};
use super::routes::slot_of;
use super::schedule::Work;
use super::{Report, Sum, Task, anneal, baselines, prove, tighten};
use crate::answers::add_share;
use crate::methods::round::{Links, Rounds};
use crate::model::{Claim, Decision, Legality, Part};

/// The policy of an agent in any of the search algorithms.
pub struct SearchPolicy {
    agent: Arc<Agent>,
    rounds: Rounds<Memory, Ending>,
    /// The variables that it owns and that some link carries.
    public: Vec<Variable>,
    /// The round whose design its choices are.
    chosen: Option<u32>,
    /// Whether the calls of the present round may be long.
    is_heavy: bool,
    /// Its share of the last round's design, if the world has asked for that.
    share: Option<Sum>,
}

struct Ending {
    finding: Finding,
    total: Option<Sum>,
    whole: bool,
}

impl Policy for SearchPolicy {
    type Part = Arc<Part>;
    type Observation = Task;
    type Action = Decision;

    fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        let search = part.search.clone().ok_or_else(|| Failure::new("its part has no search"))?;
        let agent = Agent::new(part, search, seat)?;
        // An owner is on every route, and a variable that follows another has that one's number.
        let is_public = |variable: &&Variable| {
            let route = slot_of(agent.routes(), variable.id).map(|slot| &agent.routes()[slot]);
            route.is_some_and(|route| route.is_owned() && !route.down.is_empty())
        };
        let mut public: Vec<_> = agent.part.variables.iter().filter(is_public).cloned().collect();
        public.sort_by_key(|variable| variable.id);
        public.dedup_by_key(|variable| variable.id);
        let rounds = Rounds::new(Memory::new(&agent));
        let agent = Arc::new(agent);
        Ok(Self { agent, rounds, public, chosen: None, is_heavy: false, share: None })
    }

    fn observe(&mut self, task: Task, exchange: &mut Exchange) -> Progress<Decision> {
        let number = exchange.moment().round;
        let last = number.checked_sub(1);
        self.rounds.memory.designs.retain(|&round, _| [task.best, last].contains(&Some(round)));
        self.chosen = task.best;
        self.share = last.zip(task.unscored.as_ref()).and_then(|(last, all)| self.score(last, all));
        self.is_heavy = matches!(task.work, Work::Prove(_) | Work::Fuse(_));
        let agent = self.agent.clone();
        self.rounds.begin(|memory, links| work(agent, memory, links, task, number));
        self.advance(None, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        self.advance(Some(heard), exchange)
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.rounds.save())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        self.rounds.restore(saved)
    }

    fn choices(&self) -> Option<Choices> {
        let design = self.rounds.memory.designs.get(&self.chosen?)?;
        let choice = |variable: &Variable| {
            (String::from(&*variable.name), variable.domain.label(self.value(design, variable)))
        };
        Some(self.agent.part.variables.iter().map(choice).collect())
    }

    fn findings(&self) -> Option<Findings> {
        let design = self.rounds.memory.designs.get(&self.chosen?)?;
        let mut findings = self.agent.search.gives_share.then(Findings::default)?;
        add_share(&mut findings, &self.agent.part, self.agent.utilities(design));
        Some(findings)
    }

    /// The call that opens a round may be the one that does its heavy work.
    fn is_slow(&self) -> bool {
        !self.agent.part.quick || !self.rounds.is_under_way() || self.is_heavy
    }
}

impl SearchPolicy {
    fn value(&self, design: &Positions, variable: &Variable) -> i32 {
        let position = slot_of(self.agent.routes(), variable.id).map_or(0, |slot| design[slot]);
        variable.domain.range().start() + i32::from(position)
    }

    /// Its share of a round's design, in which the world has put the owners' values.
    fn score(&mut self, round: u32, public: &[(Var, i32)]) -> Option<Sum> {
        let design = self.rounds.memory.designs.get_mut(&round)?;
        let held = |variable: &&Variable| public.binary_search_by_key(&variable.id, |p| p.0).ok();
        // A variable that follows another comes after it, and must not be mistaken for it.
        for variable in self.agent.part.variables.iter().rev() {
            if let Some(place) = held(&variable) {
                let position = public[place].1.abs_diff(*variable.domain.range().start());
                design[slot_of(self.agent.routes(), variable.id)?] = position as u16;
            }
        }
        Some(Sum::of(self.agent.utilities(design)))
    }

    fn advance(&mut self, heard: Option<Heard>, exchange: &mut Exchange) -> Progress<Decision> {
        let number = exchange.moment().round;
        let next = self.rounds.advance(heard, exchange)?;
        Ok(next.map(|ending| self.decide(ending, number)))
    }

    fn decide(&mut self, ending: Ending, round: u32) -> Decision {
        let Ending { finding, total, whole } = ending;
        let mut public = vec![];
        if let Some(design) = finding.design {
            public.extend(self.public.iter().map(|own| (own.id, self.value(&design, own))));
            self.rounds.memory.designs.insert(round, design);
        }
        // The world will take this design, and the run may be stopped before it can say so.
        if finding.is_agreed && whole {
            self.chosen = Some(round);
        }
        let forbids = self.agent.tables.iter().any(|table| table.cell_kinds().illegal);
        let claim = Claim::Search(Report { total, bound: finding.bound, share: self.share });
        let legality = Legality { forbids, ..Legality::default() };
        Decision { public, claim, whole, legality }
    }
}

async fn work(
    agent: Arc<Agent>,
    mut memory: Memory,
    mut links: Links,
    task: Task,
    round: u32,
) -> Result<(Memory, Ending), Failure> {
    let (links, random) = (&mut links, &mut agent.random.at(round.into()));
    let finding = match task.work {
        Work::Rest => Finding::default(),
        Work::Anneal(epoch) => {
            anneal::epoch(&agent, &mut memory, links, epoch, task.to_beat, random).await
        }
        Work::Tighten(sweeps) => tighten::tighten(&agent, &mut memory, links, sweeps).await,
        Work::Prove(pass) => prove::prove(&agent, &memory, links, pass, task.to_beat).await?,
        Work::Fuse(pass) => prove::fuse(&agent, &memory, links, pass, &task).await?,
        Work::Dsa | Work::Mgm | Work::MaxSum => {
            baselines::cycle(&agent, &mut memory, links, task.work, round, random).await
        }
    };
    let total = match &finding.design {
        Some(design) if finding.is_agreed => {
            agent.add_up(links, agent.utilities(design).collect()).await
        }
        _ => None,
    };
    Ok((memory, Ending { finding, total, whole: links.whole }))
}
