//! Moves workloads off tainted members, and never loses one on the way.
//!
//! ```text
//! NoExecute taint --taints--> task in the binding --scheduler--> new clusters --graceful--> task ends, old copy goes
//! ```

#[cfg(test)]
mod fixtures;
pub(crate) mod graceful;
pub(crate) mod taints;

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    binding::{GracefulEvictionTask, TargetCluster},
    cluster::Cluster,
};
use flotilla_informer::Store;
use serde_json::{Value, json};

/// The producer of the tasks that taints cause.
const TAINT_MANAGER: &str = "TaintManager";
const EVICTED: &str = "EvictWorkloadFromClusterSucceed";
const NOT_EVICTED: &str = "EvictWorkloadFromClusterFailed";
/// How soon a held eviction is looked at again. It may wait for anything in any Cluster's status.
/// A look costs no request.
const HELD_PAUSE: Duration = Duration::from_secs(5);

/// A Cluster that cannot be read is no place to move to, so it is left out.
fn readable_clusters(clusters: &Store) -> Vec<Arc<Cluster>> {
    clusters.list().iter().filter_map(|cluster| cluster.memo().ok()).collect()
}

/// The merge patch that gives a binding these targets and tasks. An empty list is removed, as Karmada does.
fn spec_patch(clusters: &[TargetCluster], tasks: &[GracefulEvictionTask]) -> Value {
    let (clusters, tasks) = ((!clusters.is_empty()).then_some(clusters), (!tasks.is_empty()).then_some(tasks));
    json!({"spec": {"clusters": clusters, "gracefulEvictionTasks": tasks}})
}
