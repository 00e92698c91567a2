//! One pass over a policy: admission and warnings while it lives, and its finalizer when it goes.

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, ObjectMeta, Time, keys, policy::PropagationPolicy};
use flotilla_informer::{Object, State};
use flotilla_runtime::Outcome;

use super::Detector;
use crate::{admission, edit::edited, error::Error, template::TemplateId};

/// How long a wait lasts before it is worth an Event, and how often it is then looked at.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// Whether `since` lies further back than [`PATIENCE`].
pub(super) fn is_overlong(since: Option<Time>) -> bool {
    since.is_some_and(|since| since.plus_seconds(PATIENCE.as_secs().cast_signed()) <= Time::now())
}

impl Detector {
    pub(super) async fn reconcile_policy(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let Some(policy) = self.policy_stores.of(&key).get(&key).found() else { return Ok(Outcome::Done) };
        let result = if policy.is_deleting() { self.finalize(&policy).await } else { self.admit(&policy).await };
        result.inspect_err(|error| self.report(&policy, error))
    }

    async fn admit(&self, object: &Object) -> Result<Outcome, Error> {
        let policy: PropagationPolicy = object.decode()?;
        let lacks_id = policy.metadata.label(keys::policy_id(object.namespace())).is_none_or(str::is_empty);
        if self.cx.standalone || lacks_id {
            self.write_defaults(object, &policy).await?;
        }
        for selector in &policy.spec.resource_selectors {
            // Only for its effect: discovery is read anew before a kind is called unknown.
            let _ = self.cx.hub.resource(&selector.gvk()).await;
        }
        for (reason, message) in admission::findings(&policy, &self.cx.settings, &self.cx.hub.discovery()) {
            self.cx.events.warning(object, reason, message);
        }
        Ok(Outcome::Done)
    }

    async fn write_defaults(&self, object: &Object, policy: &PropagationPolicy) -> Result<(), Error> {
        let admitted = admission::admitted(policy, self.is_copy(&policy.metadata));
        let Some(changed) = edited(object, policy, &admitted)? else { return Ok(()) };
        if admitted.spec == policy.spec {
            self.cx.hub.patch_to(object, &changed).await?;
        } else {
            self.cx.hub.amend(object, &changed).await?;
        }
        Ok(())
    }

    /// Whether an older policy has the same permanent id.
    fn is_copy(&self, policy: &ObjectMeta) -> bool {
        let Some(id) = policy.label(keys::policy_id(&policy.namespace)) else { return false };
        let age = |policy: &ObjectMeta| (policy.creation_timestamp, policy.resource_version.parse::<u64>().ok());
        let mut others = self.policies_by_id.of(&policy.key()).get(id);
        others.retain(|other| other.uid() != policy.uid);
        others.iter().filter_map(|other| other.metadata().ok()).any(|other| age(&other) < age(policy))
    }

    async fn finalize(&self, policy: &Object) -> Result<Outcome, Error> {
        let finalizer = keys::policy_finalizer(policy.namespace());
        if !policy.has_finalizer(finalizer) {
            return Ok(Outcome::Done);
        }
        self.informed().await;
        if let Some(awaited) = self.awaited_by(policy.key()) {
            let since = policy.metadata::<ObjectMeta>()?.deletion_timestamp;
            if !is_overlong(since) {
                return Ok(Outcome::Retry);
            }
            self.cx.events.warning(policy, "DeletionWaiting", format!("the deletion waits for {awaited}"));
            return Ok(Outcome::After(PATIENCE));
        }
        let mut remaining = policy.finalizers();
        remaining.retain(|held| held != finalizer);
        match self.cx.hub.merge_patch(policy, serde_json::json!({"metadata": {"finalizers": remaining}})).await {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(Outcome::Done),
        }
    }

    /// What keeps us from knowing that the terminating policy `key` has no claim left.
    ///
    /// The order matters: once the index knows of the deletion no claim begins, and one that has ended is in a cache.
    fn awaited_by(&self, key: &ObjectKey) -> Option<String> {
        let policy = self.policies.read().get(key).cloned();
        if policy.as_ref().is_some_and(|policy| !policy.object.is_deleting())
            || self.memory.is_claiming(|_, claimant| claimant == key)
        {
            return Some("a claim that is being made".into());
        }
        let named: Vec<_> = policy.iter().flat_map(|policy| policy.kinds()).collect();
        let discovery = self.cx.hub.discovery();
        for claims in self.watches.matching(|gvk| named.contains(gvk)) {
            let gvk = claims.store().gvk();
            match claims.store().state() {
                State::Synced | State::NotServed => {}
                _ if discovery.resource(gvk).is_ok_and(|resource| !resource.propagatable) => {}
                State::Syncing => return Some(format!("the list of {gvk}")),
                State::Failing(error) => return Some(format!("the list of {gvk}: {error}")),
            }
        }
        // This is asked after each release, so listing every claim is the last resort.
        let template = self.watches.matching(|_| true).iter().find_map(|claims| claims.one_held_by(key));
        let claim =
            template.map(|template| TemplateId::of(&template)).or_else(|| self.claims_of(key).into_iter().next());
        claim.map(|template| format!("the release of {template}"))
    }

    /// Tells the user of a failure, unless the next try is likely to mend it.
    pub(super) fn report(&self, about: &Object, error: &Error) {
        if !error.is_race() {
            self.cx.events.warning(about, error.reason(), error.to_string());
        }
    }
}
