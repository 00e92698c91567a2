//! Which parents and dependencies a change concerns.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, keys};
use flotilla_informer::{Change, Object};
use flotilla_interpreter::Operation;
use flotilla_runtime::{Priority, Queue};

use crate::{
    caches::{self, Bindings},
    controller::Controller,
    dependency::Dependency,
};

pub(crate) fn binding_changed(controller: &Controller, change: &Change) {
    let marks = |binding: &Object| {
        let annotation = binding.annotation(keys::DEPENDENCIES);
        (binding.generation(), binding.labels(), annotation, binding.finalizers())
    };
    let states = || change.old().into_iter().chain([change.last()]);
    let is_concerned = states().any(|binding| is_parent(binding) || binding.spec_json().contains("requiredBy"));
    if !is_concerned || !change.differs(marks) {
        return;
    }
    controller.templates.follow(change, kinds_needed);
    let priority = Priority::of(change);
    if states().any(|binding| is_parent(binding)) {
        controller.parents.add(change.key().clone(), priority);
        add_dependencies_of(controller, change.last(), priority);
        // At a start, what is attached to it from before is queued by its own change.
        // One binding may have thousands of parents.
        let attached = if change.is_initial() { Vec::new() } else { controller.bindings.attached_to(change.key()) };
        attached.iter().for_each(|binding| add_bound(controller, binding, priority));
    }

    let listed: std::collections::HashSet<_> =
        change.new().into_iter().flat_map(|new| caches::parents_of(new)).collect();
    let detached = change.old().into_iter().flat_map(|old| caches::parents_of(old)).filter(|key| !listed.contains(key));
    detached.for_each(|parent| controller.parents.add(parent, priority));
    if let Some(going) = change.old().filter(|old| change.new().is_none_or(|new| new.uid() != old.uid()))
        && let Ok(going) = going.decode::<Binding>()
        && !going.spec.required_by.is_empty()
    {
        controller.predecessors.lock().insert(Dependency::bound_by(&going), going);
    }
    add_bound(controller, change.last(), priority);
}

pub(crate) fn template_changed(bindings: &Bindings, queue: &Queue<Dependency>, change: &Change) {
    let parents = bindings.referring_to(change.gvk().group(), change.gvk().kind(), change.key());
    if parents.is_empty() || !change.spec_changed() {
        return;
    }
    let homes = if change.key().namespace().is_empty() { parents.len() } else { 1 };
    for parent in parents.iter().take(homes) {
        queue.add(Dependency::new(change.gvk(), change.key().clone(), parent.namespace()), Priority::of(change));
    }
}

pub(crate) async fn follow_interpreters(controller: &Controller) {
    let mut changes = controller.interpreter.changes();
    loop {
        let changed = changes.next().await;
        for parent in controller.bindings.store.list().iter().filter(|binding| is_parent(binding)) {
            if own_kind(parent).is_some_and(|gvk| changed.affects(&gvk, Operation::InterpretDependency)) {
                controller.parents.add(parent.key().clone(), Priority::Background);
            }
        }
    }
}

/// Judged from the text, because most bindings take no part and each of their changes passes here.
fn is_parent(binding: &Object) -> bool {
    binding.spec_json().contains("\"propagateDeps\":true") || binding.json().contains(keys::DEPENDENCIES_FINALIZER)
}

fn own_kind(binding: &Object) -> Option<Gvk> {
    binding.decode::<Binding>().ok().map(|binding| binding.spec.resource.gvk())
}

fn kinds_needed(binding: &Object) -> Vec<Gvk> {
    let mut kinds = Vec::new();
    if is_parent(binding) {
        kinds.extend(caches::references_of(binding).kinds());
    }
    if is_parent(binding) || !caches::parents_of(binding).is_empty() {
        kinds.extend(own_kind(binding));
    }
    kinds
}

/// What the parent refers to now.
fn add_dependencies_of(controller: &Controller, parent: &Object, priority: Priority) {
    let references = caches::references_of(parent);
    for (gvk, reference) in references.kinds().zip(&references.0) {
        let add = |key| controller.dependencies.add(Dependency::new(&gvk, key, parent.namespace()), priority);
        if !reference.name.is_empty() {
            add(ObjectKey::new(&reference.namespace, &reference.name));
        } else if let (Some(selector), Some(store)) = (&reference.label_selector, controller.templates.store(&gvk)) {
            let selected = store.in_namespace(&reference.namespace).into_iter();
            selected
                .filter(|object| selector.matches(|key| object.label(key)))
                .for_each(|object| add(object.key().clone()));
        }
    }
}

fn add_bound(controller: &Controller, binding: &Object, priority: Priority) {
    if let Ok(binding) = binding.decode::<Binding>() {
        controller.dependencies.add(Dependency::bound_by(&binding), priority);
    }
}
