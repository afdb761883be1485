//! What recording costs a simulation, beside the time that its files alone take.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::calls::Call;
use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems;

/// A path within a run folder, with its bytes if it is a file.
type Entry = (PathBuf, Option<Vec<u8>>);

pub fn recording(bench: &Bench) -> Result<()> {
    head(&["Problem", "Files", "MB", "Unrecorded, ms", "Recorded, ms", "Ratio", "Files alone, ms"]);
    for (name, file) in [
        ("a design tree of 1,000", bench.write("design.json", &problems::design_tree(1_000))?),
        ("100 learners", bench.write("learners.yaml", "{kind: congestion, agents: 100}")?),
    ] {
        let (mut run, folder) = (bench.sepset("run", &file, "--on sim --out"), bench.new_path());
        run.arg(&folder);
        output(run)?;
        let entries = read(&folder, Path::new(""))?;
        let [unrecorded, recorded, floor] = medians(
            9,
            [
                &|| Call::new(file.clone()).by_command(bench),
                &|| Call::new(file.clone()).recorded().by_command(bench),
                &|| seconds(|| create(&bench.new_path(), &entries)),
            ],
        )?;
        let sizes: Vec<_> = entries.iter().flat_map(|(_, bytes)| bytes).map(Vec::len).collect();
        let size = sizes.iter().sum::<usize>() as f64 / 1e6;
        let [size, unrecorded, recorded, ratio, floor] =
            [size, unrecorded * 1e3, recorded * 1e3, recorded / unrecorded, floor * 1e3]
                .map(|x| format!("{x:.1}"));
        row(&[&name, &sizes.len(), &size, &unrecorded, &recorded, &ratio, &floor]);
    }
    Ok(())
}

/// All that lies below a folder of `root`. Each folder comes before what it holds.
fn read(root: &Path, folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = vec![];
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            entries.push((path.clone(), None));
            entries.extend(read(root, &path)?);
        } else {
            entries.push((path, Some(fs::read(entry.path())?)));
        }
    }
    Ok(entries)
}

fn create(root: &Path, entries: &[Entry]) -> Result<()> {
    fs::create_dir(root)?;
    for (path, bytes) in entries {
        match bytes {
            Some(bytes) => fs::write(root.join(path), bytes)?,
            None => fs::create_dir(root.join(path))?,
        }
    }
    Ok(())
}
