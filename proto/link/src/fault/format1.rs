//! Faults as format 1 of run folders and roles stored them.

use std::time::Duration;

use sepset_model::Party;
use serde::Deserialize;

use super::{Fault, FaultKind, Links, Period};

#[derive(Deserialize)]
#[serde(untagged)]
pub enum AnyFormat {
    Current { kind: FaultKind, period: Period },
    Format1(Format1),
}

/// One link by its ends, or every peer link.
type Ends = Option<[Party; 2]>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format1 {
    Outage(f64, Ends),
    Loss(f64, Ends),
    Duplicate(f64, Ends),
    Delay(Duration, Duration, Ends),
    Cut([Party; 2], Period),
    Kill(Party, Period),
    Pause(Party, Period),
}

impl From<AnyFormat> for Fault {
    fn from(stored: AnyFormat) -> Self {
        let links = |ends: Ends| ends.map_or(Links::PEERS, |[a, b]| Links::between(a, b));
        let fault = match stored {
            AnyFormat::Current { kind, period } => return Self { kind, period },
            AnyFormat::Format1(fault) => fault,
        };
        match fault {
            Format1::Outage(share, ends) => FaultKind::Outage(share.into(), links(ends)).always(),
            Format1::Loss(share, ends) => FaultKind::Loss(share.into(), links(ends)).always(),
            Format1::Duplicate(chance, ends) => FaultKind::Duplicate(chance, links(ends)).always(),
            Format1::Delay(delay, jitter, ends) => {
                FaultKind::Delay(delay, jitter, links(ends)).always()
            }
            Format1::Cut(ends, period) => FaultKind::Cut(links(Some(ends))).during(period),
            Format1::Kill(party, period) => FaultKind::Kill(party).during(period),
            Format1::Pause(party, period) => FaultKind::Pause(party).during(period),
        }
    }
}
