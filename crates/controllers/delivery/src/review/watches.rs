//! What wakes a review.

use flotilla_api::{ObjectKey, binding::Binding, cluster::Cluster, work::Work};
use flotilla_hub::Change;
use flotilla_runtime::Enqueue;

use super::reconcile::State;
use crate::{waiting::Awaited, watches::is_access_changed};

pub(super) fn work_changed(state: &State, change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    let (key, is_deleting) = (change.key(), change.states().any(|work| work.is_deleting()));
    if (is_deleting && !matches!(state.member_of(key), Ok(None))) || state.replaced.lock().contains_key(key) {
        queue.add(key.clone());
    }
}

pub(super) fn binding_changed(state: &State, change: &Change<Binding>, queue: Enqueue<'_, ObjectKey>) {
    if !change.is_initial() && change.differs(|binding| binding.generation()) {
        let works = state.waiting.lock().take(&Awaited::Binding(change.key().clone()));
        queue.add_all(works);
    }
}

pub(super) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    if !change.is_initial() && (is_access_changed(change) || change.differs(|cluster| cluster.is_deleting())) {
        let name = change.key().name();
        let waiting = state.waiting.lock().take(&Awaited::Cluster(name.to_owned()));
        queue.add_all(waiting);
        if change.last().shared().is_ok_and(|cluster| cluster.is_pull()) {
            let works = state.works.in_cluster(name);
            queue.add_all(works.iter().filter(|work| work.is_deleting()).map(|work| work.key().clone()));
        }
    }
}
