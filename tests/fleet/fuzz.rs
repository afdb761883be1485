//! Mutants of the examples, of options and of stored runs. A refusal must say where the fault is.

use std::fs;
use std::path::{Path, PathBuf};

use sepset::{
    Axis, Document, Failure, FaultKind, Fleet, Input, Joining, Limits, Party, Refusal, Registry,
    Run, RunFolder, Scenario, Timing,
};
use sepset_fuzz::{MEMORY, fuzz, fuzz_text, limited};
use sepset_launch::role::Store;
use sepset_link::event::WorldEvent;
use sepset_link::incident::{Incident, IncidentKind};
use sepset_trace::{StoredEvent, StoredEventKind};

use crate::support::{Sandbox, chain};

const FAULTS: &str = "\
kind: expedition
groups: 1
group_size: 4
steps: 9
resend: off
faults:
  - &lossy {loss: 0.1, from: a1, to: a0, after: 5ms, for: 1s, every: 2.5s, until: 9}
  - {outage: 0.3, burst: 5, link: [a0, a1], at: 2, for: 1 step, every: 4 steps}
  - {<<: *lossy, until: 3}
  - {duplicate: 0.5, link: [a2, coordinator]}
  - {delay: 1s 20ms, jitter: 500us, to: a1}
  - {bandwidth: 1.5 MB/s}
  - {partition: [[coordinator, a0], [a2]]}
  - {isolate: a1, at: 20, for: 2 steps}
  - {kill: a2, for: 1min, every: 10 steps}
  - {think: 20ms, agent: a0}
  - {schedule: log.csv}
";

const LOG: &str = "Survey\nstep,a,b,up\n0,a0,a1,1\n3,a1,a0,down\n4.0,a2,a1,0\n7,a1,a2,yes\n";

/// Small runs of each kind and method. A second of thought makes an agent take a checkpoint.
const RUNS: [&str; 5] = [
    "{kind: congestion, agents: 3, steps: 4, \
      faults: [{kill: a1, at: 1, for: 1 step}, {think: 1s}, {outage: 0.3}, {loss: 0.2}]}",
    "{kind: expedition, planner: route, groups: 1, group_size: 2, horizon: 1, steps: 3, \
      faults: [{think: 1s}]}",
    "{kind: design, algorithm: dsa, rounds: 3, faults: [{think: 1s}], \
      agents: {a: &a {design: {x: [0, 1]}, utilities: {u: {formula: x}}}, b: *a}}",
    "{kind: design, links: all, \
      agents: {a: &a {design: {x: [0, 1]}, utilities: {u: {formula: x}}}, b: *a, c: *a}}",
    "{kind: design, rounds: 3, limits: {load: {size: 9, max: 1}}, faults: [{think: 1s}], \
      agents: {a: {design: {x: 0 .. 8}, uses: {load: {formula: load == x}}}, \
               b: {design: {y: 0 .. 8}, uses: {load: {formula: load == y}}}}}",
];

fn limits() -> Limits {
    Limits { memory: MEMORY, ..Limits::default() }
}

/// A sandbox with a copy of one of the project's folders.
fn copy_of(folder: &str) -> Sandbox {
    let (folder, sandbox) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), Sandbox::new());
    for file in files_in(&folder) {
        let copy = sandbox.path("").join(file.strip_prefix(&folder).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    sandbox
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    let mut files: Vec<_> = entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect();
    files.sort();
    files
}

/// Calls `read` while a file holds other bytes.
fn with_file<T>(path: &Path, bytes: &[u8], read: impl FnOnce() -> T) -> T {
    struct Restore<'a>(&'a Path, Vec<u8>);
    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            overwrite(self.0, &self.1);
        }
    }
    let _restore = Restore(path, fs::read(path).unwrap());
    overwrite(path, bytes);
    read()
}

/// Some file systems flush a file that is emptied and written again, which this avoids.
fn overwrite(path: &Path, bytes: &[u8]) {
    let mut file = fs::File::options().write(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
}

/// Does all that `sepset check` does. It starts no program.
fn check(input: Input) -> Result<(), Refusal> {
    let scenario = Input { limits: limits(), ..input }.read(&Registry::built_in())?;
    let _ = (scenario.note(), scenario.describe());
    scenario.fleet(0).map(drop)
}

/// Whether the input was read. If not, the error must start with one of these places.
fn is_read<T>(result: Result<T, impl ToString>, places: &[&str]) -> bool {
    let Err(error) = result.map_err(|error| error.to_string()) else { return true };
    assert!(places.iter().any(|place| error.starts_with(place)), "no place: {error}");
    false
}

/// Fuzzes each file, and reads the scenario that stands beside it here.
fn fuzz_files(
    parser: &str,
    sandbox: &Sandbox,
    files: &[[&str; 2]],
    read: fn(&Path) -> Result<(), Refusal>,
) {
    let sample = |names: &[&str; 2]| (names.map(|name| sandbox.path(name)), sandbox.read(names[0]));
    let (samples, folder) = (Vec::from_iter(files.iter().map(sample)), sandbox.path(""));
    fuzz(parser, 60, &samples, |[file, scenario], bytes| {
        // A mutant may name a file by an absolute path.
        is_read(with_file(file, bytes, || read(scenario)), &[folder.to_str().unwrap(), "/"])
    });
}

fn check_file(path: &Path) -> Result<(), Refusal> {
    check(Input::file(path))
}

#[test]
fn designs_and_their_price_lists() {
    let examples = copy_of("examples");
    examples.write("chain.json", &chain());
    let designs =
        ["ebike.yaml", "ebike-prices.yaml", "chain.json", "pydcop-channels.yaml", "xcsp-docks.xml"];
    fuzz_files("design", &examples, &designs.map(|name| [name; 2]), check_file);
    let lists = ["ebike-prices.frame.csv", "ebike-prices.battery.csv", "ebike-prices.brakes.csv"];
    fuzz_files("csv", &examples, &lists.map(|name| [name, "ebike-prices.yaml"]), check_file);
}

#[test]
fn worlds_and_maps() {
    let examples = copy_of("examples");
    let maps = ["expedition-map.yaml", "social-convention-s1.yaml", "social-convention-s2.yaml"];
    fuzz_files("map", &examples, &maps.map(|name| [name; 2]), check_file);
    let worlds = ["expedition.yaml", "expedition-hypertree.yaml", "congestion.yaml"];
    fuzz_files("world", &examples, &worlds.map(|name| [name; 2]), check_file);
}

#[test]
fn faults_and_their_logs() {
    let sandbox = Sandbox::new();
    sandbox.write("faults.yaml", FAULTS);
    sandbox.write("log.csv", LOG);
    fuzz_files("faults", &sandbox, &[["faults.yaml"; 2]], check_file);
    fuzz_files("log", &sandbox, &[["log.csv", "faults.yaml"]], check_file);
}

#[test]
fn manifests() {
    let files = ["parties/manifest.yaml", "parties/motor/subnet.yaml"];
    let files = files.map(|name| [name, "parties/manifest.yaml"]);
    let examples = copy_of("examples");
    fuzz_files("manifest", &examples, &files, join);

    let vast = "utilities:\n  vast: {weight: 1e308, table: [1e308]}\n";
    examples.write(files[1][0], &examples.read(files[1][0]).replacen("utilities:\n", vast, 1));
    let refusal = join(&examples.path(files[1][1])).unwrap_err().to_string();
    assert!(refusal.contains("subnet.yaml: agent `motor`: with `vast`"), "{refusal}");
}

/// Reads a manifest as the party `motor` does.
fn join(path: &Path) -> Result<(), Refusal> {
    let (manifest, subnet) = (&Document::read(path)?, path.with_file_name("motor/subnet.yaml"));
    let joining = Joining { manifest, own: Some(("motor", &subnet)), limits: limits() };
    Registry::built_in().join(&joining).map(drop)
}

#[test]
fn options() {
    let samples = [
        (RUNS[0], "faults.0.for=2 steps"),
        (RUNS[0], "faults=[{delay: 20ms, jitter: 1.5ms}, {bandwidth: 80kbit}]"),
        (RUNS[0], "capacity=[1, 2, 3, 4, 5, 6, 7]"),
        (RUNS[1], "map={starts: [[1, 2]], cells: [{at: [3, 3], b: 0.3}]}"),
        (RUNS[3], "agents.a.design.y=1 .. 3"),
        (RUNS[3], "fix.x=\"1\""),
        ("p 2 3 1 9\n2 3\n2 0 1 0 0", "fix={x0: 1, x1: 2}"),
        ("p 2 3 1 9\n2 3\n2 0 1 0 0", "top=3"),
    ];
    fuzz("set", 100, &samples, |&scenario, bytes| {
        let option = String::from_utf8_lossy(bytes);
        let Some((key, value)) = option.split_once('=') else { return false };
        let input = Input { set: vec![(key.into(), value.into())], ..Input::text(scenario) };
        match check(input) {
            // The value has named a file, which the refusal starts with.
            Err(refusal) if refusal.cause().starts_with("cannot be read") => false,
            checked => is_read(checked, &["--set", "scenario"]),
        }
    });
    let lists = [r#"k=1, 0.5,eeu,true,[1,2],{a: 1, b: &b [2], c: *b},"x,\"y",'7',it's"#];
    fuzz_text("vary", 200, &lists, |text| Axis::parse(text).is_ok());
}

/// Records a run in the simulator.
fn record(scenario: &str, folder: &Path) -> (Fleet, RunFolder) {
    let scenario = Scenario::parse(scenario, &Registry::built_in()).unwrap();
    Run::new(&scenario).record(folder).run().unwrap();
    (scenario.fleet(0).unwrap(), RunFolder::open(folder).unwrap())
}

/// The length of a trace's first line.
const VERSION: usize = "sepset trace 2\n".len();

/// What a trace's blocks hold, without their lengths and checksums.
fn contents(trace: &[u8]) -> Vec<u8> {
    let (mut rest, mut contents) = (&trace[VERSION..], vec![]);
    while let Some((&length, after)) = rest.split_first_chunk() {
        let block;
        (block, rest) = after[4..].split_at(u32::from_le_bytes(length) as usize);
        contents.extend(block);
    }
    contents
}

/// A trace of the same version as this one, with one block.
fn with_block(trace: &[u8], block: &[u8]) -> Vec<u8> {
    let prefix = [block.len() as u32, crc32fast::hash(block)].map(u32::to_le_bytes);
    [&trace[..VERSION], prefix.as_flattened(), block].concat()
}

/// Verifies, reports and lists a run, one of whose traces has other bytes.
fn is_trace_read(run: &RunFolder, path: &Path, bytes: &[u8]) -> bool {
    with_file(path, bytes, || {
        run.verify().unwrap();
        run.report(&Registry::built_in()).unwrap();
        is_read(run.events().unwrap().collect::<Result<Vec<_>, _>>(), &[path.to_str().unwrap()])
    })
}

#[test]
fn events_with_false_numbers() {
    let sandbox = Sandbox::new();
    let (_, run) = record(RUNS[3], &sandbox.path("run"));
    let path = run.output(Party::Coordinator).join("trace");
    let trace = fs::read(&path).unwrap();
    let is_read = |step, kind| {
        let event = postcard::to_stdvec(&StoredEvent { clock: 99, time: 0, step, kind }).unwrap();
        let block = [contents(&trace), event].concat();
        limited(|| is_trace_read(&run, &path, &with_block(&trace, &block)))
    };
    let restarted = IncidentKind::UsedRestarted(Party::Agent(3), 0, None);
    let kill = FaultKind::Kill(Party::Agent(3)).always();
    for kind in [
        StoredEventKind::Tree { round: 1, turn: 1, parents: vec![None, Some(3)] },
        StoredEventKind::Tree { round: 1, turn: 1, parents: vec![Some(0); 4] },
        StoredEventKind::World(WorldEvent::LinksDown { by_world: vec![[0, 3]], by_faults: vec![] }),
        StoredEventKind::Incident(Incident { turn: 0, life: 0, kind: restarted }),
        StoredEventKind::LiveFaults(serde_json::to_string(&[kill]).unwrap()),
    ] {
        assert!(!is_read(0, kind));
    }
    assert!(is_read(u32::MAX, StoredEventKind::Played { round: 1, utility: 0.0, absent: vec![] }));
}

#[test]
fn traces() {
    let sandbox = copy_of("tests/released/design");
    let mut runs = vec![RunFolder::open(sandbox.path("")).unwrap()];
    let recorded = Sandbox::new();
    runs.extend([0, 1, 3].map(|run| record(RUNS[run], &recorded.path(&run.to_string())).1));
    let mut traces = vec![];
    for run in &runs {
        let sources = run.merge();
        let paths = sources.sources().iter().map(|source| source.path().to_owned());
        traces.extend(paths.map(|path| (fs::read(&path).unwrap(), path, run)));
    }
    let files: Vec<_> = traces.iter().map(|trace| (trace, &trace.0)).collect();
    fuzz("trace", 30, &files, |(_, path, run), bytes| is_trace_read(run, path, bytes));

    // With a true checksum, a mutant reaches the decoder and all that is made of its events.
    let blocks: Vec<_> = traces.iter().map(|trace| (trace, contents(&trace.0))).collect();
    fuzz("events", 60, &blocks, |(trace, path, run), block| {
        is_trace_read(run, path, &with_block(trace, block))
    });
}

/// Whether an actor took up what was stored. One that panics fails, and says so.
fn is_resumed<T>(result: Result<T, Failure>) -> bool {
    let Err(failure) = result else { return true };
    assert!(!failure.to_string().contains("panicked"), "{failure}");
    false
}

/// The id of the run that a journal belongs to. Its header is a length, a version and the id.
fn run_id(journal: &[u8]) -> &str {
    std::str::from_utf8(&journal["_sepset 2 ".len()..=journal[0].into()]).unwrap()
}

#[test]
fn journals_and_checkpoints() {
    let sandbox = copy_of("tests/released/design/coordinator");
    let (mut files, mut runs) = (vec![sandbox.path("journal")], vec![]);
    for (number, scenario) in RUNS.into_iter().enumerate() {
        let (fleet, folder) = record(scenario, &sandbox.path(&number.to_string()));
        let file = folder.output(Party::Coordinator).join("journal");
        let header = fs::read(&file).unwrap();
        let store = |party| Store::new(&folder.output(party), run_id(&header));
        let journal = store(Party::Coordinator).journal().unwrap().unwrap();
        runs.push((fleet, journal, store(Party::Agent(0)).checkpoint().unwrap()));
        files.push(file);
    }

    let files = files.iter().map(|path| (path, fs::read(path).unwrap()));
    let files: Vec<_> =
        files.map(|(path, file)| ((path, run_id(&file).to_owned()), file)).collect();
    fuzz("records", 200, &files, |(path, run), bytes| {
        let store = Store::new(path.parent().unwrap(), run);
        is_read(with_file(path, bytes, || store.journal()), &[path.to_str().unwrap()])
    });

    let (mut entries, mut checkpoints) = (vec![], vec![]);
    for (fleet, journal, checkpoint) in &runs {
        entries.extend(journal.iter().enumerate().map(|(at, entry)| ((fleet, journal, at), entry)));
        checkpoints.extend(checkpoint.iter().map(|saved| (fleet, saved)));
    }
    fuzz("journal", 100, &entries, |&(fleet, journal, at), entry| {
        let mut journal = journal.clone();
        journal[at] = entry.into();
        is_resumed(fleet.actors().salvage(fleet.setup(), &journal))
    });
    // Two turns without actions, each of which counts as many messages and bytes as can be.
    let turn = postcard::to_stdvec(&([0_u8; 3], [u64::MAX; 2], None::<f64>)).unwrap();
    let (fleet, ..) = &runs[0];
    let outcome = fleet.actors().salvage(fleet.setup(), &[turn.clone(), turn]).unwrap();
    assert_eq!(outcome.traffic.messages, u64::MAX);
    // A turn that lacks agent 5, in a fleet of three.
    assert!(!is_resumed(fleet.actors().salvage(fleet.setup(), &[vec![0, 0, 1, 0, 5, 0, 0, 0]])));

    fuzz("checkpoint", 100, &checkpoints, |fleet, saved| {
        let seat = fleet.topology().seats(0).swap_remove(0);
        is_resumed(fleet.actors().agent(seat, &Timing::default(), Some(saved)))
    });
}
