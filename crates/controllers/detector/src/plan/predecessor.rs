//! Lets a binding that is made again start on the clusters of the one that went.
//!
//! Scheduling afresh could move a workload away from its data, as ties are broken by the template's UID.

use flotilla_api::{
    binding::{Binding, FULLY_APPLIED},
    conditions, keys,
};

/// Gives `successor` the scheduler's last decision for the deleted binding `former`, if that was for the same request
/// and the template was not replaced. A restored binding names an earlier UID too, but has no status.
pub(crate) fn inherit(successor: &mut Binding, former: &Binding) {
    let spec = &mut successor.spec;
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
