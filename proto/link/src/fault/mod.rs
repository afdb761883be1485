//! The faults that a scenario can script.

mod chance;
mod format1;
mod links;
mod period;

use std::sync::Arc;
use std::time::Duration;

pub use chance::{Bursts, Chance};
pub use links::{ConnectivityLog, LinkQuality, LinkScope, Links};
pub use period::{Length, Period, Window};
use sepset_model::{AgentId, Party, Stream};
use serde::{Deserialize, Serialize};

/// A scripted fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "format1::AnyFormat")]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// When it does.
    pub period: Period,
}

/// What goes wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// Links are down in this share of the steps.
    Outage(Chance, Links),
    /// Links are down when a recorded log says so.
    Schedule(Arc<ConnectivityLog>, Links),
    /// Links carry nothing.
    Cut(Links),
    /// This share of the transmissions vanishes.
    Loss(Chance, Links),
    /// Transmissions arrive twice with this chance.
    Duplicate(f64, Links),
    /// Transmissions are held for the first span, plus a uniform share of the second.
    Delay(Duration, Duration, Links),
    /// Each direction of a link carries this many bits a second.
    Bandwidth(f64, Links),
    /// A message between peers that is lost is not sent again.
    BestEffort,
    /// A process is killed, and started again when the period ends.
    Kill(Party),
    /// A process is frozen.
    Pause(Party),
    /// A simulated agent, or each one, takes time over an observation.
    Think(Thinking, Option<AgentId>),
}

/// How long a simulated agent thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thinking {
    /// This long for each observation.
    Stated(Duration),
    /// As long as its policy really takes.
    Measured,
}

impl FaultKind {
    /// This fault for the whole run.
    pub fn always(self) -> Fault {
        self.during(Period::ALWAYS)
    }

    /// This fault for a period.
    pub fn during(self, period: Period) -> Fault {
        Fault { kind: self, period }
    }
}

impl Fault {
    /// The key that names it in scenarios and results.
    pub fn name(&self) -> &'static str {
        match &self.kind {
            FaultKind::Outage(..) => "outage",
            FaultKind::Schedule(..) => "schedule",
            FaultKind::Cut(Links { scope: LinkScope::Agent(_), .. }) => "isolate",
            FaultKind::Cut(Links { scope: LinkScope::Partition(_), .. }) => "partition",
            FaultKind::Cut(_) => "cut",
            FaultKind::Loss(..) => "loss",
            FaultKind::Duplicate(..) => "duplicate",
            FaultKind::Delay(..) => "delay",
            FaultKind::Bandwidth(..) => "bandwidth",
            FaultKind::BestEffort => "resend",
            FaultKind::Kill(_) => "kill",
            FaultKind::Pause(_) => "pause",
            FaultKind::Think(..) => "think",
        }
    }

    /// The links that it is about, unless it is about a process.
    pub fn links(&self) -> Option<&Links> {
        match &self.kind {
            FaultKind::Outage(_, links)
            | FaultKind::Schedule(_, links)
            | FaultKind::Cut(links)
            | FaultKind::Loss(_, links)
            | FaultKind::Duplicate(_, links)
            | FaultKind::Delay(_, _, links)
            | FaultKind::Bandwidth(_, links) => Some(links),
            FaultKind::BestEffort => Some(&Links::PEERS),
            FaultKind::Kill(_) | FaultKind::Pause(_) | FaultKind::Think(..) => None,
        }
    }

    /// Every process that it names.
    pub fn parties(&self) -> Vec<Party> {
        let mut parties = Vec::from_iter(self.stops());
        if let FaultKind::Think(_, Some(agent)) = self.kind {
            parties.push(Party::Agent(agent));
        }
        if let Some(Links { scope, from, to }) = self.links() {
            parties.extend([from, to].into_iter().flatten().map(|&agent| Party::Agent(agent)));
            match scope {
                LinkScope::Peers => {}
                LinkScope::Link(ends) => parties.extend(ends),
                LinkScope::Agent(agent) => parties.push(Party::Agent(*agent)),
                LinkScope::Partition(members) => {
                    parties.extend(members.iter().map(|member| member.0))
                }
            }
        }
        parties
    }

    /// Whether it touches what `from` sends to `to`.
    pub fn touches(&self, from: Party, to: Party) -> bool {
        let is_logged = match &self.kind {
            FaultKind::Schedule(log, _) => log.has(from, to),
            _ => true,
        };
        is_logged && self.links().is_some_and(|links| links.include(from, to))
    }

    /// Whether it takes links down altogether.
    pub fn takes_links_down(&self) -> bool {
        matches!(self.kind, FaultKind::Outage(..) | FaultKind::Schedule(..) | FaultKind::Cut(_))
    }

    /// Whether the coordinator announces it, so that nobody waits and time plays no part.
    pub fn is_announced(&self) -> bool {
        match self.kind {
            FaultKind::Outage(..) | FaultKind::Schedule(..) => !self.period.is_timed(),
            FaultKind::Cut(_) => matches!(self.period.length, Length::Steps(_)),
            _ => false,
        }
    }

    /// Whether it needs a link layer or a launcher, and cannot be played by direct calls.
    pub fn needs_actors(&self) -> bool {
        !self.is_announced() || self.links().is_some_and(Links::is_one_way)
    }

    /// The process that a launcher must stop to bring it about.
    pub fn stops(&self) -> Option<Party> {
        match self.kind {
            FaultKind::Kill(party) | FaultKind::Pause(party) => Some(party),
            _ => None,
        }
    }

    /// Whether only a launcher can bring it about.
    pub fn needs_launcher(&self) -> bool {
        self.stops().is_some()
    }

    /// Whether, while it is in force, it has a link that it touches down in `step`.
    ///
    /// `draws` is the fault's own stream and `bursts` the link's own state, so both ends and the
    /// coordinator come to the same answer.
    #[inline]
    #[doc(hidden)]
    pub fn has_down(
        &self,
        [a, b]: [Party; 2],
        step: u32,
        draws: &Stream,
        bursts: &mut Bursts,
    ) -> bool {
        match &self.kind {
            FaultKind::Outage(chance, _) => {
                let link = a.min(b).number() << 32 | a.max(b).number();
                bursts.at(step, chance, |step| draws.at(step.into()).at(link).unit())
            }
            FaultKind::Schedule(log, _) => log.is_down(a, b, step),
            FaultKind::Cut(_) => true,
            _ => false,
        }
    }
}
