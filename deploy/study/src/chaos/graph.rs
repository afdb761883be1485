//! Holds a fleet whose links form any graph to its promise: while the live links join everybody,
//! the plan is the fault-free optimum.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use sepset_link::event::{EventKind, LinkChange, WorldEvent};
use sepset_model::{AgentId, Choices, Outcome, Party, SpanningForest, Status, Topology};

use super::{Promise, Violation};

/// A link's ends, the lower first.
pub type Ends = [AgentId; 2];

pub fn ends([a, b]: [AgentId; 2]) -> Ends {
    [a.min(b), a.max(b)]
}

/// How many parts these links leave a fleet in.
pub fn parts(agents: usize, links: impl Iterator<Item = Ends>) -> usize {
    SpanningForest::heaviest(agents, &links.map(|link| (link, 0)).collect::<Vec<_>>()).trees()
}

/// Whether two sums differ by no more than the order of their terms explains.
pub fn is_close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() < 1e-9 * a.abs().min(b.abs()).max(1.0)
}

/// What one agent decided in a round.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub action: Option<Vec<u8>>,
    pub choices: Option<Choices>,
    /// What its own tables give for the plan.
    pub value: Option<f64>,
}

/// A round that was played on a spanning forest.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    step: u32,
    /// The links that the world did not allow, and those that faults were announced to have taken.
    blocked: BTreeSet<Ends>,
    announced: BTreeSet<Ends>,
    parents: Vec<Option<AgentId>>,
    decisions: BTreeMap<AgentId, Decision>,
}

impl Plan {
    /// The links of its forest.
    pub fn links(&self) -> impl Iterator<Item = Ends> {
        let parents = self.parents.iter().enumerate();
        parents.filter_map(|(child, parent)| Some(ends([(*parent)?, child])))
    }

    /// The sum of all agents' tables, if they plan by collect and distribute.
    fn value(&self) -> Option<f64> {
        self.decisions.values().filter_map(|decision| decision.value).reduce(|a, b| a + b)
    }

    fn actions(&self) -> impl Iterator<Item = &Option<Vec<u8>>> {
        self.decisions.values().map(|decision| &decision.action)
    }
}

/// One end's view of a link that has been cut unannounced.
#[derive(Default)]
struct Interruption {
    is_cut: bool,
    is_silent: bool,
    /// The steps in which it was either.
    spells: Vec<RangeInclusive<u32>>,
}

/// The forests of one run, and the links that they had to do without.
pub struct GraphChecker<'a> {
    topology: &'a Topology,
    /// The round that is open, and the links that have been announced as down for the next.
    open: Option<Plan>,
    next: Plan,
    pub plans: Vec<Plan>,
    /// By near and far end.
    interruptions: BTreeMap<[AgentId; 2], Interruption>,
    /// The steps in which an agent gave up on a link that had been cut.
    given_up: BTreeSet<u32>,
    /// Whether policies also use links outside their trees, and so may miss any.
    off_tree: bool,
}

impl<'a> GraphChecker<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let (open, next, plans, interruptions, given_up) = Default::default();
        Self { topology, open, next, plans, interruptions, given_up, off_tree: false }
    }

    pub fn take(&mut self, party: Party, step: u32, event: &EventKind) {
        match (party, event) {
            (_, EventKind::World(_, WorldEvent::LinksDown { by_world, by_faults })) => {
                self.next.blocked = by_world.iter().copied().map(ends).collect();
                self.next.announced = by_faults.iter().copied().map(ends).collect();
            }
            (_, EventKind::Tree { moment, parents, .. }) => {
                let (step, parents) = (moment.step, parents.clone());
                self.open = Some(Plan { step, parents, ..std::mem::take(&mut self.next) });
            }
            (_, EventKind::OffTree) => self.off_tree = true,
            (Party::Agent(near), &EventKind::Link(Party::Agent(far), change)) => {
                self.change_link([near, far], step, change)
            }
            _ => {}
        }
    }

    fn change_link(&mut self, [near, far]: [AgentId; 2], step: u32, change: LinkChange) {
        let was_cut = |way| self.interruptions.contains_key(&way);
        // To give up on a link that nothing has cut excuses nothing.
        if change != LinkChange::Cut && !was_cut([near, far]) && !was_cut([far, near]) {
            return;
        }
        let link = self.interruptions.entry([near, far]).or_default();
        let was_down = link.is_cut || link.is_silent;
        match change {
            LinkChange::Cut | LinkChange::Healed => link.is_cut = change == LinkChange::Cut,
            LinkChange::Silent | LinkChange::Back => link.is_silent = change == LinkChange::Silent,
            _ => {}
        }
        match (was_down, link.is_cut || link.is_silent, link.spells.last_mut()) {
            (false, true, _) => link.spells.push(step..=u32::MAX),
            (true, false, Some(spell)) => *spell = *spell.start()..=step,
            _ => {}
        }
        if change == LinkChange::Silent {
            self.given_up.insert(step);
        }
    }

    /// Whether the open round has a forest.
    pub fn has_forest(&self) -> bool {
        self.open.is_some()
    }

    /// Notes that the open round has been played with these decisions.
    pub fn play(&mut self, decisions: impl Iterator<Item = (AgentId, Decision)>) {
        if let Some(open) = &self.open {
            self.plans.push(Plan { decisions: decisions.collect(), ..open.clone() });
        }
    }

    /// Whether these choices are among those of the last plan in which every agent took part.
    pub fn has_chosen(&self, choices: &Choices) -> bool {
        let last =
            self.plans.iter().rfind(|plan| plan.decisions.len() == self.topology.agents.len());
        let decisions = last.into_iter().flat_map(|plan| plan.decisions.values());
        let chosen: BTreeSet<_> = decisions.flat_map(|own| own.choices.iter().flatten()).collect();
        choices.iter().all(|choice| chosen.contains(choice))
    }

    /// Compares each whole round with the fault-free one, until the two runs part.
    ///
    /// Another tree may choose another plan of the same value. It returns the step in which one
    /// did, since the runs have nothing to compare from then on.
    pub fn compare(
        &self,
        outcome: &Outcome,
        (truth, true_plans): (&Outcome, &[Plan]),
    ) -> Result<Option<u32>, Violation> {
        let whole = outcome.degraded.first().map_or(outcome.history.len(), |&step| step as usize);
        let is_whole = |plan: &&Plan| (plan.step as usize) < whole;
        for (plan, best) in self.plans.iter().take_while(is_whole).zip(true_plans) {
            let other_tree = plan.parents != best.parents;
            if other_tree && [outcome, truth].iter().any(|run| is_approximate(run, plan.step)) {
                return Ok(Some(plan.step));
            }
            let values = plan.value().zip(best.value());
            if let Some((value, best)) = values.filter(|&(value, best)| !is_close(value, best)) {
                return Err(Promise::Optimal.broken(format_args!(
                    "the plan of step {} is worth {value}, and the best {best}",
                    plan.step
                )));
            }
            let is_last = true_plans.len() == 1;
            if is_last || !plan.actions().eq(best.actions()) {
                return Ok((other_tree && (is_last || values.is_some())).then_some(plan.step));
            }
        }
        Ok(None)
    }

    /// Whether the links that were up and heard from in a round join all whom the world allows.
    fn joins_everybody(&self, plan: &Plan) -> bool {
        // The coordinator hears of a link in the report on a turn, which may span two steps.
        let near = |spell: &RangeInclusive<u32>| {
            *spell.start() <= plan.step + 1 && plan.step <= spell.end().saturating_add(2)
        };
        let interrupted =
            |way| self.interruptions.get(&way).is_some_and(|link| link.spells.iter().any(near));
        let is_live = |&[a, b]: &Ends| {
            !plan.announced.contains(&[a, b]) && !interrupted([a, b]) && !interrupted([b, a])
        };
        let links = self.topology.links.iter().map(|link| ends(link.ends));
        let allowed = links.filter(|link| !plan.blocked.contains(link));
        let agents = self.topology.agents.len();
        parts(agents, allowed.clone().filter(is_live)) == parts(agents, allowed)
    }

    /// Checks that no step was degraded for want of a link that others could stand in for.
    ///
    /// The caller has seen to it that the run's other faults cost nothing.
    pub fn check_healing(&self, outcome: &Outcome, one_step: bool) -> Result<(), Violation> {
        let is_excused = |plan: &Plan| {
            // A link that falls silent spoils the turn that finds it out, with its feedback on the
            // step before, and the forest that was chosen meanwhile. One decision is tried again.
            let around = plan.step.saturating_sub(1)..=plan.step + 1;
            let found_out = !one_step && self.given_up.range(around).next().is_some();
            let has_no_legal_plan = !one_step && plan.value() == Some(f64::NEG_INFINITY);
            self.off_tree || found_out || has_no_legal_plan || !self.joins_everybody(plan)
        };
        for plans in self.plans.chunk_by(|a, b| a.step == b.step) {
            let step = plans[0].step;
            let is_unanswered = one_step
                && outcome.verdict.status == Status::Incomplete
                && !is_approximate(outcome, step);
            if (is_unanswered || outcome.degraded.contains(&step)) && !plans.iter().any(is_excused)
            {
                return Err(Promise::Optimal.broken(format_args!("step {step} had no whole plan")));
            }
        }
        Ok(())
    }
}

fn is_approximate(outcome: &Outcome, step: u32) -> bool {
    let steps = outcome.verdict.detail.get("approximate").and_then(|steps| steps.as_array());
    steps.is_some_and(|steps| steps.contains(&step.into()))
}
