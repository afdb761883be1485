use std::collections::VecDeque;

use sepset_model::Stream;
use sepset_trace::private::replace;
use tempfile::TempDir;

use super::*;

/// Two folders, whose ends share one queue as they take turns.
struct Pair {
    folders: [TempDir; 2],
    connection: Connection<VecDeque<u8>>,
    ends: (Receiver, Sender),
}

impl Pair {
    fn connect(folders: [TempDir; 2]) -> Self {
        let mut connection = Connection::new(VecDeque::new());
        let [original, copy] = folders.each_ref().map(|folder| Scope::all(folder.path()));
        let receiver = Receiver::open(&mut connection, copy).unwrap();
        let sender = Sender::open(&mut connection, original).unwrap();
        Self { folders, connection, ends: (receiver, sender) }
    }

    fn new() -> Self {
        Self::connect([(); 2].map(|()| tempfile::tempdir().unwrap()))
    }

    /// Sends a batch, and returns its size.
    fn sync(&mut self) -> usize {
        self.ends.1.send(&mut self.connection).unwrap();
        self.connection.flush().unwrap();
        let size = self.connection.stream.get_ref().len();
        self.ends.0.receive(&mut self.connection).unwrap();
        size
    }

    fn original(&self, name: &str) -> PathBuf {
        self.folders[0].path().join(name)
    }

    fn append(&self, name: &str, bytes: &[u8]) {
        let file = File::options().append(true).create(true).open(self.original(name));
        file.unwrap().write_all(bytes).unwrap();
    }

    fn is_copied(&self, name: &str) -> bool {
        let [original, copy] =
            self.folders.each_ref().map(|at| fs::read(at.path().join(name)).ok());
        original == copy
    }
}

#[test]
fn a_file_that_grows_costs_only_its_new_bytes_even_across_connections() {
    let mut pair = Pair::new();
    pair.append("trace", &vec![7; 3 * CHUNK as usize + 1]);
    assert!(pair.sync() > 3 * CHUNK as usize);
    pair.append("trace", b"more");
    assert!(pair.sync() < 50);
    pair.append("trace", b"and more");
    let mut pair = Pair::connect(pair.folders);
    assert!(pair.sync() < 50);
    assert!(pair.is_copied("trace"));
}

#[test]
fn the_copy_follows_appends_replacements_and_truncations() {
    let (mut pair, mut random) = (Pair::new(), Stream::new(1));
    fs::create_dir(pair.original("saved")).unwrap();
    let mut below = |limit: usize| (random.unit() * limit as f64) as usize;
    for _ in 0..300 {
        let name = ["journal", "saved/policy"][below(2)];
        let bytes: Vec<_> = (0..below(4)).map(|_| below(2) as u8).collect();
        match below(4) {
            0 => pair.append(name, &bytes),
            // The second file may well get the inode that the first set free.
            1 => (0..2).for_each(|_| replace(&pair.original(name), &bytes).unwrap()),
            2 => {
                fs::write(pair.original(name), bytes).unwrap();
                pair.ends.1.recheck();
            }
            _ => pair = Pair::connect(pair.folders),
        }
        pair.sync();
        assert!(pair.is_copied(name));
    }
}

#[test]
fn a_file_is_removed_only_if_the_sender_saw_it_go() {
    let mut pair = Pair::new();
    ["stale", "lost"].iter().for_each(|name| pair.append(name, b"result"));
    pair.sync();
    fs::remove_file(pair.original("stale")).unwrap();
    pair.sync();
    fs::remove_file(pair.original("lost")).unwrap();
    let mut pair = Pair::connect(pair.folders);
    pair.sync();
    assert!(pair.is_copied("stale") && !pair.is_copied("lost"));
}

#[test]
fn only_the_processes_output_can_be_written() {
    let scope = Scope::outputs("run");
    assert!(scope.admit("agents/0-a/trace".as_ref()).is_ok());
    for path in ["", "run.json", "agents", "agents/../run.json", "/agents/x", "launcher/trace"] {
        assert!(scope.admit(path.as_ref()).is_err(), "{path}");
    }
}
