//! What each format means, and what it refuses.

mod native;
mod pydcop;
mod xcsp;

use std::fs;

use sepset_api::{Files, Input, Refusal, Stream, Table};

use super::tables::ILLEGAL;
use crate::Native;
use crate::model::Network;

fn network(files: &Files) -> Result<Network, Refusal> {
    Ok(super::network_in(files, &Input::default())?.0)
}

fn try_read(text: &str) -> Result<Network, Refusal> {
    network(&Files::parse("test", text)?)
}

/// Reads a problem, and checks on the way that it survives conversion.
fn read(text: &str) -> Network {
    let network = try_read(text).unwrap();
    let converted = Native(&network).to_string();
    assert_eq!(Native(&try_read(&converted).unwrap()).to_string(), converted);
    network
}

/// Writes files, and reads the first `parts` of them, with `owners.yaml` as the distribution.
fn read_files(parts: usize, files: &[(&str, &str)]) -> Result<Network, Refusal> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    paths.iter().zip(files).for_each(|(path, (_, text))| fs::write(path, text).unwrap());
    let owners = paths.iter().find(|path| path.ends_with("owners.yaml"));
    network(&Files::read(
        &paths[..parts],
        owners.map(|path| path.as_path()),
        &sepset_api::Budget::default(),
    )?)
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
fn damaged_files_are_read_or_refused_and_never_panic() {
    let noise: Vec<_> = "<>/=\"'&;:|[]{},.-*#!0 \n\té".chars().collect();
    for original in [native::SCENARIO, pydcop::PROBLEM, xcsp::PROBLEM] {
        let damaged = |seed| {
            let mut random = Stream::new(seed);
            let mut text: Vec<_> = original.chars().collect();
            for _ in 0..=random.below(3) {
                let at = random.below(text.len() - 4);
                let new = random.chance(0.7).then(|| noise[random.below(noise.len())]);
                text.splice(at..at + random.below(4), new);
            }
            try_read(&String::from_iter(text))
        };
        let refused = (0..2000).filter(|&seed| damaged(seed).is_err()).count();
        assert!((1000..2000).contains(&refused), "{refused} were refused");
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    for text in [native::SCENARIO, pydcop::PROBLEM, xcsp::PROBLEM] {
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
