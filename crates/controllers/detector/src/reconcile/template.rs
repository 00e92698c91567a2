//! Reconciles a template: chooses its policy, then claims or releases it.

use std::{sync::Arc, time::Instant};

use flotilla_informer::{Lookup, Object};
use flotilla_runtime::{Outcome, Result, ResultExt};

use super::{APPLY_FAILED, apply::PolicyChoice};
use crate::{
    memory::{Claiming, RecentChanges},
    metrics,
    plan::{
        choice::{Choice, ClaimBasis, Hub, PolicyBlockedReason, choose},
        claim,
        template::{Template, TemplateId},
    },
    state::Detector,
};

pub(crate) async fn reconcile(state: Arc<Detector>, id: TemplateId) -> Result<Outcome> {
    state.synced().await;
    // Taken before the caches are read, so that the caches show at least these changes.
    let mut recent = state.memory.take(&id);
    let result = match state.find_template(&id).await {
        Ok(Some(object)) => state.claim_or_release(&object, &mut recent).await.or_warn_on(&object, APPLY_FAILED),
        Ok(None) => state.clean_up_after(&id, &mut recent).await,
        Err(error) => Err(error),
    };
    state.memory.note(&id, recent);
    result
}

impl Detector {
    /// The newest state of the template in any version.
    async fn find_template(&self, id: &TemplateId) -> Result<Option<Arc<Object>>> {
        self.cache_claimed_kind(id);
        let (mut newest, mut is_absent) = (None::<Arc<Object>>, false);
        for claims in self.kinds.matching(|gvk| id.is_a(gvk)) {
            let is_newer =
                |found: &Object| newest.as_ref().is_none_or(|old| old.is_older_than(found.resource_version()));
            match claims.store.lookup(&id.key).await {
                Lookup::Found(found) if is_newer(&found) => newest = Some(found),
                Lookup::Absent => is_absent = true,
                Lookup::Found(_) | Lookup::Unknown => {}
            }
        }
        if newest.is_some() || is_absent || self.find_binding(id).is_none_or(|binding| !claim::has_policy_id(&binding))
        {
            return Ok(newest);
        }
        // A binding has a claim, and no cache covers its template.
        match self.served_version(id) {
            Some(gvk) => Ok(self.cx.hub.get(&gvk, &id.key).await?),
            None => Ok(None),
        }
    }

    /// After a start, a binding may be the first sign that a policy which names no kind holds objects of this one.
    /// Without a cache, each of them would be read from the hub.
    fn cache_claimed_kind(&self, id: &TemplateId) {
        if !self.index.read().spans_kinds() || !self.kinds.matching(|gvk| id.is_a(gvk)).is_empty() {
            return;
        }
        let claimed = self.find_binding(id).filter(|binding| claim::has_policy_id(binding));
        if let Some(gvk) = claimed.and_then(|it| it.template()).map(|it| it.gvk()).filter(|gvk| self.propagates(gvk)) {
            self.kinds.acquire(&gvk, 0);
        }
    }

    /// Clears `recent` unless what it holds is still to be acted on.
    async fn claim_or_release(&self, object: &Arc<Object>, recent: &mut RecentChanges) -> Result<Outcome> {
        let template = Template::read(object)?;
        self.report_finalizers(&template.id, object).await?;
        let (choice, policy_changes, _claiming) = self.decide(&template);
        let keeps_claim = matches!(choice, Choice::Frozen(..) | Choice::Bound(_, _, ClaimBasis::Holder));
        if let Some(claim) = template.claim.as_ref().filter(|_| !keeps_claim)
            && !self.is_indexed_as_stored(&claim.policy).await?
        {
            return Ok(Outcome::Retry);
        }
        // The other reasons end by themselves or were asked for.
        if let Choice::Waiting(found, reason) | Choice::Frozen(found, reason) = &choice
            && matches!(reason, PolicyBlockedReason::MissingOverride(_))
        {
            self.cx.events.warning(object, APPLY_FAILED, format!("{}: {reason}", found.policy.object));
        }
        match choice {
            Choice::Nobody => {
                *recent = RecentChanges::default();
                self.release(object, &template).await
            }
            Choice::Waiting(..) => self.release(object, &template).await,
            Choice::Frozen(..) => self.drop_dead_claim(&template.id).await,
            Choice::Bound(found, claim, basis) => {
                let started = Instant::now();
                let chosen = PolicyChoice { object: object.clone(), template, found, claim, basis, policy_changes };
                let result = self.apply(chosen, recent).await;
                metrics::applied(started, result.is_ok());
                result
            }
        }
    }

    /// The claim is announced under the index's lock, so a policy that terminates cannot miss it.
    fn decide(&self, template: &Template) -> (Choice, u64, Option<Claiming<'_>>) {
        let (started, policies) = (Instant::now(), self.index.read());
        let choice = choose(template, &policies, self, self.memory.claimed(&template.id));
        let Choice::Bound(found, _, basis) = &choice else { return (choice, policies.changes, None) };
        if matches!(basis, ClaimBasis::Best) {
            metrics::matched(started);
        }
        let claiming = self.memory.start_claiming(&template.id, found.policy.key());
        (choice, policies.changes, Some(claiming))
    }
}
