//! A fleet as Kubernetes objects.

use std::fmt::{self, Display};

use bytesize::{ByteSize, GIB, MIB};
use sepset_link::Wiring;
use sepset_model::{Failure, Party};
use sepset_scenario::Refusal;
use sepset_trace::folder::FORMAT;
use sepset_wire::Authority;
use serde_json::{Value, json};

use super::cluster::{Cluster, Quantity, Resources, Volumes};
use super::protocol::storage_name;
use super::storage::{CONFIG, Config};
use crate::WORKER_COMMAND;
use crate::containers::{Deployment, NOBODY, OUTPUT, PORT, PROGRAM, ROLE, Starter};
use crate::error::Result;

/// The label of every object of a fleet, whose value is the fleet's name.
pub(super) const FLEET_LABEL: &str = "sepset/fleet";
const ROLE_LABEL: &str = "sepset/role";

/// The storage pod's value of that label. No agent's has a dot.
const STORAGE_ROLE: &str = "fleet.storage";

/// The most that the API server keeps in one Secret.
const LARGEST_SECRET: ByteSize = ByteSize(MIB);

/// The longest name of a StatefulSet, whose pods have it in a label with a hash behind it.
const LONGEST_NAME: usize = 52;

/// The memory requested for any pod, and for each of its connections, besides its tables.
const POD_MEMORY: u64 = 32 * MIB;
const CONNECTION_MEMORY: u64 = MIB / 4;

/// The room on a volume for the journal and checkpoints, besides traces.
const STATE_ROOM: u64 = 256 * MIB;

/// The objects of a fleet. The Secrets stand apart, so that the rest can be shared.
#[derive(Default)]
pub(crate) struct Manifests {
    pub secrets: String,
    pub fleet: String,
    pub totals: Totals,
}

/// What a fleet asks of its cluster.
#[derive(Default)]
pub(crate) struct Totals {
    pods: usize,
    cores: f64,
    memory: f64,
    volumes: Vec<ByteSize>,
}

impl Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { pods, cores, memory, volumes } = self;
        let (cores, memory) = ((cores * 1e3).round() / 1e3, ByteSize(*memory as u64));
        write!(f, "{pods} pods, {cores} CPUs, {memory} of memory and ")?;
        match volumes.iter().map(|size| size.0).sum() {
            0 => write!(f, "no volumes"),
            size => write!(f, "{} in {} volumes", ByteSize(size), volumes.len()),
        }
    }
}

/// The name of a party's objects, or else of the storage pod's.
pub(super) fn object_name(fleet: &str, service: Option<&str>) -> String {
    let mut name = service.map_or_else(|| fleet.into(), |service| format!("{fleet}-{service}"));
    // A service that is this long begins with its agent's number, so the names stay apart.
    name.truncate(LONGEST_NAME);
    name.trim_end_matches('-').into()
}

/// One pod of a fleet, and what its objects are made from.
struct Workload<'a> {
    /// The storage pod has none.
    party: Option<Party>,
    image: &'a str,
    arguments: Vec<String>,
    files: Vec<(&'static str, String)>,
    /// The roles that call it, and those that it calls, as the values of their label.
    callers: Vec<&'a str>,
    callees: Vec<&'a str>,
    /// What it needs for tables.
    memory: u64,
    /// How many ends of links its volume holds the traces of, if it has one that outlives it.
    traces: Option<usize>,
}

impl Manifests {
    /// The objects of a fleet whose plain roles run in `image`.
    pub fn new(
        deployment: &Deployment,
        cluster: &Cluster,
        image: &str,
        starter: Starter,
    ) -> Result<Self> {
        let authority = Authority::new().map_err(Failure::from_error)?;
        let mut writer = Writer { deployment, cluster, manifests: Self::default() };
        writer.add(storage_pod(deployment, image, starter, &authority)?)?;
        let address = |_, to| {
            format!("{}:{PORT}", object_name(&deployment.name(), Some(deployment.service(to))))
        };
        for member in deployment.members(address) {
            let (party, wiring) = (member.party, member.role.participant.wiring());
            let is_coordinator = party == Party::Coordinator;
            writer.add(Workload {
                party: Some(party),
                image: deployment.fleet.image(party).unwrap_or(image),
                arguments: role_arguments(deployment, starter),
                files: deployment.files(member, &authority)?.into(),
                callers: peers(deployment, &wiring, false),
                callees: [peers(deployment, &wiring, true), vec![STORAGE_ROLE]].concat(),
                memory: match party {
                    Party::Agent(agent) => deployment.fleet.memory_of(agent),
                    Party::Coordinator => 0,
                },
                // Agents count on the journal, so it must not wait to be mirrored.
                traces: is_coordinator.then_some(wiring.peers.len()),
            })?;
        }
        Ok(writer.manifests)
    }
}

fn storage_pod<'a>(
    deployment: &'a Deployment,
    image: &'a str,
    starter: Starter,
    authority: &Authority,
) -> Result<Workload<'a>> {
    let topology = deployment.fleet.topology();
    let credentials = authority.issue(&storage_name(&deployment.settings.run));
    let config = Config {
        format: FORMAT,
        agents: topology.agents.clone(),
        is_launched: starter == Starter::Launcher,
        credentials: credentials.map_err(Failure::from_error)?,
    };
    Ok(Workload {
        party: None,
        image,
        arguments: vec!["storage".into()],
        files: vec![(CONFIG, serde_json::to_string(&config).expect("it is JSON"))],
        callers: deployment.parties().map(|party| deployment.service(party)).collect(),
        callees: vec![],
        memory: 0,
        traces: Some(2 * (topology.links.len() + topology.agents.len())),
    })
}

fn role_arguments(deployment: &Deployment, starter: Starter) -> Vec<String> {
    let mut arguments = vec!["pod".into(), format!("--storage={}:{PORT}", deployment.name())];
    if starter == Starter::Launcher {
        // However large the fleet, the storage pod serves at most 250 rounds a second.
        let interval = (4 * deployment.parties().count()).max(50);
        arguments.push(format!("--interval={interval}ms"));
    }
    arguments
}

/// The roles that a process dials, or those that dial it.
fn peers<'a>(deployment: &'a Deployment, wiring: &Wiring, dialled: bool) -> Vec<&'a str> {
    let peers = wiring.channels().zip(&wiring.peers);
    let peers = peers.filter(|&(channel, _)| wiring.dials(channel) == dialled);
    peers.map(|(_, peer)| deployment.service(peer.party)).collect()
}

struct Writer<'a> {
    deployment: &'a Deployment<'a>,
    cluster: &'a Cluster,
    manifests: Manifests,
}

impl Writer<'_> {
    /// Adds a pod's objects, which all have the same name.
    fn add(&mut self, workload: Workload) -> Result<(), Refusal> {
        let secret = self.secret(&workload)?;
        self.manifests.secrets += &self.object(&workload, "v1", "Secret", secret);
        let mut objects = vec![("networking.k8s.io/v1", "NetworkPolicy", self.policy(&workload))];
        if !workload.callers.is_empty() {
            objects.push(("v1", "Service", self.service(&workload)));
        }
        let claim = self.claim(&workload);
        let stateful_set = self.stateful_set(&workload, claim.is_some());
        objects.extend(claim.map(|claim| ("v1", "PersistentVolumeClaim", claim)));
        objects.push(("apps/v1", "StatefulSet", stateful_set));
        for (version, kind, spec) in objects {
            self.manifests.fleet += &self.object(&workload, version, kind, json!({"spec": spec}));
        }
        Ok(())
    }

    fn name(&self, workload: &Workload) -> String {
        object_name(
            &self.deployment.name(),
            workload.party.map(|party| self.deployment.service(party)),
        )
    }

    fn full_name(&self, workload: &Workload) -> &str {
        workload.party.map_or("storage", |party| self.deployment.party_name(party))
    }

    fn labels(&self, workload: &Workload) -> Value {
        let role = workload.party.map_or(STORAGE_ROLE, |party| self.deployment.service(party));
        json!({FLEET_LABEL: self.deployment.name(), ROLE_LABEL: role})
    }

    fn object(&self, workload: &Workload, version: &str, kind: &str, body: Value) -> String {
        let mut metadata = json!({"name": self.name(workload), "labels": self.labels(workload)});
        if let Some(namespace) = &self.cluster.namespace {
            metadata["namespace"] = json!(namespace);
        }
        metadata["annotations"] = json!({"sepset/name": self.full_name(workload)});
        let head = json!({"apiVersion": version, "kind": kind, "metadata": metadata});
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        let text = serde_saphyr::to_string_with_options(&merged(head, body), options);
        format!("---\n{}", text.expect("JSON can be written as YAML"))
    }

    fn secret(&self, workload: &Workload) -> Result<Value, Refusal> {
        let size = ByteSize(workload.files.iter().map(|(_, text)| text.len() as u64).sum());
        if size > LARGEST_SECRET {
            let name = self.full_name(workload);
            let cause =
                format!("the role of `{name}` takes {size}, and a Secret holds {LARGEST_SECRET}");
            return Err(Refusal::new(cause).hint("divide its model between more agents"));
        }
        Ok(
            json!({"immutable": true, "stringData": Value::from_iter(workload.files.iter().cloned())}),
        )
    }

    /// Lets in those who call this pod, and lets it out to those whom it calls.
    fn policy(&self, workload: &Workload) -> Value {
        let rule = |direction: &str, roles: &[&str]| {
            let selector = json!({
                "matchLabels": {FLEET_LABEL: self.deployment.name()},
                "matchExpressions": [{"key": ROLE_LABEL, "operator": "In", "values": roles}],
            });
            json!({"ports": [{"protocol": "TCP", "port": PORT}], direction: [{"podSelector": selector}]})
        };
        // The resolver may be a pod, or a cache on the node at an address that no selector matches.
        let dns =
            json!({"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]});
        let Workload { callers, callees, .. } = workload;
        json!({
            "podSelector": {"matchLabels": self.labels(workload)},
            "policyTypes": ["Ingress", "Egress"],
            "ingress": if callers.is_empty() { vec![] } else { vec![rule("from", callers)] },
            "egress": if callees.is_empty() { vec![] } else { vec![rule("to", callees), dns] },
        })
    }

    /// Its address outlives the pod, so no cache of DNS delays a new one.
    fn service(&self, workload: &Workload) -> Value {
        json!({
            "selector": self.labels(workload),
            "ports": [{"name": "link", "port": PORT}],
            "publishNotReadyAddresses": true,
        })
    }

    fn claim(&mut self, workload: &Workload) -> Option<Value> {
        let ends = workload.traces.filter(|_| self.cluster.volumes != Volumes::None)?;
        let budget = self.deployment.settings.recording.map_or(0, |recording| recording.budget);
        // A trace goes on past its budget with totals, which take twice as much at the very most.
        let size = budget.saturating_mul(3 * ends as u64).saturating_add(STATE_ROOM).div_ceil(GIB);
        self.manifests.totals.volumes.push(ByteSize(size.saturating_mul(GIB)));
        let resources = json!({"requests": {"storage": format!("{size}Gi")}});
        let mut claim = json!({"accessModes": ["ReadWriteOnce"], "resources": resources});
        if let Volumes::OfClass(class) = &self.cluster.volumes {
            claim["storageClassName"] = json!(class);
        }
        Some(claim)
    }

    fn resources(&mut self, workload: &Workload) -> Value {
        let (mut requests, mut limits) =
            (self.cluster.pod.requests.clone(), self.cluster.pod.limits.clone());
        if workload.party.is_none() {
            // The user's requests are for models. A quota may still demand limits of every pod.
            requests.clear();
            limits.retain(|name, _| name == "cpu" || name == "memory");
        }
        let connections = (workload.callers.len() + workload.callees.len()) as u64;
        let memory = format!(
            "{}Mi",
            (POD_MEMORY + CONNECTION_MEMORY * connections + workload.memory).div_ceil(MIB)
        );
        let cpu = if matches!(workload.party, Some(Party::Agent(_))) { "25m" } else { "100m" };
        for (name, usual) in [("cpu", cpu), ("memory", &memory)] {
            let usual = Quantity::parse(usual).expect("it is a quantity");
            let lower_limit = limits.get(name).filter(|limit| limit.value < usual.value);
            requests.entry(name.into()).or_insert(lower_limit.cloned().unwrap_or(usual));
        }
        let totals = &mut self.manifests.totals;
        totals.pods += 1;
        totals.cores += requests["cpu"].value;
        totals.memory += requests["memory"].value;
        let written = |amounts: Resources| {
            Value::from_iter(amounts.into_iter().map(|(name, n)| (name, n.text)))
        };
        json!({"requests": written(requests), "limits": written(limits)})
    }

    /// A StatefulSet replaces a deleted pod at once, where a Job waits 10 s and then twice as long
    /// each time. The pod meets the `restricted` Pod Security Standard.
    fn stateful_set(&mut self, workload: &Workload, has_claim: bool) -> Value {
        let (name, settings) = (self.name(workload), &self.cluster.pod);
        let mut container = json!({
            "name": "sepset",
            "image": workload.image,
            "command": [PROGRAM, WORKER_COMMAND],
            "args": workload.arguments,
            "ports": [{"name": "link", "containerPort": PORT}],
            "resources": self.resources(workload),
            "securityContext": {
                "readOnlyRootFilesystem": true,
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [
                {"name": "role", "mountPath": ROLE, "readOnly": true},
                {"name": "output", "mountPath": OUTPUT},
                {"name": "scratch", "mountPath": "/tmp"},
            ],
        });
        container = merged(container, json!(settings.container));
        let output = match has_claim {
            true => json!({"name": "output", "persistentVolumeClaim": {"claimName": name}}),
            false => json!({"name": "output", "emptyDir": {}}),
        };
        let spec = json!({
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": NOBODY,
                "runAsGroup": NOBODY,
                "fsGroup": NOBODY,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [
                {"name": "role", "secret": {"secretName": name, "defaultMode": 0o440}},
                output,
                {"name": "scratch", "emptyDir": {}},
            ],
        });
        let labels = merged(json!(settings.labels), self.labels(workload));
        json!({
            "serviceName": name,
            "selector": {"matchLabels": self.labels(workload)},
            "template": {
                "metadata": {"labels": labels, "annotations": settings.annotations},
                "spec": merged(spec, json!(settings.spec)),
            },
        })
    }
}

/// The keys of two maps. Where both have one, the second counts.
fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}
