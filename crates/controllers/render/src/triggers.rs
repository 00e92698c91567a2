//! Which bindings a change concerns.

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    cluster::Cluster,
    keys,
    policy::ResourceSelector,
    revision::{RENDERED_FROM, RenderedFrom, TEMPLATE_REVISION},
};
use flotilla_informer::{Change, Object, Store, Subscription};
use flotilla_interpreter::Operation;
use flotilla_runtime::Priority;

use crate::{caches, controller::Controller, owner, policies};

/// More bindings than this, touched by one shared setting, wait behind users' edits of single objects.
const FEW: usize = 20;

pub(crate) fn subscribe(controller: &Arc<Controller>) -> Vec<Subscription> {
    let on = |store: &Store, handler: fn(&Controller, &Change)| {
        let controller = controller.clone();
        store.subscribe(move |change| handler(&controller, change))
    };
    let caches = &controller.caches;
    let bindings = caches.bindings.stores.iter().map(|store| on(store, binding_changed));
    let policies = caches.policies.stores.iter().map(|store| on(store, policy_changed));
    bindings.chain(policies).chain([on(&caches.works, work_changed), on(&caches.clusters, cluster_changed)]).collect()
}

pub(crate) async fn follow_interpreters(controller: &Controller) {
    let mut changes = controller.interpreter.changes();
    loop {
        let changed = changes.next().await;
        for store in controller.templates.stores() {
            if changed.affects(store.gvk(), Operation::ReviseReplica) {
                add_all(controller, controller.caches.bindings.of_templates(store.gvk().kind(), ""));
            }
        }
    }
}

fn binding_changed(controller: &Controller, change: &Change) {
    let marks = |binding: &Object| {
        let id = binding.label(keys::binding_id(binding.namespace()));
        (
            binding.generation(),
            id,
            binding.annotation(TEMPLATE_REVISION),
            binding.annotation(keys::APPLIED_PLACEMENT).is_some(),
            binding.annotation(keys::SUSPENDED_ON),
            binding.label(keys::POLICY_ID).or_else(|| binding.label(keys::CLUSTER_POLICY_ID)).is_some(),
        )
    };
    if !change.differs(marks) {
        return;
    }
    controller.templates.follow(change, |binding| caches::resource(binding).map(|resource| resource.gvk()));
    if let Some(resource) = change.old().and_then(|old| caches::resource(old)) {
        controller.awaited.remove(resource.key(), change.key().clone());
    }
    // Being placed for the first time is part of being new, and new objects come in bulk.
    let is_first_placement = change.old().is_some_and(|old| old.annotation(keys::APPLIED_PLACEMENT).is_none())
        && change.last().annotation(keys::APPLIED_PLACEMENT).is_some();
    controller
        .queue
        .add(change.key().clone(), if is_first_placement { Priority::Normal } else { Priority::of(change) });
}

fn work_changed(controller: &Controller, change: &Change) {
    note_restore(controller, change);
    let marks = |work: &Object| (work.generation(), work.labels(), work.annotations(), work.finalizers());
    let is_news = change.spec_changed() && change.differs(marks) && !is_own_write(controller, change);
    // The status of a Work that is left behind tells when its object is gone.
    if !is_news && change.last().label(keys::LEFT_BEHIND).is_none() && !is_of_renamed_object(controller, change.last())
    {
        return;
    }
    let priority = if change.is_initial() { Priority::Background } else { Priority::Normal };
    for binding in change.old().into_iter().chain([change.last()]).filter_map(|work| owner::key_on(work)) {
        controller.queue.add(binding, priority);
    }
}

fn note_restore(controller: &Controller, change: &Change) {
    let appeared = change.new().filter(|work| change.old().is_none() && work.status_json().is_empty());
    let Some((work, key)) = appeared.and_then(|work| Some((work, owner::key_on(work)?))) else { return };
    let binding = controller.caches.bindings.get(&key).found();
    if binding.is_none_or(|binding| work.annotation(keys::BINDING_UID).as_deref() != Some(binding.uid())) {
        controller.restored.lock().insert(key, Instant::now());
    }
}

fn is_of_renamed_object(controller: &Controller, work: &Object) -> bool {
    let renamed = controller.renamed.lock();
    !renamed.is_empty() && owner::key_on(work).is_some_and(|binding| renamed.contains(&binding))
}

/// Only this controller moves the annotation on to a Work's new generation.
fn is_own_write(controller: &Controller, change: &Change) -> bool {
    let Some(work) = change.new().filter(|work| !work.is_deleting()) else { return false };
    let (annotation, owner) = (work.annotation(RENDERED_FROM), owner::key_on(work));
    let is_new_mark = |old: &Arc<Object>| old.annotation(RENDERED_FROM) != annotation && owner::key_on(old) == owner;
    RenderedFrom::recorded(annotation.as_deref(), work.generation()).is_some()
        && change.old().is_none_or(is_new_mark)
        && owner.as_ref().is_some_and(|binding| controller.caches.bindings.get(binding).found().is_some())
}

fn policy_changed(controller: &Controller, change: &Change) {
    if change.is_initial() || !change.differs(Object::spec_json) {
        return;
    }
    let states = change.old().into_iter().chain([change.last()]);
    let mut concerned: Vec<_> = states.flat_map(|policy| selected_by(controller, policy)).collect();
    let renamed = controller.renamed.lock().clone();
    concerned.extend(renamed.iter().filter_map(|key| controller.caches.bindings.get(key).found()));
    add_all(controller, concerned);
}

/// Label selectors are not looked at, because the labels that they see may come from another override.
fn selected_by(controller: &Controller, policy: &Object) -> Vec<Arc<Object>> {
    let bindings = &controller.caches.bindings;
    let selected = |selector: &ResourceSelector| {
        let namespace = if policy.namespace().is_empty() { &selector.namespace } else { policy.namespace() };
        let mut found = bindings.of_templates(&selector.kind, &selector.name);
        found.retain(|binding| namespace.is_empty() || binding.namespace() == namespace);
        found
    };
    match policies::selectors(policy).as_slice() {
        [] if policy.namespace().is_empty() => bindings.all(),
        [] => bindings.in_namespace(policy.namespace()),
        selectors => selectors.iter().flat_map(selected).collect(),
    }
}

/// The finalizer comes with the execution namespace, which a first Work may be waiting for.
fn cluster_changed(controller: &Controller, change: &Change) {
    let traits = |cluster: &Object| {
        let cluster = cluster.memo::<Cluster>().ok()?;
        let Cluster { metadata, spec, .. } = cluster.as_ref();
        let location = (spec.provider.clone(), spec.region.clone(), spec.all_zones().to_vec());
        Some((metadata.labels.clone(), metadata.finalizers.clone(), location))
    };
    if !change.is_initial() && change.differs(traits) {
        add_all(controller, controller.caches.bindings.targeting(change.key().name()));
    }
}

fn add_all(controller: &Controller, bindings: Vec<Arc<Object>>) {
    let priority = if bindings.len() > FEW { Priority::Background } else { Priority::Urgent };
    for binding in bindings {
        controller.queue.add(binding.key().clone(), priority);
    }
}
