//! The coordinator's side of meeting limits by prices: it sets them, and keeps the best design.

use std::sync::Arc;

use sepset_api::{AgentId, Failure, Number, Status, Var, Verdict, World};
use serde_json::{Map, Value};

use super::dual::Dual;
use super::{Bounds, Epoch, PricesRules, Report, Scales, Task, Work};
use crate::model::{Claim, Decision, Rules};

/// The rounds that look for prices, and those of a run of annealing unless the user says otherwise.
const SOLVES: u32 = 200;
const EPOCHS: u32 = 40;

/// How many rounds are done again, in a whole run, because a fault spoilt them.
const RETRIES: u32 = 20;

/// The temperature at the start of a run and at its end, as a share of what one choice can pay.
const TEMPERATURES: [f64; 2] = [0.02, 0.005];

/// The first penalty on an overload, as a share of a usual price.
const PENALTY: f64 = 0.1;

/// What rounding may have taken from a bound, as a share of the numbers that went into it.
const ROUNDING: f64 = 1e-13;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Measuring the problem, before there are prices.
    Opening,
    /// So many solves are done.
    Solving(u32),
    /// Measuring it at the best prices.
    Measuring,
    /// So many epochs are done, of a run of so many.
    Annealing(u32, u32),
    Resting,
    Over,
}

#[derive(Clone)]
struct Design {
    round: u32,
    public: Vec<(Var, i32)>,
    uses: Vec<f64>,
    utility: [f64; 2],
}

/// Prices as a world, with one round in each step.
pub struct PricesWorld {
    rules: Arc<Rules>,
    effort: PricesRules,
    bounds: Vec<Bounds>,
    stage: Stage,
    round: u32,
    retries: u32,
    is_degraded: bool,
    /// Whether the agents' replicas may disagree, or are yet to be drawn.
    needs_replicas: bool,
    scales: Scales,
    dual: Dual,
    best: Option<Design>,
    /// The best design whose private choices the agents have written out.
    written: Option<Design>,
    /// Whether the best design is proved optimal.
    is_proved: bool,
    /// Set once it is proved that no design is legal.
    infeasible: Option<Verdict>,
    /// Each step in which the best value or the bound changed, with both, in the user's sign.
    progress: Vec<(u32, Option<f64>, f64)>,
}

impl World for PricesWorld {
    type Rules = Arc<Rules>;
    type Observation = Task;
    type Action = Decision;

    fn new(rules: Arc<Rules>, _seed: u64) -> Result<Self, Failure> {
        let effort =
            rules.prices.clone().ok_or_else(|| Failure::new("the rules have no prices"))?;
        let bounds = Bounds::of(&rules.limits);
        Ok(Self {
            dual: Dual::new(bounds.clone()),
            rules,
            effort,
            bounds,
            stage: Stage::Opening,
            round: 0,
            retries: RETRIES,
            is_degraded: false,
            needs_replicas: true,
            scales: Scales::default(),
            best: None,
            written: None,
            is_proved: false,
            infeasible: None,
            progress: vec![],
        })
    }

    fn steps(&self) -> u32 {
        match self.effort.endless {
            true => u32::MAX,
            false => SOLVES + self.effort.rounds.unwrap_or(EPOCHS) + 3 + (RETRIES - self.retries),
        }
    }

    fn is_over(&self) -> bool {
        self.stage == Stage::Over
    }

    fn observe(&self, _agent: AgentId) -> Task {
        let (work, prices) = match self.stage {
            Stage::Opening | Stage::Measuring => (Work::Measure, &self.dual.best),
            Stage::Solving(_) => (Work::Solve, &self.dual.prices),
            Stage::Annealing(done, all) => (Work::Anneal(self.epoch(done, all)), &self.dual.best),
            Stage::Resting | Stage::Over => (Work::Rest, &self.dual.best),
        };
        Task { work, prices: prices.clone(), best: self.best.as_ref().map(|best| best.round) }
    }

    fn degraded(&mut self) {
        self.is_degraded = true;
    }

    /// Returns the best value so far, or zero for want of a legal design.
    fn act(&mut self, actions: &[Option<Decision>], _rewards: &mut [f64]) -> Result<f64, Failure> {
        let decisions =
            actions.iter().map(|action| action.as_ref().filter(|decision| decision.whole));
        let is_degraded = std::mem::take(&mut self.is_degraded);
        let decisions = decisions.collect::<Option<Vec<_>>>().filter(|_| !is_degraded);
        match decisions {
            Some(decisions) => {
                self.written.clone_from(&self.best);
                self.take(&decisions)?;
                self.needs_replicas &= !matches!(self.stage, Stage::Annealing(..));
                self.move_on();
            }
            None if self.retries > 0 => {
                (self.retries, self.needs_replicas) = (self.retries - 1, true)
            }
            None => self.stage = Stage::Over,
        }
        let (value, bound) = (self.value(&self.best), self.rules.in_users_sign(&[self.bound()]));
        if bound.is_finite()
            && self.progress.last().is_none_or(|last| (last.1, last.2) != (value, bound))
        {
            self.progress.push((self.round, value, bound));
        }
        self.round += 1;
        Ok(value.unwrap_or(0.0))
    }

    fn verdict(&self, _history: &[f64], whole: bool) -> Verdict {
        match whole || !self.effort.between_parties {
            true => self.interrupted(),
            false => Verdict::new(Status::Incomplete, None),
        }
    }

    fn interrupted(&self) -> Verdict {
        if let Some(verdict) = &self.infeasible {
            return verdict.clone();
        }
        let (rules, bound) = (&self.rules, self.rules.in_users_sign(&[self.bound()]));
        let verdict = match self.written.as_ref().zip(self.value(&self.written)) {
            None if !bound.is_finite() => return Verdict::new(Status::Incomplete, None),
            None => Rules::missed(bound).with("limits", self.limits(None)),
            Some((design, value)) => {
                let is_best = self.best.as_ref().is_some_and(|best| best.round == design.round);
                let bound = (!(self.is_proved && is_best)).then_some(bound);
                let verdict = rules.design(value, bound, design.public.iter().copied());
                verdict.with("limits", self.limits(Some(&design.uses)))
            }
        };
        verdict.with("progress", &self.progress)
    }

    fn status(&self) -> Option<String> {
        let &(_, value, bound) = self.progress.last()?;
        let best =
            value.map_or("no legal design yet".into(), |value| format!("best {}", Number(value)));
        Some(format!("{best}, bound {bound:.6}"))
    }
}

impl PricesWorld {
    fn epoch(&self, done: u32, all: u32) -> Epoch {
        let Scales { worst, ideal, payments, choosers, .. } = self.scales;
        // Where nothing has a price, the utilities give the scale.
        let spread = [payments, (ideal - worst) / 10.0].into_iter().find(|&spread| spread > 0.0);
        let (spread, units) = (spread.unwrap_or(1.0), self.dual.units());
        let at_stake: f64 =
            self.dual.best.iter().zip(units).map(|(price, unit)| price.abs() * unit).sum();
        let penalty = |unit| PENALTY * at_stake.max(spread) / (unit * units.len() as f64);
        let [hot, cold] = TEMPERATURES;
        let share = hot * libm::pow(cold / hot, f64::from(done) / f64::from(all));
        Epoch {
            temperature: share * spread / choosers.max(1.0),
            penalties: self.needs_replicas.then(|| units.iter().map(penalty).collect()),
            to_beat: self.best.as_ref().map(|best| best.utility[0]),
        }
    }

    /// Takes in a round from which nothing was missing.
    fn take(&mut self, decisions: &[&Decision]) -> Result<(), Failure> {
        let report = decisions.iter().find_map(|decision| match &decision.claim {
            Claim::Prices(report) => Some(report),
            _ => None,
        });
        let conflict = |rules: &Rules| {
            rules.conflict((0..decisions.len()).filter(|&agent| decisions[agent].legality.forbids))
        };
        match report {
            None => {}
            Some(Report::Scales(scales)) if scales.ranges.len() == self.bounds.len() => {
                self.dual.set_scales(scales);
                self.scales = scales.clone();
            }
            Some(Report::Design(_, [f64::NEG_INFINITY, _])) => {
                self.infeasible =
                    matches!(self.stage, Stage::Solving(_)).then(|| conflict(&self.rules));
            }
            Some(Report::Design(uses, utility)) if uses.len() == self.bounds.len() => {
                let is_legal =
                    self.bounds.iter().zip(uses).all(|(bounds, &used)| bounds.admits(used));
                if is_legal && self.best.as_ref().is_none_or(|best| *utility > best.utility) {
                    let mut public: Vec<_> =
                        decisions.iter().flat_map(|d| d.public.clone()).collect();
                    public.sort_unstable();
                    let (uses, utility) = (uses.clone(), *utility);
                    self.best = Some(Design { round: self.round, public, uses, utility });
                }
                if let Stage::Solving(_) = self.stage {
                    // A legal design that leaves nothing of value unused is worth its own bound.
                    let is_tight = self.dual.step(uses, utility[0]) == utility[0];
                    self.is_proved =
                        is_legal && is_tight && self.rounding() <= 1e-9 * utility[0].abs().max(1.0);
                }
                if self.best.is_none() && self.bound() < self.scales.worst {
                    self.infeasible = Some(conflict(&self.rules).with("limits", self.limits(None)));
                } else if !self.rules.beats_cutoff(&[self.bound()]) {
                    self.infeasible = Some(self.rules.cut_off());
                }
            }
            Some(_) => return Err(Failure::new("the root's sums are not those of the limits")),
        }
        Ok(())
    }

    fn move_on(&mut self) {
        let PricesRules { rounds, endless, .. } = self.effort;
        self.stage = match self.stage {
            Stage::Resting | Stage::Over => Stage::Over,
            _ if self.infeasible.is_some() => Stage::Over,
            _ if self.is_proved => Stage::Resting,
            Stage::Opening => Stage::Solving(0),
            Stage::Solving(done) if done + 1 < SOLVES => Stage::Solving(done + 1),
            Stage::Solving(_) => Stage::Measuring,
            Stage::Measuring => Stage::Annealing(0, rounds.unwrap_or(EPOCHS)),
            Stage::Annealing(done, all) if done + 1 < all => Stage::Annealing(done + 1, all),
            Stage::Annealing(_, all) if endless => {
                self.needs_replicas = true;
                Stage::Annealing(0, all.saturating_mul(2))
            }
            Stage::Annealing(..) => Stage::Resting,
        };
    }

    /// How much rounding may have taken from the bound.
    fn rounding(&self) -> f64 {
        let Scales { worst, ideal, .. } = self.scales;
        let size = |((price, unit), bounds): ((&f64, &f64), &Bounds)| match *price {
            0.0 => 0.0,
            ..0.0 => -price * (unit + bounds.min.abs()),
            _ => price * (unit + bounds.max.abs()),
        };
        let paid: f64 =
            self.dual.best.iter().zip(self.dual.units()).zip(&self.bounds).map(size).sum();
        ROUNDING * (worst.abs() + ideal.abs() + paid)
    }

    /// A utility that no legal design exceeds.
    fn bound(&self) -> f64 {
        let reached = self.best.as_ref().map_or(f64::NEG_INFINITY, |best| best.utility[0]);
        if self.is_proved { reached } else { reached.max(self.dual.bound + self.rounding()) }
    }

    fn value(&self, design: &Option<Design>) -> Option<f64> {
        let utility = &design.as_ref()?.utility;
        self.rules.beats_cutoff(utility).then(|| self.rules.in_users_sign(utility))
    }

    /// Each limit with its prices, and what a design uses of it.
    fn limits(&self, uses: Option<&[f64]>) -> Map<String, Value> {
        let (mut all, mut first) = (Map::new(), 0);
        for limit in &self.rules.limits {
            let entries = first..first + limit.size;
            let used = uses.map(|uses| ("used", &uses[entries.clone()]));
            let keys: Vec<_> =
                used.into_iter().chain([("price", &self.dual.best[entries])]).collect();
            all.insert(limit.name.clone(), limit.report(&keys));
            first += limit.size;
        }
        all
    }
}
