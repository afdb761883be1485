//! What each format means, and what it refuses.

mod models;
mod native;
mod pydcop;
mod toulbar2;
mod xcsp;

use std::fs;

use sepset_api::{Budget, Files, Input, Limits, Refusal, Table};
use sepset_fuzz::{MEMORY, fuzz_text};

use super::common::ILLEGAL;
use crate::model::{Network, Objective};
use crate::write;

/// A sample of each format.
const SAMPLES: [&str; 8] = [
    native::SCENARIO,
    native::DIAGRAM,
    models::MODEL,
    pydcop::PROBLEM,
    xcsp::PROBLEM,
    toulbar2::WCSP,
    toulbar2::CFN,
    toulbar2::UAI,
];

fn network(files: &Files) -> Result<Network, Refusal> {
    Ok(super::read(files, &Input::default())?.0)
}

fn try_read(text: &str) -> Result<Network, Refusal> {
    network(&Files::parse("test", text)?)
}

fn read_within(memory: u64, text: &str) -> Result<(), Refusal> {
    let input = Input { limits: Limits { memory, ..Limits::default() }, ..Input::text(text) };
    super::read(&input.open()?, &input).map(drop)
}

/// Reads a problem, and checks on the way that it survives conversion.
fn read(text: &str) -> Network {
    let network = try_read(text).unwrap();
    let converted = write::native(&network, None);
    assert_eq!(write::native(&try_read(&converted).unwrap(), None), converted);
    network
}

/// Writes files, and reads the first `parts` of them, with `owners.yaml` as the distribution.
fn read_files(parts: usize, files: &[(&str, &str)]) -> Result<Network, Refusal> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    paths.iter().zip(files).for_each(|(path, (_, text))| fs::write(path, text).unwrap());
    let owners = paths.iter().find(|path| path.ends_with("owners.yaml"));
    network(&Files::read(&paths[..parts], owners.map(|path| path.as_path()), &Budget::default())?)
}

/// Each edit of `text` must be refused on the given line, with the given words.
#[track_caller]
fn assert_refusals(text: &str, edits: &[(&str, &str, usize, &str)]) {
    for &(old, new, line, words) in edits {
        assert!(text.contains(old), "no `{old}` to edit");
        let Err(refusal) = try_read(&text.replacen(old, new, 1)) else { panic!("`{new}` passed") };
        assert!(refusal.to_string().contains(words), "`{new}`: {refusal}");
        assert_eq!(refusal.line(), Some(line), "`{new}`: {refusal}");
    }
}

/// The cells of the utility that is called `name`.
fn cells<'a>(network: &'a Network, name: &str) -> &'a [f64] {
    let mut utilities = network.subnets.iter().flat_map(|subnet| &subnet.utilities);
    utilities.find(|utility| utility.name == name).expect("there is such a utility").table.cells()
}

/// The agent that holds the utility that is called `name`.
fn host<'a>(network: &'a Network, name: &str) -> &'a str {
    let mut subnets = network.subnets.iter();
    &subnets.find(|subnet| subnet.utilities.iter().any(|u| u.name == name)).unwrap().name
}

fn agents(network: &Network) -> Vec<&str> {
    network.subnets.iter().map(|subnet| subnet.name.as_str()).collect()
}

/// Which cells of a table are legal, as `+` and `-`.
fn pattern(table: &Table) -> String {
    table.cells().iter().map(|&cell| if cell == ILLEGAL { '-' } else { '+' }).collect()
}

#[test]
fn fuzzed_files_are_read_or_refused_and_never_panic() {
    let names = ["native", "bifxml", "formulas", "pydcop", "xcsp", "wcsp", "cfn", "uai"];
    for (format, sample) in names.into_iter().zip(SAMPLES) {
        let refused = fuzz_text(format, 1000, &[sample], |text| {
            let Err(refusal) = read_within(MEMORY, text) else { return true };
            assert!(refusal.to_string().starts_with("scenario:"), "no place: {refusal}");
            false
        });
        assert!(refused >= 0.5, "{refused} of {format} were refused");
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    for text in SAMPLES {
        assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), read(text));
    }
}

#[test]
fn a_name_is_the_same_in_either_unicode_form() {
    let (one, two) = ("\u{f6}", "o\u{308}");
    assert_eq!(read(&native::SCENARIO.replacen(one, two, 1)), read(native::SCENARIO));

    let subnets = |file: &str, json: &str, xml: &str| {
        let agents = format!(r#""a": {{"design": {{"{json}": [0]}}}}, "b": {{"file": "{file}"}}"#);
        let variable = format!("<NAME>{xml}</NAME><OUTCOME>0</OUTCOME>");
        let top = format!(r#"{{"kind": "design", "agents": {{{agents}}}}}"#);
        let own = format!(
            "<BIF><NETWORK><VARIABLE TYPE='decision'>{variable}</VARIABLE></NETWORK></BIF>"
        );
        read_files(1, &[("top", &top), (file, &own)]).unwrap()
    };
    let clean = subnets(one, one, one);
    assert_eq!(clean.variables.len(), 1);
    assert_eq!(subnets(two, two, one), clean);
    assert_eq!(subnets(one, r"o\u0308", two), clean);
    assert!(sepset_api::suggest(two, [one]).contains("NFC"));
}

#[test]
fn a_known_format_that_is_not_read_is_named() {
    for (name, text, expected) in [
        ("ring", "c FILE: ring\np edge 2 1\ne 1 2\n", "a DIMACS graph"),
        ("clauses", "p cnf 2 1\n1 -2 0\n", "DIMACS CNF"),
        ("model.mzn", "var 1..3: x;", "MiniZinc"),
        ("prices.csv", "voltage,cost\n36,1\n", "a CSV table"),
        ("pair", "<instance format='XCSP3'/>", "XCSP3"),
        ("asia", "<?xml version='1.0'?><smile/>", "XDSL"),
        ("leave", "events: [{id: wait, delay: 1}]", "`faults`"),
    ] {
        let refusal = read_files(1, &[(name, text)]).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_short_file_cannot_take_more_than_the_memory_limit() {
    let pydcop = |values: &str, function: &str| {
        format!(
            "objective: min\ndomains: {{d: {{values: [{values}]}}}}\n\
             variables: {{x: {{domain: d}}, y: {{domain: d}}}}\n\
             constraints: {{c: {{type: intention, function: '{function}'}}}}"
        )
    };
    let native = |keys: &str| format!("{{kind: design, agents: {{a: {{{keys}}}}}}}");
    let each = |value| String::from_iter((0..100).map(|number| format!("x{number}: {value}, ")));
    let (wide, fixed) = (each("1 .. 50000"), each("1"));
    for text in [
        format!("{{kind: design, agents: {{a: {{design: {{{wide}}}}}}}, fix: {{{fixed}}}}}"),
        pydcop("1 .. 4000000", "x"),
        pydcop("1 .. 3000", "x + y"),
        pydcop("0", "len([x] * 10 ** 6)"),
        pydcop("0", &format!("{}x", "x+".repeat(100_000))),
        native("design: {x: 1 .. 4000000}"),
        native("design: {x: 1 .. 3000, y: 1 .. 3000}, constraints: [x < y]"),
        "<instance><domains><domain name='d'>0 2..4000000</domain></domains></instance>".into(),
        format!("<instance>{}</instance>", "<a/>".repeat(200_000)),
        "p 2 3000 1 9\n3000 3000\n2 0 1 0 0".into(),
        format!("p 100000 1 0 9\n{}", "1 ".repeat(100_000)),
        "{{p <9} [3000 3000] [[[0 1] 0 []]]}".into(),
        "MARKOV 2 3000 3000 1 2 0 1".into(),
    ] {
        let refusal = read_within(16 << 20, &text).unwrap_err();
        assert!(refusal.to_string().contains("--memory"), "{text:.80}: {refusal}");
    }
}

/// Each of these once took a pass over the file for each item, which here would be minutes.
#[test]
fn long_lists_are_read() {
    let native = |keys: String| format!("{{kind: design, agents: {{a: {{{keys}}}}}}}");
    let (count, padding) = (5000, "\n".repeat(2 << 20));
    let ranges = String::from_iter((0..count).map(|number| format!("x{number}: 1 .. 2, ")));
    let constraints = "{over: [x], allow: [0]}, ".repeat(count);
    let nulls = "    -\n".repeat(count);
    for text in [
        native(format!("design: {{{ranges}}}")),
        native(format!("design: {{x: [0]}}, constraints: [{constraints}]")),
        format!(
            "objective: min\nvariables: {{x: {{domain: d}}}}\ndomains:\n d:\n  values:\n{nulls}"
        ),
    ] {
        try_read(&format!("{padding}{text}")).unwrap();
    }
}
