//! What has a binding checked against a cluster's taints.

use flotilla_api::{ObjectKey, Taint, binding::Binding, cluster::Cluster};
use flotilla_hub::{Cached, Change};
use flotilla_runtime::{Enqueue, Priority};

use super::{backlog::EvictionKey, reconcile::State};

pub(super) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, EvictionKey>) {
    if change.differs(|cluster| cluster.spec_json()) && change.states().any(evicts) {
        for binding in state.bindings.scheduled_to(change.key().name()) {
            let key = EvictionKey { binding: binding.key().clone(), cluster: change.key().clone() };
            queue.with_priority(Priority::Normal).add(key);
        }
    }
}

pub(super) fn binding_changed(state: &State, change: &Change<Binding>, queue: Enqueue<'_, EvictionKey>) {
    let Some(binding) = change.new().filter(|_| change.spec_changed()) else { return };
    for cluster in binding.summary().clusters.iter().map(|target| ObjectKey::global(&target.name)) {
        if state.clusters.get(&cluster).found().as_ref().is_some_and(evicts) {
            queue.with_priority(Priority::Normal).add(EvictionKey { binding: binding.key().clone(), cluster });
        }
    }
}

fn evicts(cluster: &Cached<Cluster>) -> bool {
    cluster.shared().is_ok_and(|cluster| cluster.spec.taints.iter().any(|taint| taint.effect == Taint::NO_EXECUTE))
}
