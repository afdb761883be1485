//! A fault as a scenario would state it.

use std::time::Duration;

use sepset_link::fault::{Fault, FaultKind, Length, LinkScope, Period, Thinking};
use sepset_model::Party;
use serde_json::{Value, json};

/// A fault as a scenario would state it. Best effort is the key `resend`, beside `faults`.
pub fn write(fault: &Fault, agents: &[String]) -> Value {
    let scope = fault.links().map_or(Value::Null, |links| scope(&links.scope, agents));
    let mut beside = vec![];
    let subject = match &fault.kind {
        FaultKind::Outage(chance, _) | FaultKind::Loss(chance, _) => {
            beside.push(("burst", json!(chance.burst)));
            json!(chance.share)
        }
        FaultKind::Schedule(log, _) => json!(log.file),
        FaultKind::Cut(_) => scope.clone(),
        FaultKind::Duplicate(chance, _) => json!(chance),
        &FaultKind::Delay(delay, jitter, _) => {
            beside.push(("jitter", json!((!jitter.is_zero()).then(|| span(jitter)))));
            span(delay)
        }
        FaultKind::Bandwidth(rate, _) => json!(format!("{rate}bit")),
        FaultKind::BestEffort => json!(false),
        FaultKind::Kill(who) | FaultKind::Pause(who) => json!(who.name(agents)),
        &FaultKind::Think(thinking, agent) => {
            beside.push(("agent", json!(agent.map(|agent| &agents[agent]))));
            match thinking {
                Thinking::Stated(time) => span(time),
                Thinking::Measured => json!("measured"),
            }
        }
    };
    if let Some(links) = fault.links() {
        if !matches!(fault.kind, FaultKind::Cut(_)) {
            beside.push(("link", scope));
        }
        let [from, to] = [links.from, links.to].map(|end| json!(end.map(|end| &agents[end])));
        beside.extend([("from", from), ("to", to)]);
    }
    let Period { at, after, length: lasts, every, until } = fault.period;
    beside.extend([
        ("at", json!((at > 0).then_some(at))),
        ("after", json!((!after.is_zero()).then(|| span(after)))),
        ("for", length(lasts)),
        ("every", length(every)),
        ("until", json!(until)),
    ]);
    beside.retain(|(_, value)| !value.is_null());
    [(fault.name(), subject)].into_iter().chain(beside).collect()
}

/// The same for people, without braces or quotes.
pub fn describe(fault: &Fault, agents: &[String]) -> String {
    fn plain(value: &Value) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => format!("[{}]", joined(items.iter().map(plain).collect())),
            Value::Object(keys) => {
                joined(keys.iter().map(|(k, v)| format!("{k}: {}", plain(v))).collect())
            }
            other => other.to_string().trim_end_matches(".0").into(),
        }
    }
    plain(&write(fault, agents))
}

fn scope(scope: &LinkScope, agents: &[String]) -> Value {
    match scope {
        LinkScope::Peers => Value::Null,
        LinkScope::Link(ends) => json!(ends.map(|end| end.name(agents))),
        LinkScope::Agent(agent) => json!(Party::Agent(*agent).name(agents)),
        LinkScope::Partition(members) => {
            let count = members.iter().map(|&(_, group)| group + 1).max().unwrap_or(0);
            let mut groups = vec![vec![]; count];
            members.iter().for_each(|&(member, group)| groups[group].push(member.name(agents)));
            json!(groups)
        }
    }
}

fn span(span: Duration) -> Value {
    json!(humantime::format_duration(span).to_string())
}

fn length(length: Length) -> Value {
    match length {
        Length::Steps(1) => json!("1 step"),
        Length::Steps(steps) => json!(format!("{steps} steps")),
        Length::Time(time) => span(time),
        Length::ForGood => Value::Null,
    }
}
