//! An event as a line of JSON.

use sepset_link::protocol::Phase;
use serde_json::json;

use super::{Line, record};
use crate::{Author, Flow, Names, StoredEvent, StoredEventKind, StoredMessage, StoredPayload};

/// Appends an event's object and a newline. The names are [quoted](Names::quoted).
pub fn json(line: &mut String, names: &Names, author: Author, event: &StoredEvent) {
    line.text("{\"event\":\"").text(event.kind.name()).text("\"");
    key(line, "step").number(event.step);
    key(line, "time").seconds(event.time, "");
    key(line, "clock").number(event.clock);
    key(line, "process").text(names.author(author));
    match &event.kind {
        StoredEventKind::Message(op, peer, payload) => {
            let [from, to] = op.ends(author.unwrap_or(*peer), *peer);
            key(line, "from").text(names.party(from));
            key(line, "to").text(names.party(to));
            message(line, names, payload);
            if let Some(cause) = op.cause() {
                other(line, "cause", cause);
            }
        }
        StoredEventKind::Start(_) | StoredEventKind::Degraded => {}
        StoredEventKind::End(ending) => other(line, "ending", ending),
        StoredEventKind::Link(peer, change) => {
            other(line, "change", change);
            key(line, "peers").text("[").text(names.party(*peer)).text("]");
        }
        StoredEventKind::Down(down) => {
            other(line, "change", "down");
            agents(line, "peers", names, down);
        }
        StoredEventKind::Chose(values) => {
            array(key(line, "variables"), values, |line, &(v, _)| line.text(names.variable(v)));
            array(key(line, "values"), values, |line, &(v, value)| line.value(names, v, value));
        }
        StoredEventKind::Exchanged(_, partial) => flag(line, "partial", *partial),
        StoredEventKind::Played { round, utility, absent } => {
            key(line, "round").number(*round);
            other(line, "utility", utility);
            agents(line, "absent", names, absent);
        }
        StoredEventKind::Tree { round, parents, .. } => {
            key(line, "round").number(*round);
            array(key(line, "links"), super::tree_links(parents), |line, ends| {
                line.text("[").agents(names, &ends, ",").text("]")
            });
        }
        StoredEventKind::OffTree => flag(line, "off_tree", true),
        StoredEventKind::Retried(round) => _ = key(line, "round").number(*round),
        StoredEventKind::Broadcast(utility) => other(line, "utility", utility),
        StoredEventKind::Fault(command) => {
            let (verb, parties) = command.parts();
            other(line, "fault", verb);
            array(key(line, "targets"), parties, |line, &party| line.text(names.party(party)));
        }
        StoredEventKind::Incident(incident) => {
            record::incident_json(line, names, incident.turn, &incident.kind)
        }
        StoredEventKind::LiveFaults(json) => {
            other(line, "fault", "add");
            other(line, "added", record::live_faults(json));
        }
        StoredEventKind::World(event) => record::world_json(line, names, event),
        StoredEventKind::Budget(span) => other(line, "steps", span),
        StoredEventKind::Totals(span, _) => {
            other(line, "steps", span);
            let mut flows = vec![];
            Flow::of(author, &event.kind, |ends, flow| flows.push((ends, flow)));
            array(key(line, "links"), flows, |line, ([from, to], flow)| {
                key(line.text("{\"from\":").text(names.party(from)), "to").text(names.party(to));
                key(line, "sent").number(flow.sent);
                key(line, "received").number(flow.received);
                key(line, "late").number(flow.late);
                key(line, "duplicate").number(flow.duplicate);
                key(line, "resent").number(flow.resent);
                key(line, "dropped").number(flow.dropped);
                key(line, "bytes").number(flow.bytes).text("}")
            });
        }
    }
    line.text("}\n");
}

fn message(line: &mut String, names: &Names, payload: &StoredPayload) {
    key(line, "message").text("\"").text(payload.name()).text("\"");
    key(line, "bytes").number(payload.bytes());
    let variables = match payload {
        StoredPayload::Envelope { message, .. } => message.variables(),
        _ => Default::default(),
    };
    array(key(line, "variables"), variables, |line, variable| line.text(names.variable(variable)));
    match payload {
        StoredPayload::Envelope { stamp, partial, message, .. } => {
            envelope(line, names, message);
            key(line, "round").number(stamp.round);
            key(line, "phase").text(if stamp.phase == Phase::Plan {
                "\"plan\""
            } else {
                "\"learn\""
            });
            key(line, "wave").number(stamp.wave);
            flag(line, "partial", *partial);
        }
        StoredPayload::Turn { number, .. } => _ = key(line, "turn").number(*number),
        StoredPayload::Report { turn, partial, unheard, .. } => {
            key(line, "turn").number(*turn);
            flag(line, "partial", *partial);
            agents(line, "unheard", names, unheard);
        }
        StoredPayload::Absent { turn, agent } => {
            key(line, "turn").number(*turn);
            agents(line, "absent", names, &[*agent]);
        }
        StoredPayload::DealRequest(number) | StoredPayload::Deal { number, .. } => {
            key(line, "deal").number(*number);
        }
        StoredPayload::Finish(status) => other(line, "status", status),
    }
}

fn envelope(line: &mut String, names: &Names, message: &StoredMessage) {
    match message {
        StoredMessage::Values(values) => {
            array(key(line, "values"), values, |line, &(v, value)| line.value(names, v, value));
        }
        StoredMessage::Reals(reals) => {
            array(key(line, "values"), reals, |line, &(v, number)| line.real(names, v, number));
        }
        StoredMessage::Tables(tables) => {
            array(key(line, "tables"), tables, |line, (scope, cells)| {
                array(line.text("{\"variables\":"), scope, |line, &v| line.text(names.variable(v)));
                if !cells.is_empty() {
                    other(line, "cells", cells);
                }
                line.text("}")
            })
        }
        StoredMessage::Rows { count, .. } => other(line, "rows", count),
        StoredMessage::Variables { owned, .. } => {
            array(key(line, "owned"), owned, |line, &v| line.text(names.variable(v)));
        }
        StoredMessage::Withheld | StoredMessage::Sealed => {}
    }
}

#[inline]
pub(super) fn key<'a>(line: &'a mut String, name: &str) -> &'a mut String {
    line.text(",\"").text(name).text("\":")
}

fn flag(line: &mut String, name: &str, value: bool) {
    key(line, name).text(if value { "true" } else { "false" });
}

pub(super) fn other(line: &mut String, name: &str, value: impl serde::Serialize) {
    key(line, name).text(&json!(value).to_string());
}

pub(super) fn agents(line: &mut String, name: &str, names: &Names, agents: &[usize]) {
    key(line, name).text("[").agents(names, agents, ",").text("]");
}

pub(super) fn array<T>(
    line: &mut String,
    items: impl IntoIterator<Item = T>,
    item: impl FnMut(&mut String, T) -> &mut String,
) {
    line.text("[").list(items, ",", item).text("]");
}
