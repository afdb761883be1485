//! Where and how a fleet runs in a cluster.

use std::collections::BTreeMap;
use std::path::Path;

use sepset_scenario::{Document, Node, Refusal};
use serde_json::{Map, Value};

/// The keys of a pod's `spec` that users may set. The rest would undo the fleet's own.
const POD_KEYS: [&str; 10] = [
    "affinity",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "securityContext",
    "serviceAccountName",
    "tolerations",
    "topologySpreadConstraints",
];

/// Those of its container, besides `resources`.
const CONTAINER_KEYS: [&str; 3] = ["env", "envFrom", "imagePullPolicy"];

/// Settings for a fleet on Kubernetes.
///
/// Unless told otherwise it uses the current context's namespace and the default storage class.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Cluster {
    pub(super) namespace: Option<String>,
    pub(super) volumes: Volumes,
    pub(super) pod: PodSettings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Volumes {
    #[default]
    OfDefaultClass,
    OfClass(String),
    None,
}

impl Cluster {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the fleet in this namespace, which must exist.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Takes the fleet's two volumes from this storage class.
    pub fn storage_class(self, class: impl Into<String>) -> Self {
        Self { volumes: Volumes::OfClass(class.into()), ..self }
    }

    /// Claims no volumes, and keeps everything on the nodes' own disks.
    pub fn without_volumes(self) -> Self {
        Self { volumes: Volumes::None, ..self }
    }

    /// Reads settings for every pod, such as `resources` and `tolerations`, from a YAML or JSON file.
    pub fn pod_settings(self, file: impl AsRef<Path>) -> Result<Self, Refusal> {
        Ok(Self { pod: PodSettings::read(Document::read(file.as_ref())?.root())?, ..self })
    }
}

/// What a user adds to every pod, in Kubernetes' own words.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PodSettings {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub spec: Map<String, Value>,
    pub container: Map<String, Value>,
    pub requests: Resources,
    pub limits: Resources,
}

/// Amounts by the name of their resource.
pub(super) type Resources = BTreeMap<String, Quantity>;

impl PodSettings {
    fn read(root: &Node) -> Result<Self, Refusal> {
        root.check_keys(
            &[&["labels", "annotations", "resources"][..], &CONTAINER_KEYS, &POD_KEYS].concat(),
        )?;
        let texts = |key| -> Result<BTreeMap<String, String>, Refusal> {
            let entries = root.get(key).map(Node::entries).transpose()?.unwrap_or_default();
            entries
                .iter()
                .map(|(key, value)| Ok((key.text()?.into(), value.text()?.into())))
                .collect()
        };
        let values = |keys: &[&str]| -> Result<Map<String, Value>, Refusal> {
            let given = keys.iter().filter_map(|&key| Some((key, root.get(key)?)));
            given.map(|(key, node)| Ok((key.into(), node.read()?))).collect()
        };
        let mut spec = values(&POD_KEYS)?;
        if let Some(selector) = spec.get_mut("nodeSelector") {
            // A label's value is text even where it looks like a number or `true`.
            *selector = texts("nodeSelector")?.into_iter().collect();
        }
        let resources = root.get("resources");
        resources.map(|node| node.check_keys(&["requests", "limits"])).transpose()?;
        let amounts = |key| -> Result<Resources, Refusal> {
            let given = resources.and_then(|node| node.get(key)).map(Node::entries).transpose()?;
            let amount =
                |(name, node): &(Node, Node)| Ok((name.text()?.into(), Quantity::read(node)?));
            given.unwrap_or_default().iter().map(amount).collect()
        };
        Ok(Self {
            labels: texts("labels")?,
            annotations: texts("annotations")?,
            spec,
            container: values(&CONTAINER_KEYS)?,
            requests: amounts("requests")?,
            limits: amounts("limits")?,
        })
    }
}

/// An amount as Kubernetes writes it, such as `250m` or `1.5Gi`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Quantity {
    pub text: String,
    /// In cores or in bytes.
    pub value: f64,
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let decimal =
            ["k", "M", "G", "T", "P", "E"].into_iter().zip(1..).map(|(s, n)| (s, 1e3_f64.powi(n)));
        let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
        let mut units = decimal
            .chain(binary.map(|(s, n)| (s, 1024_f64.powi(n))))
            .chain([("m", 1e-3), ("", 1.0)]);
        let value = units.find_map(|(suffix, unit)| {
            Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * unit)
        })?;
        (value.is_finite() && value >= 0.0).then(|| Self { text: text.into(), value })
    }

    fn read(node: &Node) -> Result<Self, Refusal> {
        Self::parse(node.text()?)
            .ok_or_else(|| node.expected("a quantity, such as 250m, 2 or 512Mi"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_mean_what_they_do_to_kubernetes() {
        let value = |text| Quantity::parse(text).map(|quantity| quantity.value);
        let texts = ["250m", "2", "0.5", "1.5Ki", "129e6", "129M", "1E"];
        assert_eq!(texts.map(value), [0.25, 2.0, 0.5, 1536.0, 129e6, 129e6, 1e18].map(Some));
        assert_eq!(["", "Mi", "1GB", "1 Gi", "-1", "inf"].map(value), [None; 6]);
    }
}
