//! The recursive modelling method: an agent guesses its mates' plans, and sends nothing.
//!
//! The top level is the agent's own payoff matrix. Below it is a model for each case of what its
//! mates may see and it cannot. There the recursion stops: a mate takes the others to be random.

use std::borrow::Cow;
use std::collections::BTreeMap;

use sepset_api::AgentId;
use serde::{Deserialize, Serialize};

use super::Part;
use super::adjustment::{Ties, best, ends};
use super::matrix::Matrix;
use crate::model::{Cell, Observation, Plan, Site};

/// The belief that a mate sees a high cell, before anything was observed.
const PRIOR: f64 = 0.5;

/// The chance that a mate moves towards the agent when all that only it sees is low.
const TOWARDS_IF_LOW: f64 = 0.62;

/// The same chance when it sees a high cell.
const TOWARDS_IF_HIGH: f64 = 0.34;

/// What an agent remembers of its mates.
#[derive(Default, Serialize, Deserialize)]
pub struct Beliefs {
    /// The paper's P(¬allLow), for each mate.
    high: BTreeMap<AgentId, f64>,
    /// Where the agent stood when it last looked, and the mates that it saw.
    last: Option<(Cell, Vec<(AgentId, Cell)>)>,
}

impl Beliefs {
    /// Learns from the mates' last moves, and answers their likely next ones.
    pub fn plan(
        &mut self,
        part: &Part,
        links: &[[AgentId; 2]],
        me: AgentId,
        observation: &Observation,
        ties: &Ties,
    ) -> Plan {
        let matrix = Matrix::perceived(part, links, me, observation);
        let mates = matrix.members.iter().copied().filter(|&(member, _)| member != me);
        self.update(observation, mates.clone().collect());
        // Cases that differ only in mates who can reach nothing unseen have the same matrix.
        let unknowns: Vec<(f64, Site)> = mates
            .filter_map(|(mate, at)| Some((self.high(mate), imagined(part, observation.at, at)?)))
            .collect();

        let axis = matrix.axis(me).expect("an agent is in its own matrix");
        let mut values = vec![0.0; Plan::count(part.horizon)];
        for case in 0..1_usize << unknowns.len() {
            let (mut chance, mut model) = (1.0, Cow::Borrowed(&matrix));
            for (bit, (high, site)) in unknowns.iter().enumerate() {
                if case >> bit & 1 == 1 {
                    chance *= high;
                    model.to_mut().add(part, site);
                } else {
                    chance *= 1.0 - high;
                }
            }
            let answers = matrix.against(axis, &predictions(&model, axis, values.len()));
            values.iter_mut().zip(answers).for_each(|(value, answer)| *value += chance * answer);
        }
        ties.split(me, &mut values);
        best(&values)
    }

    fn high(&self, mate: AgentId) -> f64 {
        self.high.get(&mate).copied().unwrap_or(PRIOR)
    }

    /// Bayes' rule, on whether each mate came closer to where this agent stood.
    fn update(&mut self, observation: &Observation, mates: Vec<(AgentId, Cell)>) {
        let Some((stood, before)) = self.last.replace((observation.at, mates)) else { return };
        for (mate, was) in before {
            let Some(is) = observation.position(mate) else { continue };
            let towards = is.distance(stood) < was.distance(stood);
            let likelihood = |chance: f64| if towards { chance } else { 1.0 - chance };
            let high = self.high(mate) * likelihood(TOWARDS_IF_HIGH);
            let low = (1.0 - self.high(mate)) * likelihood(TOWARDS_IF_LOW);
            // A belief that neared certainty would be slow to follow a mate onto new ground.
            self.high.insert(mate, (high / (high + low)).clamp(0.05, 0.95));
        }
    }
}

/// A typical high cell, as far off as a mate can reach, if that is out of the agent's sight.
fn imagined(part: &Part, me: Cell, mate: Cell) -> Option<Site> {
    let reachable = ends(part, mate).into_iter();
    let at = reachable.max_by_key(|cell| cell.distance(me))?;
    let base = part.field.base;
    (at.distance(me) > part.radius).then_some(Site { at, u: base + 0.25, b: base + 0.35 })
}

/// For each mate, an even mixture of the plans that are best against random others.
fn predictions(model: &Matrix, me: usize, plans: usize) -> Vec<Vec<f64>> {
    let random = vec![vec![1.0 / plans as f64; plans]; model.members.len()];
    let predict = |mate| {
        let values = model.against(mate, &random);
        let enough = values[best(&values).0] - 1e-9;
        let share = 1.0 / values.iter().filter(|&&value| value >= enough).count() as f64;
        values.iter().map(|&value| if value >= enough { share } else { 0.0 }).collect()
    };
    (0..random.len()).map(|axis| if axis == me { vec![] } else { predict(axis) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mate_that_walks_away_is_believed_to_see_something() {
        let mut beliefs = Beliefs::default();
        let mut watch = |xs: [i32; 2]| {
            let others = vec![(1, Cell::new(xs[0], 0)), (2, Cell::new(xs[1], 0))];
            let observation = Observation { at: Cell::new(0, 0), sites: vec![], others };
            beliefs.update(&observation, observation.others.clone());
            [1, 2].map(|mate| beliefs.high(mate))
        };
        assert_eq!(watch([0, 9]), [0.5, 0.5]);
        let [away, towards] = watch([1, 8]);
        assert!((away - 0.66 / 1.04).abs() < 1e-12 && (towards - 0.34 / 0.96).abs() < 1e-12);
        assert_eq!((2..9).map(|x| watch([x, 9 - x])).last(), Some([0.95, 0.05]));
    }
}
