//! Lets a binding that is made again start on the clusters of the one that went.
//!
//! Scheduling afresh could move a workload away from its data, as ties are broken by the template's UID.

use flotilla_api::{
    binding::{self, FULLY_APPLIED},
    conditions, keys,
};
use flotilla_informer::Object;

use crate::binding::Binding;

/// A binding that is being deleted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Predecessor(binding::Binding);

impl Predecessor {
    pub(crate) fn of(binding: &Object) -> Option<Box<Self>> {
        binding.decode().ok().map(Self).map(Box::new)
    }

    /// Gives `successor` the scheduler's last decision, if that was for the same request and the template was not
    /// replaced. A restored binding names an earlier UID too, but has no status.
    pub(crate) fn hand_over(&self, successor: &mut Binding) {
        let (former, spec) = (&self.0, &mut successor.spec);
        let left_behind = former.metadata.annotations.iter().filter(|(key, _)| key.starts_with(keys::LEFT_ON_PREFIX));
        successor.metadata.annotations.extend(left_behind.map(|(key, work)| (key.clone(), work.clone())));
        let was_restored = conditions::find(&former.status.conditions, FULLY_APPLIED).is_none();
        let is_same_request = former.spec.placement == spec.placement && former.spec.replicas == spec.replicas;
        if let Some(applied) = former.metadata.annotation(keys::APPLIED_PLACEMENT)
            && is_same_request
            && (was_restored || former.spec.resource.uid == spec.resource.uid)
        {
            spec.clusters.clone_from(&former.spec.clusters);
            spec.graceful_eviction_tasks.clone_from(&former.spec.graceful_eviction_tasks);
            successor.metadata.annotations.insert(keys::APPLIED_PLACEMENT.into(), applied.into());
        }
    }
}
