//! What both halves of an eviction share.

use std::{sync::Arc, time::Duration};

use flotilla_api::cluster::Cluster;
use flotilla_hub::Store;

/// The producer of the tasks that taints cause.
pub(crate) const TAINT_MANAGER: &str = "TaintManager";
pub(crate) const EVICTED: &str = "EvictWorkloadFromClusterSucceed";
pub(crate) const NOT_EVICTED: &str = "EvictWorkloadFromClusterFailed";
/// How soon a held eviction is checked again. It may wait for anything in any Cluster's status, and a check costs no
/// request.
pub(crate) const RECHECK: Duration = Duration::from_secs(5);

/// A Cluster that cannot be read is no place to move to, so it is left out.
pub(crate) fn readable_clusters(clusters: &Store<Cluster>) -> Vec<Arc<Cluster>> {
    clusters.list().iter().filter_map(|cluster| cluster.shared().ok()).collect()
}
