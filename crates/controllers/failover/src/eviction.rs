//! What the controllers that begin and end evictions share.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Time,
    binding::{Binding, GracefulEvictionTask},
    cluster::Cluster,
    moves::{LastEviction, Record},
};
use flotilla_hub::{Cached, Store, event_subjects};
use flotilla_runtime::Events;

/// The producer of the tasks that taints cause.
pub(crate) const TAINT_MANAGER: &str = "TaintManager";
/// The reason of the tasks that `flotilla drain` causes.
pub(crate) const DRAIN: &str = "Drain";
pub(crate) const EVICTED: &str = "EvictWorkloadFromClusterSucceed";
pub(crate) const NOT_EVICTED: &str = "EvictWorkloadFromClusterFailed";
pub(crate) const TAINTED: &str = "TaintClusterSucceed";
pub(crate) const NOT_TAINTED: &str = "TaintClusterFailed";
/// How soon a held eviction is checked again. It may wait for anything in any Cluster's status, and a check costs no
/// request.
pub(crate) const RECHECK: Duration = Duration::from_secs(5);
/// A toleration may last for years, and the wall clock may be set meanwhile.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Records how an eviction goes, on the binding and on its template, where users look first.
pub(crate) fn announce(events: &Events, binding: &Cached<Binding>, reason: &'static str, message: String) {
    for about in binding.read().iter().flat_map(event_subjects) {
        match reason {
            NOT_EVICTED => events.warning(&about, reason, &message),
            _ => events.normal(&about, reason, &message),
        }
    }
}

/// A Cluster that cannot be read is no place to move to, so it is left out.
pub(crate) fn readable_clusters(clusters: &Store<Cluster>) -> Vec<Arc<Cluster>> {
    clusters.list().iter().filter_map(|cluster| cluster.shared().ok()).collect()
}

/// The bindings that may share a workload affinity group with `binding`.
pub(crate) fn peers_of(binding: &Binding, bindings: &Store<Binding>) -> Vec<Binding> {
    if binding.spec.workload_affinity_groups.is_none() {
        return Vec::new();
    }
    bindings.in_namespace(&binding.metadata.namespace).iter().filter_map(|peer| peer.read().ok()).collect()
}

/// `binding` as the hub will store it once the clusters of `tasks` are evicted for `cause`.
pub(crate) fn evicted(binding: &Binding, tasks: Vec<GracefulEvictionTask>, cause: String, now: Time) -> Binding {
    let mut binding = binding.clone();
    let clusters = tasks.iter().map(|task| task.from_cluster.clone()).collect();
    let record = LastEviction { clusters, time: now, cause, shares: binding.shares_to_keep() };
    LastEviction::store(&mut binding.metadata, Some(&record));
    binding.metadata.generation = binding.metadata.generation.saturating_add(1);
    for task in tasks {
        binding.spec.clusters.retain(|target| target.name != task.from_cluster);
        if binding.spec.graceful_eviction_tasks.iter().all(|earlier| earlier.from_cluster != task.from_cluster) {
            binding.spec.graceful_eviction_tasks.push(task);
        }
    }
    binding
}

/// Copies what an eviction changes from `planned` into `stored`.
pub(crate) fn revise(stored: &mut Binding, planned: &Binding) {
    stored.spec.clone_from(&planned.spec);
    stored.metadata.annotations.clone_from(&planned.metadata.annotations);
}
