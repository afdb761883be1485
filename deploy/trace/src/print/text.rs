//! An event as people read it.

use sepset_link::event::LinkChange;
use sepset_link::protocol::Phase;
use sepset_model::Var;

use super::{Line, record};
use crate::{Author, Flow, Names, StoredEvent, StoredEventKind, StoredMessage, StoredPayload};

/// Appends an event's line. The names are [plain](Names::plain).
pub fn text(line: &mut String, names: &Names, author: Author, event: &StoredEvent) {
    let name = event.kind.name();
    line.seconds(event.time, "    ").text("  step ").padded(event.step.into(), "   ").text("  ");
    line.text(name).text(&"          "[name.len()..]);
    describe(line, names, author, &event.kind);
    line.push('\n');
}

/// Appends who did what, in words.
pub fn describe(line: &mut String, names: &Names, author: Author, kind: &StoredEventKind) {
    let name = names.author(author);
    match kind {
        StoredEventKind::Message(op, peer, payload) => {
            let [from, to] = op.ends(author.unwrap_or(*peer), *peer).map(|end| names.party(end));
            message(line.text(from).text(" → ").text(to).text("  "), names, payload);
            op.cause().map(|cause| line.text("  cause: ").word(cause));
            line
        }
        StoredEventKind::Start(_) => line.text(name).text(" starts"),
        StoredEventKind::End(ending) => line.text(name).text(" ends: ").word(ending),
        StoredEventKind::Link(peer, change) => {
            let (verb, rest) = match change {
                LinkChange::Connected => (" is connected to ", ""),
                LinkChange::Closed => (" loses its connection to ", ""),
                LinkChange::Silent => (" gives up on ", ""),
                LinkChange::Back => (" hears from ", " again"),
                LinkChange::Cut => (" is cut off from ", ""),
                LinkChange::Healed => (" is no longer cut off from ", ""),
                LinkChange::NewAttempt => (" hears of a new attempt from ", ""),
            };
            line.text(name).text(verb).text(names.party(*peer)).text(rest)
        }
        StoredEventKind::Down(agents) => {
            line.text(name).text(" has no link to ").agents(names, agents, ", ")
        }
        StoredEventKind::Chose(values) => {
            assignment(line.text(name).text(" chooses "), names, values)
        }
        StoredEventKind::Exchanged(phase, partial) => line
            .text(name)
            .text(if *phase == Phase::Plan { " has decided" } else { " has learned" })
            .text(if *partial { ", without all of its messages" } else { "" }),
        StoredEventKind::Played { round, utility, absent } => line
            .text("round ")
            .number(*round)
            .text(&format!("  world utility {utility}"))
            .text(if absent.is_empty() { "" } else { "  default action for " })
            .agents(names, absent, ", "),
        StoredEventKind::Tree { round, parents, .. } => {
            line.text("round ").number(*round).text("  ");
            line.list(super::tree_links(parents), ", ", |line, ends| {
                line.agents(names, &ends, " → ")
            })
        }
        StoredEventKind::OffTree => line.text("policies also send messages outside the tree"),
        StoredEventKind::Retried(round) => {
            line.text("round ").number(*round).text(" lost a message, and is tried again")
        }
        StoredEventKind::Broadcast(utility) => line.text(&format!("world utility {utility}")),
        StoredEventKind::Degraded => line.text("a fault kept an agent or a message away"),
        StoredEventKind::Fault(command) => {
            let (verb, parties) = command.parts();
            line.text(verb).text(" ").list(parties, " ", |line, &who| line.text(names.party(who)))
        }
        StoredEventKind::Incident(incident) => {
            record::incident_text(line.text(name), names, incident.turn, &incident.kind)
        }
        StoredEventKind::LiveFaults(json) => {
            line.text("added so far: ").text(&record::live_faults(json).join(", "))
        }
        StoredEventKind::World(event) => record::world_text(line, names, event),
        StoredEventKind::Budget(span) => line
            .text(name)
            .text(" has spent its budget, and keeps only totals for each link and ")
            .text(&if *span == 1 { "step".into() } else { format!("{span} steps") }),
        StoredEventKind::Totals(span, _) => {
            line.text(name).text(&if *span == 1 { "".into() } else { format!(", {span} steps") });
            Flow::of(author, kind, |[from, to], flow| {
                line.text("  ").text(names.party(from)).text(" → ").text(names.party(to));
                let Flow { sent, received, late, duplicate, resent, dropped, bytes, .. } = flow;
                let counts = [sent, bytes, resent, received, late, duplicate, dropped].into_iter();
                let words =
                    [" sent", " B", " resent", " received", " late", " duplicate", " dropped"];
                let some = counts.zip(words).filter(|&(count, _)| count > 0);
                line.text(" ").list(some, ", ", |line, (n, word)| line.number(n).text(word));
            });
            line
        }
    };
}

fn assignment<'a>(line: &'a mut String, names: &Names, values: &[(Var, i32)]) -> &'a mut String {
    line.list(values, " ", |line, &(variable, value)| {
        line.text(names.variable(variable)).text("=").value(names, variable, value)
    })
}

fn message(line: &mut String, names: &Names, payload: &StoredPayload) {
    match payload {
        StoredPayload::Envelope { message: StoredMessage::Values(values), .. } => {
            assignment(line.text("values "), names, values)
        }
        StoredPayload::Envelope { message: StoredMessage::Reals(reals), .. } => {
            line.text("values ").list(reals, " ", |line, &(variable, number)| {
                line.text(names.variable(variable)).text("=").real(names, variable, number)
            })
        }
        StoredPayload::Envelope { message: StoredMessage::Tables(tables), .. }
            if tables.is_empty() =>
        {
            line.text("no tables")
        }
        StoredPayload::Envelope { message: StoredMessage::Tables(tables), .. } => {
            line.list(tables, " + ", |line, (scope, cells)| {
                line.text("table(").list(scope, ", ", |line, &v| line.text(names.variable(v)));
                line.text(&if cells.is_empty() { ")".into() } else { format!(") {cells:?}") })
            })
        }
        StoredPayload::Envelope {
            message: StoredMessage::Rows { variables, count, .. }, ..
        } => line
            .number(*count)
            .text(" rows(")
            .list(variables, ", ", |line, &v| line.text(names.variable(v)))
            .text(")"),
        StoredPayload::Envelope { message: StoredMessage::Variables { named, .. }, .. } => line
            .text("variables(")
            .list(named, ", ", |line, &v| line.text(names.variable(v)))
            .text(")"),
        StoredPayload::Envelope { message: StoredMessage::Withheld, .. } => {
            line.text("a refused message, not recorded")
        }
        StoredPayload::Envelope { message: StoredMessage::Sealed, .. } => line.text("sealed"),
        StoredPayload::DealRequest(number) => line.text("request for deal ").number(*number),
        StoredPayload::Deal { number, .. } => line.text("deal ").number(*number),
        StoredPayload::Turn { number, feedback, observation, .. } => {
            line.text("turn ").number(*number).text(match (feedback, observation) {
                (Some(_), true) => ": feedback, observation",
                (Some(_), false) => ": feedback",
                (None, _) => ": observation",
            })
        }
        StoredPayload::Report { turn, unheard, .. } => line
            .text("report on turn ")
            .number(*turn)
            .text(if unheard.is_empty() { "" } else { ", with no message from " })
            .agents(names, unheard, ", "),
        StoredPayload::Absent { agent, .. } => line.agents(names, &[*agent], "").text(" is absent"),
        StoredPayload::Finish(status) => line.text("finish: ").word(status),
    };
    if payload.bytes() > 0 {
        line.text("  ").number(payload.bytes()).text(" B");
    }
    if let StoredPayload::Envelope { partial: true, .. }
    | StoredPayload::Report { partial: true, .. } = payload
    {
        line.text("  partial");
    }
}
