//! What wakes the scheduler.

use std::time::Duration;

use flotilla_api::{ObjectKey, binding::Binding, cluster::Cluster, quota::FederatedResourceQuota};
use flotilla_hub::Change;
use flotilla_placement::FleetCluster;
use flotilla_runtime::{Enqueue, Priority};

use crate::{metrics, reconcile::State};

/// How long a cluster that has just joined gets to report its APIs before bindings say that they wait for it.
const FIRST_REPORT: Duration = Duration::from_secs(5);

pub(crate) fn binding_changed(state: &State, change: &Change<Binding>, queue: Enqueue<'_, ObjectKey>) {
    if change.spec_changed() {
        metrics::queued(if change.old().is_none() { metrics::BINDING_ADD } else { metrics::BINDING_UPDATE }, 1);
        queue.add(change.key().clone());
        let peers = state.peers.iter().flat_map(|peers| peers.concerned(change));
        queue.with_priority(Priority::Background).add_all(peers.map(|peer| peer.key().clone()));
    }
}

pub(crate) fn quota_changed(state: &State, change: &Change<FederatedResourceQuota>, queue: Enqueue<'_, ObjectKey>) {
    let refused = state.quotas.waiting_for(change, |binding| binding.refused_replicas().is_some());
    queue.with_priority(Priority::Background).add_all(refused.iter().map(|binding| binding.key().clone()));
}

pub(crate) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    if change.is_initial() {
        return;
    }
    let old = change.old().map(|old| FleetCluster::read(old));
    let was_leaving = old.as_ref().is_some_and(FleetCluster::is_leaving);
    let (concerned, delay) = match change.new().map(|new| FleetCluster::read(new)) {
        Some(new) if new.is_leaving() == was_leaving => {
            let is_silent = !new.has_reported_apis() && !old.as_ref().is_some_and(FleetCluster::has_reported_apis);
            let delay = if is_silent && new.readable { FIRST_REPORT } else { Duration::ZERO };
            (state.interests.lock().concerned(old.as_ref(), &new), delay)
        }
        // Any binding may have a target that leaves. That is too rare to keep an index for.
        _ => (state.bindings.list().iter().map(|binding| binding.key().clone()).collect(), Duration::ZERO),
    };
    metrics::queued(metrics::CLUSTER_CHANGED, concerned.len());
    queue.with_priority(Priority::Background).debounced(delay).add_all(concerned);
}

/// A poll gives way to whatever else there is to do, the last poll included.
pub(crate) fn room_may_have_come(state: &State, (): &(), queue: Enqueue<'_, ObjectKey>) {
    if !queue.has_backlog() {
        let short_of_room = state.interests.lock().short_of_room();
        queue.add_all(short_of_room);
    }
}
