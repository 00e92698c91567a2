//! Whether a binding is ready to be acted on.

use flotilla_api::{
    binding::Binding,
    policy::ReplicaSchedulingType,
    revision::{TEMPLATE_REVISION, TemplateRevision},
};
use flotilla_informer::Object;
use serde_json::Value;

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

/// Whether the user has edited `template` since the revision that the binding stands for: the detector has yet to
/// pass the edit on, or no policy claims the template any more. A copy that a watch has pruned differs too, even at
/// the admitted version.
pub(crate) fn has_unadmitted_edit(binding: &Binding, template: &Value, serves_status: bool) -> bool {
    let admitted_version = binding.spec.resource.resource_version.as_str();
    TemplateRevision::recorded(binding.metadata.annotation(TEMPLATE_REVISION), admitted_version)
        .is_some_and(|admitted| admitted.authored != TemplateRevision::of(template, serves_status).authored)
}
