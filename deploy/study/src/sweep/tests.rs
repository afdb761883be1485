//! The table, the CSV and the plots of made-up runs.

use quick_xml::events::Event;
use sepset_model::{Outcome, Status, Verdict};
use sepset_trace::result::RunResult;

use super::grid::{Baseline, Grid};
use super::plots::Plots;
use super::tables::{csv, table};
use super::*;

fn run(value: Option<f64>, history: Vec<f64>) -> SweepRun {
    let status = if value.is_some() { Status::Finished } else { Status::Incomplete };
    let verdict = Verdict::new(status, value);
    let outcome = Outcome { history, verdict, ..Outcome::empty() };
    SweepRun::new(&RunResult::new(outcome, 0, None))
}

fn grid(axes: &[&str]) -> Grid {
    Grid::new(axes.iter().map(|text| Axis::parse(text).unwrap()).collect()).unwrap()
}

/// The words in each of the two plots, which must be well-formed XML.
fn words(grid: &Grid, runs: &[Vec<SweepRun>]) -> [Vec<String>; 2] {
    let (mut plots, summaries) =
        (Plots::new(grid, None), Summary::all(grid, runs, &Baseline::default()));
    [plots.values(&summaries, "value"), plots.curves(&summaries, runs)].map(|svg| {
        let svg = svg.unwrap().unwrap();
        let mut reader = quick_xml::Reader::from_str(&svg);
        let mut words = vec![];
        loop {
            match reader.read_event().unwrap() {
                Event::Start(tag) if tag.name().as_ref() == "text" => {
                    let raw = reader.read_text(tag.name()).unwrap().into_inner();
                    assert!(!raw.trim().contains(|c: char| c == '<' || c.is_control()), "{raw}");
                    words.push(quick_xml::escape::unescape(raw.trim()).unwrap().into());
                }
                Event::Eof => return words,
                _ => {}
            }
        }
    })
}

#[test]
fn a_run_without_a_value_moves_neither_the_mean_nor_the_curve() {
    let runs = [vec![
        run(Some(1.0), vec![1.0; 9]),
        run(None, vec![900.0; 9]),
        run(Some(2.0), vec![2.0; 9]),
    ]];
    let grid = grid(&[]);
    assert_eq!(
        table(&grid, &Summary::all(&grid, &runs, &Baseline::default())),
        "runs   mean     sd  95% ±  messages  bytes  without a value\n   \
            3  1.500  0.707  6.353         0    0 B     1 incomplete\n"
    );
    assert!(plots::curve(&runs[0]).iter().all(|point| point.y == 1.5));
}

#[test]
fn curves_of_unequal_length_line_up_by_step() {
    let ramp = |steps| run(Some(0.0), (0..steps).map(f64::from).collect());
    let points = plots::curve(&[ramp(64), ramp(1000), ramp(256)]);
    assert_eq!(points.len(), 125);
    assert!(points.iter().all(|point| point.x == point.y && point.margin == 0.0));
}

#[test]
fn what_the_user_typed_stays_text() {
    let grid = grid(&[r#"name="=1+1","</text><script>&\u0001""#, "shift=-1,2"]);
    let runs = vec![vec![run(Some(1.0), vec![1.0; 3])]; 4];
    assert!(csv(&grid, &runs).unwrap().contains("\n'=1+1,-1,"));
    for words in words(&grid, &runs) {
        assert!(words.iter().any(|word| word.starts_with("</text><script>&")), "{words:?}");
    }
}

#[test]
fn values_of_any_size_are_plotted() {
    for levels in ["x=0,1e-300", "x=1,1e300", "x=-1e308,1e308", "x=1,1.0000000000000002", "x=a,b"] {
        for [a, b] in [[0.0, 0.0], [1e-310, 0.0], [-1.7e308, 1.7e308], [1e15, 1e15 + 1.0]] {
            let runs = [a, b].map(|value| vec![run(Some(value), vec![1.0, 1.0]); 2]);
            assert!(words(&grid(&[levels]), &runs)[0].contains(&"value".into()));
        }
    }
}

#[test]
fn a_small_gain_on_every_seed_is_found_and_metrics_reach_the_csv_and_a_plot() {
    let grid = grid(&["steps=1,2"]);
    let cell = |gains: [f64; 3]| {
        let seeded = |(luck, gain): (f64, f64)| SweepRun {
            metrics: [("=hits".into(), gain), ("value".into(), 1.0)].into(),
            ..run(Some(luck + gain), vec![])
        };
        [0.0, 100.0, 200.0].into_iter().zip(gains).map(seeded).collect()
    };
    let runs = [cell([0.0; 3]), cell([1.0, 1.25, 0.75])];
    let baseline = grid.baseline(&[("steps".into(), 1.into())]).unwrap();
    let summaries = Summary::all(&grid, &runs, &baseline);
    let [paired, welch] = [summaries[1].paired, summaries[1].welch].map(Option::unwrap);
    assert!(paired.difference == 1.0 && paired.p < 0.05 && welch.p > 0.9, "{paired:?} {welch:?}");
    assert_eq!(summaries[1].metrics["=hits"], 1.0);
    let csv = csv(&grid, &runs).unwrap();
    assert!(csv.contains(",bytes,'=hits,metrics.value\n") && csv.ends_with(",0.75,1\n"), "{csv}");
    assert_eq!(Plots::new(&grid, None).metrics(&summaries, &runs).unwrap().len(), 2);
}
