//! Cells a second through the table kernel, beside what the memory can do: `cargo bench --bench kernel`.

use std::hint::black_box;
use std::time::Instant;

use rayon::prelude::*;
use sepset_agent::engine::{Algebra, Axis, MaxSum};
use sepset_model::{Stream, Table, Var};

/// A bucket over the variables `0..variables`, of which 0 is maximised out.
struct Case {
    name: &'static str,
    states: usize,
    variables: u32,
    /// For each large table, the variables that it lacks.
    lacking: &'static [&'static [u32]],
}

const CASES: [Case; 7] = [
    Case { name: "2^24, one large table", states: 2, variables: 24, lacking: &[&[1]] },
    Case {
        name: "2^24, two interleaved",
        states: 2,
        variables: 24,
        lacking: &[&[3, 22], &[9, 20]],
    },
    Case {
        name: "2^20, two interleaved",
        states: 2,
        variables: 20,
        lacking: &[&[3, 18], &[9, 16]],
    },
    Case {
        name: "3^15, two interleaved",
        states: 3,
        variables: 15,
        lacking: &[&[2, 13], &[5, 12]],
    },
    Case { name: "3^10, two interleaved", states: 3, variables: 10, lacking: &[&[2, 8], &[5, 7]] },
    Case { name: "10^8, two interleaved", states: 10, variables: 8, lacking: &[&[1, 7], &[2, 5]] },
    Case { name: "25^2, an expedition link", states: 25, variables: 2, lacking: &[&[]] },
];

fn main() {
    for threads in [1, rayon::current_num_threads()] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        println!("\n{threads} thread(s)");
        pool.expect("threads can be started").install(measure);
    }
}

fn measure() {
    const SHARE: usize = 1 << 18;
    let source = vec![1.0_f64; 1 << 25];
    let copy = |target: &mut [f64]| {
        let shares = black_box(target).par_chunks_mut(SHARE).zip(source.par_chunks(SHARE));
        shares.for_each(|(to, from)| to.copy_from_slice(from));
    };
    let mut target = source.clone();
    let reused = fastest(|| copy(&mut target));
    // A new table is new memory, which the system has to clear first.
    let fresh = fastest(|| {
        let mut target = vec![0.0; source.len()];
        copy(&mut target);
    });
    let [reused, fresh] =
        [reused, fresh].map(|time| 2.0 * size_of_val(&*source) as f64 / time / 1e9);
    println!("a copy reads and writes {reused:.1} GB/s, or {fresh:.1} GB/s into new memory");
    println!("{:26}{:>16}{:>22}", "bucket", "join cells/s", "GB/s read and written");
    for Case { name, states, variables, lacking } in CASES {
        let axes: Vec<Axis> = (0..variables).map(|v| (Var(v), states)).collect();
        let large = lacking
            .iter()
            .map(|lacks| axes.iter().filter(|(v, _)| !lacks.contains(&v.0)).copied().collect());
        let pairs = [1, axes.len() - 1].map(|other| vec![axes[0], axes[other]]);
        let tables: Vec<_> = large.chain(pairs).map(random_table).collect();
        let seconds = fastest(|| drop(black_box(MaxSum.contract(&tables, &axes[1..], &axes[..1]))));
        let joined = states.pow(variables);
        let touched =
            tables.iter().map(|table| table.cells().len()).sum::<usize>() + joined / states;
        let bytes = touched * size_of::<f64>();
        println!("{name:26}{:16.2e}{:22.1}", joined as f64 / seconds, bytes as f64 / seconds / 1e9);
    }
}

fn random_table(axes: Vec<Axis>) -> Table {
    let (size, mut random) = (axes.iter().map(|axis| axis.1).product(), Stream::new(0));
    Table::new(axes, (0..size).map(|_: usize| random.unit()).collect())
}

/// The least time, in seconds, of as many tries as fit in half a second. One goes before the clock
/// starts, as a virtual machine's first touch of memory can take longer than that.
fn fastest(mut work: impl FnMut()) -> f64 {
    work();
    let (begun, mut least) = (Instant::now(), f64::INFINITY);
    while begun.elapsed().as_millis() < 500 {
        let start = Instant::now();
        work();
        least = least.min(start.elapsed().as_secs_f64());
    }
    least
}
