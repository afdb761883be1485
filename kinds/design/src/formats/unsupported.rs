//! Formats that are not read, but are named when they are refused.

use sepset_api::{File, Refusal};

/// What is read, for the hint of a refusal.
pub const SUPPORTED: &str = "sepset reads pyDCOP, XCSP 2.1, BIFXML, .wcsp, .cfn and .uai files";

const THROUGH_TOULBAR2: &str = "toulbar2 can convert it: `toulbar2 FILE -z=1` writes problem.wcsp";
const THROUGH_PYAGRUM: &str = "save it as BIFXML, which pyAgrum can do";

struct Known {
    name: &'static str,
    extensions: &'static [&'static str],
    /// What one of its first lines starts with.
    marks: &'static [&'static str],
    hint: &'static str,
}

const KNOWN: [Known; 13] = [
    Known {
        name: "a DIMACS graph",
        extensions: &["col", "clq"],
        marks: &["p edge", "p col"],
        hint: "a graph alone is no problem; state one over it, for example as a pyDCOP file",
    },
    Known { name: "DIMACS CNF", extensions: &["cnf"], marks: &["p cnf"], hint: THROUGH_TOULBAR2 },
    Known {
        name: "DIMACS WCNF",
        extensions: &["wcnf"],
        marks: &["p wcnf"],
        hint: THROUGH_TOULBAR2,
    },
    Known { name: "OPB", extensions: &["opb"], marks: &["* #variable="], hint: THROUGH_TOULBAR2 },
    Known { name: "QPBO", extensions: &["qpbo"], marks: &[], hint: THROUGH_TOULBAR2 },
    Known { name: "CPLEX LP", extensions: &["lp"], marks: &["Subject To"], hint: SUPPORTED },
    Known { name: "MPS", extensions: &["mps"], marks: &["ROWS"], hint: SUPPORTED },
    Known {
        name: "MiniZinc or FlatZinc",
        extensions: &["mzn", "dzn", "fzn"],
        marks: &["solve satisfy", "solve minimize", "solve maximize"],
        hint: SUPPORTED,
    },
    Known { name: "the text form of BIF", extensions: &["bif"], marks: &[], hint: THROUGH_PYAGRUM },
    Known { name: "Hugin's NET", extensions: &["net"], marks: &[], hint: THROUGH_PYAGRUM },
    Known { name: "GeNIe's DSL", extensions: &["dsl"], marks: &[], hint: THROUGH_PYAGRUM },
    Known {
        name: "UAI evidence",
        extensions: &["evid"],
        marks: &[],
        hint: "give it after the .uai file that it belongs to",
    },
    Known {
        name: "a CSV table",
        extensions: &["csv", "tsv"],
        marks: &[],
        hint: "name it in a scenario's utility, as `{csv: FILE, column: NAME}`",
    },
];

/// How many lines are searched for marks.
const FIRST_LINES: usize = 200;

/// Refuses a file that is no scenario, and is in a known format.
pub fn check(file: &File) -> Result<(), Refusal> {
    if file.document().is_ok_and(|document| document.root().get("kind").is_some()) {
        return Ok(());
    }
    let source = file.source();
    let is_it = |known: &&Known| {
        let is_marked = |line: &str| known.marks.iter().any(|mark| line.starts_with(mark));
        known.extensions.iter().any(|extension| source.has_extension(extension))
            || source.text.lines().take(FIRST_LINES).any(is_marked)
    };
    match KNOWN.iter().find(is_it) {
        Some(known) => Err(refusal(known.name).within(&source.name).hint(known.hint)),
        None => Ok(()),
    }
}

/// The format of XML whose root element is called `root`, if it is known.
pub fn xml_format(root: &str) -> Option<&'static str> {
    Some(match root {
        "smile" => "GeNIe's XDSL",
        "ProbModelXML" => "OpenMarkov's ProbModelXML",
        "ANALYSISNOTEBOOK" => "Microsoft's XBN",
        "graphml" => "GraphML",
        "agentDescription" => "a FRODO agent's configuration",
        "experiment" => "a FRODO experiment",
        _ => return None,
    })
}

pub fn refusal(format: &str) -> Refusal {
    Refusal::new(format!("this is {format}, which is not supported")).hint(SUPPORTED)
}
