//! The coordinator's side of a sealed solve. It deals masks, and learns the public states and the
//! total.

use std::sync::Arc;

use sepset_api::{AgentId, Dealer, Failure, Status, Verdict};

use super::SealedRules;
use super::circuit::Circuit;
use super::cost::Extent;
use super::crypto::random;
use super::dealer::SealedDealer;
use super::fixed::to_terms;
use crate::methods::elimination::agreed;
use crate::methods::one_step::{Judge, OneStep};
use crate::model::{Claim, Decision, Rules};

/// The masks for fewer matches than this are dealt within some milliseconds.
const QUICK: f64 = 1e5;

/// A world of one step, which adds up the shares of each tree's total.
pub type SealedWorld = OneStep<Sealed>;

pub struct Sealed {
    rules: Arc<Rules>,
    sealed: Arc<SealedRules>,
}

impl Judge for Sealed {
    fn new(rules: Arc<Rules>) -> Result<Self, Failure> {
        let sealed =
            rules.sealed.clone().ok_or_else(|| Failure::new("its rules are not sealed"))?;
        Ok(Self { rules, sealed })
    }

    fn dealer(&self) -> Result<Option<Box<dyn Dealer>>, Failure> {
        Ok(Some(Box::new(SealedDealer::new(&self.sealed.circuits, random()?))))
    }

    fn is_slow(&self) -> bool {
        self.sealed.circuits.iter().map(|circuit| Extent::of(circuit).matches).sum::<f64>() > QUICK
    }

    fn judge(&self, decisions: &[&Decision]) -> Option<Verdict> {
        let share = |agent: AgentId| match decisions[agent].claim {
            Claim::Share(bytes) => Some(i128::from_le_bytes(bytes)),
            _ => None,
        };
        let total = |root: &Arc<Circuit>| {
            Some(share(root.agent)?.wrapping_add(root.partner.map_or(Some(0), share)?))
        };
        let roots = self.sealed.circuits.iter().filter(|circuit| circuit.is_root);
        let totals: Vec<i128> = roots.map(total).collect::<Option<_>>()?;
        if totals.contains(&self.sealed.scale.floor()) {
            let reason = "sealed tables do not show whose constraints meet";
            return Some(Verdict::new(Status::Infeasible, None).with("reason", reason));
        }
        if !decisions.iter().all(|decision| decision.whole) {
            return None;
        }
        // No honest total lies as far from zero as the floor does.
        let total = totals.into_iter().try_fold(0, i128::checked_add);
        let most = self.sealed.scale.floor().unsigned_abs();
        let terms = to_terms(total.filter(|total| total.unsigned_abs() < most)?);
        Some(match self.rules.beats_cutoff(&terms) {
            true => self.rules.design(self.rules.in_users_sign(&terms), None, agreed(decisions)?),
            false => self.rules.cut_off(),
        })
    }
}
