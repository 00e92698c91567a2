//! Objects for the tests of this crate.

use std::sync::Arc;

use flotilla_api::{Time, binding::Binding, cluster::Cluster, keys};
use serde_json::{Value, json};

/// A cluster that serves Deployments. If `tainted`, it has had the NoExecute taint `drain` since second 0.
pub(crate) fn cluster(name: &str, ready: bool, tainted: bool) -> Arc<Cluster> {
    let taint = tainted.then(|| json!({"key": "drain", "effect": "NoExecute", "timeAdded": Time::from_unix(0)}));
    let cluster = json!({
        "metadata": {"name": name},
        "spec": {"taints": Vec::from_iter(taint)},
        "status": {
            "conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }}],
            "apiEnablements": [{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}],
        },
    });
    serde_json::from_value(cluster).unwrap()
}

/// The binding of a Deployment of two replicas that runs on `old`, with `patch` merged into it.
pub(crate) fn binding(placement: Value, patch: Value) -> Binding {
    let mut binding = json!({
        "metadata": {
            "namespace": "ns", "name": "web", "generation": 1,
            "labels": {keys::POLICY_ID: "id"}, "annotations": {keys::APPLIED_PLACEMENT: placement.to_string()},
        },
        "spec": {
            "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "ns", "name": "web"},
            "replicas": 2, "clusters": [{"name": "old", "replicas": 2}], "placement": placement,
        },
        "status": {"schedulerObservedGeneration": 1, "conditions": [{"type": "Scheduled", "status": "True"}]},
    });
    json_patch::merge(&mut binding, &patch);
    serde_json::from_value(binding).unwrap()
}
