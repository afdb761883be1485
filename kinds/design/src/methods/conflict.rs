//! Narrowing a conflict down, once a solve has found that no design is legal.
//!
//! Each further step is a *trial*: the same solve without utilities, and with only some agents'
//! constraints. Whoever can be left out, with still no legal design, is spared. The same is then
//! done with the single constraints of those who remain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sepset_api::{AgentId, Failure, Findings, Status, Table, Verdict, World};
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use super::MethodWorld;
use super::analysis::Questions;
use crate::model::{Claim, Decision, Part, Rules, Subnet};

/// After so many trials, the conflict is given as it stands.
const MOST_TRIALS: u32 = 4096;

/// What an agent is told in a trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The numbers of its constraints that count, or `None` if all do.
    counted: Option<Vec<usize>>,
    with_limit: bool,
    /// Whether these are the constraints of the conflict. Nothing is solved then.
    pub is_last: bool,
}

impl Trial {
    fn counts(&self, constraint: usize) -> bool {
        self.counted.as_ref().is_none_or(|counted| counted.contains(&constraint))
    }

    /// The part that the agent solves in this trial.
    pub fn part(&self, whole: &Part) -> Part {
        let legality = |table: &Table| {
            let cells = table.cells().iter().map(|&cell| if cell.is_finite() { 0.0 } else { cell });
            Table::new(table.axes(), cells.collect())
        };
        let Subnet { name, design, uses, constraints, fixed, .. } = &whole.subnet;
        let counted = whole.subnet.hard_tables().enumerate().filter(|&(i, _)| self.counts(i));
        let fixes = constraints[constraints.len() - fixed..].iter().cloned();
        let subnet = Subnet {
            constraints: counted.map(|(_, (_, table))| legality(table)).chain(fixes).collect(),
            uses: if self.with_limit { uses.clone() } else { vec![] },
            ..Subnet::holding(name.clone(), design.clone())
        };
        let mut part = Part { subnet, prices: None, pruning: None, ..whole.clone() };
        if let Some(analysis) = part.analysis.as_mut().map(Arc::make_mut) {
            analysis.questions = Questions::default();
            analysis.limit.take_if(|_| !self.with_limit);
        }
        part
    }

    /// The agent's own constraints in the conflict, in words, if this is the last step.
    pub fn findings(&self, part: &Part) -> Findings {
        let counted = part.subnet.hard_tables().enumerate().filter(|&(i, _)| self.counts(i));
        let names: Vec<_> = counted.map(|(_, (at, _))| part.constraint_name(at)).collect();
        if !self.is_last || names.is_empty() {
            return Findings::default();
        }
        Findings {
            text: format!("Its constraints in the conflict:\n  {}\n", names.join("\n  ")),
            detail: Map::from_iter([("constraints".into(), json!({&part.subnet.name: names}))]),
        }
    }
}

/// An agent, or one of its constraints.
type Suspect = (AgentId, Option<usize>);

/// The coordinator's side of the trials.
pub struct ConflictWorld {
    /// The rules of a trial, and the world that judges the present one.
    rules: Arc<Rules>,
    trial: Box<MethodWorld>,
    /// What the first solve found.
    verdict: Verdict,
    /// Together with `open`, these leave nothing legal. None of them can be spared.
    needed: Vec<Suspect>,
    open: Vec<Suspect>,
    /// How many of the last in `open` the present trial leaves out.
    block: usize,
    /// Those that it does not leave out.
    counted: BTreeSet<Suspect>,
    /// How many constraints each agent has.
    counts: BTreeMap<AgentId, usize>,
    stage: Stage,
    steps: u32,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Agents,
    Constraints,
    /// The agents are told which of their constraints are left.
    Telling,
    Over,
    /// A trial came to no answer, or there were too many.
    GivenUp,
}

impl ConflictWorld {
    /// The trials that follow a verdict of so many `steps`, if it blames agents who may not all be needed.
    pub fn after(verdict: Verdict, rules: &Rules, steps: u32) -> Result<Option<Self>, Failure> {
        let named = verdict.detail.get("conflict").and_then(|names| names.as_array());
        let named: BTreeSet<_> = named.into_iter().flatten().filter_map(|n| n.as_str()).collect();
        let with_limit = verdict.detail.contains_key("limits");
        // A trial needs an exact solve, of a problem that its constraints have not made smaller.
        let is_inexact = rules.search.is_some() || rules.prices.is_some() && with_limit;
        if named.is_empty() || is_inexact || !rules.implicated.is_empty() {
            return Ok(None);
        }
        let mut rules = Rules { cutoff: None, prices: None, ..rules.clone() };
        rules.analysis = rules.analysis.map(|_| Questions::default());
        if !with_limit {
            rules.limits.clear();
        }
        let agents = (0..rules.agents.len()).filter(|&a| named.contains(&*rules.agents[a].0));
        let (open, rules): (Vec<_>, _) = (agents.map(|a| (a, None)).collect(), Arc::new(rules));
        let mut world = Self {
            trial: Box::new(MethodWorld::new(rules.clone(), 0)?),
            rules,
            verdict,
            needed: vec![],
            block: open.len().div_ceil(2),
            open,
            counted: BTreeSet::new(),
            counts: BTreeMap::new(),
            stage: Stage::Agents,
            steps,
        };
        world.prepare();
        Ok(Some(world))
    }

    /// Moves on to the next stage if this one is done, and sets the next trial up.
    fn prepare(&mut self) {
        if self.open.is_empty() && self.stage == Stage::Agents {
            let count = |&(agent, _): &Suspect| self.counts.get(&agent).copied().unwrap_or(0);
            let several: Vec<_> = self.needed.extract_if(.., |agent| count(agent) > 1).collect();
            let each = |suspect: &Suspect| {
                let agent = suspect.0;
                (0..count(suspect)).map(move |i| (agent, Some(i)))
            };
            // An agent with more constraints than there are trials is named with all of them.
            let (few, many): (Vec<_>, Vec<Suspect>) =
                several.iter().partition(|s| count(s) <= MOST_TRIALS as usize);
            self.open = few.iter().flat_map(each).collect();
            self.needed.extend(many);
            (self.block, self.stage) = (self.open.len().div_ceil(2), Stage::Constraints);
        }
        if self.open.is_empty() && self.stage == Stage::Constraints {
            self.stage = Stage::Telling;
        }
        self.block = self.block.min(self.open.len());
        let kept = &self.open[..self.open.len() - self.block];
        self.counted = self.needed.iter().chain(kept).copied().collect();
    }

    /// Blocks grow while they can be spared, and shrink when they cannot.
    fn take(&mut self, status: Status) {
        match status {
            Status::Infeasible => {
                self.open.truncate(self.open.len() - self.block);
                self.block *= 2;
            }
            Status::Optimal if self.block == 1 => self.needed.extend(self.open.pop()),
            Status::Optimal => self.block /= 2,
            _ => self.stage = Stage::GivenUp,
        }
    }
}

impl World for ConflictWorld {
    type Rules = Arc<Rules>;
    type Observation = Trial;
    type Action = Decision;

    fn new(_rules: Arc<Rules>, _seed: u64) -> Result<Self, Failure> {
        Err(Failure::new("a conflict is narrowed only after a solve"))
    }

    /// Those so far, and the next.
    fn steps(&self) -> u32 {
        self.steps + u32::from(!self.is_over())
    }

    fn is_over(&self) -> bool {
        self.stage > Stage::Telling
    }

    fn observe(&self, agent: AgentId) -> Trial {
        let own = self.counted.range((agent, None)..(agent + 1, None));
        Trial {
            counted: own.map(|&(_, constraint)| constraint).collect(),
            with_limit: !self.rules.limits.is_empty(),
            is_last: self.stage == Stage::Telling,
        }
    }

    fn forms_trees(&self) -> bool {
        self.trial.forms_trees()
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        self.trial.link_weight(link)
    }

    fn act(&mut self, actions: &[Option<Decision>], rewards: &mut [f64]) -> Result<f64, Failure> {
        self.steps += 1;
        if self.stage == Stage::Telling {
            self.stage = Stage::Over;
            return Ok(0.0);
        }
        let mut actions = actions.to_vec();
        for (agent, decision) in actions.iter_mut().enumerate() {
            if let Some(Decision { claim, .. }) = decision
                && let Claim::Trial { constraints, found } =
                    std::mem::replace(claim, Claim::Nothing)
            {
                self.counts.insert(agent, constraints);
                *claim = *found;
            }
        }
        *self.trial = MethodWorld::new(self.rules.clone(), 0)?;
        let value = self.trial.act(&actions, rewards)?;
        self.take(self.trial.verdict(&[value], true).status);
        if self.steps > MOST_TRIALS {
            self.stage = Stage::GivenUp;
        }
        self.prepare();
        Ok(0.0)
    }

    /// A party that failed may be back with an edited model, so nothing is claimed after a fault.
    fn verdict(&self, _history: &[f64], whole: bool) -> Verdict {
        if whole { self.interrupted() } else { Verdict::new(Status::Incomplete, None) }
    }

    fn interrupted(&self) -> Verdict {
        let agents = self.needed.iter().chain(&self.open).map(|&(agent, _)| agent);
        let mut verdict = self.verdict.clone();
        verdict.detail.extend(self.rules.conflict(agents).detail);
        match self.stage {
            // The agents' own findings add the constraints' names.
            Stage::Over => verdict.with("minimal", true).with("constraints", Map::new()),
            _ => verdict,
        }
    }

    fn status(&self) -> Option<String> {
        Some("no design is legal; narrowing the conflict".into())
    }
}
