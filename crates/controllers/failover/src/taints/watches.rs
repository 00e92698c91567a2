//! What has a binding checked against a cluster's taints.

use flotilla_api::{
    ObjectKey,
    binding::Binding,
    cluster::Cluster,
    moves::{HeldEvictions, Record},
};
use flotilla_hub::{Cached, Change};
use flotilla_runtime::{Enqueue, Priority};

use super::{backlog::EvictionKey, reconcile::State};

pub(super) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, EvictionKey>) {
    if change.differs(|cluster| cluster.spec_json()) && change.states().any(|cluster| evicts(state, cluster)) {
        for binding in state.bindings.scheduled_to(change.key().name()) {
            let key = EvictionKey { binding: binding.key().clone(), cluster: change.key().clone() };
            queue.with_priority(Priority::Normal).add(key);
        }
    }
}

pub(super) fn binding_changed(state: &State, change: &Change<Binding>, queue: Enqueue<'_, EvictionKey>) {
    let Some(binding) = change.new().filter(|_| change.spec_changed()) else { return };
    // The taint of a recorded hold may have gone while no manager ran.
    let HeldEvictions(held) =
        HeldEvictions::parse(binding.annotation(HeldEvictions::KEY).as_deref()).unwrap_or_default();
    queue.add_all(
        held.keys().map(|name| EvictionKey { binding: binding.key().clone(), cluster: ObjectKey::global(name) }),
    );
    for cluster in binding.summary().clusters.iter().map(|target| ObjectKey::global(&target.name)) {
        if state.clusters.get(&cluster).found().is_some_and(|cluster| evicts(state, &cluster)) {
            queue.with_priority(Priority::Normal).add(EvictionKey { binding: binding.key().clone(), cluster });
        }
    }
}

fn evicts(state: &State, cluster: &Cached<Cluster>) -> bool {
    cluster.shared().is_ok_and(|cluster| cluster.spec.taints.iter().any(|taint| state.options.heeds(taint)))
}
