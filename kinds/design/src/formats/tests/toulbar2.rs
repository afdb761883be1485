//! `.wcsp`, `.cfn` and `.uai`.

use super::*;

pub const WCSP: &str = "\
shop 3 3 4 9223372036854775807
2 3 2
0 4 0
-1 0 7 1
1 9223372036854775807
1 2 0 -1
2 2 1 0 2
1 2 5
0 0 6
";

pub const CFN: &str = r#"# A comment.
{"problem": {"name": "shop", "mustbe": ">-10.0"},
 "variables": {"size": ["small", "large"], "count": 3},
 "functions": {
  "twin": {"scope": ["size", 1], "costs": "both"},
  "own": {"scope": ["size"], "costs": [-1.26, "inf"]},
  "both": {"scope": [0, "count"], "defaultcost": 2, "costs": ["large", 0, -12, 0, 2, 0.5]}}}
"#;

pub const UAI: &str = "MARKOV\n2\n2 3\n2\n1 0\n2 1 0\n\n2\n1 0.5\n\n6\n1 1 0 1 1 2e0\n";

#[test]
fn a_wcsp_has_constants_shared_tables_and_a_bound_that_no_float_holds() {
    let network = read(WCSP);
    assert_eq!(agents(&network), ["x0", "x1", "x2"]);
    assert_eq!(cells(&network, "f0"), [4.0]);
    assert_eq!(cells(&network, "f1"), [7.0, ILLEGAL]);
    assert_eq!(cells(&network, "f2"), [7.0, ILLEGAL]);
    assert_eq!(cells(&network, "f3"), [6.0, 0.0, 0.0, 0.0, 0.0, 5.0]);
}

#[test]
fn a_cost_just_below_a_vast_bound_stays_legal() {
    let network = read("p 1 1 1 1152921504606846977\n1\n1 0 1152921504606846976 0\n");
    assert!(cells(&network, "f0")[0] > 0.0 && cells(&network, "f0")[0] < network.cutoff.unwrap());
}

#[test]
fn nothing_in_a_wcsp_is_skipped() {
    assert_refusals(
        WCSP,
        &[
            ("1 0 2\n", "1 -1 salldiff var 2\n", 7, "global cost function `salldiff`"),
            ("1 2 5", "1 3 5", 8, "expected a value below 3, found `3`"),
            ("1 2 5", "1 2 -5", 8, "expected a cost"),
            ("1 2 5", "1 2 9007199254740993", 8, "precision"),
            ("2 2 1 0", "2 2 2 0", 7, "`x2` is listed twice"),
            ("1 2 0 -1", "1 1 0 -1", 6, "domains of other sizes"),
            ("1 2 0 -1", "1 2 0 -2", 6, "no such table"),
            ("3 3 4", "3 3 3", 7, "to end after the 3 cost functions"),
            ("3 3 4", "3 3 5", 9, "the file ends here"),
            ("2 3 2\n", "2 0 2\n", 2, "a domain is empty"),
        ],
    );
}

#[test]
fn a_cfn_is_cut_to_the_precision_of_its_bound() {
    let network = read(CFN);
    assert_eq!((network.objective, network.cutoff), (Objective::Max, Some(-10.0)));
    assert_eq!(cells(&network, "own"), [-1.2, ILLEGAL]);
    assert_eq!(cells(&network, "both"), [2.0, 2.0, 0.5, -12.0, 2.0, 2.0]);
    assert_eq!(cells(&network, "twin"), cells(&network, "both"));
}

#[test]
fn a_cfn_needs_no_punctuation_or_keys() {
    assert_eq!(read(&CFN.replace(['"', ',', ':'], " ").replace('[', "{")), read(CFN));
    let network = read("{{p <9} [2 [u v]] [[[0 1] 3 [0 v 1]] [[] [2]]]}");
    assert_eq!(cells(&network, "f0"), [3.0, 1.0, 3.0, 3.0]);
    assert_eq!(cells(&network, "f1"), [2.0]);
    let global = try_read("{{p <9} [2 2] [[[0 1] salldiff [var 1]]]}").unwrap_err();
    assert!(global.cause().contains("`salldiff`"));
}

#[test]
fn a_cfn_may_lack_its_last_bracket_but_no_other() {
    let whole = "{{p <9} [2] [[[0] [1 2]] [[0] [3 4]]]}";
    assert_eq!(read(&whole[..whole.len() - 1]), read(whole));
    for end in whole.find("[2]").unwrap()..whole.len() - 1 {
        assert!(try_read(&whole[..end]).is_err(), "{}", &whole[..end]);
    }
}

#[test]
fn nothing_in_a_cfn_is_skipped() {
    assert_refusals(
        CFN,
        &[
            (
                r#""costs": "both""#,
                r#""type": "sgcc", "params": {}"#,
                5,
                "global cost function `sgcc`",
            ),
            (r#""costs": "both""#, r#""costs": "bath""#, 5, "is called `bath`"),
            (r#", "inf"]"#, "]", 6, "1 costs, not 2"),
            ("-1.26", "1e3", 6, "without an exponent"),
            ("-1.26", "9007199254740993", 6, "precision"),
            ("0, 2, 0.5", "1, 0, 0.5", 7, "has a cost already"),
            (r#"["large", 0"#, r#"["huge", 0"#, 7, "`size` has no state `huge`"),
            (r#""small""#, r#""0""#, 3, "does not start as a number"),
            (r#""scope": ["size"]"#, r#""costs": []"#, 6, "fixed order"),
        ],
    );
}

#[test]
fn a_uai_model_maximises_the_logarithms_of_its_factors() {
    let (network, half) = (read(UAI), 0.5_f64.ln());
    assert_eq!(network.objective, Objective::Max);
    assert_eq!(cells(&network, "f0"), [0.0, half]);
    assert_eq!(cells(&network, "f1"), [0.0, 0.0, ILLEGAL, 0.0, 0.0, -half]);
    assert_eq!(cells(&read_files(1, &[("m.LG", UAI)]).unwrap(), "f0"), [1.0, 0.5]);
    assert_refusals(
        UAI,
        &[
            ("1 0.5", "1 -0.5", 9, "expected a number from 0"),
            ("\n6\n", "\n5\n", 11, "expected 6, the size of the table"),
            ("2 1 0", "2 2 0", 6, "below 2"),
            ("2e0", "2 1", 12, "to end after its 2 tables"),
        ],
    );
}

#[test]
fn evidence_is_read_in_either_form_from_beside_the_model_or_after_it() {
    for (parts, name, evidence) in [(1, "m.uai.evid", "1 1 2"), (2, "seen", "1\n1 1 2\n")] {
        let network = read_files(parts, &[("m.uai", UAI), (name, evidence)]).unwrap();
        let constraints = network.subnets.iter().flat_map(|subnet| &subnet.constraints);
        assert_eq!(constraints.map(pattern).collect::<Vec<_>>(), ["--+"]);
    }
    let refusal = read_files(2, &[("m.uai", UAI), ("seen", "1 1 3")]).unwrap_err();
    assert!(refusal.to_string().contains("seen:1:5: expected a value below 3"), "{refusal}");
}
