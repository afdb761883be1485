use sepset_fuzz::fuzz_text;

use super::*;
use crate::Budget;

fn sheet(text: &str) -> Result<Sheet, Refusal> {
    let source = Source::new("prices.csv".into(), text.into(), &Budget::default())?;
    Sheet::parse(source.into(), &["cell_type", "cost"])
}

/// The rows of a price list.
fn prices(text: &str, mark: Option<DecimalMark>) -> Result<Vec<(String, Option<f64>)>, Refusal> {
    let sheet = sheet(text)?;
    let (names, costs) = (sheet.require("cell_type")?, sheet.require("cost")?);
    let costs = sheet.numbers(costs, mark);
    sheet.rows().map(|row| Ok((row.cell(names).to_owned(), costs.read(row)?))).collect()
}

#[test]
fn a_sheet_reads_the_same_however_it_was_saved() {
    let clean = prices("cell_type,cost\nlfp,1234.5\nnmc é,-2\n", None).unwrap();
    assert_eq!(clean, [("lfp".into(), Some(1234.5)), ("nmc é".into(), Some(-2.0))]);
    for text in [
        "\u{feff}Cell Type;COST\r\nlfp;1234,5\r\n;\r\n\r\nnmc e\u{301};-2\r\n",
        "sep=;\nCost, by cell;;\ncost\n\n;cost;cell-type;\n;1.234,50 €;lfp;note\n;-2,00 €;nmc é",
        "cell_type\tcost\rlfp\t1\u{202f}234,5\rnmc é\t−2",
        "\"cell_type\", \"cost\"\n \"lfp\" ,\"$1,234.50\"\nnmc é,($2),,",
        "cell_type|Cost (€)\nlfp|1,2345E+03\nnmc é|-200%",
    ] {
        assert_eq!(prices(text, None).as_ref(), Ok(&clean), "{text:?}");
    }
}

#[test]
fn other_cells_tell_what_a_mark_means() {
    for (text, expected) in [
        ("cell_type,cost\na,1.234", 1.234),
        ("cell_type;cost\na;1.234\nb;0,5", 1234.0),
        ("cell_type;cost\na;1.234\nb;0.125", 1.234),
        ("cell_type;cost;mass\na;1,234;2,5", 1.234),
        ("cell_type,cost\na,\"1,234\"\nb,2.5", 1234.0),
        ("cell_type,cost\na,\"12,34,567\"", 1234567.0),
    ] {
        assert_eq!(prices(text, None).unwrap()[0].1, Some(expected), "{text:?}");
    }
    let ambiguous = "cell_type;cost\na;1.234";
    assert_eq!(prices(ambiguous, Some(DecimalMark::Comma)).unwrap()[0].1, Some(1234.0));
    assert_eq!(prices(ambiguous, Some(DecimalMark::Point)).unwrap()[0].1, Some(1.234));
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_at_its_cell() {
    for (text, expected) in [
        ("cell_type;cost\r\n\r\na;1.234", "3:3: `1.234` may be 1.234 or 1234"),
        ("cell_type,cost\na,\"1,234\"", "2:4: `1,234` may be 1234 or 1.234"),
        ("cell_type;cost\na;1,5\nb;2.5\nc;3.500", "4:3: `3.500` may be"),
        ("cell_type,cost\na,100,5", "2:1: this row has 3 cells, and the header 2"),
        ("cell_type,cost\na,#N/A", "2:3: expected a number, found `#N/A`"),
        ("cell_type,cost\na,1 2", "expected a number"),
        ("cell_type,cost\na,$1\nb,2 €", "3:3: this column has amounts in both $ and €"),
        ("cell_type,cost\na,9007199254740993", "2:3: `9007199254740993` would be rounded"),
        ("cell_type,Cost,COST\na,1,2", "1:16: two columns are called `cost`"),
        ("cell_type,costs\na,1", "did you mean `costs`"),
        ("a,1\nb,2", "no row is a header"),
        ("", "no row is a header"),
    ] {
        let refusal = prices(text, None).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{text:?}: {refusal}");
    }
}

#[test]
fn fuzzed_sheets_are_read_or_refused_and_never_panic() {
    let sample =
        "Prices\r\ncell_type;cost\r\n\"lfp; é\";1.234,5 €\r\n\r\nnmc;(2,5E+01)\r\nlto;7%\r\n";
    let refused = fuzz_text("sheet", 1500, &[sample], |text| {
        let Err(refusal) = prices(text, None) else { return true };
        assert!(refusal.to_string().starts_with("prices.csv:"), "{refusal}");
        false
    });
    assert!((0.2..0.93).contains(&refused), "{refused} were refused");
}
