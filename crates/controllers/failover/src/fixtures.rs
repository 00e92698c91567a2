//! Objects for the tests of both halves of an eviction.

use std::sync::Arc;

use flotilla_api::{Time, cluster::Cluster};
use serde_json::json;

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
