//! Files and folders that only their owner can use, whatever the umask.
//!
//! Results, checkpoints and roles hold agents' private choices, state and keys.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::at;

const FILE: u32 = 0o600;
const FOLDER: u32 = 0o700;

/// Makes a folder, and any above it that are missing. One that exists is left as it is.
pub fn create_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER).create(path).map_err(at(path))
}

/// Makes a folder that must not exist yet.
pub(crate) fn create_new_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(FOLDER).create(path).map_err(at(path))
}

/// Closes a folder to other users. If it is not this user's, its files still are private.
pub(crate) fn close_dir(path: &Path) {
    let _ = fs::set_permissions(path, Permissions::from_mode(FOLDER));
}

/// Options with which a file that is created is private.
pub fn options() -> OpenOptions {
    let mut options = File::options();
    options.mode(FILE);
    options
}

/// Writes a new file, and returns it open for appending.
pub fn create(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<File> {
    let mut file = options().append(true).create_new(true).open(path).map_err(at(path))?;
    file.write_all(contents.as_ref()).map_err(at(path))?;
    Ok(file)
}

/// Writes a file whole or not at all.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension("part");
    let write = || {
        let mut file = options().write(true).create(true).truncate(true).open(&draft)?;
        // A draft that something else left behind keeps its own permissions.
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(FILE))?;
        }
        file.write_all(contents)?;
        fs::rename(&draft, path)
    };
    write().map_err(at(path))
}

/// A folder for the time being, which is removed when it is dropped.
pub fn temporary_dir() -> io::Result<tempfile::TempDir> {
    temporary_dir_in(&std::env::temp_dir())
}

/// The same, within `parent`.
pub fn temporary_dir_in(parent: &Path) -> io::Result<tempfile::TempDir> {
    let private = Permissions::from_mode(FOLDER);
    tempfile::Builder::new().prefix("sepset-").permissions(private).tempdir_in(parent)
}
