//! Which bindings a change wakes.

use std::time::{Duration, Instant};

use flotilla_api::{
    ClusterLimit, ObjectKey,
    binding::Binding,
    cluster::Cluster,
    keys,
    policy::OverridePolicy,
    revision::{RENDERED_FROM, RenderedFrom, TEMPLATE_REVISION},
    rollout::StagedRollout,
    work::Work,
};
use flotilla_hub::{Cached, Change, ClusterLimits, InterpreterChange};
use flotilla_interpreter::Operation;
use flotilla_revisions::{repinned, template_id};
use flotilla_runtime::{Enqueue, Priority};

use crate::{overrides, state::State};

/// The clusters of a batch report at nearly the same time.
const SIBLING_DEBOUNCE: Duration = Duration::from_millis(50);

pub(crate) fn template_changed(state: &State, change: &flotilla_informer::Change, queue: Enqueue<'_, ObjectKey>) {
    if let Some(edited) = change.new().filter(|_| change.old().is_some() && change.spec_changed()) {
        for binding in state.bindings.of_template(change.gvk(), change.key()) {
            state.recent_edits.update(binding.key(), |edits| edits.push(edited.clone(), Instant::now()));
            // While the template has other labels than were rendered, an override's selector does not find the binding.
            if change.differs(|template| template.labels()) {
                queue.add(binding.key().clone());
            }
        }
    }
    queue.add_all(state.awaited.bindings_of(change.key()));
}

/// Those of a binding that renders nothing would stay for ever.
pub(crate) fn forget_old_edits(state: &State, (): &(), _: Enqueue<'_, ObjectKey>) {
    state.recent_edits.lock().retain(|_, edits| edits.forget_old(Instant::now()));
}

pub(crate) fn interpreter_changed(state: &State, change: &InterpreterChange, queue: Enqueue<'_, ObjectKey>) {
    for store in state.templates.stores().iter().filter(|it| change.affects(it.gvk(), &[Operation::ReviseReplica])) {
        add_all(queue, &state.bindings.of_templates_named(store.gvk().kind(), ""));
    }
}

pub(crate) fn binding_changed(state: &State, change: &Change<Binding>, queue: Enqueue<'_, ObjectKey>) {
    let was_placed = |binding: &Cached<Binding>| binding.annotation(keys::APPLIED_PLACEMENT).is_some();
    let inputs = |binding: &Cached<Binding>| {
        let is_claimed = binding.label(keys::POLICY_ID).or_else(|| binding.label(keys::CLUSTER_POLICY_ID)).is_some();
        let annotations = [TEMPLATE_REVISION, keys::SUSPENDED_ON, keys::KEPT_REPLICAS, keys::APPLIED_LIMITS]
            .map(|key| binding.annotation(key));
        (binding.generation(), binding.id(), annotations, was_placed(binding), is_claimed)
    };
    if !change.differs(inputs) {
        return;
    }
    if let Some(template) = change.new().and_then(Cached::template) {
        state.templates.acquire(&template.gvk());
    }
    if let Some(template) = change.old().and_then(Cached::template) {
        state.templates.release(&template.gvk());
        state.awaited.remove(template.key(), change.key().clone());
    }
    // Being placed for the first time is part of being new, and new objects come in bulk.
    let is_first_placement = change.old().is_some_and(|old| !was_placed(old)) && was_placed(change.last());
    if is_first_placement { queue.with_priority(Priority::Normal) } else { queue }.add(change.key().clone());
}

pub(crate) fn work_changed(state: &State, change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    note_restore(state, change);
    wake_siblings(state, change.last(), queue);
    let inputs = |work: &Cached<Work>| (work.generation(), work.labels(), work.annotations(), work.finalizers());
    let is_edit = change.spec_changed() && change.differs(inputs) && !is_own_rendering(state, change);
    // The status of a Work that is left behind tells when its object is gone.
    if is_edit || change.last().label(keys::LEFT_BEHIND).is_some() || is_of_renamed_object(state, change.last()) {
        let priority = if change.is_initial() { Priority::Background } else { Priority::Normal };
        queue.with_priority(priority).add_all(change.states().filter_map(Cached::binding));
    }
}

/// Wakes the bindings that wait for the template of `work` to reach a cluster first.
fn wake_siblings(state: &State, work: &Cached<Work>, queue: Enqueue<'_, ObjectKey>) {
    if state.awaited_siblings.lock().is_empty() {
        return;
    }
    let Some(template) = work.binding().and_then(|key| state.bindings.get(&key).found()?.template()) else { return };
    let id = template_id(&template.gvk(), &template.key());
    let awaiting = state.awaited_siblings.lock().clone().into_iter().filter(|(_, awaited)| awaited.contains(&id));
    queue.with_priority(Priority::Normal).debounced(SIBLING_DEBOUNCE).add_all(awaiting.map(|(binding, _)| binding));
}

pub(crate) fn rollout_changed(state: &State, change: &Change<StagedRollout>, queue: Enqueue<'_, ObjectKey>) {
    add_all(queue, &repinned(&state.bindings, change));
}

fn note_restore(state: &State, change: &Change<Work>) {
    let appeared = change.new().filter(|work| change.old().is_none() && work.status_json().is_empty());
    let Some((work, key)) = appeared.and_then(|work| Some((work, work.binding()?))) else { return };
    let binding = state.bindings.get(&key).found();
    if binding.is_none_or(|binding| work.annotation(keys::BINDING_UID).as_deref() != Some(binding.uid())) {
        state.restored.lock().insert(key, Instant::now());
    }
}

fn is_of_renamed_object(state: &State, work: &Cached<Work>) -> bool {
    let renamed = state.renamed.lock();
    !renamed.is_empty() && work.binding().is_some_and(|binding| renamed.contains_key(&binding))
}

/// Only this controller moves the annotation on to a Work's new generation.
fn is_own_rendering(state: &State, change: &Change<Work>) -> bool {
    let Some(work) = change.new().filter(|work| !work.is_deleting()) else { return false };
    let (annotation, owner) = (work.annotation(RENDERED_FROM), work.binding());
    RenderedFrom::recorded(annotation.as_deref(), work.generation()).is_some()
        && change.old().is_none_or(|old| old.annotation(RENDERED_FROM) != annotation && old.binding() == owner)
        && owner.is_some_and(|binding| state.bindings.get(&binding).found().is_some())
}

pub(crate) fn policy_changed(state: &State, change: &Change<OverridePolicy>, queue: Enqueue<'_, ObjectKey>) {
    if change.is_initial() || !change.differs(|policy| policy.spec_json()) {
        return;
    }
    let mut concerned: Vec<_> = change.states().flat_map(|policy| overrides::selected_by(state, policy)).collect();
    let renamed = state.renamed.lock().clone();
    concerned.extend(renamed.keys().filter_map(|key| state.bindings.get(key).found()));
    add_all(queue, &concerned);
}

pub(crate) fn namespace_changed(state: &State, change: &flotilla_informer::Change, queue: Enqueue<'_, ObjectKey>) {
    if ClusterLimits::is_changed_by(change) {
        add_all(queue, &ClusterLimits::bindings_of(&state.bindings, change.last()));
    }
}

/// The finalizer comes with the execution namespace, which a first Work may be waiting for.
pub(crate) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    let inputs = |cluster: &Cached<Cluster>| {
        let Cluster { metadata, spec, .. } = &*cluster.shared().ok()?;
        let location = (spec.provider.clone(), spec.region.clone(), spec.all_zones().to_vec());
        Some((metadata.labels.clone(), metadata.finalizers.clone(), location))
    };
    if !change.is_initial() && change.differs(inputs) {
        let bindings = state.bindings.targeting(change.key().name());
        note_relabelling(state, change, &bindings);
        add_all(queue, &bindings);
    }
}

/// Another scheduler may drop a cluster for labels that are gone again by the time that the binding is reconciled.
fn note_relabelling(state: &State, change: &Change<Cluster>, bindings: &[Cached<Binding>]) {
    let labels: Vec<_> = change.states().map(|cluster| cluster.labels()).collect();
    for binding in bindings {
        let Some(template) = binding.template() else { continue };
        let (gvk, key) = (template.gvk(), template.key());
        let namespace =
            if binding.namespace().is_empty() { ClusterLimit::namespace_of(&gvk, &key) } else { binding.namespace() };
        let limit = state.limits.of(namespace).unwrap_or_default();
        if limit.is_some_and(|limit| labels.iter().any(|labels| limit.excludes(labels))) {
            let mut relabelled = state.relabelled.lock();
            relabelled.entry(binding.key().clone()).or_default().insert(change.key().name().into(), Instant::now());
        }
    }
}

fn add_all(queue: Enqueue<'_, ObjectKey>, bindings: &[Cached<Binding>]) {
    queue.with_priority(Priority::Urgent).add_affected(bindings.iter().map(|binding| binding.key().clone()).collect());
}
