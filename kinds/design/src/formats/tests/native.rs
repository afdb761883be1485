use super::*;

pub const SCENARIO: &str = "\
kind: design
agents:
  hull:
    weight: '0.5'
    design: {keel: [on, no, 1], größe: &sizes [S, L]}
    chance:
      sea: {states: [calm, rough], table: [0.75, 0.25]}
      roll: {states: [low, high], parents: [sea], table: [[1, 0], [0.333333, 0.666666]]}
    utilities:
      ride: {weight: 2, parents: [keel, roll], table: [[1, 2], [3, 4], [5, 6]]}
  rig:
    design: {größe: [L, S], keel: [1, on, no], mast: *sizes}
    constraints:
      - {over: [keel, größe], forbid: [[1, L], [on, S]]}
      - {over: [mast], allow: [L]}
    utilities:
      drive: {parents: [keel, größe], table: [1, 2, 3, 4, 5, 6]}
  sail:
    design: {mast: *sizes}
links: [[hull, rig], [rig, sail]]
";

pub const DIAGRAM: &str = r#"<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF (NETWORK)*> ]>
<BIF VERSION="0.3"><NETWORK>
<VARIABLE TYPE="decision"><NAME>keel</NAME><OUTCOME>fin</OUTCOME><OUTCOME>long</OUTCOME></VARIABLE>
<VARIABLE TYPE="decision"><NAME>R&amp;D</NAME><OUTCOME>0</OUTCOME><OUTCOME>1</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>sea</NAME><OUTCOME>calm</OUTCOME><OUTCOME>rough</OUTCOME></VARIABLE>
<VARIABLE TYPE="utility"><NAME>ride</NAME><OUTCOME>0</OUTCOME></VARIABLE>
<DEFINITION><FOR>R&amp;D</FOR><GIVEN>keel</GIVEN></DEFINITION>
<DEFINITION><FOR>sea</FOR><!-- sea | --><TABLE>0.75 0.25 </TABLE></DEFINITION>
<DEFINITION><FOR>ride</FOR><GIVEN>keel</GIVEN><GIVEN>sea</GIVEN><TABLE>1 2 3 4</TABLE></DEFINITION>
</NETWORK></BIF>"#;

#[test]
fn shared_states_are_matched_by_name_and_tables_reordered() {
    let network = read(SCENARIO);
    assert_eq!(network.variables[0].domain.label(0), "on");
    assert_eq!(cells(&network, "ride"), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(cells(&network, "drive"), [4.0, 3.0, 6.0, 5.0, 2.0, 1.0]);
    assert_eq!(
        network.subnets[1].constraints.iter().map(pattern).collect::<Vec<_>>(),
        ["-++++-", "-+"]
    );
    assert_eq!(network.links, Some(vec![[0, 1], [1, 2]]));
}

#[test]
fn a_row_that_nearly_sums_to_one_is_rescaled() {
    let network = read(SCENARIO);
    assert!((network.subnets[0].chance[1].table.cells()[2] - 1.0 / 3.0).abs() < 1e-15);
}

#[test]
fn conversion_gives_back_the_same_network() {
    let odd_names =
        SCENARIO.replace("mast", "\"a: b, #c\"").replace("[S, L]", "[S, L, 'null', 01]");
    let network = read(&odd_names.replace("[L, S]", "[L, S, 'null', 01]").replace(
        "table: [1, 2, 3, 4, 5, 6]",
        "table: [1e-300, -0.1, 1e21, 1.2345678901234567e19, 5, 6, 7, 8, 9, 10, 11, 12]",
    ));
    assert_eq!(read(&write::native(&network, None)), network);
}

#[test]
fn each_rule_is_enforced_on_its_own_line() {
    assert_refusals(
        SCENARIO,
        &[
            ("    chance:", "    chances:", 6, "did you mean `chance`"),
            ("'0.5'", "-1", 4, "a weight cannot be negative"),
            ("[on, no, 1]", "[on, no, on]", 5, "`on` is listed twice"),
            ("[on, no, 1]", "[]", 5, "at least one state"),
            ("[0.75, 0.25]", "[0.75, 0.15]", 7, "`sea`: this row of probabilities sums to 0.9"),
            ("[0.75, 0.25]", "[1.25, -0.25]", 7, "a probability cannot be negative"),
            (
                "table: [0.75, 0.25]",
                "parents: [roll], table: [1, 0, 1, 0]",
                8,
                "`sea`, `roll` form",
            ),
            ("      sea:", "      keel:", 7, "both a design and a chance variable"),
            ("[keel, roll]", "[keel, rol]", 10, "did you mean `roll`"),
            ("[[1, 2], [3, 4], [5, 6]]", "[[1, 2, 3], [4, 5, 6]]", 10, "a row needs 2 numbers"),
            ("4, 5, 6]}", "4, 5]}", 17, "5 numbers, not 6"),
            ("4, 5, 6]}", "4, 5, .nan]}", 17, "expected a number"),
            ("[5, 6]]", "[5, 1.7e308]], }\n      more: {table: 1e308", 3, "could pass"),
            ("4, 5, 6]}", "4, 5, 9007199254740993]}", 17, "precision"),
            ("[[1, 2], [3, 4], [5, 6]]", "[[[[1, 2]]]]", 10, "nested 4 deep"),
            (
                "{mast: *sizes}\nlinks",
                "{Mast: *sizes}\nlinks",
                19,
                "`Mast` in `sail` and `mast` in `rig`",
            ),
            ("[1, on, no]", "[1, on, off]", 12, "but `hull` gives it `on`, `no`, `1`"),
            ("[1, L]", "[1, XL]", 14, "`größe` has no state `XL`"),
            ("[1, L]", "[1]", 14, "a state for each of `keel`, `größe`"),
            (
                "    utilities:",
                "    constraints: [{over: [sea], forbid: []}]\n    utilities:",
                9,
                "chance",
            ),
            ("  sail:", "  coordinator:", 18, "cannot be called"),
            ("[rig, sail]]", "[rig, sale]]", 20, "did you mean `sail`"),
            ("[rig, sail]]", "[rig, sail], [sail, rig]]", 20, "given twice"),
            (
                "[rig, sail]]",
                "[hull, sail]]",
                20,
                "`mast` is held by `rig`, `sail`, but not by `hull`",
            ),
            (", [rig, sail]]", "]", 20, "no links join them"),
        ],
    );
}

#[test]
fn a_table_too_large_to_build_is_refused() {
    let each = |suffix: &str| (0..40).map(|n| format!("x{n}{suffix}, ")).collect::<String>();
    let (design, over) = (each(": [a, b]"), each(""));
    let agent = format!("{{design: {{{design}}}, constraints: [{{over: [{over}], forbid: []}}]}}");
    let refusal = try_read(&format!("kind: design\nagents: {{a: {agent}}}")).unwrap_err();
    assert!(refusal.cause().contains("40 variables has 1.10e12 cells"), "{refusal}");
}

#[test]
fn a_subnet_reads_the_same_from_yaml_and_from_bifxml() {
    let subnet = "design: {keel: [fin, long], R&D: [0, 1]}
chance: {sea: {states: [calm, rough], table: [0.75, 0.25]}}
utilities: {ride: {parents: [keel, sea], table: [1, 2, 3, 4]}}";
    let scenario =
        "{kind: design, agents: {hull: {file: hull, weight: 3, utility_weights: {ride: 2},
        constraints: [{over: [keel], forbid: [[fin]]}]}}}";
    let [yaml, bifxml] =
        [subnet, DIAGRAM].map(|file| read_files(1, &[("top", scenario), ("hull", file)]).unwrap());
    assert_eq!(yaml, bifxml);
    let hull = &bifxml.subnets[0];
    assert_eq!(
        (hull.weight, hull.utilities[0].weight, pattern(&hull.constraints[0])),
        (3.0, 2.0, "-+".into())
    );
}

#[test]
fn refusals_about_a_diagram_point_into_it() {
    for (old, new, expected) in [
        (
            "<GIVEN>keel",
            "<GIVEN>sea",
            "hull:8:31: agent `hull`: the decision `R&D` has the chance parent `sea`",
        ),
        ("0.75 0.25", "0.75 O.25", "hull:9:53: agent `hull`: `sea`: expected a number"),
        ("<GIVEN>sea", "<GIVEN>see", "hull:10:47: agent `hull`: no variable is called `see`"),
    ] {
        let scenario = "{kind: design, agents: {hull: {file: hull}}}";
        let files = [("top", scenario), ("hull", &DIAGRAM.replacen(old, new, 1))];
        let refusal = read_files(1, &files).unwrap_err();
        assert!(refusal.to_string().contains(expected), "{refusal}");
    }
}

#[test]
fn nested_lists_are_a_table() {
    let scenario = "{kind: design, agents: {a: {design: {x: [0, 1], y: [0], z: [0, 1]},
        utilities: {u: {parents: [x, y, z], table: [[[1, 2]], [[3, 4]]]}}}}}";
    assert_eq!(cells(&read(scenario), "u"), [1.0, 2.0, 3.0, 4.0]);
    assert_refusals(
        scenario,
        &[("[[3, 4]]", "[[3], [4]]", 2, "1 lists, one for each state of `y`")],
    );
}

#[test]
fn names_that_are_nearly_alike_must_be_so_on_purpose() {
    let scenario = |more: &str, first: &str, second: &str| {
        try_read(&format!(
            "{{kind: design, {more} agents: {{a: {{design: {{{first}}}}}, b: {{design: {{{second}}}}}}}}}"
        ))
    };
    assert!(scenario("", "cell_type: [0]", "Cell Type: [0]").is_err());
    assert!(scenario("", "cell-type: [0]", "cellType: [0]").is_err());
    assert!(scenario("", "x_1_11: [0]", "x_11_1: [0]").is_ok());
    assert!(scenario("", "p: [0], P: [0]", "P: [0]").is_ok());
    let meant = scenario("distinct: [P],", "p: [0]", "P: [0]").unwrap();
    assert_eq!(read(&write::native(&meant, None)), meant);
}

#[test]
fn an_empty_subnet_file_is_refused() {
    for empty in ["", "# to do\n", "{}", "design:\n", "<BIF><NETWORK/></BIF>"] {
        let files = [("top", "{kind: design, agents: {a: {file: own}}}"), ("own", empty)];
        let refusal = read_files(1, &files).unwrap_err().to_string();
        assert!(refusal.contains("own: agent `a`: this file is empty"), "{refusal}");
    }
}

#[test]
fn diagrams_run_alone_or_together_also_in_percent_or_with_repeated_definitions() {
    let alone = read_files(1, &[("hull.bifxml", DIAGRAM)]).unwrap();
    assert_eq!((agents(&alone), cells(&alone, "ride")), (vec!["hull"], &[1.0, 2.0, 3.0, 4.0][..]));
    let sea = "<DEFINITION><FOR>sea</FOR>";
    let repeats = "<DEFINITION><FOR>R&amp;D</FOR></DEFINITION>\
                   <DEFINITION><FOR>sea</FOR><TABLE>0.5 0.5</TABLE></DEFINITION>";
    for text in
        [DIAGRAM.replace("0.75 0.25", "75 25"), DIAGRAM.replace(sea, &[repeats, sea].concat())]
    {
        assert_eq!(read_files(1, &[("hull.bifxml", &text)]).unwrap(), alone);
    }
    let both = read_files(2, &[("hull.bifxml", DIAGRAM), ("rig.xml", DIAGRAM)]).unwrap();
    assert_eq!((agents(&both), both.variables.len()), (vec!["hull", "rig"], 2));
}
