//! Keeps copies as they are while their overrides go as a side effect of another deletion.

use flotilla_api::{
    ObjectKey, ObjectMeta,
    binding::Binding,
    policy::{OverridePolicy, PropagationPolicy},
};
use flotilla_informer::Error;
use flotilla_work::is_crd_terminating;

use crate::{plan::draft::Draft, state::State};

impl State {
    /// Asks the hub whether a change that the binding has not asked for is intended. It is not if the policy is being
    /// deleted together with its overrides, or the overrides go because their CRD does.
    pub(super) async fn is_intended(&self, binding: &Binding, draft: &Draft) -> Result<bool, Error> {
        let hub = &self.cx.hub;
        if binding.metadata.claiming_policy().is_some() && !self.has_live_policy(&binding.metadata).await? {
            return Ok(false);
        }
        for gvk in [OverridePolicy::GVK, OverridePolicy::CLUSTER_GVK].iter().filter(|_| draft.loses_overrides()) {
            if is_crd_terminating(hub, gvk).await? != Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the binding is a dependency's, and no policy claims it or any workload that needs it.
    pub(super) async fn are_parents_released(&self, binding: &Binding) -> Result<bool, Error> {
        let parents = binding.spec.required_by.iter().map(|parent| ObjectKey::new(&parent.namespace, &parent.name));
        let parents = parents.filter_map(|key| self.bindings.get(&key).found()?.metadata().ok());
        let parents: Vec<ObjectMeta> = parents.collect();
        for binding in parents.iter().chain([&binding.metadata]) {
            if self.has_live_policy(binding).await? {
                return Ok(false);
            }
        }
        Ok(!parents.is_empty())
    }

    async fn has_live_policy(&self, binding: &ObjectMeta) -> Result<bool, Error> {
        let Some(key) = binding.claiming_policy() else { return Ok(false) };
        let policy = self.cx.hub.get(&PropagationPolicy::gvk(key.namespace()), &key).await?;
        Ok(policy.is_some_and(|policy| !policy.is_deleting()))
    }
}
