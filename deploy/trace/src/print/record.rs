//! Incidents and the world's events, as text and as JSON.

use sepset_link::event::WorldEvent;
use sepset_link::fault::Fault;
use sepset_link::incident::IncidentKind;
use sepset_model::{AgentId, Number, Party};
use serde_json::{Map, Value};

use super::Line;
use super::json::{agents, array, key, other};
use crate::Names;

/// The most characters of an observation or an action in a line of text.
const MOST_SHOWN: usize = 120;

/// At most this many characters of a text, and a mark if it has more.
pub fn clipped(text: &str, most: usize) -> String {
    format!("{text:.most$}{}", if text.chars().nth(most).is_some() { "…" } else { "" })
}

/// Appends what a process lacked, after its name.
pub fn incident_text<'a>(
    line: &'a mut String,
    names: &Names,
    turn: u32,
    kind: &IncidentKind,
) -> &'a mut String {
    match kind {
        IncidentKind::Restarted(None) => line.text(" has restarted"),
        IncidentKind::Restarted(Some(from)) => {
            line.text(" has restarted from its checkpoint before turn ").number(*from)
        }
        IncidentKind::UsedRestarted(party, ..) => {
            line.text(" uses what ").text(names.party(*party)).text(" sent after its restart")
        }
        IncidentKind::Skipped(first) => line.text(" took no turn since turn ").number(*first),
        IncidentKind::Missed(from, stamp) => line
            .text(" goes on without the message of ")
            .agents(names, &[*from], "")
            .text(" in wave ")
            .number(stamp.wave),
        IncidentKind::Abandoned(_) => line.text(" was still waiting when the next turn came"),
        IncidentKind::Silent(_, silent) => {
            line.text(" hears nothing of ").agents(names, silent, ", ")
        }
        IncidentKind::Opened(opening) => line
            .text(if opening.feedback_alone { " sends feedback alone" } else { " opens a turn" })
            .text(if opening.silent_agents.is_empty() { "" } else { " without " })
            .agents(names, &opening.silent_agents, ", "),
        IncidentKind::Late(late) => line.text(" has no report from ").agents(names, late, ", "),
    }
    .text(" (turn ")
    .number(turn)
    .text(")")
}

pub fn incident_json(line: &mut String, names: &Names, turn: u32, kind: &IncidentKind) {
    let (name, peers): (_, &[AgentId]) = match kind {
        IncidentKind::Restarted(_) => ("restarted", &[]),
        IncidentKind::UsedRestarted(Party::Agent(agent), ..) => ("used_restarted", &[*agent]),
        IncidentKind::UsedRestarted(..) => ("used_restarted", &[]),
        IncidentKind::Skipped(_) => ("skipped", &[]),
        IncidentKind::Missed(from, _) => ("missed", &[*from]),
        IncidentKind::Abandoned(_) => ("abandoned", &[]),
        IncidentKind::Silent(_, silent) => ("silent", silent),
        IncidentKind::Opened(opening) => ("opened", &opening.silent_agents),
        IncidentKind::Late(late) => ("late", late),
    };
    other(line, "incident", name);
    key(line, "turn").number(turn);
    agents(line, "peers", names, peers);
}

/// The kinds of the faults that have been added to a running fleet.
pub fn live_faults(json: &str) -> Vec<&'static str> {
    serde_json::from_str::<Vec<Fault>>(json).iter().flatten().map(Fault::name).collect()
}

pub fn world_text<'a>(line: &'a mut String, names: &Names, event: &WorldEvent) -> &'a mut String {
    match event {
        WorldEvent::LinksDown { by_world, by_faults } => line
            .text("links down: ")
            .number(by_world.len() as u64)
            .text(" by the world, ")
            .number(by_faults.len() as u64)
            .text(" by faults"),
        WorldEvent::Action { agent, observation, action, reward } => {
            let [observation, action] = [observation, action].map(|json| clipped(json, MOST_SHOWN));
            let rest =
                format!(" does {action} and earns {}, having seen {observation}", Number(*reward));
            line.agents(names, &[*agent], "").text(&rest)
        }
        WorldEvent::Metrics(metrics) => line.list(metrics, "  ", |line, (name, number)| {
            line.text(&format!("{} {}", name.escape_debug(), Number(*number)))
        }),
        WorldEvent::Picture(svg) => line.text("a picture of ").number(svg.len() as u64).text(" B"),
    }
}

pub fn world_json(line: &mut String, names: &Names, event: &WorldEvent) {
    match event {
        WorldEvent::LinksDown { by_world, by_faults } => {
            other(line, "change", "announced");
            for (name, links) in [("by_world", by_world), ("by_faults", by_faults)] {
                array(key(line, name), links, |line, ends| {
                    line.text("[").agents(names, ends, ",").text("]")
                });
            }
        }
        WorldEvent::Action { agent, observation, action, reward } => {
            key(line, "agent").agents(names, &[*agent], "");
            for (name, json) in [("observation", observation), ("action", action)] {
                other(line, name, json.parse::<Value>().unwrap_or_default());
            }
            other(line, "reward", reward);
        }
        WorldEvent::Metrics(metrics) => {
            let numbers = metrics.iter().map(|(name, number)| (name.clone(), Value::from(*number)));
            other(line, "metrics", numbers.collect::<Map<_, _>>());
        }
        WorldEvent::Picture(svg) => other(line, "svg", svg),
    }
}
