//! What wakes execution.

use std::sync::Arc;

use flotilla_api::{ObjectKey, binding::Binding, cluster::Cluster};
use flotilla_apply::{RunEnd, Target};
use flotilla_hub::{Bindings, Change, Store};
use flotilla_informer::Object;
use flotilla_runtime::{Controller, Enqueue};

use super::state::Execution;
use crate::{caches::MemberEvent, record::Phase, waiting::Awaited, watches};

pub(crate) fn controller(state: &Arc<Execution>) -> Controller<Execution, ObjectKey> {
    let inputs = &state.inputs;
    let bindings = inputs.cx.pull_member().is_none().then(|| Store::clone(&Bindings::of(&inputs.cx)));
    watches::inputs(Controller::new(state, &state.queue), inputs)
        .watches(&inputs.caches, object_changed)
        .watches(&inputs.clusters, |state, change, _| cluster_changed(state, change))
        .watches_without_waiting(&bindings, |state, change, _| binding_changed(state, change))
        .goes_first()
}

fn object_changed(state: &Execution, event: &MemberEvent, queue: Enqueue<'_, ObjectKey>) {
    let MemberEvent::Changed(cluster, change) = event else { return };
    for work in watches::works_named(&state.inputs.works, cluster, change) {
        if let Some(end) = RunEnd::of(change) {
            state.ends.update(&work, |ends| ends.push(end));
            queue.add(work);
        } else if change.spec_changed() && !change.new().is_some_and(|object| is_as_applied(state, &work, object)) {
            queue.add(work);
        }
    }
}

/// Whether execution has already found the member's object right in this very state, as it has after its own write.
fn is_as_applied(state: &Execution, work: &ObjectKey, object: &Object) -> bool {
    let records = state.records.lock();
    let settled = records.get(work).filter(|record| matches!(record.phase, Phase::Settled(_)));
    let known = settled.and_then(|record| record.object(&Target::from(object)));
    known.is_some_and(|known| known.resource_version() == object.resource_version())
}

fn cluster_changed(state: &Execution, change: &Change<Cluster>) {
    let name = change.key().name();
    if change.is_initial() {
        return;
    }
    if watches::is_access_changed(change) {
        state.announce(&Awaited::Cluster(name.to_owned()));
    }
    if let (Some(Ok(old)), Ok(new)) = (change.old().map(|old| old.shared()), change.last().shared())
        && old.status.api_enablements != new.status.api_enablements
    {
        state.announce(&Awaited::Kinds(name.to_owned()));
    }
}

fn binding_changed(state: &Execution, change: &Change<Binding>) {
    if !change.is_initial() && change.differs(|binding| binding.generation()) {
        state.propagations.lock().note_binding(change);
        state.announce(&Awaited::Binding(change.key().clone()));
    }
}
