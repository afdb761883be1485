//! A seeded mutation fuzzer. A parser must read or refuse every mutant of its samples, with no
//! panic, stack overflow, hang or vast allocation.
//!
//! `FUZZ_CASES` sets the number of cases for each parser. `FUZZ_SAMPLES` names a folder of further
//! samples, in which each parser has a folder of its name.

mod memory;
mod mutate;

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, io, process, thread};

pub use memory::limited;
pub use mutate::mutate;
use sepset_model::Stream;

/// The memory limit to give a parser that takes one.
pub const MEMORY: u64 = 16 << 20;

/// Long enough for the busiest machine. A case that takes this long has found a hang.
const PATIENCE: Duration = Duration::from_secs(120);

/// Gives `read` mutants of the samples, each with its sample's label. `read` says whether it
/// accepted one, and panics if it sees a fault. Returns the share that it refused.
pub fn fuzz<L: Sync>(
    parser: &str,
    usual_cases: u64,
    samples: &[(L, impl AsRef<[u8]>)],
    read: impl Fn(&L, &[u8]) -> bool + Sync,
) -> f64 {
    for (number, (label, sample)) in samples.iter().enumerate() {
        assert!(read(label, sample.as_ref()), "{parser} refuses its sample {number} as it is");
    }
    let further = further_samples(parser);
    let own = samples.iter().map(|(label, bytes)| (label, bytes.as_ref()));
    let (labels, samples): (Vec<_>, Vec<_>) =
        own.chain(further.iter().map(|bytes| (&samples[0].0, &bytes[..]))).unzip();
    let make = |random: &mut Stream| {
        let chosen = random.below(samples.len());
        (chosen, mutate(samples[chosen], &samples, random))
    };
    run(parser, usual_cases, make, |&chosen, input| read(labels[chosen], input))
}

/// As [`fuzz`], for a parser of text.
pub fn fuzz_text(
    parser: &str,
    usual_cases: u64,
    samples: &[&str],
    read: impl Fn(&str) -> bool + Sync,
) -> f64 {
    let samples: Vec<_> = samples.iter().map(|sample| ((), sample)).collect();
    fuzz(parser, usual_cases, &samples, |(), input| read(&String::from_utf8_lossy(input)))
}

/// As [`fuzz`], with inputs and their labels from `make`.
///
/// Each input is first written to a file, which outlasts a crash. The thread that reads it has the
/// file's name, so that the report of a stack overflow has it too.
pub fn run<L>(
    parser: &str,
    usual_cases: u64,
    make: impl Fn(&mut Stream) -> (L, Vec<u8>) + Sync,
    read: impl Fn(&L, &[u8]) -> bool + Sync,
) -> f64 {
    let cases = env::var("FUZZ_CASES").map_or(usual_cases, |cases| cases.parse().unwrap());
    let mut file = tempfile::Builder::new().prefix(&format!("fuzz-{parser}-")).tempfile().unwrap();
    let path = file.path().display().to_string();
    let (mut refused, mut panics) = (0, BTreeMap::new());
    watched(&path, cases, |case| {
        let (label, input) = make(&mut Stream::new(case).named(parser));
        file.rewind().and_then(|()| file.write_all(&input)).unwrap();
        file.as_file().set_len(input.len() as u64).unwrap();
        match limited(|| catch_unwind(AssertUnwindSafe(|| read(&label, &input)))) {
            Ok(is_read) => refused += u64::from(!is_read),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref().copied()).unwrap_or_default();
                // One input is kept for each message, whatever the numbers in it.
                let message = format!("{:.60}", text.replace(char::is_numeric, ""));
                panics.entry(message).or_insert_with(|| {
                    let kept = format!("{path}-{case}");
                    fs::write(&kept, &input).map(|()| kept).unwrap()
                });
            }
        }
    });
    println!("{parser}: {cases} cases, {refused} refused");
    assert!(panics.is_empty(), "{parser} panicked on these inputs: {panics:#?}");
    refused as f64 / cases as f64
}

/// Runs the cases on a thread that is called `name`, and ends the process if one hangs.
fn watched(name: &str, cases: u64, mut run: impl FnMut(u64) + Send) {
    let (ended, endings) = mpsc::channel();
    let run_all = move || {
        for case in 0..cases {
            run(case);
            if case % 16 == 0 {
                ended.send(()).unwrap();
            }
        }
    };
    thread::scope(|scope| {
        thread::Builder::new().name(name.into()).spawn_scoped(scope, run_all).unwrap();
        loop {
            match endings.recv_timeout(PATIENCE) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    // What `eprintln` prints in a test would be lost with the process.
                    _ = writeln!(io::stderr(), "reading {name} hangs");
                    process::exit(1);
                }
            }
        }
    });
}

fn further_samples(parser: &str) -> Vec<Vec<u8>> {
    let folder = env::var_os("FUZZ_SAMPLES").map(|folder| Path::new(&folder).join(parser));
    let entries = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let mut samples: Vec<_> = entries.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    samples.sort();
    samples
}
