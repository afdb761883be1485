//! Writing a Compose project.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::fs::{File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sepset_model::{Failure, Party};
use sepset_scenario::Fleet;
use sepset_trace::folder::{at, output_name};
use sepset_trace::{private, telemetry};
use sepset_wire::Authority;

use super::docker;
use super::image::{Binary, Image};
use super::jaeger::{self, Jaeger};
use super::networks::{Network, Networks};
use crate::Worker;
use crate::containers::{Deployment, NOBODY, OUTPUT, PORT, ROLE, Starter, quoted, subcommand};
use crate::error::Result;
use crate::role::RunSettings;

pub(crate) const FILE: &str = "compose.yaml";

/// What a fleet's wait for its start grows by with each container and interface that is made.
const START: Duration = Duration::from_secs(1);

/// The volume in which the coordinator listens, where containers mount it, and its socket there.
///
/// A network for each agent's link to the coordinator would double the time that a fleet takes
/// to start. Agents mount the volume read-only, so it is no way between them.
const VOLUME: &str = "coordinator";
const SOCKET_FOLDER: &str = "/coordinator";
const SOCKET: &str = "unix:/coordinator/socket";

/// Where a container has the folder that is mounted for its program.
const MOUNT: &str = "/program";

/// The images that a fleet runs in.
pub(crate) struct Images {
    plain: Image,
    /// Those with `sepset` added, by the name that the scenario gives.
    extended: BTreeMap<String, Image>,
}

impl Images {
    /// Uses `given` for plain roles, and has `make` make the other images from the worker.
    pub fn new(
        fleet: &Fleet,
        given: Option<&str>,
        worker: Option<&Worker>,
        mut make: impl FnMut(&Binary, Option<&str>) -> Result<Image>,
    ) -> Result<Self> {
        fleet.check_images()?;
        let mut make = |base| make(&Binary::of(worker)?, base);
        let plain = given.map_or_else(|| make(None), |tag| Ok(Image::named(tag)))?;
        let mut extended = BTreeMap::new();
        let parties = crate::parties(fleet.topology().agents.len());
        for base in parties.filter_map(|party| fleet.image(party)) {
            if !extended.contains_key(base) {
                extended.insert(base.to_owned(), make(Some(base))?);
            }
        }
        Ok(Self { plain, extended })
    }
}

/// A fleet as a Compose project.
pub(crate) struct Project<'a> {
    pub deployment: Deployment<'a>,
    pub networks: Networks,
    pub images: Images,
    pub starter: Starter,
    pub folder: PathBuf,
    /// The folder that holds both the project and its run, as an absolute path with no links.
    root: PathBuf,
}

impl<'a> Project<'a> {
    pub fn new(
        fleet: &'a Fleet,
        mut settings: RunSettings,
        mut networks: Networks,
        images: Images,
        starter: Starter,
        folder: PathBuf,
    ) -> Result<Self> {
        // With no engine to ask, a random block is still all but sure to be free.
        networks.place(
            &docker::subnets().unwrap_or_default(),
            getrandom::u32().map_err(Failure::from_error)?,
        )?;
        settings.timing.gather +=
            START * (networks.interfaces() + fleet.topology().agents.len()) as u32;
        let root = folder.parent().filter(|_| starter == Starter::Launcher).unwrap_or(&folder);
        let root = root.canonicalize().map_err(at(root))?;
        let deployment = Deployment::new(fleet, settings);
        Ok(Self { deployment, networks, images, starter, folder, root })
    }

    /// Writes the Compose file, and the two folders that each container mounts.
    pub fn write(&self) -> Result<()> {
        let (deployment, authority) =
            (&self.deployment, Authority::new().map_err(Failure::from_error)?);
        let address = |from, to| match self.networks.carrier(from, to) {
            Some(index) => {
                let host = self.networks.list[index].address(to);
                format!("{}:{PORT}", host.expect("a link's network holds its ends"))
            }
            None => SOCKET.into(),
        };
        for member in deployment.members(address) {
            let role = self.folder.join(self.role(member.party));
            make_folder(&role)?;
            make_folder(&self.folder.join(self.output(member.party)))?;
            for (name, text) in deployment.files(member, &authority)? {
                make_file(&role.join(name), &text)?;
            }
        }
        // Compose 1 refuses a `name` in the file.
        let name = format!("COMPOSE_PROJECT_NAME={}\n", deployment.name());
        for (file, text) in [(".env", name), (FILE, self.to_string())] {
            let path = self.folder.join(file);
            private::create(&path, text)?;
        }
        if let Some(jaeger) = self.jaeger() {
            // Jaeger's own user must read it, and it holds nothing private.
            let path = self.folder.join(jaeger::CONFIG);
            let file = private::create(&path, jaeger.config())?;
            file.set_permissions(Permissions::from_mode(0o644)).map_err(at(&path))?;
        }
        Ok(())
    }

    /// Jaeger, if subnets were reserved for it.
    fn jaeger(&self) -> Option<Jaeger<'_>> {
        let subnets = &self.networks.spare;
        (!subnets.is_empty()).then_some(Jaeger { deployment: &self.deployment, subnets })
    }

    /// A party's role folder, from the project's.
    pub fn role(&self, party: Party) -> PathBuf {
        Path::new("./roles").join(self.deployment.service(party))
    }

    /// A party's output folder, from the project's.
    pub fn output(&self, party: Party) -> PathBuf {
        let run = if self.starter == Starter::User { "./run" } else { ".." };
        Path::new(run).join(output_name(party, &self.deployment.fleet.topology().agents))
    }

    /// A network's name among all those of the engine.
    pub fn network(&self, index: usize) -> String {
        format!("{}-{}", self.deployment.name(), self.key(index))
    }

    /// A network's name in the file. No service's name has two hyphens in a row.
    fn key(&self, index: usize) -> String {
        match self.networks.list[index].members[..] {
            [a, b] => format!("{}--{}", self.deployment.service(a), self.deployment.service(b)),
            _ => format!("group-{index}"),
        }
    }

    fn write_service(&self, f: &mut impl Write, party: Party) -> fmt::Result {
        let (deployment, is_agent) = (&self.deployment, party != Party::Coordinator);
        let mut command = vec![subcommand(party), "--role", ROLE, "--out", OUTPUT];
        let mut health = vec!["health", ROLE];
        if !is_agent {
            command.extend(["--listen", SOCKET]);
            health.extend(["--address", SOCKET]);
        }
        if self.starter == Starter::Launcher {
            command.extend(["--orders", ROLE]);
        }
        let base = deployment.fleet.image(party);
        let image = base.map_or(&self.images.plain, |base| &self.images.extended[base]);
        let program = list(&image.command);
        write!(
            f,
            r#"
  "{service}":
    <<: *role
    container_name: {container}
    image: {tag}
    entrypoint: [{program}]
    command: [{command}]
    labels: {{sepset.name: {name}}}
    volumes:
      - {{type: bind, source: {role}, target: {ROLE}, read_only: true}}
      - {{type: bind, source: {output}, target: {OUTPUT}}}
      - {{type: volume, source: {VOLUME}, target: {SOCKET_FOLDER}, read_only: {is_agent}}}
"#,
            service = deployment.service(party),
            container = deployment.container(party),
            tag = text(&image.tag),
            command = list(&command),
            name = text(deployment.party_name(party)),
            role = self.role(party).display(),
            output = self.output(party).display(),
        )?;
        if let Some(folder) = deployment.fleet.mount(party) {
            self.write_mount(f, folder)?;
        }
        if let Some(base) = base {
            writeln!(f, "    # The image is {}, with sepset added.", quoted(base))?;
            // Java's gRPC, among others, unpacks a library there and loads it.
            writeln!(f, r#"    tmpfs: ["/tmp:exec,mode=1777"]"#)?;
        }
        // A launcher hears from its processes, and each probe costs the engine a process.
        if self.starter == Starter::User {
            writeln!(
                f,
                "    healthcheck: {{test: [CMD, {program}, {}], interval: 10s}}",
                list(&health)
            )?;
        }
        self.write_networks_of(f, party)
    }

    /// Ends a service's volumes with a program's folder, and has it work there.
    fn write_mount(&self, f: &mut impl Write, folder: &Path) -> fmt::Result {
        let path = |path: &Path| text(&path.to_string_lossy());
        let source = path(folder);
        writeln!(f, "      - {{type: bind, source: {source}, target: {MOUNT}, read_only: true}}")?;
        // The run's own files hold every party's key and model, so an empty folder covers them.
        if let Ok(inside) = self.root.strip_prefix(folder) {
            let target = path(&Path::new(MOUNT).join(inside));
            writeln!(f, "      - {{type: tmpfs, target: {target}, read_only: true}}")?;
        }
        writeln!(f, "    working_dir: {MOUNT}")
    }

    fn write_networks_of(&self, f: &mut impl Write, party: Party) -> fmt::Result {
        let entry = |(index, network): (usize, &Network)| {
            Some(format!("{}: {{ipv4_address: {}}}", self.key(index), network.address(party)?))
        };
        let mut entries: Vec<_> = self.networks.list.iter().enumerate().filter_map(entry).collect();
        if let Some(jaeger) = self.jaeger() {
            let (entry, keys) = jaeger.client(self.deployment.service(party));
            entries.push(entry);
            f.write_str(&keys)?;
        }
        if entries.is_empty() {
            return writeln!(f, "    network_mode: none");
        }
        writeln!(f, "    networks:")?;
        entries.iter().try_for_each(|entry| writeln!(f, "      {entry}"))
    }
}

/// The Compose file.
impl fmt::Display for Project<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (uid, gid) = user();
        // A launcher reports a crash as it does of a local process, and restarts only on command.
        let restart = if self.starter == Starter::User { "on-failure:5" } else { "no" };
        writeln!(
            f,
            "# One run of a sepset fleet. Two agents share a network only if they have a link."
        )?;
        writeln!(
            f,
            "\n# These are taken from the shell that starts the fleet.\nx-variables: &variables"
        )?;
        for name in ["SEPSET_LOG", "SEPSET_LOG_FORMAT"].iter().chain(telemetry::VARIABLES) {
            writeln!(f, "  {name}:")?;
        }
        write!(
            f,
            r#"
x-role: &role
  user: "${{SEPSET_USER:-{uid}:{gid}}}" # who owns the mounted folders
  restart: "{restart}"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  sysctls: {{net.ipv4.ip_forward: 0}} # no container is a way to another
  environment: *variables

x-network: &network
  internal: true
  # The host takes no address here, so it is no way between containers either.
  driver_opts: {{com.docker.network.bridge.inhibit_ipv4: "true"}}

volumes:
  {VOLUME}: # holds the socket on which agents call the coordinator
    driver_opts: {{type: tmpfs, device: tmpfs, o: "size=64k,mode=1777"}}

services:"#
        )?;
        self.deployment.parties().try_for_each(|party| self.write_service(f, party))?;
        self.jaeger().map_or(Ok(()), |jaeger| jaeger.write_service(f))?;
        if self.networks.interfaces() > 0 {
            writeln!(f, "\nnetworks:")?;
        }
        for (index, network) in self.networks.list.iter().enumerate() {
            writeln!(f, "  {}:\n    <<: *network", self.key(index))?;
            writeln!(f, "    name: {}", self.network(index))?;
            writeln!(f, "    ipam: {{config: [{{subnet: {}}}]}}", network.subnet)?;
        }
        self.jaeger().map_or(Ok(()), |jaeger| jaeger.write_networks(f))
    }
}

/// The items of a list of strings.
fn list(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| text(word.as_ref())).collect::<Vec<_>>().join(", ")
}

/// A string in which Compose finds no variables.
fn text(text: &str) -> String {
    quoted(&text.replace('$', "$$"))
}

/// Whom the containers run as: this user, who can then read their output, unless that is root.
fn user() -> (u32, u32) {
    match rustix::process::geteuid().as_raw() {
        0 => (NOBODY, NOBODY),
        uid => (uid, rustix::process::getegid().as_raw()),
    }
}

/// Gives a file to the containers' user.
pub(crate) fn chown_to_container(path: &Path) -> std::io::Result<()> {
    let (uid, gid) = user();
    chown(path, Some(uid), Some(gid)).map_err(at(path))
}

/// Makes a folder that only the containers' user can enter.
fn make_folder(path: &Path) -> std::io::Result<()> {
    private::create_dir(path)?;
    chown_to_container(path)
}

/// Makes a file that only the containers' user can read.
pub(crate) fn make_file(path: &Path, text: &str) -> std::io::Result<File> {
    let file = private::create(path, text)?;
    chown_to_container(path).map(|()| file)
}
