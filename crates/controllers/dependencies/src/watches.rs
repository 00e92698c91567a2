//! Which parents and dependencies a change concerns.

use std::collections::HashSet;

use flotilla_api::{Gvk, ObjectKey, binding::Binding, keys, rollout::StagedRollout};
use flotilla_hub::{BindingSummary, Cached, Change, InterpreterChange};
use flotilla_informer::{self as informer, Object};
use flotilla_interpreter::Operation;
use flotilla_revisions::repinned;
use flotilla_runtime::{Enqueue, Priority};

use crate::{
    references::{Dependency, References},
    state::{Distributor, parents_of},
};

pub(crate) fn binding_changed(state: &Distributor, change: &Change<Binding>, queue: Enqueue<'_, Dependency>) {
    let takes_part = |binding: &Cached<Binding>| {
        let summary = binding.summary();
        is_parent(binding, &summary) || !summary.required_by.is_empty()
    };
    if change.key().namespace().is_empty()
        || !change.spec_changed()
        || !change.states().any(takes_part)
        || !change.differs(|it| (it.generation(), it.labels(), it.annotation(keys::DEPENDENCIES), it.finalizers()))
    {
        return;
    }
    state.templates.follow(change, kinds_needed);
    let add_parent = |key| state.parent_queue.add(key, Priority::of(change));
    if change.states().any(|binding| is_parent(binding, &binding.summary())) {
        add_parent(change.key().clone());
        add_dependencies_of(state, change.last(), queue);
        // At a start, what is attached to it from before is queued by its own change.
        // One binding may have thousands of parents.
        if !change.is_initial() {
            queue.add_all(state.attached_to(change.key()).iter().filter_map(bound_by));
        }
    }

    let listed: HashSet<_> = change.new().into_iter().flat_map(|new| parents_of(new)).collect();
    let were_listed = change.old().into_iter().flat_map(|old| parents_of(old));
    were_listed.filter(|parent| !listed.contains(parent)).for_each(add_parent);
    if let Some(going) = change.old().filter(|old| change.new().is_none_or(|new| new.uid() != old.uid()))
        && let Ok(going) = going.read()
        && !going.spec.required_by.is_empty()
    {
        state.predecessors.lock().insert(Dependency::bound_by(&going), going);
    }
    queue.add_all(bound_by(change.last()));
}

pub(crate) fn template_changed(state: &Distributor, change: &informer::Change, queue: Enqueue<'_, Dependency>) {
    let parents = state.referring_to(change.gvk().group(), change.gvk().kind(), change.key());
    if parents.is_empty() || !change.spec_changed() {
        return;
    }
    let homes = if change.key().namespace().is_empty() { parents.len() } else { 1 };
    for parent in parents.iter().take(homes) {
        queue.add(Dependency::new(change.gvk(), change.key().clone(), parent.namespace()));
    }
}

pub(crate) fn interpreter_changed(state: &Distributor, change: &InterpreterChange, queue: Enqueue<'_, ObjectKey>) {
    for binding in state.bindings.list().iter().filter(|binding| !binding.namespace().is_empty()) {
        let summary = binding.summary();
        if is_parent(binding, &summary) && change.affects(&summary.resource.gvk(), &[Operation::InterpretDependency]) {
            queue.add(binding.key().clone());
        }
    }
}

pub(crate) fn rollout_changed(state: &Distributor, change: &Change<StagedRollout>, queue: Enqueue<'_, ObjectKey>) {
    let covered = repinned(&state.bindings, change);
    let parents = covered.iter().filter(|it| !it.namespace().is_empty() && is_parent(it, &it.summary()));
    queue.add_all(parents.map(|parent| parent.key().clone()));
}

fn is_parent(binding: &Object, summary: &BindingSummary) -> bool {
    summary.propagate_deps || binding.has_finalizer(keys::DEPENDENCIES_FINALIZER)
}

fn kinds_needed(binding: &Object) -> Vec<Gvk> {
    let Ok(summary) = binding.spec::<BindingSummary>() else { return Vec::new() };
    if is_parent(binding, &summary) {
        return References::of(binding).kinds().chain([summary.resource.gvk()]).collect();
    }
    Vec::from_iter((!binding.is_deleting() && !summary.required_by.is_empty()).then(|| summary.resource.gvk()))
}

/// Queues what the parent refers to now.
fn add_dependencies_of(state: &Distributor, parent: &Object, queue: Enqueue<'_, Dependency>) {
    let references = References::of(parent);
    for (gvk, reference) in references.kinds().zip(&references.0) {
        let add = |key| queue.add(Dependency::new(&gvk, key, parent.namespace()));
        if !reference.name.is_empty() {
            add(ObjectKey::new(&reference.namespace, &reference.name));
        } else if let (Some(selector), Some(store)) = (&reference.label_selector, state.templates.store(&gvk)) {
            let objects = store.in_namespace(&reference.namespace).into_iter();
            objects.filter(|it| selector.matches(|key| it.label(key))).for_each(|it| add(it.key().clone()));
        }
    }
}

fn bound_by(binding: &Cached<Binding>) -> Option<Dependency> {
    binding.read().ok().as_ref().map(Dependency::bound_by)
}
