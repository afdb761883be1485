//! An event as people read it.

use sepset_link::event::LinkChange;
use sepset_link::protocol::Phase;

use super::Line;
use crate::{Author, Flow, Names, StoredEvent, StoredEventKind, StoredMessage, StoredPayload};

/// Appends an event's line. The names are [plain](Names::plain).
pub fn text(line: &mut String, names: &Names, author: Author, entry: &StoredEvent) {
    let kind = entry.deed.kind();
    line.seconds(entry.time, "    ").text("  step ").padded(entry.step.into(), "   ").text("  ");
    line.text(kind).text(&"          "[kind.len()..]);
    describe(line, names, author, &entry.deed);
    line.push('\n');
}

/// Appends who did what, in words.
pub fn describe(line: &mut String, names: &Names, author: Author, deed: &StoredEventKind) {
    let name = names.author(author);
    match deed {
        StoredEventKind::Message(hop, far, content) => {
            let [from, to] = hop.ends(author.unwrap_or(*far), *far).map(|end| names.party(end));
            message(line.text(from).text(" → ").text(to).text("  "), names, content);
            hop.cause().map(|cause| line.text("  cause: ").word(cause));
            line
        }
        StoredEventKind::Start(_) => line.text(name).text(" starts"),
        StoredEventKind::End(parting) => line.text(name).text(" ends: ").word(parting),
        StoredEventKind::Link(far, change) => {
            let (verb, rest) = match change {
                LinkChange::Connected => (" is connected to ", ""),
                LinkChange::Closed => (" loses its connection to ", ""),
                LinkChange::Silent => (" gives up on ", ""),
                LinkChange::Back => (" hears from ", " again"),
                LinkChange::Cut => (" is cut off from ", ""),
                LinkChange::Healed => (" is no longer cut off from ", ""),
            };
            line.text(name).text(verb).text(names.party(*far)).text(rest)
        }
        StoredEventKind::Down(agents) => {
            line.text(name).text(" has no link to ").agents(names, agents, ", ")
        }
        StoredEventKind::Exchanged(phase, partial) => line
            .text(name)
            .text(if *phase == Phase::Plan { " has decided" } else { " has learned" })
            .text(if *partial { ", lacking something" } else { "" }),
        StoredEventKind::Played { round, utility, absent } => line
            .text("round ")
            .number(*round)
            .text(&format!("  world utility {utility}"))
            .text(if absent.is_empty() { "" } else { "  default action for " })
            .agents(names, absent, ", "),
        StoredEventKind::Broadcast(utility) => line.text(&format!("world utility {utility}")),
        StoredEventKind::Degraded => line.text("a fault kept an agent or a message away"),
        StoredEventKind::Fault(command) => {
            let (verb, parties) = command.parts();
            line.text(verb).text(" ").list(parties, " ", |line, &who| line.text(names.party(who)))
        }
        StoredEventKind::Budget(span) => line
            .text(name)
            .text(" has spent its budget, and keeps only totals for each link and ")
            .text(&if *span == 1 { "step".into() } else { format!("{span} steps") }),
        StoredEventKind::Totals(span, _) => {
            line.text(name).text(&if *span == 1 { "".into() } else { format!(", {span} steps") });
            Flow::of(author, deed, |[from, to], flow| {
                line.text("  ").text(names.party(from)).text(" → ").text(names.party(to));
                let Flow { sent, received, resent, dropped, bytes } = flow;
                let counts = [sent, bytes, resent, received, dropped].into_iter();
                let words = [" sent", " B", " resent", " received", " dropped"];
                let some = counts.zip(words).filter(|&(count, _)| count > 0);
                line.text(" ").list(some, ", ", |line, (n, word)| line.number(n).text(word));
            });
            line
        }
    };
}

fn message(line: &mut String, names: &Names, content: &StoredPayload) {
    match content {
        StoredPayload::Envelope { said: StoredMessage::Values(values), .. } => {
            line.text("values ").list(values, " ", |line, &(variable, value)| {
                line.text(names.variable(variable)).text("=").value(names, variable, value)
            })
        }
        StoredPayload::Envelope { said: StoredMessage::Tables(tables), .. }
            if tables.is_empty() =>
        {
            line.text("no tables")
        }
        StoredPayload::Envelope { said: StoredMessage::Tables(tables), .. } => {
            line.list(tables, " + ", |line, (scope, cells)| {
                line.text("table(").list(scope, ", ", |line, &v| line.text(names.variable(v)));
                line.text(&if cells.is_empty() { ")".into() } else { format!(") {cells:?}") })
            })
        }
        StoredPayload::Envelope { said: StoredMessage::Withheld, .. } => {
            line.text("a letter, not recorded")
        }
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
            .text(if unheard.is_empty() { "" } else { ", without word from " })
            .agents(names, unheard, ", "),
        StoredPayload::Absent { agent, .. } => line.agents(names, &[*agent], "").text(" is absent"),
        StoredPayload::Finish(status) => line.text("finish: ").word(status),
    };
    if content.bytes() > 0 {
        line.text("  ").number(content.bytes()).text(" B");
    }
    if let StoredPayload::Envelope { partial: true, .. }
    | StoredPayload::Report { partial: true, .. } = content
    {
        line.text("  partial");
    }
}
