//! Which changes wake which binding.

use std::time::Duration;

use flotilla_api::{ObjectKey, binding::Binding, cluster::Cluster, rollout::StagedRollout, work::Work};
use flotilla_hub::{Cached, Change, InterpreterChange};
use flotilla_interpreter::Operation;
use flotilla_revisions::{covered_bindings, repinned};
use flotilla_runtime::{Enqueue, Priority};

use crate::state::{State, is_reachable};

/// Changes of one binding within this time of the first share one write.
const DEBOUNCE: Duration = Duration::from_millis(200);

pub(crate) fn binding_changed(_: &State, change: &Change<Binding>, queue: Enqueue<'_, ObjectKey>) {
    behind_reports(change, queue).add(change.key().clone());
}

pub(crate) fn template_changed(state: &State, change: &flotilla_informer::Change, queue: Enqueue<'_, ObjectKey>) {
    let bindings = state.bindings.of_template(change.gvk(), change.key());
    behind_reports(change, queue).add_all(bindings.iter().map(|binding| binding.key().clone()));
}

/// Most updates of bindings and templates are steps of a first delivery, so reports from members go first.
fn behind_reports<'a>(change: &flotilla_informer::Change, queue: Enqueue<'a, ObjectKey>) -> Enqueue<'a, ObjectKey> {
    queue.with_priority(Priority::of(change).min(Priority::Normal)).debounced(DEBOUNCE)
}

pub(crate) fn work_changed(state: &State, change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    if change.is_initial() {
        return;
    }
    let priority = state.first_deliveries.note(change);
    queue.with_priority(priority).debounced(DEBOUNCE).add_all(change.states().filter_map(|work| work.binding()));
}

pub(crate) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    if !change.is_initial() && change.differs(is_reachable) {
        let works = state.works.in_cluster(change.key().name());
        queue.with_priority(Priority::Urgent).debounced(DEBOUNCE).add_all(works.iter().filter_map(|it| it.binding()));
    }
}

pub(crate) fn rollout_changed(state: &State, change: &Change<StagedRollout>, queue: Enqueue<'_, ObjectKey>) {
    let outcome = |rollout: &Cached<StagedRollout>| {
        rollout.shared().ok().map(|it| (it.status.failure.clone(), it.status.objects.clone()))
    };
    let bindings = if change.differs(outcome) { covered_bindings } else { repinned }(&state.bindings, change);
    queue.debounced(DEBOUNCE).add_all(bindings.iter().map(|binding| binding.key().clone()));
}

pub(crate) fn interpreter_changed(state: &State, change: &InterpreterChange, queue: Enqueue<'_, ObjectKey>) {
    for binding in state.bindings.list() {
        if binding.template().is_some_and(|it| change.affects(&it.gvk(), &[Operation::AggregateStatus])) {
            queue.add(binding.key().clone());
        }
    }
}
