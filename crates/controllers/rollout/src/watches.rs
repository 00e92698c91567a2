//! Which rollouts a change concerns.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, BindingStatus, RENDERED, SCHEDULED},
    cluster::Cluster,
    conditions,
    policy::OverridePolicy,
    rollout::StagedRollout,
    work::Work,
};
use flotilla_hub::{Cached, Change, InterpreterChange};
use flotilla_informer::Object;
use flotilla_revisions::{STAMP, selects};
use flotilla_runtime::Enqueue;

use crate::state::State;

/// Changes within this time of the first share one reconcile.
const DEBOUNCE: Duration = Duration::from_millis(100);

type Queue<'a> = Enqueue<'a, ObjectKey>;

pub(crate) fn rollout_changed(state: &State, change: &Change<StagedRollout>, queue: Queue<'_>) {
    let claims = |rollout: &Cached<StagedRollout>| {
        let objects =
            rollout.shared().ok().map(|it| Vec::from_iter(it.status.objects.iter().map(|it| (it.gvk(), it.key()))));
        (rollout.generation(), objects)
    };
    if !change.is_initial() && change.differs(claims) {
        // Others may overlap with it.
        reread(state, queue, near(state, change.key().namespace()));
    }
    queue.add(change.key().clone());
}

pub(crate) fn template_changed(state: &State, change: &flotilla_informer::Change, queue: Queue<'_>) {
    if change.is_initial() || !change.spec_changed() {
        return;
    }
    let rollouts = concerned(state, change.gvk(), change.key(), Some(change.last()));
    let orphans = change.states().any(|template| template.has_finalizer("orphan") && template.is_deleting());
    for rollout in rollouts.iter().filter(|_| orphans || change.new().is_none()) {
        state.memories.update(rollout, |memory| memory.note_deletion(change.last().uid(), orphans));
    }
    reread(state, queue, rollouts);
}

pub(crate) fn binding_changed(state: &State, change: &Change<Binding>, queue: Queue<'_>) {
    // A dependency may be in another namespace than its parent, but then only a ClusterStagedRollout reaches both.
    if change.is_initial() || state.rollouts.reaching(change.key().namespace()).is_ok_and(|all| all.is_empty()) {
        return;
    }
    let outcome = |binding: &Cached<Binding>| {
        let status: BindingStatus = binding.status().unwrap_or_default();
        [SCHEDULED, RENDERED].map(|type_| conditions::find(&status.conditions, type_).cloned())
    };
    if !change.spec_changed() && !change.differs(outcome) {
        return;
    }
    let parents = change.states().flat_map(|binding| binding.summary().required_by);
    let parents = parents.filter_map(|it| state.bindings.get(&ObjectKey::new(&it.namespace, &it.name)).found());
    for template in parents.chain([change.last().clone()]).filter_map(|binding| binding.template()) {
        let object = state.templates.store(&template.gvk()).and_then(|store| store.get(&template.key()).found());
        reread(state, queue, concerned(state, &template.gvk(), &template.key(), object.as_ref()));
    }
}

pub(crate) fn policy_changed(state: &State, change: &Change<OverridePolicy>, queue: Queue<'_>) {
    if !change.is_initial() && change.spec_changed() {
        reread(state, queue, near(state, change.key().namespace()));
    }
}

pub(crate) fn interpreter_changed(state: &State, _: &InterpreterChange, queue: Queue<'_>) {
    reread(state, queue, near(state, ""));
}

pub(crate) fn work_changed(state: &State, change: &Change<Work>, queue: Queue<'_>) {
    if change.is_initial() || change.states().all(|work| work.annotation(STAMP).is_none()) {
        return;
    }
    let binding = change.states().find_map(Cached::binding).and_then(|key| state.bindings.get(&key).found());
    let rollout = binding.and_then(|binding| state.rollouts.of_template(&binding.template()?).ok()?);
    if let Some(rollout) = rollout.filter(|it| !it.status.pins.is_empty() || !it.status.behind.is_empty()) {
        queue.debounced(DEBOUNCE).add(rollout.metadata.key());
    }
}

pub(crate) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Queue<'_>) {
    let inputs =
        |cluster: &Cached<Cluster>| Some((cluster.labels(), cluster.generation(), cluster.shared().ok()?.is_ready()));
    if !change.is_initial() && change.differs(inputs) {
        queue.debounced(DEBOUNCE).add_all(near(state, ""));
    }
}

/// The rollouts that cover or select a template. Without `object`, those that might select it.
fn concerned(state: &State, gvk: &Gvk, key: &ObjectKey, object: Option<&Arc<Object>>) -> Vec<ObjectKey> {
    let concerns = |rollout: &&Arc<StagedRollout>| {
        let spec = &rollout.spec;
        rollout.covered(gvk, key).is_some()
            || match object {
                Some(object) => selects(rollout, object),
                None => !spec.helm_release.is_empty() || spec.resource_selectors.iter().any(|it| it.gvk() == *gvk),
            }
    };
    let rollouts = state.rollouts.reaching(key.namespace()).unwrap_or_default();
    rollouts.iter().filter(concerns).map(|rollout| rollout.metadata.key()).collect()
}

/// The rollouts whose reach meets that of an object in `namespace`.
fn near(state: &State, namespace: &str) -> Vec<ObjectKey> {
    let rollouts = match namespace {
        "" => state.stored.list(),
        _ => [state.stored.in_namespace(""), state.stored.in_namespace(namespace)].concat(),
    };
    rollouts.iter().map(|rollout| rollout.key().clone()).collect()
}

/// Queues `rollouts`, and has their templates read again.
fn reread(state: &State, queue: Queue<'_>, rollouts: Vec<ObjectKey>) {
    for rollout in rollouts {
        state.memories.update(&rollout, |memory| memory.epoch += 1);
        queue.debounced(DEBOUNCE).add(rollout);
    }
}
