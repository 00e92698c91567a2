//! The status queue: writes execution's result, and the objects' status and health, into a Work's status in one write.

mod observe;
mod plan;
mod reconcile;

use std::sync::Arc;

use flotilla_api::ObjectKey;
use flotilla_runtime::{Controller, Priority};

pub(crate) use self::reconcile::{Reporter, reconcile};
use crate::{caches::MemberEvent, watches};

pub(crate) fn controller(state: &Arc<Reporter>) -> Controller<Reporter, ObjectKey> {
    let (inputs, controller) = (&state.inputs, Controller::new(state, &state.inputs.reports));
    let controller = if state.records.is_some() { controller } else { watches::inputs(controller, inputs) };
    controller
        .reads(&inputs.clusters)
        .watches(&state.collects_status.then(|| inputs.caches.clone()), |state, event, queue| {
            if let MemberEvent::Changed(cluster, change) = event {
                let named = watches::works_named(&state.inputs.works, cluster, change);
                for work in named.iter().filter_map(|key| state.inputs.works.get(key).found()) {
                    queue.with_priority(state.first_deliveries.priority_of(&work)).add(work.key().clone());
                }
            }
        })
        .skips_echoes()
        .watches(&*inputs.works, |state, change, queue| {
            state.first_deliveries.note(change);
            if change.old().is_some() && change.status_changed() {
                queue.with_priority(Priority::Normal).add(change.key().clone());
            }
        })
}
