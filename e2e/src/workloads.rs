//! Standing in for a member's workload controllers and kubelets.

use anyhow::Result;
use serde_json::json;

use crate::{
    Client, Kind,
    kinds::{DAEMON_SET, NODE},
    objects::{With, object},
    until_some,
};

impl Client {
    /// Waits for a Deployment, ReplicaSet, StatefulSet or DaemonSet, and reports its present generation
    /// as fully rolled out. A DaemonSet gets one pod.
    pub fn report_ready(&self, kind: Kind, namespace: &str, name: &str) -> Result<()> {
        let live = until_some(&format!("{} {namespace}/{name}", kind.name), || {
            Ok(Some(self.get(kind, namespace, name)?).filter(|live| !live.is_null()))
        })?;
        let (count, counters): (_, &[&str]) = if kind == DAEMON_SET {
            (
                1,
                &[
                    "desiredNumberScheduled",
                    "currentNumberScheduled",
                    "updatedNumberScheduled",
                    "numberReady",
                    "numberAvailable",
                ],
            )
        } else {
            let replicas = live["spec"]["replicas"].as_u64().unwrap_or_default();
            (replicas, &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"])
        };
        let counters = counters.iter().map(|&counter| (counter, count)).collect();
        let status = json!({"observedGeneration": live["metadata"]["generation"]}).with(counters);
        self.patch_status(kind, namespace, name, status).map(drop)
    }

    /// Registers a Ready node with room for 110 pods.
    pub fn add_node(&self, name: &str, cpu: &str, memory: &str) -> Result<()> {
        let room = json!({"cpu": cpu, "memory": memory, "pods": "110"});
        let status =
            json!({"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]});
        self.create(&object(NODE, "", name).with(json!({"status": status}))).map(drop)
    }
}
