//! Images made from the running binary, with no compiler and no registry.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sepset_model::Failure;
use sepset_trace::folder::at;

use super::docker;
use crate::containers::{NOBODY, PROGRAM};
use crate::error::{Context, Result};
use crate::{Error, Worker};

/// Where sepset and its libraries lie in an image that they were added to.
const PREFIX: &str = "/opt/sepset";

/// Where the libraries of a binary that is not static lie.
const LIBRARIES: &str = "/lib";

/// What glibc before 2.34 loads to resolve a name, and `ldd` does not list. Later releases keep
/// small stand-ins, or nothing.
const RESOLVERS: [&str; 3] = ["libnss_files.so.2", "libnss_dns.so.2", "libresolv.so.2"];

/// An image, and the words that run `sepset` in it.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub tag: String,
    pub command: Vec<String>,
}

impl Image {
    /// An image that holds `sepset` alone.
    pub fn named(tag: impl Into<String>) -> Self {
        Self { tag: tag.into(), command: vec![PROGRAM.into()] }
    }
}

/// A worker's binary, and all that it needs to run on an empty file system.
pub(crate) struct Binary {
    /// Each file's path in the image, and its contents.
    files: Vec<(PathBuf, Vec<u8>)>,
    /// The dynamic loader, unless it is static.
    loader: Option<String>,
}

impl Binary {
    /// The worker that is named, or else this program.
    pub fn of(worker: Option<&Worker>) -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(Failure::new(
                "this binary is not for Linux, so it cannot run in a container\n  hint: in the \
                 source, run `docker build -f deploy/Dockerfile -t sepset .`, and then pass \
                 `--image sepset`",
            )
            .into());
        }
        let worker = Worker::or_this_program(worker)?;
        let program = worker.executable()?;
        let listed = Command::new("ldd").arg(program).output().context("cannot run `ldd`")?;
        let read = |path: &Path| fs::read(path).map_err(at(path));
        let mut binary = Self { files: vec![(PROGRAM.into(), read(program)?)], loader: None };
        for (name, source) in with_resolvers(libraries(&String::from_utf8_lossy(&listed.stdout))) {
            // The loader alone is asked for by its whole path, which `join` leaves as it is.
            binary.loader = name.starts_with('/').then(|| name.into()).or(binary.loader);
            binary.files.push((Path::new(LIBRARIES).join(name), read(&source)?));
        }
        Ok(binary)
    }

    /// The image of this binary alone, or else of `base` with this binary added.
    pub fn image(&self, base: Option<&str>) -> Image {
        let mut hasher = DefaultHasher::new();
        (&self.files, base).hash(&mut hasher);
        let tag = format!("sepset:{}-{:012x}", env!("CARGO_PKG_VERSION"), hasher.finish() >> 16);
        if base.is_none() {
            return Image::named(tag);
        }
        Image { tag, command: self.prefixed_command() }
    }

    /// The base may have another C library, or none, so sepset is started by its own loader.
    fn prefixed_command(&self) -> Vec<String> {
        let loader = self.loader.iter().flat_map(|loader| {
            [format!("{PREFIX}{loader}"), "--library-path".into(), format!("{PREFIX}{LIBRARIES}")]
        });
        loader.chain([format!("{PREFIX}{PROGRAM}")]).collect()
    }

    /// Has the engine build [that image](Self::image), unless it is there already.
    pub fn build(&self, base: Option<&str>) -> Result<Image> {
        let image = self.image(base);
        // A base may have changed under its name, which only a build finds out.
        if base.is_none() && docker::run(&["image", "inspect", &image.tag]).is_ok() {
            return Ok(image);
        }
        let mut build = docker::command(["build", "--quiet", "--force-rm", "--tag", &image.tag]);
        build.args(base.map(|base| format!("--build-arg=BASE={base}")));
        // Docker from a snap has a `/tmp` of its own, so it is not given a path there.
        let mut build = build
            .arg("-")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        // If it stops reading, its own complaint says why.
        let _ = self.write_context(build.stdin.take().expect("it is piped"), base.is_some());
        docker::printed(build.wait_with_output()?).context(match base {
            Some(base) => format!("cannot add sepset to the image `{base}`"),
            None => "cannot build the image".into(),
        })?;
        Ok(image)
    }

    /// Writes the build's context, as a tar archive.
    fn write_context(&self, to: impl Write, has_base: bool) -> io::Result<()> {
        let mut archive = tar::Builder::new(to);
        let mut add = |path: &Path, kind, contents: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(kind);
            header.set_mode(0o755);
            header.set_size(contents.len() as u64);
            archive.append_data(&mut header, path, contents)
        };
        add("Dockerfile".as_ref(), tar::EntryType::Regular, self.dockerfile(has_base).as_bytes())?;
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", self.prefixed_command().join(" "));
        add("script".as_ref(), tar::EntryType::Regular, script.as_bytes())?;
        let within = |path: &Path| Path::new("root").join(path.strip_prefix("/").unwrap_or(path));
        let folders = self.files.iter().flat_map(|(path, _)| path.ancestors().skip(1));
        for folder in BTreeSet::from_iter(folders) {
            add(&within(folder), tar::EntryType::Directory, &[])?;
        }
        for (path, contents) in &self.files {
            add(&within(path), tar::EntryType::Regular, contents)?;
        }
        archive.finish()
    }

    fn dockerfile(&self, has_base: bool) -> String {
        if has_base {
            // Its commands start in the image's working directory, and not the scenario's folder.
            // The script is for Kubernetes, where every image is started in the same way.
            return format!(
                "ARG BASE\nFROM $BASE\nCOPY root {PREFIX}\nCOPY script {PROGRAM}\nENV SEPSET_FOLDER=.\n"
            );
        }
        let search = self.loader.as_ref().map(|_| format!("ENV LD_LIBRARY_PATH={LIBRARIES}\n"));
        let search = search.unwrap_or_default();
        format!(
            "FROM scratch\nCOPY root /\n{search}USER {NOBODY}:{NOBODY}\nENTRYPOINT [\"{PROGRAM}\"]\n"
        )
    }
}

/// Builds an image of this program, or of `base` with this program added, and returns its tag.
pub fn build_image(base: Option<&str>, tag: Option<&str>) -> Result<String, Error> {
    docker::reach_engine()?;
    let image = Binary::of(None)?.build(base)?;
    let Some(tag) = tag else { return Ok(image.tag) };
    docker::run(&["image", "tag", "--", &image.tag, tag])?;
    Ok(tag.into())
}

/// Each library that `ldd` lists: the name that the binary asks for, and the file that answers.
fn libraries(listed: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = listed.lines().filter_map(|line| Some(line.trim().rsplit_once(" (0x")?.0));
    let pairs = entries.map(|entry| entry.split_once(" => ").unwrap_or((entry, entry)));
    pairs.filter(|(_, source)| source.starts_with('/'))
}

/// These libraries, and any [`RESOLVERS`] that lie beside the C library.
fn with_resolvers<'a>(
    libraries: impl Iterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<&'a str, PathBuf> {
    let mut all: BTreeMap<_, PathBuf> =
        libraries.map(|(name, source)| (name, source.into())).collect();
    if let Some(libc) = all.get("libc.so.6").cloned() {
        let beside = RESOLVERS.map(|name| (name, libc.with_file_name(name)));
        all.extend(beside.into_iter().filter(|(_, source)| source.exists()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_libraries_that_are_files_are_copied() {
        let listed = "\tlinux-vdso.so.1 (0x7f01)\n\tlibc.so.6 => /my libs/libc.so.6 (0x7f02)\n\t/lib64/ld.so (0x7f03)\n";
        let expected = [("libc.so.6", "/my libs/libc.so.6"), ("/lib64/ld.so", "/lib64/ld.so")];
        assert!(libraries(listed).eq(expected));
        assert_eq!(libraries("\tstatically linked\n").count(), 0);
    }

    #[test]
    fn an_old_c_library_brings_what_it_loads_to_resolve_names() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["libc.so.6", "libnss_dns.so.2", "libresolv.so.2", "libnss_ldap.so.2"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let listed = format!("libc.so.6 => {}/libc.so.6 (0x7f02)", folder.path().display());
        let copied = with_resolvers(libraries(&listed)).into_keys();
        assert!(copied.eq(["libc.so.6", "libnss_dns.so.2", "libresolv.so.2"]));
    }
}
