//! What wakes the controller, apart from the monitors.

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_hub::Change;
use flotilla_runtime::Enqueue;

use crate::reconcile::State;

/// The status of a served member is checked once a round anyway. Ignoring its changes keeps two writers from chasing each
/// other. The status of any other member feeds the metrics.
pub(crate) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    let reports_for_itself = change.last().shared().is_ok_and(|cluster| !state.cx.members.serves(&cluster));
    if change.spec_changed() || reports_for_itself {
        queue.add(change.key().clone());
    }
}
