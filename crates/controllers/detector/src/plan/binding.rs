//! The detector's share of a binding.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta, OwnerReference,
    binding::{
        Binding, BindingSpec, BindingSuspension, Component, FULLY_APPLIED, ObjectReference, ReplicaRequirements,
        SchedulePriority, WorkloadAffinityGroups,
    },
    conditions, keys,
    moves::Record,
    names,
    policy::{PropagationSpec, WorkloadAffinity, WorkloadAffinityTerm},
    quota::Charge,
    revision::{TEMPLATE_REVISION, TemplateRevision},
};
use flotilla_informer::Object;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    claim::{self, Claim},
    template::{Template, TemplateId},
};

/// All that a binding says, but for its status and what the scheduler writes: no decision here rests on those.
pub(crate) fn unscheduled(binding: &Object) -> Option<[Vec<(&str, &str)>; 3]> {
    #[derive(Deserialize)]
    struct Parts<'a> {
        #[serde(borrow)]
        metadata: BTreeMap<&'a str, &'a RawValue>,
        spec: BTreeMap<&'a str, &'a RawValue>,
    }
    fn without<'a>(fields: BTreeMap<&'a str, &'a RawValue>, names: &[&str]) -> Vec<(&'a str, &'a str)> {
        fields.into_iter().filter(|(name, _)| !names.contains(name)).map(|(name, value)| (name, value.get())).collect()
    }
    let Parts { metadata, spec } = binding.decode().ok()?;
    let annotations = serde_json::from_str(metadata.get("annotations").map_or("{}", |text| text.get())).ok()?;
    Some([
        without(metadata, &["annotations", "generation", "resourceVersion"]),
        without(annotations, &[keys::APPLIED_PLACEMENT]),
        without(spec, &["clusters"]),
    ])
}

/// What a template and its policy ask of their binding.
pub(crate) struct DesiredBinding<'a> {
    pub(crate) template: &'a Template,
    /// The version through which the template is read.
    pub(crate) gvk: &'a Gvk,
    pub(crate) revision: TemplateRevision,
    pub(crate) claim: &'a Claim,
    pub(crate) policy: PropagationSpec,
    pub(crate) demand: Demand,
    /// What quotas charge beyond `demand`.
    pub(crate) charge: Option<Charge>,
    pub(crate) priority: Option<SchedulePriority>,
    /// Whether the gate `WorkloadAffinity` is on.
    pub(crate) records_groups: bool,
}

/// What a workload needs to run.
#[derive(Clone, Default)]
pub(crate) struct Demand {
    pub(crate) replicas: i32,
    pub(crate) requirements: Option<ReplicaRequirements>,
    pub(crate) components: Vec<Component>,
}

impl Demand {
    pub(crate) fn charge(&self) -> Charge {
        Charge::new(self.requirements.as_ref(), &self.components)
    }
}

/// The names that the binding of a template may have: the usual one, then the one for when that is taken.
pub(crate) fn possible_names(id: &TemplateId) -> [String; 2] {
    // No name depends on the version.
    let gvk = Gvk::new(format!("{}/any", id.group), &*id.kind);
    [names::binding(&gvk, &id.key), names::alternative_binding(&gvk, &id.key)]
}

/// The template that a stored binding is for. Its owner says so even when its spec has been tampered with.
/// A binding under any other name than that template's is not the detector's.
pub(crate) fn subject(binding: &Object) -> Option<TemplateId> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Links {
        owner_references: Vec<OwnerReference>,
        resource: ObjectReference,
    }
    let candidate = |api_version: &str, kind: &str, name: &str| {
        let id = TemplateId::new(&Gvk::new(api_version, kind), ObjectKey::new(binding.namespace(), name));
        possible_names(&id).iter().any(|name| name == binding.name()).then_some(id)
    };
    let owners = binding.metadata::<Links>().ok()?.owner_references;
    owners.iter().find_map(|owner| candidate(&owner.api_version, &owner.kind, &owner.name)).or_else(|| {
        let resource = binding.spec::<Links>().ok()?.resource;
        candidate(&resource.api_version, &resource.kind, &resource.name)
    })
}

/// The template's content when `binding` was last brought up to date, if that is on record.
pub(crate) fn recorded_revision(binding: &Binding) -> Option<TemplateRevision> {
    TemplateRevision::recorded(binding.metadata.annotation(TEMPLATE_REVISION), &binding.spec.resource.resource_version)
}

fn record_revision(binding: &mut Binding, revision: &TemplateRevision) {
    binding.spec.resource.resource_version.clone_from(&revision.resource_version);
    binding.metadata.annotations.insert(TEMPLATE_REVISION.into(), revision.to_string());
}

/// Whether `wanted` differs from `own` only by an edit of the template, and by nothing that a policy says.
pub(crate) fn is_only_edited(own: &Binding, wanted: &Binding) -> bool {
    let without_template = |binding: &Binding| {
        let (mut spec, mut metadata) = (binding.spec.clone(), binding.metadata.clone());
        (spec.resource.resource_version, spec.replicas, spec.replica_requirements, spec.components) =
            Default::default();
        metadata.annotations.remove(TEMPLATE_REVISION);
        (spec, metadata)
    };
    own != wanted && without_template(own) == without_template(wanted)
}

/// Whether `binding` is owned by an earlier template of the same name, and so awaits the garbage collector.
pub(crate) fn outlived_its_owner(binding: &Binding, template: &Template) -> bool {
    binding.metadata.controller().is_some_and(|owner| owner.uid != template.metadata.uid)
}

/// Removes the claim. The binding keeps the last `preserveResourcesOnDeletion` of its `former` policy, which cannot
/// be read later.
pub(crate) fn release(binding: &mut Binding, former: Option<&PropagationSpec>, revision: Option<&TemplateRevision>) {
    claim::set(&mut binding.metadata, None);
    if let Some(former) = former {
        binding.spec.preserve_resources_on_deletion = former.preserve_resources_on_deletion;
    }
    // An edit that the binding has not taken in by now never will be.
    let is_only_unclaimed = |new: &&TemplateRevision| {
        recorded_revision(binding).is_none_or(|old| old.content != new.content && old.authored == new.authored)
    };
    if let Some(revision) = revision.filter(is_only_unclaimed) {
        record_revision(binding, revision);
    }
}

/// Gives `successor` the scheduler's last decision for the deleted binding `former`, if that was for the same request
/// and the template was not replaced. A restored binding names an earlier UID too, but has no status.
///
/// Scheduling afresh could move a workload away from its data, as ties are broken by the template's UID.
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

impl DesiredBinding<'_> {
    /// A new binding, complete with the id and finalizer that admission would add.
    pub(crate) fn named(&self, name: String) -> Binding {
        let namespace = self.template.id.key.namespace();
        let gvk = Binding::gvk(namespace);
        let empty = Binding {
            api_version: gvk.api_version().into(),
            kind: gvk.kind().into(),
            metadata: ObjectMeta { name, namespace: namespace.into(), ..ObjectMeta::default() },
            spec: BindingSpec { propagate_deps: self.policy.propagate_deps, ..BindingSpec::default() },
            ..Binding::default()
        };
        self.applied_to(&empty, true)
    }

    /// What `binding` should become. Fields that others own stay as they are.
    ///
    /// Where no revision is recorded, as after Karmada, a stale `resourceVersion` may stem from a status write.
    /// It is then renewed only if the template was `seen_changing` or the binding is written anyway.
    pub(crate) fn applied_to(&self, binding: &Binding, seen_changing: bool) -> Binding {
        let mut wanted = binding.clone();
        self.set_metadata(&mut wanted.metadata);
        self.set_template_fields(&mut wanted.spec);
        self.set_policy_fields(&mut wanted.spec);
        let is_outdated = match recorded_revision(binding) {
            Some(recorded) => recorded.content != self.revision.content,
            None => seen_changing || wanted != *binding,
        };
        if is_outdated || !self.has_reached(&binding.spec.resource.resource_version) {
            record_revision(&mut wanted, &self.revision);
        }
        wanted
    }

    /// A version that the template has not reached, typed in by hand or left by a restore, would keep it from being rendered.
    fn has_reached(&self, version: &str) -> bool {
        let current = self.revision.resource_version.parse::<u64>().ok();
        current.is_none_or(|current| version.parse::<u64>().is_ok_and(|version| version <= current))
    }

    fn set_metadata(&self, metadata: &mut ObjectMeta) {
        let (template, namespace) = (&self.template.metadata, self.template.id.key.namespace());
        claim::set(metadata, Some(self.claim));
        Charge::store(metadata, self.charge.as_ref());
        let id = metadata.labels.entry(keys::binding_id(namespace).into()).or_default();
        if id.is_empty() {
            *id = names::new_permanent_id();
        }
        if !metadata.finalizers.iter().any(|finalizer| finalizer == keys::binding_finalizer(namespace)) {
            metadata.finalizers.push(keys::binding_finalizer(namespace).into());
        }
        // A deletion that orphans its dependents removes the reference, and must not be undone.
        if !template.is_deleting() {
            let owner = OwnerReference::controller(self.gvk, &template.name, &template.uid);
            // A rollout is a further owner.
            let others = std::mem::take(&mut metadata.owner_references).into_iter();
            let others = others.filter(|other| other.controller != Some(true) && other.uid != owner.uid);
            metadata.owner_references = [owner.clone()].into_iter().chain(others).collect();
        }
    }

    fn set_template_fields(&self, spec: &mut BindingSpec) {
        let (resource, ObjectMeta { namespace, name, uid, .. }) = (&mut spec.resource, &self.template.metadata);
        (resource.api_version, resource.kind) = (self.gvk.api_version().into(), self.gvk.kind().into());
        (resource.namespace, resource.name, resource.uid) = (namespace.clone(), name.clone(), uid.clone());
        Demand { replicas: spec.replicas, requirements: spec.replica_requirements, components: spec.components } =
            self.demand.clone();
    }

    fn set_policy_fields(&self, spec: &mut BindingSpec) {
        let policy = &self.policy;
        spec.placement = Some(policy.placement.clone());
        spec.scheduler_name.clone_from(&policy.scheduler_name);
        let [bound, wanted] =
            [&spec.failover, &policy.failover].map(|it| it.as_ref().map(|failover| failover.respelt()));
        if bound != wanted {
            spec.failover = wanted;
        }
        spec.conflict_resolution = policy.conflict_resolution;
        spec.preserve_resources_on_deletion = policy.preserve_resources_on_deletion;

        let scheduling = spec.suspension.as_ref().and_then(|suspension| suspension.scheduling);
        spec.suspension = (policy.suspension.is_some() || scheduling.is_some())
            .then(|| BindingSuspension { policy: policy.suspension.clone().unwrap_or_default(), scheduling });

        // None of these means anything to a cluster-scoped template, and Karmada leaves them alone there.
        if !self.template.id.key.namespace().is_empty() {
            spec.propagate_deps = policy.propagate_deps;
            spec.schedule_priority.clone_from(&self.priority);
            let affinity = policy.placement.workload_affinity.as_ref().filter(|_| self.records_groups);
            spec.workload_affinity_groups = affinity.and_then(|affinity| groups(affinity, &self.template.metadata));
        }
    }
}

fn groups(affinity: &WorkloadAffinity, template: &ObjectMeta) -> Option<WorkloadAffinityGroups> {
    let group = |term: &Option<WorkloadAffinityTerm>| {
        let key = &term.as_ref()?.group_by_label_key;
        Some(format!("{key}={}", template.label(key)?))
    };
    let groups = WorkloadAffinityGroups {
        affinity_group: group(&affinity.affinity).unwrap_or_default(),
        anti_affinity_group: group(&affinity.anti_affinity).unwrap_or_default(),
    };
    (groups != WorkloadAffinityGroups::default()).then_some(groups)
}
