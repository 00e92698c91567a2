//! Turns changes on the hub into keys to reconcile.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Gvk, ObjectKey,
    binding::Binding,
    policy::{OverridePolicy, PropagationPolicy, ResourceSelector},
    quota::FederatedResourceQuota,
    rollout::StagedRollout,
};
use flotilla_hub::{Change, ClusterLimits, InterpreterChange};
use flotilla_informer::{self as informer, Object};
use flotilla_interpreter::Operation;
use flotilla_revisions::covered_bindings;
use flotilla_runtime::{Enqueue, Priority};

use crate::{
    kinds::TemplateEvent,
    memory::RecentChanges,
    plan::{
        activation, binding,
        choice::was_overlooked,
        claim::{self, Claim},
        policy::Policy,
        template::{Template, TemplateId},
    },
    state::Detector,
};

type Templates<'a> = Enqueue<'a, TemplateId>;

/// How long something new waits for policies that were created with it, so that a claim rarely needs correcting.
const DEBOUNCE: Duration = Duration::from_millis(50);

pub(crate) fn template_event(state: &Detector, event: &TemplateEvent, queue: Templates) {
    match event {
        TemplateEvent::Changed(change) if change.spec_changed() => {
            let id = TemplateId::of(change.last());
            if !change.is_initial() {
                state.memory.note(&id, what_happened(change));
            }
            queue_former_holder(state, change);
            at(Priority::of(change), queue).add(id);
        }
        TemplateEvent::Changed(_) => {}
        TemplateEvent::ServedAgain(store) => add_templates(store.list(), at(Priority::Background, queue)),
    }
}

pub(crate) fn binding_changed(state: &Detector, change: &Change<Binding>, queue: Templates) {
    let is_ours = || change.states().any(|binding| claim::has_policy_id(binding));
    // A template may be waiting for any binding under its name to go.
    if !change.spec_changed() || (change.new().is_some() && !is_ours()) {
        return;
    }
    queue_former_holder(state, change);
    if !change.differs(|binding| binding::unscheduled(binding).ok_or(binding.resource_version())) {
        return;
    }
    let Some(id) = binding::subject(change.last()) else { return };
    if change.new().is_none_or(|binding| binding.is_deleting()) && is_ours() {
        let (edit, predecessor) = (change.new().is_none(), change.last().read().ok().map(Box::new));
        state.memory.note(&id, RecentChanges { edit, predecessor, ..RecentChanges::default() });
    }
    at(Priority::of(change), queue).add(id);
}

pub(crate) fn rollout_changed(state: &Detector, change: &Change<StagedRollout>, queue: Templates) {
    if change.differs(|rollout| rollout.shared().ok().map(|it| (it.status.stable, it.status.objects.len()))) {
        queue.add_all(covered_bindings(&state.bindings, change).iter().filter_map(|it| binding::subject(it)));
    }
}

pub(crate) fn namespace_changed(state: &Detector, change: &informer::Change, queue: Templates) {
    if ClusterLimits::is_changed_by(change) {
        let bindings = ClusterLimits::bindings_of(&state.bindings, change.last());
        queue.add_affected(bindings.iter().filter_map(|binding| binding::subject(binding)).collect());
    }
}

pub(crate) fn quota_changed(state: &Detector, change: &Change<FederatedResourceQuota>, queue: Templates) {
    let refused = state.quotas.waiting_for(change, |binding| binding.refused_edit().is_some());
    queue.add_all(refused.iter().filter_map(|binding| binding::subject(binding)));
}

pub(crate) fn policy_changed(state: &Detector, change: &Change<PropagationPolicy>, queue: Templates) {
    let (old, new) = update_index(state, change);
    let watchable = |policy: &Option<Arc<Policy>>| {
        let kinds = policy.iter().flat_map(|policy| policy.kinds());
        kinds.filter(|gvk| !state.cx.settings.skips_api(gvk)).collect::<Vec<_>>()
    };
    watchable(&new).iter().for_each(|gvk| state.kinds.acquire(gvk, 1));
    watchable(&old).iter().for_each(|gvk| state.kinds.release(gvk));
    if let Some(new) = new.as_ref().filter(|new| old.as_ref().is_none_or(|old| old.since.seen != new.since.seen)) {
        state.unselected.selection_changed(new);
    }

    // Getting its id is still part of a policy's creation.
    let is_new = change.new().is_some() && old.as_ref().is_none_or(|old| old.claim().is_none());
    let priority = if is_new { Priority::of(change).min(Priority::Normal) } else { Priority::of(change) };
    state.policy_queue.add(change.key().clone(), priority);
    // At start-up every template is queued by its own list.
    if !change.is_initial() {
        let left = old.filter(|old| new.as_ref().is_none_or(|new| old.selection != new.selection));
        let selected = left.iter().chain(&new).flat_map(|policy| selected_by(state, policy));
        at(priority, queue).add_affected(selected.chain(state.claims_of(change.key())).collect());
    }
}

/// Returns what the index held before and holds now.
fn update_index(state: &Detector, change: &informer::Change) -> (Option<Arc<Policy>>, Option<Arc<Policy>>) {
    let mut index = state.index.write();
    let old = index.get(change.key()).cloned();
    match change.new() {
        // The policy's own reconcile reports one that cannot be read.
        Some(new) => drop(index.insert(new.clone())),
        None => drop(index.remove(change.key())),
    }
    (old, index.get(change.key()).cloned())
}

pub(crate) fn override_changed(state: &Detector, change: &Change<OverridePolicy>, queue: Templates) {
    if change.is_initial() || (change.old().is_some() && change.new().is_some()) {
        return;
    }
    let (dependants, queue) = (state.index.read().depending_on(change.key()), at(Priority::Normal, queue));
    for policy in dependants {
        queue.add_affected(selected_by(state, &policy).into_iter().chain(state.claims_of(policy.key())).collect());
    }
}

pub(crate) fn priority_class_changed(state: &Detector, change: &informer::Change, queue: Templates) {
    if !change.is_initial() {
        add_claimed(state, |_| true, queue);
    }
}

pub(crate) fn interpreter_changed(state: &Detector, change: &InterpreterChange, queue: Templates) {
    add_claimed(state, |gvk| change.affects(gvk, &[Operation::InterpretReplica, Operation::InterpretComponent]), queue);
}

/// The queue at `priority`. New objects, which have the normal priority, are debounced.
fn at(priority: Priority, queue: Templates) -> Templates {
    queue.with_priority(priority).debounced(if priority == Priority::Normal { DEBOUNCE } else { Duration::ZERO })
}

fn add_templates(templates: impl IntoIterator<Item = Arc<Object>>, queue: Templates) {
    queue.add_all(templates.into_iter().map(|template| TemplateId::of(&template)));
}

fn add_claimed(state: &Detector, is_affected: impl Fn(&Gvk) -> bool, queue: Templates) {
    let kinds = state.kinds.matching(is_affected);
    add_templates(kinds.iter().flat_map(|kind| kind.with_policy_id()), at(Priority::Background, queue));
}

/// A terminating policy waits for its claims to go.
fn queue_former_holder(state: &Detector, change: &informer::Change) {
    let Some(claim) = change.old().and_then(|old| Claim::on(old)) else { return };
    if state.policy(&claim.policy).is_some_and(|policy| policy.object.is_deleting()) {
        state.policy_queue.add_after(claim.policy, Priority::Urgent, DEBOUNCE);
    }
}

/// The templates that `policy` could claim: unclaimed ones, those that it names, and fresh claims.
fn selected_by(state: &Detector, policy: &Policy) -> Vec<TemplateId> {
    let mut templates = Vec::from_iter(policy.selectors().flat_map(|(_, selector)| within_reach(state, selector)));
    for reach in policy.reaches_across_kinds() {
        let unclaimed = state.kinds.matching(|_| true).into_iter().flat_map(|claims| claims.unclaimed(reach));
        templates.extend(unclaimed.filter(|it| Template::read(it).is_ok_and(|it| policy.covers(&it))));
    }
    let mut ids = Vec::from_iter(templates.iter().map(|template| TemplateId::of(template)));
    if policy.selectors().any(|(_, it)| it.name.is_empty() || it.namespace.is_empty() || it.is_release()) {
        ids.extend(state.memory.claimed_when(|claimed| was_overlooked(policy, claimed)));
    }
    ids
}

fn within_reach(state: &Detector, selector: &ResourceSelector) -> Vec<Arc<Object>> {
    let gvk = selector.gvk();
    let Some(claims) = state.kinds.matching(|watched| *watched == gvk).pop() else { return Vec::new() };
    if !selector.name.is_empty() {
        let named = claims.store.get(&ObjectKey::new(&selector.namespace, &selector.name)).found();
        if named.is_some() || !selector.namespace.is_empty() {
            return named.into_iter().collect();
        }
    }
    let mut unclaimed = claims.unclaimed(&selector.namespace);
    unclaimed.retain(|template| selector.rank(&gvk, template.key(), |key| template.label(key)).is_some());
    unclaimed
}

fn what_happened(change: &informer::Change) -> RecentChanges {
    let authored = |template: &Arc<Object>| template.to_value().ok().map(activation::authored);
    let changed = RecentChanges { change: true, ..RecentChanges::default() };
    match (change.old(), change.new()) {
        (_, None) => {
            let deletion = claim::has_policy_id(change.last()).then(|| change.last().uid().to_owned());
            RecentChanges { deletion, ..RecentChanges::default() }
        }
        (None, Some(_)) => RecentChanges { edit: true, ..changed },
        (Some(old), Some(new)) if old.same_content(new) => RecentChanges::default(),
        // A restore from a backup is no edit, and must not activate a lazy policy.
        _ if change.went_back() => changed,
        (Some(old), Some(new)) => RecentChanges { edit: authored(old) != authored(new), ..changed },
    }
}
