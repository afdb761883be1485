//! What the page shows of a step besides its messages. `page/data.js` reads these.

use sepset_link::event::WorldEvent;
use serde_json::{Value, json};

use crate::StoredEventKind;

/// The most characters of an observation or an action.
const MOST_SHOWN: usize = 1000;

/// An event as a note on its step, if it makes one: a list that begins with the note's name.
pub fn note(kind: &StoredEventKind) -> Option<Value> {
    Some(match kind {
        StoredEventKind::Tree { round, parents, .. } => json!(["tree", round, parents]),
        StoredEventKind::Retried(round) => json!(["retried", round]),
        StoredEventKind::Played { utility, absent, .. } => json!(["played", utility, absent]),
        StoredEventKind::Degraded => json!(["degraded"]),
        StoredEventKind::World(WorldEvent::LinksDown { by_world, by_faults }) => {
            json!(["down", by_world, by_faults])
        }
        StoredEventKind::World(WorldEvent::Metrics(metrics)) => json!(["metrics", metrics]),
        StoredEventKind::World(WorldEvent::Picture(svg)) => json!(["picture", svg]),
        StoredEventKind::World(WorldEvent::Action { agent, observation, action, reward }) => {
            let [observation, action] =
                [observation, action].map(|json| crate::print::clipped(json, MOST_SHOWN));
            json!(["act", agent, observation, action, reward])
        }
        _ => return None,
    })
}
