//! An agent's side of an analysis.

use std::collections::BTreeMap;
use std::sync::Arc;

use sepset_api::{
    Choices, Exchange, Failure, Findings, Heard, Interface, Next, Policy, PortId, Progress, Seat,
    Var, Variable,
};
use serde_json::{Map, Value, json};

use super::solve::{Problem, Solved, solve};
use super::{Alternatives, AnalysisPart, Answers, Positions};
use crate::methods::round::{Ports, Round};
use crate::model::{Claim, Decision, Legality, Part};
use crate::{answers, expectation};

/// The policy of an agent in an analysis.
pub struct AnalysisPolicy {
    part: Arc<Part>,
    setting: AnalysisPart,
    parent: Option<(PortId, Interface)>,
    children: Vec<(PortId, Interface)>,
    /// The variables that it settles, each with whether a link carries it.
    settles: BTreeMap<Var, (Variable, bool)>,
    round: Option<Round<Solved>>,
    solved: Option<Solved>,
}

impl Policy for AnalysisPolicy {
    type Part = Arc<Part>;
    type Observation = ();
    type Action = Decision;

    fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        let setting = part.analysis.as_deref().ok_or_else(|| Failure::new("it has no analysis"))?;
        let ports = Ports::new(&part.place, seat)?;
        let link = |port| Ports::says(port, seat).map(|says| (port, says));
        let parent = ports.parent.map(link).transpose()?;
        let children: Vec<_> = ports.children.into_iter().map(link).collect::<Result<_, _>>()?;
        let carried = children.iter().flat_map(|(_, says)| says.variables()).map(|v| (v, true));
        let goes_up = |id| parent.as_ref().is_some_and(|(_, says)| says.get(id).is_some());
        let mut settles = BTreeMap::new();
        for (variable, is_public) in part.variables.iter().map(|v| (v, false)).chain(carried) {
            if !goes_up(variable.id) && Some(variable.id) != setting.page_axis {
                settles.insert(variable.id, (variable.clone(), is_public));
            }
        }
        let setting = setting.clone();
        Ok(Self { part, setting, parent, children, settles, round: None, solved: None })
    }

    fn observe(&mut self, (): (), exchange: &mut Exchange) -> Progress<Decision> {
        let Part { subnet, objective, strategy, .. } = &*self.part;
        let problem = Problem {
            setting: self.setting.clone(),
            utilities: expectation::tables(subnet, *objective)?,
            uses: subnet.uses.iter().map(|part| part.table.squeezed()).collect(),
            settles: self.settles.values().map(|(v, _)| (v.id, v.domain.size())).collect(),
            order: strategy.order.clone(),
            parent: self.parent.clone(),
            children: self.children.clone(),
        };
        (self.solved, self.round) = (None, Some(Round::new(|links| solve(problem, links))));
        self.advance(None, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        self.advance(Some(heard), exchange)
    }

    fn choices(&self) -> Option<Choices> {
        Some(self.solved.as_ref()?.designs.first()?.choices(&self.part.variables))
    }

    fn findings(&self) -> Option<Findings> {
        let Solved { designs, alternatives, .. } = self.solved.as_ref()?;
        let mut findings = Findings::default();
        if self.setting.questions.top.is_some() {
            let design = |design: &Positions| {
                let states = design
                    .choices(&self.part.variables)
                    .into_iter()
                    .map(|(v, state)| (v, state.into()));
                json!({"assignment": states.collect::<Map<_, _>>()})
            };
            findings.detail.insert("designs".into(), designs.iter().map(design).collect());
        }
        if self.setting.questions.explain {
            let private = alternatives.iter().filter_map(|(id, utilities)| {
                let (variable, _) = self.settles.get(id).filter(|(_, is_public)| !is_public)?;
                Some(answers::alternatives(variable, utilities, self.part.objective))
            });
            findings.detail.insert("alternatives".into(), Value::Object(private.collect()));
        }
        Some(findings)
    }

    fn is_slow(&self) -> bool {
        !self.part.quick
    }
}

impl AnalysisPolicy {
    fn advance(&mut self, heard: Option<Heard>, exchange: &mut Exchange) -> Progress<Decision> {
        let next: Next<Solved> = Round::advance(&mut self.round, heard, exchange)?;
        Ok(next.map(|solved| {
            let decision = self.decision(&solved);
            self.solved = Some(solved);
            decision
        }))
    }

    fn decision(&self, solved: &Solved) -> Decision {
        let public = || self.settles.values().filter(|(_, is_public)| *is_public);
        let design = |design: &Positions| public().map(|(v, _)| (v.id, design.value(v))).collect();
        let is_public = |(id, _): &&Alternatives| self.settles.get(id).is_some_and(|own| own.1);
        let answers = Answers {
            designs: solved.designs.iter().map(design).collect(),
            alternatives: solved.alternatives.iter().filter(is_public).cloned().collect(),
            totals: solved.totals.iter().map(|total| total.utility).collect(),
            used: solved.totals.first().map(|total| total.used).or(solved.nearest),
        };
        let forbids = self.part.subnet.hard_tables().next().is_some();
        let legality = Legality { forbids, ..Legality::default() };
        Decision { public: vec![], claim: Claim::Analysis(answers), whole: solved.whole, legality }
    }
}
