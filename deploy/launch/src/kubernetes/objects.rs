//! A fleet's objects in a cluster: why its pods are not running, and how they are removed.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use sepset_model::{Failure, Party};
use sepset_scenario::Refusal;
use sepset_trace::folder::{FORMAT, read_versioned};
use sepset_trace::private;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kubectl::Kubectl;
use super::manifests::{FLEET_LABEL, object_name};
use super::remote::FOLDER;
use crate::containers::service_names;

const KINDS: &str = "statefulsets,services,networkpolicies,secrets,persistentvolumeclaims";

/// In [`FOLDER`]: where the fleet is.
const ADDRESS: &str = "fleet.json";

/// How long the removal of a fleet is waited for, once no more of it goes.
const REMOVAL: Duration = Duration::from_secs(60);

/// A container that waits for one of these reasons does so until somebody steps in.
const PERMANENT_REASONS: [&str; 4] =
    ["InvalidImageName", "ErrImageNeverPull", "RunContainerError", "CrashLoopBackOff"];

/// Where a fleet is, as its run folder records it.
#[derive(Serialize, Deserialize)]
pub struct Address {
    format: u32,
    pub name: String,
    #[serde(flatten)]
    pub kubectl: Kubectl,
    /// Whether a launcher made it, which would also have removed it.
    pub is_launched: bool,
}

impl Address {
    pub fn new(name: String, kubectl: Kubectl, is_launched: bool) -> Self {
        Self { format: FORMAT, name, kubectl, is_launched }
    }

    /// The fleet of a run folder, if its output is still to be fetched.
    pub fn read(run: &Path) -> Result<Option<Self>, Refusal> {
        let file = run.join(FOLDER).join(ADDRESS);
        file.exists().then(|| read_versioned(&file)).transpose()
    }

    pub fn write(&self, run: &Path) -> io::Result<()> {
        private::create_dir(&run.join(FOLDER))?;
        private::replace(&run.join(FOLDER).join(ADDRESS), &serde_json::to_vec(self)?)
    }
}

/// The objects of one fleet.
pub struct Objects {
    pub kubectl: Kubectl,
    pub name: String,
    pub agents: Vec<String>,
    services: Vec<String>,
}

/// What keeps a pod from running.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    pub cause: String,
    /// Waiting will not help.
    pub is_permanent: bool,
}

/// The fleet's pods, claims and warnings at one moment.
pub struct Survey<'a> {
    objects: &'a Objects,
    /// By kind and name.
    found: BTreeMap<(String, String), Value>,
    warnings: BTreeMap<String, String>,
}

impl Objects {
    pub fn new(Address { kubectl, name, .. }: Address, agents: &[String]) -> Self {
        Self { kubectl, name, agents: agents.into(), services: service_names(agents) }
    }

    fn selector(&self) -> String {
        format!("--selector={FLEET_LABEL}={}", self.name)
    }

    fn object(&self, party: Option<Party>) -> String {
        object_name(&self.name, party.map(|party| party.name(&self.services)))
    }

    /// The name of a party's pod, or else of the storage pod.
    pub fn pod(&self, party: Option<Party>) -> String {
        format!("{}-0", self.object(party))
    }

    /// Whether the fleet has been created, and not removed.
    pub fn exist(&self) -> Result<bool, Failure> {
        Ok(!self
            .kubectl
            .run(&["get", "statefulsets", &self.selector(), "--output=name"])?
            .is_empty())
    }

    /// All that the fleet's pods have logged.
    pub fn logs(&self) -> String {
        let words =
            ["logs", &self.selector(), "--container=sepset", "--tail=-1", "--ignore-errors"];
        self.kubectl
            .command(&words)
            .output()
            .map_or_else(|_| String::new(), |output| String::from_utf8_lossy(&output.stdout).into())
    }

    /// The last lines that a pod has logged.
    pub fn last_log_lines(&self, party: Option<Party>) -> String {
        self.kubectl
            .run(&["logs", &self.pod(party), "--container=sepset", "--tail=5"])
            .unwrap_or_default()
    }

    /// The command that removes the fleet, for the user to run.
    pub fn removal(&self) -> String {
        self.kubectl.shown(&["delete", KINDS, &self.selector()])
    }

    /// Removes the fleet, and waits until its pods and claims have gone.
    pub fn remove(&self) -> Result<(), Failure> {
        self.kubectl.run(&["delete", KINDS, &self.selector(), "--wait=false"])?;
        let (mut fewest, mut since) = (usize::MAX, Instant::now());
        while since.elapsed() < REMOVAL {
            let left = self.kubectl.run(&[
                "get",
                "pods,persistentvolumeclaims",
                &self.selector(),
                "--output=name",
            ])?;
            match left.lines().count() {
                0 => return Ok(()),
                left if left < fewest => (fewest, since) = (left, Instant::now()),
                _ => {}
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        Err(Failure::new(format_args!("{fewest} of its pods and claims are still ending")))
    }

    pub fn survey(&self) -> Result<Survey<'_>, Failure> {
        let mut listed =
            self.kubectl.json(&["get", "pods,persistentvolumeclaims", &self.selector()])?;
        let found = items(&mut listed["items"])
            .map(|item| ((text(&item["kind"]), text(&item["metadata"]["name"])), item));
        // Not every user may list events.
        let mut events = self
            .kubectl
            .json(&["get", "events", "--field-selector=type=Warning"])
            .unwrap_or_default();
        let warnings = items(&mut events["items"])
            .map(|event| (text(&event["involvedObject"]["name"]), text(&event["message"])));
        Ok(Survey { objects: self, found: found.collect(), warnings: warnings.collect() })
    }

    /// A line for each reason that these parties are missing.
    pub fn explain(&self, parties: &[Party]) -> String {
        match self.survey() {
            Ok(survey) => {
                let obstacles = survey.obstacles(parties.iter().copied().map(Some));
                obstacles
                    .iter()
                    .map(|(obstacle, who)| format!("\n  {}", self.describe(obstacle, who)))
                    .collect()
            }
            Err(failure) => format!(" {failure}"),
        }
    }

    pub fn describe(&self, obstacle: &Obstacle, pods: &[Option<Party>]) -> String {
        const MOST: usize = 8;
        let name =
            |pod: &Option<Party>| pod.map_or("the storage pod", |party| party.name(&self.agents));
        let names = pods.iter().take(MOST).map(name).collect::<Vec<_>>().join(", ");
        match pods.len().saturating_sub(MOST) {
            0 => format!("{names}: {}", obstacle.cause),
            more => format!("{names} and {more} more: {}", obstacle.cause),
        }
    }
}

impl Survey<'_> {
    fn pod(&self, party: Option<Party>) -> Option<&Value> {
        self.found.get(&("Pod".into(), self.objects.pod(party)))
    }

    pub fn is_running(&self, party: Option<Party>) -> bool {
        self.pod(party).is_some_and(|pod| container_state(pod)["running"].is_object())
    }

    /// These pods, by what keeps each from taking part.
    pub fn obstacles(
        &self,
        pods: impl Iterator<Item = Option<Party>>,
    ) -> BTreeMap<Obstacle, Vec<Option<Party>>> {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for party in pods {
            let mut obstacle = self.obstacle(party);
            // Without the pod's own name, one cause reads the same for all.
            obstacle.cause = obstacle.cause.replace(&self.objects.object(party), "NAME");
            grouped.entry(obstacle).or_default().push(party);
        }
        grouped
    }

    fn obstacle(&self, party: Option<Party>) -> Obstacle {
        let name = self.objects.object(party);
        let transient = |cause: &str| Obstacle { cause: cause.into(), is_permanent: false };
        let warning = |name: &str| self.warnings.get(name).map(String::as_str);
        let Some(pod) = self.pod(party) else {
            return transient(warning(&name).unwrap_or("its pod has not been created"));
        };
        if self.is_running(party) {
            return transient("its pod runs, but is not in touch with the storage pod");
        }
        let state = container_state(pod);
        let detail =
            if state["waiting"].is_object() { &state["waiting"] } else { &state["terminated"] };
        if let Some(reason) = detail["reason"].as_str() {
            let message = detail["message"].as_str().or(warning(&self.objects.pod(party)));
            // A registry also refuses pulls that come too fast, but then some have worked.
            let has_no_image = reason == "ImagePullBackOff"
                && !self.runs_image(&pod["spec"]["containers"][0]["image"]);
            return Obstacle {
                cause: message.map_or(reason.into(), |message| format!("{reason}: {message}")),
                is_permanent: has_no_image || PERMANENT_REASONS.contains(&reason),
            };
        }
        let conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
        let mut unmet = conditions.filter(|condition| condition["status"] == "False");
        let cause = unmet
            .find_map(|condition| condition["message"].as_str())
            .unwrap_or("its pod is pending");
        let claim = self.found.get(&("PersistentVolumeClaim".into(), name.clone()));
        if claim.is_some_and(|claim| claim["status"]["phase"] == "Pending") {
            let hint = "if the cluster has no default storage class, name one or `none` with --storage-class";
            return transient(&format!(
                "{cause} (its volume is not bound: {})",
                warning(&name).unwrap_or(hint)
            ));
        }
        transient(cause)
    }

    fn runs_image(&self, image: &Value) -> bool {
        let has_it = |pod: &&Value| pod["spec"]["containers"][0]["image"] == *image;
        self.found.values().filter(has_it).any(|pod| container_state(pod)["running"].is_object())
    }
}

/// The state of the fleet's own container. A service mesh may have added others.
fn container_state(pod: &Value) -> &Value {
    let mut containers = pod["status"]["containerStatuses"].as_array().into_iter().flatten();
    containers
        .find(|container| container["name"] == "sepset")
        .map_or(&Value::Null, |own| &own["state"])
}

fn items(list: &mut Value) -> impl Iterator<Item = Value> + use<> {
    list.as_array_mut().map(std::mem::take).unwrap_or_default().into_iter()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
