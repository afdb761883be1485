//! Ranges, formulas and CSV tables in native subnets.

use super::*;

pub const MODEL: &str = "\
kind: design
agents:
  motor:
    design: {voltage: [36, 48], magnet: [ferrite, neo], fan: [yes, no], start: 0 .. 2}
    chance:
      heat: {states: [1 .. 2], formula: \"(0.25 if fan else 0.5) if heat == 2 else (0.75 if fan else 0.5)\"}
    constraints: [\"voltage < 40 or magnet == 'neo'\"]
    utilities:
      wait: {formula: \"0.5 * start + heat\"}
      text: {formula: \"{'36': 1, '48': 2}[voltage] + (fan == 'no')\", parents: [fan, voltage]}
  rider:
    design: {start: [2, 0..1]}
    utilities: {late: {formula: start ** 2}, listed: {parents: [start], table: [4, 0, 1]}}
";

const PRICES: &str = "voltage,magnet,cost,grams
36,ferrite,100.5,900
36,neo,130,700
48,ferrite,110,950
48,neo,1200.25,750
";

/// Reads a motor that has these further keys, beside a file `t.csv`.
fn with_sheet(keys: &str, sheet: &str) -> Result<Network, Refusal> {
    let design = "design: {voltage: [36, 48], magnet: [ferrite, neo]}";
    let top = "{kind: design, agents: {motor: {file: motor}}}";
    read_files(1, &[("top", top), ("motor", &format!("{design}\n{keys}")), ("t.csv", sheet)])
}

fn costs(more: &str, sheet: &str) -> Result<Vec<f64>, Refusal> {
    let network = with_sheet(&format!("utilities: {{cost: {{csv: t.csv{more}}}}}"), sheet)?;
    Ok(cells(&network, "cost").to_vec())
}

#[test]
fn formulas_become_tables_in_the_networks_order_of_states() {
    let network = read(MODEL);
    assert_eq!(cells(&network, "wait"), [1.0, 2.0, 1.5, 2.5, 2.0, 3.0]);
    assert_eq!(cells(&network, "text"), [1.0, 2.0, 2.0, 3.0]);
    assert_eq!(cells(&network, "late"), [0.0, 1.0, 4.0]);
    assert_eq!(cells(&network, "listed"), [0.0, 1.0, 4.0]);
    assert_eq!(network.subnets[0].chance[0].table.cells(), [0.75, 0.25, 0.5, 0.5]);
    assert_eq!(pattern(&network.subnets[0].constraints[0]), "++-+");
}

#[test]
fn a_state_in_quotes_beside_others_is_not_a_range() {
    let network = read("{kind: design, agents: {a: {design: {x: ['0..4', '5..9'], y: ['1..3']}}}}");
    assert_eq!(network.variables.iter().map(|v| v.domain.size()).collect::<Vec<_>>(), [2, 3]);
}

#[test]
fn a_mistake_in_a_formula_or_a_range_is_refused() {
    assert_refusals(
        MODEL,
        &[
            ("0 .. 2", "2 .. 0", 4, "not a range"),
            ("0 .. 2", "[0, 1, ..., 2]", 4, "not a range"),
            ("0 .. 2", "3", 4, "a list of states, or a range"),
            ("0 .. 2", "0 .. 99999999999", 4, "pass the limit"),
            ("0.75 if", "0.7 if", 6, "when fan = yes: this row of probabilities sums to 0.95"),
            ("'neo'", "'noe'", 7, "did you mean `neo`"),
            ("'neo'", "neo", 7, "which a formula writes as 'neo'"),
            ("voltage < 40 or", "heat < 2 or", 7, "over the chance variable `heat`"),
            ("voltage < 40 or", "voltage or", 7, "not true or false"),
            ("0.5 * start", "1 / start", 9, "when start = 0, heat = 1: division by zero"),
            ("0.5 * start", "float('inf')", 9, "not a finite number"),
            ("0.5 * start", "2 ** 53", 9, "precision"),
            ("0.5 * start + heat", "magnet", 9, "'ferrite' is not a number"),
            ("[fan, voltage]", "[fan]", 10, "`voltage` is not among the `parents`"),
            ("start ** 2", "start ^ 2", 13, "write `**`"),
            ("start ** 2", "voltage", 13, "no variable `voltage`"),
            ("start ** 2", "start, table: [1]", 13, "one of `table`, `formula` and `csv`"),
            ("start ** 2", "start, column: a", 13, "stand beside `csv`"),
        ],
    );
}

#[test]
fn a_price_list_reads_the_same_however_it_was_saved() {
    let clean = costs("", PRICES).unwrap();
    assert_eq!(clean, [100.5, 130.0, 110.0, 1200.25]);
    assert_eq!(costs(", column: grams", PRICES).unwrap(), [900.0, 700.0, 950.0, 750.0]);
    let saved = "\u{feff}Motors;;\r\n\r\nMAGNET;Price;Voltage (V)\r\nNeo;1.200,25 €;48,0\r\n\
                 ferrite ;110;48\r\nneo;130;36\r\nneo;130;36\r\n;;\r\nferrite;100,5;36\r\n\
                 ferrite;call us;52\r\nTotal;1540,75;\r\n";
    assert_eq!(costs("", saved), Ok(clean));
}

#[test]
fn a_combination_that_a_sheet_lacks_is_named_or_filled() {
    let sparse = PRICES.replace("110,", ",");
    let refusal = costs("", &sparse).unwrap_err();
    assert!(refusal.cause().contains("when voltage = 48, magnet = ferrite"), "{refusal}");
    assert_eq!(costs(", missing: forbid", &sparse).unwrap()[2], ILLEGAL);
    assert_eq!(costs(", missing: 7", &sparse).unwrap()[2], 7.0);
    assert_eq!(costs(", missing: 7", &PRICES.replace("neo", "ｎｅｏ")), costs("", PRICES));
    let renamed = costs("", &PRICES.replace("neo", "rare earth")).unwrap_err().to_string();
    assert!(renamed.contains("`magnet` has no state `rare earth`"), "{renamed}");
    let header = PRICES.trim().lines().next().unwrap();
    assert!(
        costs(", missing: forbid", header).unwrap_err().to_string().contains("none of its rows")
    );
}

#[test]
fn a_chance_node_has_a_row_or_a_column_for_each_state() {
    let keys = "chance: {heat: {states: [cool, hot], csv: t.csv}}";
    let long = "magnet,heat,p\nferrite,cool,0.25\nferrite,hot,0.75\nneo,hot,0\nneo,cool,1";
    let wide = "Magnet;Hot;Cool\nferrite;75%;25%\nneo;0;1";
    for sheet in [long, wide] {
        let network = with_sheet(keys, sheet).unwrap();
        assert_eq!(network.subnets[0].chance[0].table.cells(), [0.25, 0.75, 1.0, 0.0]);
    }
    let refusal = with_sheet(keys, &wide.replace("25%", "5%")).unwrap_err();
    assert!(refusal.cause().contains("when magnet = ferrite: this row"), "{refusal}");
}

#[test]
fn a_sheet_that_could_be_misread_is_refused() {
    for (more, old, new, expected) in [
        ("", "magnet,", "kind,", "t.csv:3:8: agent `motor`: `cost`: line 2 gives the same states"),
        ("", "36,neo", ",neo", "t.csv:3:1: agent `motor`: `cost`: this row has no `voltage`"),
        ("", "130", "n/a", "expected a number, found `n/a`"),
        ("", "cost,", "price,", "`column` must say"),
        (", column: costs", "", "", "did you mean `cost`"),
        (", parents: [voltage, magnet]", "magnet,", "m,", "no column is called `magnet`"),
        (", missing: forbid", "magnet,", "magent,", "call it `magnet`"),
        (", missing: forbid", ",neo,", ",noe,", "did you mean `neo`"),
        (", missing: forbid", "36,ferrite", "36,ferite", "did you mean `ferrite`"),
        (", missing: skip", "", "", "`forbid` or a number"),
    ] {
        let refusal = costs(more, &PRICES.replace(old, new)).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{new}: {refusal}");
    }
}
