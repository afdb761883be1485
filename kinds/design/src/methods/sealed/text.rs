//! What `sepset check` says of a sealed solve, and of what parties learn from each other.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use bytesize::ByteSize;
use sepset_api::{AgentId, Traffic, Var};

use super::SealedRules;
use super::allowance::ALLOWANCE;
use super::cost::Cost;
use crate::Design;
use crate::text::listed;

/// What the whole run takes.
pub fn describe(f: &mut Formatter, design: &Design, rules: &SealedRules) -> fmt::Result {
    let cost = Cost::new(rules, &design.topology);
    let Traffic { messages, bytes } = cost.traffic();
    writeln!(
        f,
        "\nTables are sealed. The run takes {} round trips in a row, for {} matches.\n\
         Agents send each other {} in {messages} messages, and the coordinator deals them {}.",
        cost.round_trips,
        cost.matches,
        ByteSize(bytes),
        ByteSize(cost.dealt.iter().sum()),
    )
}

/// What each other party will learn of this one, whether tables are sealed or open.
pub fn describe_party(design: &Design, party: AgentId) -> String {
    fmt::from_fn(|f| write_party(f, design, party)).to_string()
}

fn write_party(f: &mut Formatter, design: &Design, party: AgentId) -> fmt::Result {
    let (names, place) = (&design.topology.agents, &design.parts[party].place);
    let (own, sealed) = (&names[party], design.rules.sealed.as_deref());
    if let Some(rules) = sealed {
        let cost = Cost::new(rules, &design.topology);
        let [sent, received] = [cost.sent[party].bytes, cost.received[party] + cost.dealt[party]];
        writeln!(
            f,
            "Of that, {own} sends {} and receives {}.",
            ByteSize(sent),
            ByteSize(received)
        )?;
    }
    let mut told = vec![BTreeSet::new(); names.len()];
    for ([_, hearer], interface) in design.topology.directions() {
        told[hearer].extend(interface.scope().iter().copied());
    }
    let states = |seen: &BTreeSet<Var>| {
        let held = design.parts[party].variables.iter().filter(|v| seen.contains(&v.id));
        let held: Vec<_> = held.map(|variable| &*variable.name).collect();
        if held.is_empty() {
            "none of its states".into()
        } else {
            format!("the chosen {}", held.join(", "))
        }
    };
    let is_lower_bound = design.rules.limits.iter().any(|limit| limit.max.is_none());
    let (has_limits, is_priced) = (!design.rules.limits.is_empty(), design.rules.prices.is_some());
    let limits = listed(design.rules.limits.iter().map(|limit| &limit.name));
    writeln!(f, "\nWhat the others will learn of {own}:")?;
    for (other, name) in names.iter().enumerate().filter(|&(other, _)| other != party) {
        let more = match (place.parent == Some(other), sealed) {
            (true, None) if has_limits => &format!(
                "; how much {limits} it and all below it use, in other designs as well as the \
                 chosen one; for each state of their link, their best totals, and whether that \
                 state is legal"
            ),
            (true, None) => {
                "; for each state of their link, the best total of it and all below it, and \
                 whether that is legal"
            }
            (true, Some(_)) if told[party].contains(&ALLOWANCE) => {
                "; how much of the limit it and all below it use in the chosen design"
            }
            (false, Some(_)) if is_lower_bound && place.children.contains(&other) => {
                "; how much of the limit's minimum is left for that child to meet"
            }
            (false, None) if is_priced && place.children.contains(&other) => {
                "; the prices, and the fleet's running totals of what it uses"
            }
            _ => "",
        };
        writeln!(f, "  {name}: {}{more}", states(&told[other]))?;
    }
    let is_alone = place.parent.is_none() && place.children.is_empty();
    let total =
        if is_alone { "its own utility, as it has no links" } else { "the total of its tree" };
    let flags = if sealed.is_some() { "" } else { "; whether its constraints rule anything out" };
    writeln!(f, "  the coordinator: {}; {total}{flags}", states(&told[party]))?;
    if has_limits && sealed.is_none() {
        let designs = if is_priced { "each step's design" } else { "the chosen design" };
        writeln!(
            f,
            "The coordinator also learns how much {limits} the whole fleet uses in {designs}. If \
             no other party uses any, that is the use of {own}."
        )?;
    }
    match sealed {
        Some(_) => writeln!(
            f,
            "Nobody sees any other number of its tables, unless two parties pool what they saw. The \
             coordinator must not work with any agent."
        ),
        None => {
            writeln!(f, "Tables are open, so a parent may work out the prices of its children.")
        }
    }
}
