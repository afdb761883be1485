//! A timeline on real processes: `sepset agent` and `sepset coordinator`, each on its own folders.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use sepset_launch::role::unsupervised::StoredChoices;
use sepset_launch::role::{self, Participant, Role, RunSettings, stored};
use sepset_launch::{Error, random_id};
use sepset_model::{Failure, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_trace::folder::{RESULT, read_json};
use sepset_trace::result::RunResult;
use sepset_wire::Authority;
use tempfile::TempDir;

use super::timeline::Action;
use super::{Claim, Edited, IncidentKind, Timeline, UnsupervisedTrial};
use crate::chaos::processes::time_limit;
use crate::chaos::{Promise, Violation};

const POLL: Duration = Duration::from_millis(5);

/// The exit code of a deployed agent that waited in vain for its coordinator.
const ORPHANED: i32 = 4;

/// A fleet in the middle of a timeline. Its processes are killed when it is dropped.
struct Run<'a> {
    program: &'a Path,
    /// The fleet as it is, and with every model edited.
    fleets: [&'a Fleet; 2],
    timeline: &'a Timeline,
    settings: RunSettings,
    authority: Authority,
    folder: TempDir,
    addresses: BTreeMap<Party, String>,
    children: BTreeMap<Party, Child>,
    /// Each set of edited agents that there has been.
    edits: Vec<Edited>,
    claims: Vec<Claim>,
    violation: Option<Violation>,
}

impl UnsupervisedTrial<'_> {
    /// Runs a timeline on processes of `program`, and checks what their results can show.
    pub(in crate::chaos) fn run_processes(
        &self,
        program: &Path,
        fleets: [&Fleet; 2],
        memory: u64,
        timeline: &Timeline,
    ) -> Result<Result<Outcome, Violation>, Error> {
        let (parties, timing) = (self.parties(), timeline.schedule.timing);
        let mut run = Run {
            program,
            fleets,
            timeline,
            settings: RunSettings { run: random_id()?, timing, memory, recording: None },
            authority: Authority::new().map_err(Failure::new)?,
            folder: tempfile::tempdir()?,
            addresses: free_addresses(&parties, self.trial.seed)?,
            children: BTreeMap::new(),
            edits: vec![Edited::new()],
            claims: vec![],
            violation: None,
        };
        let began = Instant::now();
        for (time, party, action) in timeline.actions(&parties) {
            std::thread::sleep(time.saturating_sub(began.elapsed()));
            run.reap()?;
            run.act(party, action)?;
        }
        let (calmed, limit) =
            (Instant::now(), time_limit(&timing) + self.length(timeline).unwrap_or_default());
        while !run.children.is_empty() {
            if calmed.elapsed() > limit {
                return Ok(Err(
                    Promise::Ends.broken(format_args!("a process is still there after {limit:?}"))
                ));
            }
            std::thread::sleep(POLL);
            run.reap()?;
        }
        if let Some(violation) = run.violation.take() {
            return Ok(Err(violation));
        }
        // From outside it cannot be seen whether an edit came before an answer, or just after.
        let checked = run.claims.iter().try_for_each(|claim| self.check(claim, &run.edits, None));
        Ok(checked.map(|()| self.conclude(run.claims.iter(), timeline)))
    }
}

impl Run<'_> {
    fn act(&mut self, party: Party, action: Action) -> Result<(), Error> {
        let signal = match action {
            Action::Start(after) => return self.start(party, after),
            Action::Kill => {
                if let Some(mut child) = self.children.remove(&party) {
                    child.kill().and_then(|()| child.wait())?;
                    // An agent's file may still hold the status from before its last restart.
                    if party == Party::Coordinator {
                        self.read_result(party);
                    }
                }
                return Ok(());
            }
            Action::Pause => Signal::STOP,
            Action::Resume => Signal::CONT,
        };
        if let Some(child) = self.children.get(&party) {
            kill_process(Pid::from_child(child), signal).map_err(io::Error::from)?;
        }
        Ok(())
    }

    fn start(&mut self, party: Party, after: IncidentKind) -> Result<(), Error> {
        let (role, output) = (self.path(party, "role"), self.path(party, "output"));
        match (after, party) {
            (IncidentKind::Edit, Party::Agent(id)) => {
                self.edits.push(self.edited() | &Edited::from([id]))
            }
            (IncidentKind::Tear(share), Party::Agent(_)) => {
                tear(&output.join("checkpoint"), share)?
            }
            (IncidentKind::Tear(share), Party::Coordinator) => {
                tear(&output.join("journal"), share)?
            }
            (IncidentKind::Wipe, _) if output.exists() => fs::remove_dir_all(&output)?,
            _ => {}
        }
        self.write_role(party, &role)?;
        let mut command = Command::new(self.program);
        command.arg(if party == Party::Coordinator { "coordinator" } else { "agent" });
        command
            .arg("--role")
            .arg(role)
            .arg("--out")
            .arg(output)
            .args(["--listen", &self.addresses[&party]]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(self.path(party, "log"))?);
        self.children.insert(party, command.spawn()?);
        Ok(())
    }

    fn write_role(&self, party: Party, folder: &Path) -> Result<(), Error> {
        let is_edited = matches!(party, Party::Agent(id) if self.edited().contains(&id));
        let (fleet, faults) = (self.fleets[usize::from(is_edited)], &self.timeline.schedule.faults);
        let mut participant = role::participants(fleet)
            .into_iter()
            .find(|one| one.wiring().me == party)
            .expect("it is listed");
        if let Participant::Coordinator(setup) = &mut participant {
            setup.faults.clone_from(faults);
        }
        let credentials = self.authority.issue(participant.name()).map_err(Failure::new)?;
        let mut role =
            Role::new(fleet, &self.settings, participant, |peer| self.addresses[&peer].clone());
        role.faults.clone_from(faults);
        fs::create_dir_all(folder)?;
        for (name, text) in stored::files(role, credentials) {
            fs::write(folder.join(name), text)?;
        }
        Ok(())
    }

    /// Takes the claims of the processes that have ended by themselves.
    fn reap(&mut self) -> io::Result<()> {
        let mut ended = vec![];
        for (&party, child) in &mut self.children {
            ended.extend(child.try_wait()?.map(|status| (party, status)));
        }
        for (party, status) in ended {
            self.children.remove(&party);
            if status.success() {
                self.read_result(party);
            } else if status.code() != Some(ORPHANED) {
                let log = fs::read_to_string(self.path(party, "log"))?;
                let (name, cause) = (
                    party.name(&self.fleets[0].topology().agents),
                    log.lines().last().unwrap_or_default(),
                );
                self.violation.get_or_insert(
                    Promise::Ends.broken(format_args!("{name} failed with {status}: {cause}")),
                );
            }
        }
        Ok(())
    }

    fn read_result(&mut self, party: Party) {
        let output = self.path(party, "output");
        let claim = match party {
            Party::Coordinator => read_json::<RunResult>(&output.join(RESULT))
                .ok()
                .map(|result| Claim::Coordinator(Box::new(result.outcome()))),
            Party::Agent(id) => StoredChoices::read(&output).ok().and_then(|chosen| {
                let (is_edited, choices) = (self.edited().contains(&id), Some(chosen.choices()));
                Some(Claim::Agent { id, is_edited, status: chosen.status?, choices })
            }),
        };
        self.claims.extend(claim);
    }

    fn edited(&self) -> &Edited {
        self.edits.last().expect("it begins with the empty set")
    }

    fn path(&self, party: Party, what: &str) -> PathBuf {
        self.folder.path().join(format!("{}-{what}", party.number()))
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        for child in self.children.values_mut() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// Ports on a loopback address of this run's own, so that nothing takes one while its process is down.
fn free_addresses(parties: &[Party], seed: u64) -> io::Result<BTreeMap<Party, String>> {
    let [low, high, ..] = std::process::id().to_le_bytes();
    let host = Ipv4Addr::new(127, high, low, 2 + (seed % 250) as u8);
    let listeners: Vec<_> =
        parties.iter().map(|_| TcpListener::bind((host, 0))).collect::<Result<_, _>>()?;
    let address =
        |(&party, listener): (_, &TcpListener)| Ok((party, listener.local_addr()?.to_string()));
    parties.iter().zip(&listeners).map(address).collect()
}

/// Damages a file after a share of its length, in one of the three ways that a power cut does.
fn tear(path: &Path, share: f64) -> io::Result<()> {
    let mut bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read?,
    };
    let intact = (bytes.len() as f64 * share) as usize;
    match intact % 3 {
        0 => bytes.truncate(intact),
        1 => bytes[intact..].fill(0),
        _ => bytes[intact..].reverse(),
    }
    fs::write(path, bytes)
}
