//! Whether each round was played once, and whether the result tells the same story.

use foldhash::HashSet;
use sepset_link::event::LinkChange;
use sepset_link::incident::{Incident, IncidentKind};
use sepset_model::{Party, Status, Topology};

use super::{Check, CheckStatus, Claim, NamedEvent};
use crate::{Author, Flows, MessageOp, StoredEnding, StoredEventKind, StoredPayload};

pub struct Steps<'a> {
    claim: Option<&'a Claim>,
    /// The round that should be played next.
    round: u32,
    /// The last step that was played, and its world utility so far.
    played: Option<(u32, f64)>,
    /// Whether the coordinator has been started since then, and so may have lost a round's record.
    restarted: bool,
    started: HashSet<Author>,
    flows: Flows,
    /// Whether messages may have been sent that no report counted.
    uncounted: bool,
    rounds: Check,
    result: Check,
}

/// Whether it is an optimum from a single step. A search can prove one after a degraded step.
fn needs_every_step(claim: &Claim) -> bool {
    claim.status == Status::Optimal && claim.history.len() <= 1
}

impl<'a> Steps<'a> {
    pub fn new(claim: Option<&'a Claim>) -> Self {
        Self {
            claim,
            round: 0,
            played: None,
            restarted: false,
            started: HashSet::default(),
            flows: Flows::default(),
            uncounted: false,
            rounds: Check::new("rounds", "each round is played once, in order"),
            result: Check::new("result", "the result claims what the traces show, and no better"),
        }
    }

    pub fn take(&mut self, named: &NamedEvent) {
        let (author, event) = (named.author, named.event);
        self.flows.take(author, event);
        let is_restart = match event.kind {
            StoredEventKind::Start(_) => !self.started.insert(author),
            // This tells of a restart even if the trace of the earlier life is lost.
            StoredEventKind::Incident(Incident { kind: IncidentKind::Restarted(_), .. }) => true,
            _ => false,
        };
        match &event.kind {
            _ if is_restart => {
                self.restarted |= author == Some(Party::Coordinator);
                self.uncounted = true;
            }
            StoredEventKind::Link(_, LinkChange::Silent)
            | StoredEventKind::End(StoredEnding::Failed) => self.uncounted = true,
            StoredEventKind::Played { round, utility, absent } => {
                self.play(*round, *utility, named);
                if !absent.is_empty() {
                    self.degrade(named);
                }
            }
            StoredEventKind::Retried(round) => {
                (self.round, self.uncounted) = (round.saturating_add(1), true);
            }
            StoredEventKind::Degraded => self.degrade(named),
            // A report that came too late for its turn degrades nothing by itself.
            StoredEventKind::Message(
                MessageOp::Receive(_),
                _,
                StoredPayload::Report { partial: true, .. },
            ) if !self.uncounted && self.claim.is_some_and(needs_every_step) => {
                self.result.find(CheckStatus::Fail, || named.cite("the result says `optimal`"));
            }
            _ => {}
        }
    }

    fn play(&mut self, round: u32, utility: f64, named: &NamedEvent) {
        let expected = std::mem::replace(&mut self.round, round.saturating_add(1));
        let excused = std::mem::take(&mut self.restarted) && round > expected;
        if round != expected {
            let verdict = if excused { CheckStatus::Undetermined } else { CheckStatus::Fail };
            self.rounds.find(verdict, || named.cite(format_args!("round {expected} was due")));
        }
        let step = named.event.step;
        if self.played.is_some_and(|(last, _)| last != step) && !excused {
            self.compare_utility();
        }
        self.played = Some((step, utility));
    }

    fn compare_utility(&mut self) {
        let (Some(claim), Some((step, utility))) = (self.claim, self.played) else { return };
        // JSON has no infinity, so no result can hold one.
        if utility.is_finite() && claim.history.get(step as usize) != Some(&utility) {
            let finding = || format!("step {step} had world utility {utility}, unlike `history`");
            self.result.find(CheckStatus::Fail, finding);
        }
    }

    fn degrade(&mut self, named: &NamedEvent) {
        let Some(claim) = self.claim else { return };
        if claim.degraded.binary_search(&named.event.step).is_err() {
            self.result
                .find(CheckStatus::Fail, || named.cite("the result counts the step as whole"));
        } else if needs_every_step(claim) {
            self.result.find(CheckStatus::Fail, || named.cite("the result says `optimal`"));
        }
    }

    pub fn conclude(mut self, topology: &Topology, is_whole: impl Fn(Party) -> bool) -> [Check; 2] {
        let Some(claim) = self.claim else {
            self.result.find(CheckStatus::Undetermined, || "there is no result.json".into());
            return [self.rounds, self.result];
        };
        let (steps, claimed) =
            (self.played.map_or(0, |(step, _)| step as usize + 1), claim.history.len());
        let whole = is_whole(Party::Coordinator);
        if whole {
            self.compare_utility();
        }
        if steps != claimed {
            let verdict = if whole || steps > claimed {
                CheckStatus::Fail
            } else {
                CheckStatus::Undetermined
            };
            let finding = || format!("the traces show {steps} steps, and the result {claimed}");
            self.result.find(verdict, finding);
        }
        // A search has an answer even if it was interrupted in the middle of a step.
        let is_cut_short =
            claim.has_missing && claim.history.len() > 1 && claim.status != Status::Finished;
        let all_counted = whole
            && !self.uncounted
            && !is_cut_short
            && !matches!(claim.status, Status::Incomplete | Status::Failed);
        let flow = self.flows.between_peers();
        if all_counted
            && (0..topology.agents.len()).map(Party::Agent).all(is_whole)
            && (flow.sent, flow.bytes) != (claim.traffic.messages, claim.traffic.bytes)
        {
            self.result.find(CheckStatus::Fail, || {
                format!(
                    "the traces show {} messages of {} bytes, and the result {} of {}",
                    flow.sent, flow.bytes, claim.traffic.messages, claim.traffic.bytes
                )
            });
        }
        [self.rounds, self.result]
    }
}
