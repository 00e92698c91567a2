//! Small objects to start from, and ways to change and read them. The empty namespace means cluster scope.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::kinds::{CLAIM, CLUSTER_POLICY, CONFIG_MAP, CRD, DEPLOYMENT, Kind, POLICY};

/// Lets a test state only how its object differs from a builder's.
pub trait With {
    /// This object with a JSON merge patch applied.
    fn with(self, patch: Value) -> Value;

    /// This object with `spec` merged into its spec.
    fn with_spec(self, spec: Value) -> Value;

    /// This object with `labels` merged into its labels.
    fn with_labels(self, labels: Value) -> Value;
}

impl With for Value {
    fn with(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self, &patch);
        self
    }

    fn with_spec(self, spec: Value) -> Value {
        self.with(json!({"spec": spec}))
    }

    fn with_labels(self, labels: Value) -> Value {
        self.with(json!({"metadata": {"labels": labels}}))
    }
}

/// An object with a name and nothing else.
pub fn object(kind: Kind, namespace: &str, name: &str) -> Value {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    kind.all().with(json!({"metadata": {"namespace": namespace, "name": name}}))
}

/// A ConfigMap that holds `data`.
pub fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    object(CONFIG_MAP, namespace, name).with(json!({"data": data}))
}

/// A pod template labelled `app: <name>`, with one container `app` that requests 100m CPU and 64Mi.
pub fn pod_template(name: &str) -> Value {
    json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{
            "name": "app",
            "image": "nginx:1.27",
            "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
        }]},
    })
}

/// The status of a pod that has long been Ready.
pub fn running() -> Value {
    const LONG_AGO: &str = "2020-01-01T00:00:00Z";
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO});
    json!({"phase": "Running", "startTime": LONG_AGO, "conditions": [ready]})
}

/// A Deployment of [`pod_template`].
pub fn deployment(namespace: &str, name: &str, replicas: u32) -> Value {
    let spec =
        json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name)});
    object(DEPLOYMENT, namespace, name).with_spec(spec)
}

/// A PersistentVolumeClaim of 1Gi.
pub fn claim(namespace: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object(CLAIM, namespace, name).with_spec(spec)
}

/// A [`deployment`] that mounts the ConfigMap `conf` and the claim `data`.
pub fn mounting_deployment(namespace: &str, name: &str, replicas: u32) -> Value {
    let volumes = json!([
        {"name": "conf", "configMap": {"name": "conf"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
    ]);
    deployment(namespace, name, replicas).with_spec(json!({"template": {"spec": {"volumes": volumes}}}))
}

/// A PropagationPolicy, or without a namespace a ClusterPropagationPolicy. [`Kind`] makes the selectors.
pub fn policy(namespace: &str, name: &str, selectors: &[Value], clusters: &[&str]) -> Value {
    let kind = if namespace.is_empty() { CLUSTER_POLICY } else { POLICY };
    let spec = json!({"resourceSelectors": selectors, "placement": {"clusterAffinity": {"clusterNames": clusters}}});
    object(kind, namespace, name).with_spec(spec)
}

/// The definition of a namespaced kind that accepts any content. Its plural is its name and an `s`.
pub fn custom_kind(kind: Kind, status_subresource: bool) -> Value {
    let (group, version) = kind.api_version.split_once('/').unwrap_or(("", kind.api_version));
    let plural = format!("{}s", kind.name.to_lowercase());
    let version = json!({
        "name": version,
        "served": true,
        "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        "subresources": if status_subresource { json!({"status": {}}) } else { json!({}) },
    });
    object(CRD, "", &format!("{plural}.{group}")).with_spec(json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind.name, "plural": plural},
        "versions": [version],
    }))
}

/// The entry of `status.conditions` with this type, or null.
pub fn condition(object: &Value, condition_type: &str) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == condition_type).cloned().unwrap_or_default()
}

/// `data` as Secrets and kubeconfigs hold it.
pub fn base64(data: impl AsRef<[u8]>) -> String {
    STANDARD.encode(data)
}
