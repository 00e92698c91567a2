//! Turns changes on the hub into keys to reconcile.

use std::{sync::Arc, time::Duration};

use flotilla_api::{Gvk, ObjectKey, policy::ResourceSelector};
use flotilla_informer::{Change, Object};
use flotilla_runtime::Priority;

use super::{Detector, memory::Seen};
use crate::{
    activation, binding,
    choice::was_overlooked,
    claim::{self, Claim},
    policy::Policy,
    predecessor::Predecessor,
    template::TemplateId,
};

/// How long something new waits for policies that were created with it, so that a claim rarely needs correcting.
const GRACE: Duration = Duration::from_millis(50);

impl Detector {
    pub(super) fn template_changed(&self, change: &Change) {
        if !change.spec_changed() {
            return;
        }
        let id = TemplateId::of(change.last());
        if !change.is_initial() {
            self.memory.note(&id, what_happened(change));
        }
        self.wake_former_holder(change);
        self.wake(id, Priority::of(change));
    }

    pub(super) fn binding_changed(&self, change: &Change) {
        let is_ours = || change.old().into_iter().chain([change.last()]).any(|binding| claim::is_marked(binding));
        // A template may be waiting for any binding under its name to go.
        if !change.spec_changed() || (change.new().is_some() && !is_ours()) {
            return;
        }
        self.wake_former_holder(change);
        if !change.differs(|binding| binding::unscheduled(binding).ok_or(binding.resource_version())) {
            return;
        }
        let Some(id) = binding::subject(change.last()) else { return };
        if change.new().is_none_or(|binding| binding.is_deleting()) && is_ours() {
            let (edit, predecessor) = (change.new().is_none(), Predecessor::of(change.last()));
            self.memory.note(&id, Seen { edit, predecessor, ..Seen::default() });
        }
        self.wake(id, Priority::of(change));
    }

    pub(super) fn policy_changed(&self, change: &Change) {
        let (old, new) = self.refile(change);
        let watchable = |policy: &Option<Arc<Policy>>| {
            let kinds = policy.iter().flat_map(|policy| policy.kinds());
            kinds.filter(|gvk| !self.cx.settings.skips_api(gvk)).collect::<Vec<_>>()
        };
        watchable(&new).iter().for_each(|gvk| self.watches.want(gvk, 1));
        watchable(&old).iter().for_each(|gvk| self.watches.unwant(gvk));

        // Getting its id is still part of a policy's creation.
        let is_new = change.new().is_some() && old.as_ref().is_none_or(|old| old.claim().is_none());
        let priority = if is_new { Priority::of(change).min(Priority::Normal) } else { Priority::of(change) };
        self.policy_queue.add(change.key().clone(), priority);
        // At start-up every template is queued by its own list.
        if !change.is_initial() {
            self.wake_claims(change.key(), priority);
            let left = old.filter(|old| new.as_ref().is_none_or(|new| old.selection != new.selection));
            left.iter().chain(&new).for_each(|policy| self.wake_selected(policy, priority));
        }
    }

    /// Brings the index up to date, and returns what it held before and holds now.
    fn refile(&self, change: &Change) -> (Option<Arc<Policy>>, Option<Arc<Policy>>) {
        let mut policies = self.policies.write();
        let old = policies.get(change.key()).cloned();
        match change.new() {
            // The policy's own reconcile reports one that cannot be read.
            Some(new) => drop(policies.insert(new.clone())),
            None => drop(policies.remove(change.key())),
        }
        (old, policies.get(change.key()).cloned())
    }

    pub(super) fn override_changed(&self, change: &Change) {
        self.override_queue.add(change.key().clone(), Priority::of(change));
        if change.is_initial() || (change.old().is_some() && change.new().is_some()) {
            return;
        }
        let dependants = self.policies.read().depending_on(change.key());
        for policy in dependants {
            self.wake_claims(policy.key(), Priority::Normal);
            self.wake_selected(&policy, Priority::Normal);
        }
    }

    pub(super) fn class_changed(&self, change: &Change) {
        if !change.is_initial() {
            self.recheck_claimed(|_| true);
        }
    }

    pub(super) fn recheck_claimed(&self, affected: impl Fn(&Gvk) -> bool) {
        self.watches.matching(affected).iter().for_each(|claims| self.recheck(claims.marked()));
    }

    /// Has `templates` looked at when nothing more pressing waits.
    pub(super) fn recheck(&self, templates: impl IntoIterator<Item = Arc<Object>>) {
        templates.into_iter().for_each(|template| self.wake(TemplateId::of(&template), Priority::Background));
    }

    fn wake(&self, id: TemplateId, priority: Priority) {
        self.template_queue.add_after(id, priority, if priority == Priority::Normal { GRACE } else { Duration::ZERO });
    }

    /// A terminating policy waits for its claims to go.
    fn wake_former_holder(&self, change: &Change) {
        let Some(claim) = change.old().and_then(|old| Claim::on(old)) else { return };
        if self.policies.read().get(&claim.policy).is_some_and(|policy| policy.object.is_deleting()) {
            self.policy_queue.add_after(claim.policy, Priority::Urgent, GRACE);
        }
    }

    fn wake_claims(&self, policy: &ObjectKey, priority: Priority) {
        self.claims_of(policy).into_iter().for_each(|id| self.wake(id, priority));
    }

    /// The templates on which, or on whose binding, `policy` has a claim. One may be listed more than once.
    pub(super) fn claims_of(&self, policy: &ObjectKey) -> Vec<TemplateId> {
        let templates = self.watches.matching(|_| true).into_iter().flat_map(|claims| claims.held_by(policy));
        let bindings = self.bindings.both().into_iter().flat_map(|claims| claims.held_by(policy));
        let subjects = bindings.filter_map(|binding| binding::subject(&binding));
        templates.map(|template| TemplateId::of(&template)).chain(subjects).collect()
    }

    /// Wakes the templates that `policy` could claim: unclaimed ones, those that it names, and fresh claims.
    fn wake_selected(&self, policy: &Policy, priority: Priority) {
        for (_, selector) in policy.selectors() {
            for template in self.within_reach(selector) {
                self.wake(TemplateId::of(&template), priority);
            }
        }
        if policy.selectors().any(|(_, selector)| selector.name.is_empty() || selector.namespace.is_empty()) {
            let reconsidered = self.memory.claimed_when(|claimed| was_overlooked(policy, claimed));
            reconsidered.into_iter().for_each(|id| self.wake(id, priority));
        }
    }

    fn within_reach(&self, selector: &ResourceSelector) -> Vec<Arc<Object>> {
        let gvk = selector.gvk();
        let Some(claims) = self.watches.matching(|watched| *watched == gvk).pop() else { return Vec::new() };
        if !selector.name.is_empty() {
            let named = claims.store().get(&ObjectKey::new(&selector.namespace, &selector.name)).found();
            if named.is_some() || !selector.namespace.is_empty() {
                return named.into_iter().collect();
            }
        }
        let mut unclaimed = claims.unclaimed(&selector.namespace);
        unclaimed.retain(|template| selector.rank(&gvk, template.key(), |key| template.label(key)).is_some());
        unclaimed
    }
}

fn what_happened(change: &Change) -> Seen {
    let authored = |template: &Arc<Object>| template.to_value().ok().map(activation::authored);
    match (change.old(), change.new()) {
        (_, None) => {
            let deletion = claim::is_marked(change.last()).then(|| change.last().uid().to_owned());
            Seen { deletion, ..Seen::default() }
        }
        (None, Some(_)) => Seen { change: true, edit: true, ..Seen::default() },
        (Some(old), Some(new)) if old.same_content(new) => Seen::default(),
        // A restore from a backup is no edit, and must not activate a lazy policy.
        _ if change.went_back() => Seen { change: true, ..Seen::default() },
        (Some(old), Some(new)) => Seen { change: true, edit: authored(old) != authored(new), ..Seen::default() },
    }
}
