//! Whether a binding is ready to be acted on.

use flotilla_api::{binding::Binding, policy::ReplicaSchedulingType};
use flotilla_informer::Object;

/// Whether the replica count has changed and the scheduler is about to change the clusters' shares to match.
pub(crate) fn awaits_shares(binding: &Binding) -> bool {
    let spec = &binding.spec;
    let Some(placement) = &spec.placement else { return false };
    let mut shares = spec.clusters.iter().map(|target| i64::from(target.replicas));
    let shares_fit = match placement.scheduling_type() {
        ReplicaSchedulingType::Divided => shares.sum::<i64>() == i64::from(spec.replicas),
        ReplicaSchedulingType::Duplicated => shares.all(|share| share == i64::from(spec.replicas)),
    };
    let is_due =
        binding.status.scheduler_observed_generation < binding.metadata.generation && !spec.suspends_scheduling();
    is_due && !shares_fit && !spec.clusters.is_empty()
}

/// Whether a ResourceBinding names a template outside its namespace. Only a cluster-scoped dependency may be, and its
/// binding has no clusters of its own.
pub(crate) fn names_foreign_template(binding: &Binding) -> bool {
    match (binding.metadata.namespace.as_str(), binding.spec.resource.namespace.as_str()) {
        ("", _) => false,
        (_, "") => !binding.spec.clusters.is_empty(),
        (own, named) => own != named,
    }
}

/// Whether `template` is the object that the binding names, and at least as new.
pub(crate) fn is_named(binding: &Binding, template: &Object) -> bool {
    let resource = &binding.spec.resource;
    (resource.uid.is_empty() || resource.uid == template.uid()) && !template.is_older_than(&resource.resource_version)
}
