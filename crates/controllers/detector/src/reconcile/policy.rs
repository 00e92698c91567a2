//! Reconciles a policy: admission and warnings while it lives, and its finalizer when it goes.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, ObjectMeta,
    admission::{check_override_policy, default_override_policy},
    keys,
    policy::PropagationPolicy,
};
use flotilla_hub::Cached;
use flotilla_informer::{Object, State};
use flotilla_runtime::{Outcome, Result, ResultExt};

use super::{APPLY_FAILED, WARN_AFTER, is_overlong};
use crate::{
    kinds::claim_term,
    plan::{admission, template::TemplateId},
    state::Detector,
};

pub(crate) async fn reconcile(state: Arc<Detector>, key: ObjectKey) -> Result<Outcome> {
    let Some(policy) = state.policies.get(&key).known()? else { return Ok(Outcome::Gone) };
    let result = if policy.is_deleting() { state.finalize(&policy).await } else { state.admit(&policy).await };
    result.warn_on(&policy, APPLY_FAILED)
}

/// Admits an override policy. The detector does that because it watches them anyway.
pub(crate) async fn reconcile_override(state: Arc<Detector>, key: ObjectKey) -> Result<Outcome> {
    let Some(policy) = state.overrides.get(&key).known()? else { return Ok(Outcome::Gone) };
    for violation in check_override_policy(&policy.read().warn_on(&policy, APPLY_FAILED)?.spec, key.namespace()) {
        state.cx.events.warning(&policy, admission::INVALID_POLICY, violation.to_string());
    }
    if state.cx.standalone {
        let defaulted = policy.amend(&state.cx.hub, |it| default_override_policy(&mut it.spec, key.namespace()));
        defaulted.await.warn_on(&policy, APPLY_FAILED)?;
    }
    Ok(Outcome::Done)
}

impl Detector {
    async fn admit(&self, object: &Cached<PropagationPolicy>) -> Result<Outcome> {
        let policy = object.read()?;
        let lacks_id = policy.metadata.label(keys::policy_id(object.namespace())).is_none_or(str::is_empty);
        if self.cx.standalone || lacks_id {
            let admitted = admission::admitted(&policy, self.is_copy(&policy.metadata));
            if admitted.spec != policy.spec {
                object.amend(&self.cx.hub, |policy| *policy = admitted).await?;
            } else if admitted != policy {
                object.patch(&self.cx.hub, |policy| *policy = admitted).await?;
            }
        }
        for selector in policy.spec.resource_selectors.iter().filter(|selector| !selector.spans_kinds()) {
            // Only for its effect: discovery is read anew before a kind is called unknown.
            let _ = self.cx.hub.resource(&selector.gvk()).await;
        }
        for (reason, message) in admission::findings(&policy, &self.cx.settings, &self.cx.hub.discovery()) {
            self.cx.events.warning(object, reason, message);
        }
        Ok(Outcome::Done)
    }

    /// Whether an older policy of the same scope has the same permanent id.
    fn is_copy(&self, policy: &ObjectMeta) -> bool {
        let Some(id) = policy.label(keys::policy_id(&policy.namespace)) else { return false };
        let age = |policy: &ObjectMeta| (policy.creation_timestamp, policy.resource_version.parse::<u64>().ok());
        let mut others = self.policies_by_id.get(id);
        others.retain(|other| other.uid() != policy.uid && other.namespace().is_empty() == policy.namespace.is_empty());
        others.iter().filter_map(|other| other.metadata().ok()).any(|other| age(&other) < age(policy))
    }

    async fn finalize(&self, policy: &Object) -> Result<Outcome> {
        let finalizer = keys::policy_finalizer(policy.namespace());
        if !policy.has_finalizer(finalizer) {
            return Ok(Outcome::Done);
        }
        self.synced().await;
        if let Some(awaited) = self.awaited_by(policy.key()) {
            let since = policy.metadata::<ObjectMeta>()?.deletion_timestamp;
            if !is_overlong(since) {
                return Ok(Outcome::Retry);
            }
            self.cx.events.warning(policy, "DeletionWaiting", format!("the deletion waits for {awaited}"));
            return Ok(Outcome::After(WARN_AFTER));
        }
        self.cx.hub.remove_finalizers(policy, &[finalizer]).await?;
        Ok(Outcome::Done)
    }

    /// What keeps us from knowing that the terminating policy `key` has no claim left.
    ///
    /// The order matters: once the index knows of the deletion no claim begins, and one that has ended is in a cache.
    fn awaited_by(&self, key: &ObjectKey) -> Option<String> {
        let policy = self.policy(key);
        if policy.as_ref().is_some_and(|policy| !policy.object.is_deleting())
            || self.memory.is_claiming(|_, claimant| claimant == key)
        {
            return Some("a claim that is being made".into());
        }
        let named: Vec<_> = policy.iter().flat_map(|policy| policy.kinds()).collect();
        let discovery = self.cx.hub.discovery();
        for claims in self.kinds.matching(|gvk| named.contains(gvk)) {
            let gvk = claims.store.gvk();
            match claims.store.state() {
                State::Synced | State::NotServed => {}
                _ if discovery.resource(gvk).is_ok_and(|resource| !resource.propagatable) => {}
                State::Syncing => return Some(format!("the list of {gvk}")),
                State::Failing(error) => return Some(format!("the list of {gvk}: {error}")),
            }
        }
        // This is asked after each release, so listing every claim is the last resort.
        let template = self.kinds.matching(|_| true).iter().find_map(|claims| claims.index.first(&claim_term(key)));
        let claim =
            template.map(|template| TemplateId::of(&template)).or_else(|| self.claims_of(key).into_iter().next());
        claim.map(|template| format!("the release of {template}"))
    }
}
