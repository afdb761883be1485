use super::*;

pub const PROBLEM: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<instance>
<presentation name="R&amp;D" format="XCSP 2.1_FRODO"><stats name="size">3</stats></presentation>
<constraints nbConstraints="99" initialCost="4">
  <constraint name="xy" scope="X1.1 0" reference="toll"/>
  <constraint name="yx" scope="0 X1.1" reference="toll" agent="auditor"/>
  <constraint name="zx" scope=" z X1.1 " reference="toll"/>
  <constraint name="gap" scope="X1.1 z" reference="gap"><parameters>z X1.1 10</parameters></constraint>
  <constraint name="ok" scope="X1.1 0" reference="ok" agent="law"/>
  <constraint name="no" scope="z" reference="no" agent="law"/>
  <constraint name="less" scope="0 z" reference="less" agent="law"><parameters>0 z</parameters></constraint>
  <constraint name="apart" scope="X1.1 0" reference="global:allDifferent" agent="law">
    <parameters>[ X1.1 0 2 ]</parameters></constraint>
  <constraint name="load" scope="0 z" reference="global:weightedSum" agent="law">
    <parameters>[ {2 0} { -1 z } ] <ge/> 0</parameters></constraint>
</constraints>
<domains><domain name="two">1 .. 2</domain><domain name="odd" nbValues="7">1 3..4</domain></domains>
<variables>
  <variable name="X1.1" domain="two" agent="a"/><variable name="0" domain="two" agent="a"/>
  <variable name="z" domain="odd"/>
</variables>
<relations>
  <relation name="toll" arity="3" semantics="soft" defaultCost="infinity">5: 1 1 | 2 2 <!-- dear -->
    | -0.5 : 3 1|1 2|</relation>
  <relation name="ok" semantics="supports">1 2|2 1</relation>
  <relation name="no" semantics="conflicts"><![CDATA[3]]></relation>
</relations>
<predicates><predicate name="less"><parameters>int A int B</parameters>
  <expression><functional>lt(A,B)</functional></expression></predicate></predicates>
<functions><function name="gap" return="int"><parameters>int A int B int K</parameters>
  <expression><functional>mul(K, sub(A, B))</functional></expression></function></functions>
</instance>"#;

#[test]
fn a_cost_carries_over_and_a_relation_serves_any_domains() {
    let network = read(PROBLEM);
    assert_eq!(network.name.as_deref(), Some("R&D"));
    assert_eq!(cells(&network, "xy"), [5.0, -0.5, ILLEGAL, 5.0]);
    assert_eq!(cells(&network, "yx"), cells(&network, "xy"));
    assert_eq!(cells(&network, "zx"), [5.0, -0.5, -0.5, ILLEGAL, ILLEGAL, ILLEGAL]);
    assert_eq!(cells(&network, "gap"), [0.0, -10.0, 20.0, 10.0, 30.0, 20.0]);
    assert_eq!(cells(&network, "initialCost"), [4.0]);
}

#[test]
fn hard_constraints_stay_with_an_agent_that_owns_no_variable() {
    let network = read(PROBLEM);
    assert_eq!(agents(&network), ["a", "z", "auditor", "law"]);
    let patterns: Vec<_> = network.subnets[3].constraints.iter().map(pattern).collect();
    assert_eq!(patterns, ["-++-", "+-+", "-++-++", "-++-", "+-", "+-", "+--+++"]);
}

#[test]
fn an_accent_in_a_reference_joins_its_letter() {
    let network = read(&PROBLEM.replace("\"auditor", "\"audito&#x308;r"));
    assert_eq!(agents(&network)[2], "audit\u{f6}r");
}

#[test]
fn the_maximal_cost_forbids() {
    let network = read(&PROBLEM.replace("initialCost=\"4\"", "maximalCost=\"5\""));
    assert_eq!(cells(&network, "xy"), [ILLEGAL, -0.5, ILLEGAL, ILLEGAL]);
}

#[test]
fn nothing_is_skipped() {
    let deep = "<a>".repeat(100_000) + &"</a>".repeat(100_000) + "<relations>";
    let wide =
        format!("<presentation{}", (0..99).map(|n| format!(" a{n}='>'")).collect::<String>());
    assert_refusals(
        PROBLEM,
        &[
            ("<presentation", "<presentation maximize='true'", 5, "only negative infinity"),
            (
                "<relations>",
                "<constraint name='lost'/><relations>",
                22,
                "did you mean `constraints`",
            ),
            (
                "<relations>",
                "<probabilities><p/></probabilities><relations>",
                22,
                "<probabilities>",
            ),
            ("domain=\"odd\"", "domain=\"odd\" type=\"random\"", 20, "random variable `z`"),
            ("domain=\"odd\"", "domain=\"old\"", 20, "did you mean `odd`"),
            ("name=\"z\"", "name=\"0\"", 20, "declared twice"),
            ("reference=\"ok\"", "reference=\"okay\"", 9, "constraint `ok`: no relation"),
            (
                "global:allDifferent",
                "global:cumulative",
                12,
                "`global:cumulative` is not supported",
            ),
            ("<ge/>", "", 14, "expected parameters such as"),
            ("z X1.1 10", "z X1.1", 8, "takes 3 parameters, not 2"),
            ("1 2|2 1", "1 2|2 1 1", 25, "a tuple has 3 values"),
            ("1 2|2 1", "1 2|2 l", 25, "`l` is not in the domain"),
            ("1 2|2 1", "1 2|4: 2 1", 25, "a cost stands only"),
            ("5: 1 1", "1 1", 23, "has no cost"),
            ("lt(A,B)", "lt(A,C)", 29, "no parameter is called `C`"),
            ("lt(A,B)", "sin(A)", 29, "`sin`"),
            ("</variables>", "</variable>", 21, "not valid XML"),
            ("</instance>", "", 31, "never closed"),
            ("R&amp;D", "&outside;", 3, "outside"),
            ("<instance>", "<!DOCTYPE instance [<!ENTITY a 'b'>]><instance>", 2, "entities"),
            ("<presentation", &wide, 3, "64 attributes"),
            ("5: 1 1", "9007199254740993: 1 1", 23, "precision"),
            ("<relations>", &deep, 22, "deeper than the limit"),
        ],
    );
}

#[test]
fn without_a_default_cost_only_the_listed_tuples_are_legal() {
    let listed = PROBLEM.replace(" defaultCost=\"infinity\"", "");
    for text in [listed.replace("<presentation", "<presentation maximize='true'"), listed] {
        assert_eq!(cells(&read(&text), "xy"), [5.0, -0.5, ILLEGAL, 5.0]);
    }
}

#[test]
fn a_value_that_a_domain_repeats_is_one_value() {
    assert_eq!(read(&PROBLEM.replace("1 3..4", "1 3..4 1.0 03 3 .. 4")), read(PROBLEM));
}

#[test]
fn a_refusal_keeps_its_line_in_a_file_from_windows() {
    let text = PROBLEM.replace("1 2|2 1", "1 2|\n2 l").replace('\n', "\r\n");
    assert_eq!(try_read(&text).unwrap_err().line(), Some(26));
}
