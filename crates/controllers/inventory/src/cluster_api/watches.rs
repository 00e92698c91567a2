//! Which names a change wakes.

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_hub::Change;
use flotilla_informer as informer;
use flotilla_runtime::Enqueue;

use super::{plan, state::State};

pub(super) fn source_changed(state: &State, change: &informer::Change, queue: Enqueue<'_, ObjectKey>) {
    let last = change.last();
    // A deletion has a version of its own. An object that is only missing from a new list comes with its last one.
    let is_reported = change.old().is_some_and(|old| old.resource_version() != last.resource_version());
    if change.new().is_none() && is_reported && !plan::is_paused(last) {
        state.seen_deletions.note(change.key(), last.uid());
    }
    if change.spec_changed() || change.differs(plan::is_up) {
        queue.add(ObjectKey::global(change.key().name()));
    }
}

pub(super) fn cluster_changed(_: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    queue.add_all(change.spec_changed().then(|| change.key().clone()));
}
