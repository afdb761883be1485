//! What a round of an expedition costs on one core: observing, planning, messages and acting.
//!
//! `cargo bench -p sepset-expedition --bench rounds`

use std::time::{Duration, Instant};

use sepset_api::{Document, Kind, Limits, Plan, Refusal};
use sepset_expedition::Expedition;
use sepset_sim::lockstep::Lockstep;

type Fleet = Lockstep<<Expedition as Kind>::World, <Expedition as Kind>::Policy>;

/// A team is run on new seeds until this much time has passed.
const BUDGET: Duration = Duration::from_millis(1500);

fn main() {
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    one_core.expect("one thread can be started").install(|| {
        println!("Milliseconds for a round on dense terrain.\n\nTwo groups of three:");
        for horizon in 2..=4 {
            report(&format!("planner: cdn, horizon: {horizon}"));
        }
        for planner in ["rmm", "convention", "grdb", "route"] {
            report(&format!("planner: {planner}"));
        }
        println!("\nOne group, by size:");
        for (planner, sizes) in [("cdn", &[3, 4, 5, 6, 10, 20, 30][..]), ("rmm", &[3, 4, 5, 6])] {
            for size in sizes {
                report(&format!("planner: {planner}, groups: 1, group_size: {size}"));
            }
        }
    });
}

fn report(keys: &str) {
    match milliseconds(keys) {
        Ok(mean) => println!("  {keys:44}{mean:10.3}"),
        Err(refusal) => println!("  {keys:44}refused: {}", refusal.cause()),
    }
}

/// The mean over all rounds. Each counts with the quickest of three plays, as the rest is noise.
fn milliseconds(keys: &str) -> Result<f64, Refusal> {
    let document = Document::parse("benchmark", format!("{{{keys}}}"))?;
    let scenario = Expedition::read(&document, &Limits::default())?;
    let (began, mut rounds) = (Instant::now(), vec![]);
    for seed in (0..).take_while(|&seed| seed == 0 || began.elapsed() < BUDGET) {
        let [a, b, c] = [(); 3].map(|()| play(&scenario, seed));
        rounds.extend((0..a.len()).map(|round| a[round].min(b[round]).min(c[round])));
    }
    Ok(1e3 * rounds.iter().sum::<Duration>().as_secs_f64() / rounds.len() as f64)
}

fn play(scenario: &Expedition, seed: u64) -> Vec<Duration> {
    let Plan { topology, rules, parts } = scenario.plan(seed);
    let mut fleet = Fleet::new(&topology, rules, parts, &[], seed).expect("the team is valid");
    let timed = || {
        let began = Instant::now();
        fleet.round().expect("no round fails").then(|| began.elapsed())
    };
    std::iter::from_fn(timed).collect()
}
