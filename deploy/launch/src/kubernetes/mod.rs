//! Writing Kubernetes manifests.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bytesize::{ByteSize, MIB};
use sepset_link::Wiring;
use sepset_model::{Failure, Party};
use sepset_scenario::Refusal;
use sepset_trace::folder::{at, output_name};
use sepset_wire::Authority;

use crate::containers::{Deployment, NOBODY, OUTPUT, PORT, PROGRAM, ROLE, arguments, quoted};
use crate::error::Result;
use crate::role::stored;

/// What a fleet's wait for its start grows by, as a cluster finds nodes, volumes and images.
pub(crate) const START: Duration = Duration::from_secs(600);

/// The most that the API server keeps in one Secret.
const LARGEST_SECRET: ByteSize = ByteSize(MIB);

/// The memory requested for any process, and for each of its connections, besides its tables.
const MEMORY: (u64, u64) = (32 * MIB, MIB / 4);

/// A fleet as Kubernetes objects. The Secrets stand apart, so that the rest can be shared.
#[derive(Default)]
pub(crate) struct Manifests {
    fleet: String,
    secrets: String,
    readers: String,
    /// A line for each volume: its claim, and its place in the run folder.
    volumes: String,
}

impl Manifests {
    /// The objects of a fleet whose plain roles run in `image`.
    pub fn new(deployment: &Deployment, image: &str) -> Result<Self> {
        deployment.fleet.check_images()?;
        let (mut manifests, authority) =
            (Self::default(), Authority::new().map_err(Failure::from_error)?);
        for member in deployment.members(|_, to| deployment.container(to)) {
            let (party, wiring) = (member.party, member.role.participant.wiring());
            let objects = Objects { deployment, party };
            let image = deployment.fleet.image(party).unwrap_or(image);
            manifests.secrets += &objects.secret(&deployment.files(member, &authority)?)?;
            manifests.fleet += &objects.policy(&wiring);
            manifests.fleet += &objects.workload(image, wiring.peers.len());
            manifests.readers += &objects.reader();
            let place = output_name(party, &deployment.fleet.topology().agents);
            manifests.volumes += &format!("{} {}\n", deployment.container(party), place.display());
        }
        Ok(manifests)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        stored::write_secret(&folder.join("secrets.yaml"), &self.secrets)?;
        let fetch = format!("{}{}VOLUMES\n", include_str!("fetch.sh"), self.volumes);
        let files =
            [("fleet.yaml", &self.fleet), ("readers.yaml", &self.readers), ("fetch.sh", &fetch)];
        for (name, text) in files {
            let path = folder.join(name);
            fs::write(&path, text).map_err(at(&path))?;
        }
        Ok(())
    }
}

/// The objects of one party. They all have the same name.
struct Objects<'a> {
    deployment: &'a Deployment<'a>,
    party: Party,
}

impl Objects<'_> {
    /// Begins an object of this party's.
    fn head(&self, version: &str, kind: &str) -> String {
        format!(
            "---
apiVersion: {version}
kind: {kind}
metadata:
  name: {name}
  labels: {labels}
  annotations: {{sepset/name: {full_name}}}
",
            name = self.deployment.container(self.party),
            labels = self.labels(),
            full_name = quoted(self.deployment.party_name(self.party)),
        )
    }

    fn labels(&self) -> String {
        let role = quoted(self.deployment.service(self.party));
        format!("{{sepset/fleet: {}, sepset/role: {role}}}", self.deployment.name())
    }

    fn secret(&self, files: &stored::Files) -> Result<String, Refusal> {
        let size = ByteSize(files.iter().map(|(_, text)| text.len() as u64).sum());
        if size > LARGEST_SECRET {
            let name = self.deployment.party_name(self.party);
            let cause =
                format!("the role of `{name}` takes {size}, and a Secret holds {LARGEST_SECRET}");
            return Err(Refusal::new(cause).hint("divide its model between more agents"));
        }
        let data: String =
            files.iter().map(|(name, text)| format!("  {name}: {}\n", quoted(text))).collect();
        Ok(format!("{}immutable: true\nstringData:\n{data}", self.head("v1", "Secret")))
    }

    /// Lets in those who call this party, and lets it out to those whom it calls.
    fn policy(&self, wiring: &Wiring) -> String {
        let rule = |direction: &str, dialled: bool| {
            let peers = wiring.channels().zip(&wiring.peers);
            let peers = peers.filter(|&(channel, _)| wiring.dials(channel) == dialled);
            let roles: Vec<_> =
                peers.map(|(_, peer)| quoted(self.deployment.service(peer.party))).collect();
            // A rule that named nobody would admit everybody.
            (!roles.is_empty()).then(|| {
                format!(
                    "
    - ports: [{{protocol: TCP, port: {PORT}}}]
      {direction}:
        - podSelector:
            matchLabels: {{sepset/fleet: {fleet}}}
            matchExpressions: [{{key: sepset/role, operator: In, values: [{roles}]}}]",
                    fleet = self.deployment.name(),
                    roles = roles.join(", "),
                )
            })
        };
        let names = "
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
      to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]";
        format!(
            "{head}spec:
  podSelector: {{matchLabels: {labels}}}
  policyTypes: [Ingress, Egress]
  ingress:{ingress}
  egress:{egress}
",
            head = self.head("networking.k8s.io/v1", "NetworkPolicy"),
            labels = self.labels(),
            ingress = rule("from", false).unwrap_or(" []".into()),
            egress = rule("to", true).map_or(" []".into(), |rule| rule + names),
        )
    }

    fn workload(&self, image: &str, connections: usize) -> String {
        let tables = match self.party {
            Party::Agent(agent) => self.deployment.fleet.memory_of(agent),
            Party::Coordinator => 0,
        };
        let memory = (MEMORY.0 + MEMORY.1 * connections as u64 + tables).div_ceil(MIB);
        let probe = format!("exec: {{command: [{PROGRAM}, health, {ROLE}]}}, timeoutSeconds: 10");
        format!(
            "{service}spec:
  selector: {labels}
  ports: [{{name: link, port: {PORT}}}]
  publishNotReadyAddresses: true # peers judge each other by their own signs of life
{claim}spec:
  accessModes: [ReadWriteOnce]
  resources: {{requests: {{storage: 1Gi}}}}
{job}spec:
  backoffLimit: 6
  podReplacementPolicy: Failed # two lives of a role never share its volume
  template:
    metadata:
      labels: {labels}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {pod_security}
      containers:
        - name: sepset
          image: {image}
          command: [{PROGRAM}, {arguments}]
          env: [{{name: SEPSET_FOLDER, value: .}}] # where an external program starts
          ports: [{{name: link, containerPort: {PORT}}}]
          resources: {{requests: {{cpu: 100m, memory: {memory}Mi}}}}
          startupProbe: {{{probe}, periodSeconds: 2, failureThreshold: 150}}
          readinessProbe: {{{probe}}}
          livenessProbe: {{{probe}, failureThreshold: 6}}
          securityContext: {CONTAINER_SECURITY}
          volumeMounts:
            - {{name: role, mountPath: {ROLE}, readOnly: true}}
            - {{name: output, mountPath: {OUTPUT}}}
            - {{name: scratch, mountPath: /tmp}}
      volumes:
        - {{name: role, secret: {{secretName: {name}, defaultMode: 288}}}} # 0440
        - {{name: output, persistentVolumeClaim: {{claimName: {name}}}}}
        - {{name: scratch, emptyDir: {{}}}}
",
            service = self.head("v1", "Service"),
            claim = self.head("v1", "PersistentVolumeClaim"),
            job = self.head("batch/v1", "Job"),
            name = self.deployment.container(self.party),
            labels = self.labels(),
            pod_security = pod_security(),
            image = quoted(image),
            arguments = arguments(self.party),
        )
    }

    /// A pod with `tar`, without which `kubectl cp` cannot read a volume. No policy admits it.
    fn reader(&self) -> String {
        format!(
            "---
apiVersion: v1
kind: Pod
metadata:
  name: {name}-reader
  labels: {{sepset/fleet: {fleet}}}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  automountServiceAccountToken: false
  securityContext: {pod_security}
  containers:
    - name: reader
      image: busybox:1.37
      command: [sleep, \"3600\"]
      securityContext: {CONTAINER_SECURITY}
      volumeMounts: [{{name: output, mountPath: {OUTPUT}, readOnly: true}}]
  volumes: [{{name: output, persistentVolumeClaim: {{claimName: {name}, readOnly: true}}}}]
",
            name = self.deployment.container(self.party),
            fleet = self.deployment.name(),
            pod_security = pod_security(),
        )
    }
}

/// With [`pod_security`], this meets the `restricted` Pod Security Standard.
const CONTAINER_SECURITY: &str =
    "{readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";

fn pod_security() -> String {
    format!(
        "{{runAsNonRoot: true, runAsUser: {NOBODY}, runAsGroup: {NOBODY}, fsGroup: {NOBODY}, seccompProfile: {{type: RuntimeDefault}}}}"
    )
}
