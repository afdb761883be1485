//! The coordinator's side of a search: it hands out work, and keeps the best design and bound.

use std::sync::Arc;

use sepset_api::{AgentId, Failure, Number, Var, Verdict, World};

use super::schedule::Work;
use super::{Report, SearchRules, Sum, Task};
use crate::model::{Claim, Decision, Rules};

/// How many rounds of bounds and proofs are done again, in a whole run, because a fault spoilt them.
const RETRIES: u32 = 3;

/// How many passes can follow a promising one, in a whole run.
const DEEPER_PASSES: u32 = 3;

/// The rounds that score the last design, and tell the agents whether it won.
const CLOSING_ROUNDS: u32 = 2;

/// A search as a world, with one round in each step.
pub struct SearchWorld {
    rules: Arc<Rules>,
    search: Arc<SearchRules>,
    schedule: Box<dyn Iterator<Item = Work> + Send>,
    /// That of the upcoming round. None once the search is over.
    work: Option<Work>,
    steps: u32,
    retries: u32,
    deeper_passes: u32,
    is_degraded: bool,
    /// Parts of the problem that share nothing are searched side by side.
    trees: Vec<Tree>,
    tree_of: Vec<usize>,
    /// Whether each agent has said that it has constraints.
    forbids: Vec<bool>,
    round: u32,
    /// Each round in which the best value or the bound changed, with both in the user's sign.
    progress: Vec<(u32, Option<f64>, f64)>,
}

struct Tree {
    /// Its agents, the root first.
    agents: Vec<AgentId>,
    /// The sum of its tables' best cells, from which relative utilities are measured.
    ideal: Sum,
    best: Option<(Design, Sum)>,
    /// The best design whose private choices the agents have written out.
    written: Option<(Design, Sum)>,
    /// The last round's design, if the fleet did not add it up.
    unscored: Option<Design>,
    /// A relative utility that no design exceeds.
    bound: f64,
}

#[derive(Clone)]
struct Design {
    round: u32,
    /// In the order of the variables' numbers.
    public: Arc<[(Var, i32)]>,
}

impl World for SearchWorld {
    type Rules = Arc<Rules>;
    type Observation = Task;
    type Action = Decision;

    fn new(rules: Arc<Rules>, _seed: u64) -> Result<Self, Failure> {
        let search =
            rules.search.clone().ok_or_else(|| Failure::new("the rules have no search"))?;
        let children = rules.children()?;
        let roots = (0..children.len()).filter(|&agent| rules.agents[agent].1.is_none());
        let (mut trees, mut tree_of) = (vec![], vec![0; children.len()]);
        for (root, &ideal) in roots.zip(&search.ideals) {
            let (mut agents, mut next) = (vec![root], 0);
            while let Some(&agent) = agents.get(next) {
                agents.extend(&children[agent]);
                (tree_of[agent], next) = (trees.len(), next + 1);
            }
            trees.push(Tree {
                agents,
                ideal,
                best: None,
                written: None,
                unscored: None,
                bound: 0.0,
            });
        }
        let mut schedule = search.effort.schedule();
        Ok(Self {
            work: schedule.next(),
            schedule,
            steps: search
                .effort
                .length()
                .map_or(u32::MAX, |steps| steps + RETRIES + DEEPER_PASSES + CLOSING_ROUNDS),
            retries: RETRIES,
            deeper_passes: DEEPER_PASSES,
            is_degraded: false,
            forbids: vec![false; tree_of.len()],
            trees,
            tree_of,
            round: 0,
            progress: vec![],
            rules,
            search,
        })
    }

    fn steps(&self) -> u32 {
        self.steps
    }

    fn is_over(&self) -> bool {
        self.work.is_none()
    }

    fn observe(&self, agent: AgentId) -> Task {
        let tree = &self.trees[self.tree_of[agent]];
        let held = |design: &Design| {
            let find = |id| design.public.binary_search_by_key(id, |&(id, _)| id).ok();
            self.search.held[agent].iter().filter_map(find).map(|at| design.public[at]).collect()
        };
        Task {
            work: self.work_of(tree),
            best: tree.best.as_ref().map(|(design, _)| design.round),
            to_beat: self.search.rounding.to_beat(tree.relative_best()),
            unscored: tree.unscored.as_ref().map(held),
        }
    }

    fn degraded(&mut self) {
        self.is_degraded = true;
    }

    /// Returns the best value so far, or zero for want of a legal design.
    fn act(&mut self, actions: &[Option<Decision>], _rewards: &mut [f64]) -> Result<f64, Failure> {
        let round = self.round;
        self.round += 1;
        let is_whole = !std::mem::take(&mut self.is_degraded)
            && actions.iter().all(|action| action.as_ref().is_some_and(|decision| decision.whole));
        for (forbids, action) in self.forbids.iter_mut().zip(actions) {
            *forbids |= action.as_ref().is_some_and(|decision| decision.legality.forbids);
        }
        let gap_before = self.gap();
        for number in 0..self.trees.len() {
            let work = self.work_of(&self.trees[number]);
            self.trees[number].take(actions, (round, work), is_whole, &self.search);
        }
        self.work = self.next_work(is_whole, gap_before);
        let value = self.value(|tree| &tree.best);
        let bound = self.rules.in_users_sign(&self.bound_terms());
        if self.progress.last().is_none_or(|last| (last.1, last.2) != (value, bound)) {
            self.progress.push((round, value, bound));
        }
        Ok(value.unwrap_or(0.0))
    }

    fn verdict(&self, _history: &[f64], _whole: bool) -> Verdict {
        self.interrupted()
    }

    fn interrupted(&self) -> Verdict {
        if let Some(tree) = self.trees.iter().find(|tree| tree.bound == f64::NEG_INFINITY) {
            return self.rules.conflict(tree.agents.iter().copied().filter(|&a| self.forbids[a]));
        }
        if self.is_cut_off() {
            return self.rules.cut_off();
        }
        let pick: fn(&Tree) -> &Option<(Design, Sum)> =
            if self.search.has_private { |tree| &tree.written } else { |tree| &tree.best };
        let bound = self.rules.in_users_sign(&self.bound_terms());
        let Some(value) = self.value(pick) else {
            return Rules::missed(bound).with("progress", &self.progress);
        };
        let is_best = |tree: &Tree| pick(tree).iter().zip(&tree.best).all(|(a, b)| a.1 == b.1);
        let is_optimal = self.trees.iter().all(|tree| self.is_settled(tree) && is_best(tree));
        let designs = self.trees.iter().flat_map(pick);
        let mut public: Vec<_> = designs.flat_map(|(design, _)| design.public.to_vec()).collect();
        public.sort_unstable();
        self.rules
            .design(value, (!is_optimal).then_some(bound), public)
            .with("progress", &self.progress)
    }

    fn status(&self) -> Option<String> {
        let &(_, value, bound) = self.progress.last()?;
        let Some(value) = value else { return Some("no legal design yet".into()) };
        let gap = (value - bound).abs() / value.abs().max(bound.abs()).max(f64::MIN_POSITIVE);
        Some(format!("best {}, gap {:.2}%", Number(value), 100.0 * gap))
    }
}

impl SearchWorld {
    fn is_settled(&self, tree: &Tree) -> bool {
        tree.best.is_some() && self.search.rounding.proves(tree.bound, tree.relative_best())
    }

    fn work_of(&self, tree: &Tree) -> Work {
        self.work.filter(|_| !self.is_settled(tree)).unwrap_or(Work::Rest)
    }

    /// How far the bounds are above the best designs.
    fn gap(&self) -> f64 {
        self.trees.iter().map(|tree| tree.bound - tree.relative_best()).sum()
    }

    fn next_work(&mut self, was_whole: bool, gap_before: f64) -> Option<Work> {
        let last = self.work?;
        if self.is_cut_off() || self.trees.iter().any(|tree| tree.bound == f64::NEG_INFINITY) {
            return None;
        }
        if !self.trees.iter().all(|tree| self.is_settled(tree)) {
            if !was_whole && self.retries > 0 && matches!(last, Work::Tighten(_) | Work::Prove(_)) {
                self.retries -= 1;
                return Some(last);
            }
            if let (Work::Prove(pass), Some(passes)) = (last, self.search.effort.passes)
                && self.deeper_passes > 0
                && let Some(deeper) = passes.deeper(pass, [gap_before, self.gap()])
            {
                self.deeper_passes -= 1;
                return Some(Work::Prove(deeper));
            }
            if let Some(work) = self.schedule.next() {
                return Some(work);
            }
        }
        // The last design may have to be scored, and the agents to be told whether it won.
        let is_behind = |tree: &Tree| {
            let [best, written] =
                [&tree.best, &tree.written].map(|x| x.as_ref().map(|x| x.0.round));
            tree.unscored.is_some() || best != written
        };
        (last != Work::Rest || self.trees.iter().any(is_behind)).then_some(Work::Rest)
    }

    /// Terms whose sum no design's utility exceeds.
    fn bound_terms(&self) -> Vec<f64> {
        let terms = |tree: &Tree| match tree.best {
            Some((_, Sum([high, low]))) if self.is_settled(tree) => [high, low, 0.0],
            _ => [tree.ideal.0[0], tree.ideal.0[1], tree.bound],
        };
        self.trees.iter().flat_map(terms).collect()
    }

    fn is_cut_off(&self) -> bool {
        !self.rules.beats_cutoff(&self.bound_terms())
    }

    /// The value of one design from each tree, if all have one and together they beat the cutoff.
    fn value(&self, pick: fn(&Tree) -> &Option<(Design, Sum)>) -> Option<f64> {
        let sums = self.trees.iter().map(|tree| pick(tree).as_ref().map(|(_, sum)| sum.0));
        let terms = sums.collect::<Option<Vec<_>>>()?.concat();
        self.rules.beats_cutoff(&terms).then(|| self.rules.in_users_sign(&terms))
    }
}

impl Tree {
    fn relative_best(&self) -> f64 {
        self.best.as_ref().map_or(f64::NEG_INFINITY, |(_, sum)| sum.minus(self.ideal))
    }

    /// Takes in one round. Totals and bounds count only if nothing at all was missing from it.
    fn take(
        &mut self,
        actions: &[Option<Decision>],
        (round, work): (u32, Work),
        is_whole: bool,
        search: &SearchRules,
    ) {
        self.written.clone_from(&self.best);
        let unscored = self.unscored.take();
        let report = |&agent: &AgentId| match actions[agent].as_ref()? {
            Decision { public, claim: Claim::Search(report), .. } => Some((public, report)),
            _ => None,
        };
        let Some((public, reports)): Option<(Vec<_>, Vec<&Report>)> =
            self.agents.iter().map(report).collect()
        else {
            return;
        };
        // A share takes no message from a peer, so no fault can make it false.
        let shares: Option<Vec<_>> = reports.iter().map(|report| Some(report.share?.0)).collect();
        if let Some((design, shares)) = unscored.zip(shares) {
            self.offer(design, Sum::of(shares.concat().into_iter()));
        }
        let mut public: Vec<_> = public.into_iter().flatten().copied().collect();
        public.sort_unstable();
        let design = Design { round, public: public.into() };
        match reports[0].total.filter(|_| is_whole) {
            Some(total) if self.offer(design.clone(), total) => self.written.clone_from(&self.best),
            Some(_) => {}
            // A whole epoch of annealing that reports no total has nothing better.
            None if is_whole && matches!(work, Work::Anneal(_)) => {}
            None => self.unscored = work.proposes().then_some(design),
        }
        let bound = reports.iter().filter_map(|report| report.bound).reduce(f64::max);
        if let Some(bound) = bound.filter(|_| is_whole) {
            self.bound = self.bound.min(search.rounding.loosen(bound));
        }
        // Rounding must not put the bound on the wrong side of a design that reaches it.
        self.bound = self.bound.max(self.relative_best());
    }

    /// Keeps a design if it is legal and the best so far, and says whether it was.
    fn offer(&mut self, design: Design, total: Sum) -> bool {
        let is_best =
            total.0[0].is_finite() && self.best.as_ref().is_none_or(|best| total > best.1);
        if is_best {
            self.best = Some((design, total));
        }
        is_best
    }
}
