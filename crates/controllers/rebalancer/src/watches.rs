//! What wakes the controller.

use flotilla_api::{ObjectKey, rebalancer::WorkloadRebalancer};
use flotilla_hub::Change;
use flotilla_runtime::Enqueue;

pub(crate) fn rebalancer_changed(change: &Change<WorkloadRebalancer>, queue: Enqueue<'_, ObjectKey>) {
    if change.spec_changed() {
        queue.add(change.key().clone());
    }
}
