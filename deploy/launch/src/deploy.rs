//! Writing what a container engine needs to run a fleet by itself.

use std::path::Path;
use std::time::Duration;

use sepset_scenario::{Fleet, Refusal, Scenario, faults};
use sepset_trace::folder::{Manifest, RunFolder, create_empty};
use sepset_trace::private;

use crate::compose::image::Binary;
use crate::compose::networks::Networks;
use crate::compose::project::{Images, Project};
use crate::compose::{docker, jaeger};
use crate::containers::{Deployment, Starter};
use crate::error::Result;
use crate::kubernetes::{self, Cluster, Manifests};
use crate::options::{FleetOptions, fleet_setters};
use crate::role::RunSettings;
use crate::{Error, Observer, Update, random_id, shell_word};

/// What a deployed fleet's wait for its start grows by, as a cluster finds nodes, volumes and images.
const SCHEDULING: Duration = Duration::from_secs(600);

/// The engine that a deployment is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A project for `docker compose up`.
    Compose,
    /// Manifests for `kubectl create`.
    Kubernetes,
}

/// One run of a scenario, as files from which a container engine starts it with no launcher.
///
/// When the fleet has ended, [`Gather`](crate::Gather) gives its result.
#[must_use = "nothing happens until `write` is called"]
pub struct Deploy<'a> {
    scenario: Scenario,
    target: Target,
    options: FleetOptions,
    jaeger: bool,
    observer: Observer<'a>,
}

impl<'a> Deploy<'a> {
    /// A deployment of seed 0 of this scenario.
    pub fn new(scenario: &Scenario, target: Target) -> Self {
        Self {
            scenario: scenario.clone(),
            target,
            options: FleetOptions::default(),
            jaeger: false,
            observer: Box::new(drop),
        }
    }

    fleet_setters!();

    /// Says whether a Compose project has Jaeger, to which every process exports its spans.
    pub fn jaeger(self, jaeger: bool) -> Self {
        Self { jaeger, ..self }
    }

    /// Has `observer` called with each [`Update`].
    pub fn observe(self, observer: impl FnMut(Update) + Send + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Writes a new folder, and returns the shell commands that run the fleet from within it.
    pub fn write(mut self, folder: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        if let Some(note) = self.scenario.note() {
            (self.observer)(Update::Note(note.to_string()));
        }
        let fleet = self.scenario.fleet(self.options.seed.unwrap_or_default())?;
        self.check(&fleet)?;
        let settings = RunSettings {
            run: random_id()?,
            timing: self.options.timing,
            memory: self.scenario.limits().memory,
            recording: Some(self.options.trace.recording(&fleet, &self.options.timing)),
        };
        match self.target {
            Target::Compose => self.compose(&fleet, settings, folder.as_ref()),
            Target::Kubernetes => self.kubernetes(&fleet, settings, folder.as_ref()),
        }
    }

    fn check(&self, fleet: &Fleet) -> Result<(), Refusal> {
        if let Some(fault) = fleet.faults.iter().find(|fault| fault.needs_launcher()) {
            let fault = faults::write(fault, &fleet.topology().agents);
            let cause =
                format!("the fault {fault} needs a launcher, and a deployed fleet has none");
            return Err(Refusal::new(cause).hint("take it out, or use `sepset run`"));
        }
        if self.options.timing.hold {
            return Err(Refusal::new("a deployed fleet cannot be held, as it has no launcher"));
        }
        if self.jaeger && self.target != Target::Compose {
            return Err(Refusal::new("--jaeger is for --to compose"));
        }
        if self.options.cluster != Cluster::new() && self.target != Target::Kubernetes {
            return Err(Refusal::new(
                "--namespace, --storage-class and --pod are for --to kubernetes",
            ));
        }
        Ok(())
    }

    fn compose(&mut self, fleet: &Fleet, settings: RunSettings, out: &Path) -> Result<Vec<String>> {
        let mut networks = Networks::plan(fleet.topology())?;
        if self.jaeger {
            // One for each agent, one for the coordinator, and one for Jaeger's page.
            networks.reserve(fleet.topology().agents.len() + 2);
        }
        let engine = docker::reach_engine();
        engine.iter().try_for_each(|engine| engine.check_isolation())?;
        create_empty(out)?;
        let make = |binary: &Binary, base: Option<&str>| match &engine {
            Ok(_) => binary.build(base),
            Err(error) => {
                let from = base.map(|base| format!(" --from {}", shell_word(base)));
                let command = format!("sepset image{}", from.unwrap_or_default());
                let note = format!("an image is still to be built, with `{command}`: {error}");
                (self.observer)(Update::Note(note));
                Ok(binary.image(base))
            }
        };
        let images =
            Images::new(fleet, self.options.image.as_deref(), self.options.worker.as_ref(), make)?;
        let project = Project::new(fleet, settings, networks, images, Starter::User, out.into())?;
        self.create_run_folder("compose", &project.deployment, out)?;
        project.write()?;
        if self.jaeger {
            (self.observer)(Update::Info(format!("Jaeger will be at {}", jaeger::URL)));
        }
        Ok(vec!["docker compose up".into()])
    }

    fn kubernetes(
        &mut self,
        fleet: &Fleet,
        mut settings: RunSettings,
        out: &Path,
    ) -> Result<Vec<String>> {
        kubernetes::check_programs(fleet)?;
        settings.timing.gather += SCHEDULING;
        let deployment = Deployment::new(fleet, settings);
        let image = kubernetes::image(self.options.image.as_deref(), &mut self.observer);
        let manifests = Manifests::new(&deployment, &self.options.cluster, &image, Starter::User)?;
        create_empty(out)?;
        self.create_run_folder("kubernetes", &deployment, out)?;
        kubernetes::record_deployment(&out.join("run"), deployment.name(), &self.options.cluster)?;
        private::create(&out.join("secrets.yaml"), &manifests.secrets)?;
        private::create(&out.join("fleet.yaml"), &manifests.fleet)?;
        (self.observer)(Update::Info(format!("the fleet asks for {}", manifests.totals)));
        let files = "-f secrets.yaml -f fleet.yaml";
        Ok(vec![
            format!("kubectl create {files}"),
            format!("sepset gather run && kubectl delete {files}"),
        ])
    }

    fn create_run_folder(&self, on: &str, deployment: &Deployment, out: &Path) -> Result<()> {
        let Deployment { fleet, settings, .. } = deployment;
        let manifest = Manifest::new(self.scenario.name(), fleet, on, settings.timing);
        RunFolder::create(&out.join("run"), manifest)?;
        Ok(())
    }
}
