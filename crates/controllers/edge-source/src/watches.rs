//! Which changes on the hub wake the queues.

use std::time::Instant;

use flotilla_api::{ObjectKey, cluster::Cluster, work::Work};
use flotilla_hub::Change;
use flotilla_runtime::{Enqueue, Priority};

use crate::{edge_cluster::EdgeCluster, state::State};

pub(crate) fn work_changed(state: &State, change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    let Some(member) = state.member_of(change.key()) else { return };
    if let Some(gone) = change.old().filter(|old| change.new().is_none_or(|new| new.uid() != old.uid())) {
        state.with_peer(&member, |peer| peer.forget(gone.uid(), Instant::now()));
        state.guard.finish(gone.key());
    }
    if change.spec_changed() {
        queue.add(change.key().clone());
    }
}

/// Also wakes the Works, which must not run before the notes on a replaced Cluster's agent are dropped.
pub(crate) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    let member = change.new().and_then(EdgeCluster::of);
    if member.is_none() || change.old().is_some_and(|old| old.uid() != change.last().uid()) {
        state.peers.lock().remove(change.key().name());
    }
    let Some(member) = member else { return };
    queue.with_priority(Priority::Normal).add(change.key().clone());
    if change.differs(|cluster| EdgeCluster::of(cluster).map(|it| (it.cluster.is_ready(), it.is_admitted()))) {
        state.wake_works(&member, Priority::of(change));
    }
}
