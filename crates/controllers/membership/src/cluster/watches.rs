//! What wakes the controller, besides a Cluster's own changes.

use std::time::Duration;

use flotilla_api::{ObjectKey, names};
use flotilla_informer::Change;
use flotilla_runtime::{Enqueue, Priority};

use super::state::State;

/// Works and bindings leave a deleted Cluster in bulk, and each reconcile goes through all that are left.
const UNJOIN_DEBOUNCE: Duration = Duration::from_secs(1);

pub(super) fn namespace_changed(change: &Change, queue: Enqueue<'_, ObjectKey>) {
    queue.add_all(names::cluster_of(change.key().name()).map(ObjectKey::global));
}

/// Any change of a Work or a binding may let an unjoin go on.
pub(super) fn wake_leaving(state: &State, queue: Enqueue<'_, ObjectKey>) {
    let leaving: Vec<_> = state.leaving.lock().keys().cloned().collect();
    queue.with_priority(Priority::Normal).debounced(UNJOIN_DEBOUNCE).add_all(leaving);
}
