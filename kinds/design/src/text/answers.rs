//! The answers beyond the design itself: limits, the best designs, alternatives and shares.

use std::fmt::{self, Formatter};

use sepset_api::{Findings, Number, Verdict};
use serde_json::{Map, Value};

use super::{listed, write_lines};
use crate::Design;

/// Another design is a near tie if its value is within this share of the best.
const NEAR: f64 = 0.01;

/// How many near ties are pointed out.
const TIES: usize = 5;

pub fn write(f: &mut Formatter, design: &Design, verdict: &Verdict) -> fmt::Result {
    let (Some(value), Some(chosen)) = (verdict.value, verdict.assignment()) else { return Ok(()) };
    let map = |key: &str| verdict.detail.get(key).and_then(Value::as_object);
    if let Some(limits) = map("limits") {
        writeln!(f, "\nShared limits:")?;
        let lines: Vec<_> = limits.iter().flat_map(limit_lines).collect();
        write_lines(f, lines.iter().cloned(), lines.len(), "entries; --json has them all")?;
    }
    if let Some(Value::Array(designs)) = verdict.detail.get("designs") {
        writeln!(f, "\nThe best designs, by how they differ from the first:")?;
        let lines =
            designs.iter().zip(1..).map(|(design, rank)| ranked(design, rank, value, chosen));
        write_lines(f, lines, designs.len(), "designs; --json has them all")?;
    }
    if let Some(alternatives) = map("alternatives") {
        writeln!(f, "\nWhat each other state would cost, with the rest chosen afresh:")?;
        let line = |(name, states): (&String, &Value)| {
            let cost = |(state, total): (&str, Option<f64>)| match total {
                Some(total) => format!("{state}: {}", loss(total, value)),
                None => format!("{state}: illegal"),
            };
            let others = others(states, &chosen[name]).map(cost);
            format!("{name} = {}  ({})", chosen[name].as_str().unwrap_or("?"), listed(others))
        };
        let open = || {
            alternatives
                .iter()
                .filter(|(name, states)| others(states, &chosen[*name]).next().is_some())
        };
        write_lines(f, open().map(line), open().count(), "variables; --json has them all")?;
    }
    if let Some(shares) = map(Findings::SHARES) {
        writeln!(f, "\nEach agent's share of the value:")?;
        let width = shares.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let line = |(name, share)| format!("{name:width$}  {}", number(share));
        write_lines(f, shares.iter().map(line), shares.len(), "agents; --json has them all")?;
    }
    match map("alternatives").cloned().or_else(|| design.small_alternatives()) {
        Some(alternatives) => near_ties(f, &alternatives, value, chosen),
        None => Ok(()),
    }
}

fn number(value: &Value) -> Number {
    Number(value.as_f64().unwrap_or(f64::NAN))
}

/// Each state of a variable but the chosen one, with the best total that it allows.
fn others<'a>(
    states: &'a Value,
    chosen: &'a Value,
) -> impl Iterator<Item = (&'a str, Option<f64>)> {
    let states = states.as_object().into_iter().flatten();
    states
        .filter(move |(state, _)| *state != chosen)
        .map(|(state, total)| (&**state, total.as_f64()))
}

/// A number that was worked out from others, without the digits that mean little.
fn rounded(number: f64) -> Number {
    Number(format!("{number:.5e}").parse().unwrap_or(number))
}

/// How much worse than the `best` a total is.
fn loss(total: f64, best: f64) -> String {
    let (loss, size) = ((total - best).abs(), best.abs());
    match 100.0 * loss / size {
        _ if loss <= 1e-12 * size => "a tie".into(),
        percent @ 0.01..1000.0 => format!("{} or {percent:.2}% worse", rounded(loss)),
        _ => format!("{} worse", rounded(loss)),
    }
}

fn ranked(design: &Value, rank: usize, best: f64, chosen: &Map<String, Value>) -> String {
    let (value, states) = (number(&design["value"]), design["assignment"].as_object());
    let changes =
        states.into_iter().flatten().filter(|(name, state)| chosen.get(*name) != Some(state));
    let changes =
        changes.map(|(name, state)| format!("{name} = {}", state.as_str().unwrap_or("?")));
    match rank {
        1 => format!("1. {value}"),
        _ => format!("{rank}. {value} ({}): {}", loss(value.0, best), listed(changes)),
    }
}

/// A line for a limit with one entry. One with several has a line for each that has a price.
fn limit_lines((name, limit): (&String, &Value)) -> Vec<String> {
    let size = limit["used"].as_array().map(Vec::len);
    let at = |key: &str, entry: usize| size.map_or(&limit[key], |_| &limit[key][entry]).as_f64();
    let price = |entry| at("price", entry).filter(|&price| price != 0.0);
    let line = |entry: usize| {
        let label = size.map_or(name.clone(), |_| format!("{name}[{entry}]"));
        let mut line = format!("{label}: {} used", Number(at("used", entry).unwrap_or(f64::NAN)));
        for (key, words) in [("min", "at least"), ("max", "at most")] {
            line.extend(at(key, entry).map(|bound| format!(", {words} {}", Number(bound))));
        }
        line.extend(price(entry).map(|price| {
            let change = if price > 0.0 { "more" } else { "less" };
            format!("; one unit {change} is worth about {}", rounded(price.abs()))
        }));
        line
    };
    let Some(size) = size else { return vec![line(0)] };
    let mut lines: Vec<_> = (0..size).filter(|&entry| price(entry).is_some()).map(line).collect();
    if lines.len() < size {
        lines.push(format!(
            "{name}: {} of its {size} entries are met at no price",
            size - lines.len()
        ));
    }
    lines
}

fn near_ties(
    f: &mut Formatter,
    alternatives: &Map<String, Value>,
    best: f64,
    chosen: &Map<String, Value>,
) -> fmt::Result {
    let mut ties = vec![];
    for (name, states) in alternatives {
        let legal =
            others(states, &chosen[name]).filter_map(|(state, total)| Some((total?, name, state)));
        ties.extend(legal.filter(|(total, ..)| (total - best).abs() <= NEAR * best.abs()));
    }
    if ties.is_empty() {
        return Ok(());
    }
    ties.sort_by(|a, b| (a.0 - best).abs().total_cmp(&(b.0 - best).abs()));
    writeln!(f, "\nNear ties, with the rest chosen afresh:")?;
    for (total, name, state) in ties.iter().take(TIES) {
        writeln!(f, "  {name} = {state} gives {}: {}", Number(*total), loss(*total, best))?;
    }
    match ties.len().saturating_sub(TIES) {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more within {}%; --explain gives them all", 100.0 * NEAR),
    }
}
