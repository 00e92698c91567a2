//! What a MultiClusterService makes of its Service, of that Service's binding, and of a provider's marker.

use std::collections::BTreeSet;

use flotilla_api::{
    AppliedLimits, ObjectKey, ObjectMeta, OwnerReference,
    binding::{Binding, ObjectReference},
    keys, names,
    policy::{ClusterAffinity, ConflictResolution, Placement},
    revision::{TEMPLATE_REVISION, TemplateRevision},
    services::{MultiClusterService, MultiClusterSpec, SERVICE},
};
use flotilla_hub::WorkBuilder;
use flotilla_informer::Object;
use flotilla_manifest::{Dialect, metadata::LABELS};
use serde_json::{Value, json};

use crate::{reach::Reach, works::Purpose};

pub(super) const FINALIZER: &str = "karmada.io/multiclusterservice-controller";
/// The value of [`keys::CLAIMED_BY`] and [`keys::BINDING_MANAGED_BY`].
pub(super) const CLAIMANT: &str = "MultiClusterService";

/// Adds the finalizer and the permanent id. The UID serves as the id, so a tool that removes the label changes nothing.
pub(super) fn admit(metadata: &mut ObjectMeta) {
    let id = metadata.labels.entry(keys::MULTI_CLUSTER_SERVICE_ID.into()).or_default();
    if id.is_empty() {
        id.clone_from(&metadata.uid);
    }
    ensure_finalizer(metadata, FINALIZER);
}

pub(super) fn is_ours(binding: &Object) -> bool {
    binding.label(keys::BINDING_MANAGED_BY).as_deref() == Some(CLAIMANT)
}

/// Takes a Service or a binding from any policy. `label` names the claimant.
pub(super) fn claim(metadata: &mut ObjectMeta, label: &str, owner: &ObjectMeta) {
    metadata.labels.retain(|key, _| ![keys::POLICY_ID, keys::CLUSTER_POLICY_ID].contains(&key.as_str()));
    let policy_names = [keys::POLICY_NAMESPACE, keys::POLICY_NAME, keys::CLUSTER_POLICY_NAME];
    metadata.annotations.retain(|key, _| !policy_names.contains(&key.as_str()));
    metadata.labels.insert(label.into(), CLAIMANT.into());
    metadata.labels.insert(keys::MULTI_CLUSTER_SERVICE_ID.into(), id_of(owner).into());
    let [namespace, name] = Purpose::MultiCluster.name_keys();
    metadata.annotations.insert(namespace.into(), owner.namespace.clone());
    metadata.annotations.insert(name.into(), owner.name.clone());
}

/// Undoes [`claim`], so that a policy can claim the object.
pub(super) fn release(metadata: &mut ObjectMeta, label: &str) {
    if metadata.label(label) == Some(CLAIMANT) {
        metadata.labels.retain(|key, _| ![label, keys::MULTI_CLUSTER_SERVICE_ID].contains(&key.as_str()));
        metadata.annotations.retain(|key, _| !Purpose::MultiCluster.name_keys().contains(&key.as_str()));
    }
}

pub(super) fn blank_binding(key: &ObjectKey) -> Binding {
    Binding {
        api_version: Binding::GVK.api_version().into(),
        kind: Binding::GVK.kind().into(),
        metadata: ObjectMeta { namespace: key.namespace().into(), name: key.name().into(), ..ObjectMeta::default() },
        ..Binding::default()
    }
}

/// Whether `binding` belongs to an earlier Service of the same name, and so awaits the garbage collector.
pub(super) fn outlived_its_owner(binding: &Binding, service: &ObjectMeta) -> bool {
    binding.metadata.owner_references.iter().any(|owner| owner.kind == SERVICE.kind() && owner.uid != service.uid)
}

/// What the Service's binding should become. Fields that others own stay as they are.
pub(super) fn binding(
    stored: &Binding,
    owner: &MultiClusterService,
    (service, revision): (&ObjectMeta, &TemplateRevision),
    reach: &Reach,
) -> Binding {
    let mut wanted = stored.clone();
    let Binding { metadata, spec, .. } = &mut wanted;
    claim(metadata, keys::BINDING_MANAGED_BY, &owner.metadata);
    ensure_finalizer(metadata, keys::BINDING_FINALIZER);
    metadata.labels.entry(keys::BINDING_ID.into()).or_insert_with(names::new_permanent_id);
    if metadata.owner_references.iter().all(|owner| owner.uid != service.uid) {
        let owner = OwnerReference::controller(&SERVICE, &service.name, &service.uid);
        metadata.owner_references.push(OwnerReference { controller: None, block_owner_deletion: None, ..owner });
    }
    spec.conflict_resolution = Some(ConflictResolution::Overwrite);
    // A typo in the limit must move nothing.
    if spec.placement.is_none() || reach.limit.as_ref().is_none_or(|limit| limit.selector.is_ok()) {
        spec.placement = Some(placement(&owner.spec, reach, spec.placement.as_ref()));
        AppliedLimits::record(metadata, reach.limit.as_ref());
    }

    let version = std::mem::take(&mut spec.resource.resource_version);
    let is_current = match TemplateRevision::recorded(metadata.annotation(TEMPLATE_REVISION), &version) {
        // After a restore, the Service may not have reached the recorded version.
        Some(recorded) => {
            recorded.content == revision.content
                && version.parse::<u64>().ok() <= revision.resource_version.parse().ok()
        }
        None => version == revision.resource_version,
    };
    if !is_current {
        metadata.annotations.insert(TEMPLATE_REVISION.into(), revision.to_string());
    }
    spec.resource = ObjectReference {
        api_version: SERVICE.api_version().into(),
        kind: SERVICE.kind().into(),
        namespace: service.namespace.clone(),
        name: service.name.clone(),
        uid: service.uid.clone(),
        resource_version: if is_current { version } else { revision.resource_version.clone() },
    };
    wanted
}

/// Providers and consumers together. Names that are `stored` in another order are no change.
fn placement(spec: &MultiClusterSpec, reach: &Reach, stored: Option<&Placement>) -> Placement {
    let joined = reach.clusters.keys().filter(|name| spec.provides_from(name) || spec.is_consumed_in(name));
    let names: BTreeSet<_> = joined.map(String::as_str).chain(spec.named_clusters()).collect();
    let stored = stored.and_then(|stored| stored.cluster_affinity.as_ref()).map(|stored| &stored.cluster_names);
    let cluster_names = match stored.filter(|stored| BTreeSet::from_iter(stored.iter().map(String::as_str)) == names) {
        Some(stored) => stored.clone(),
        None => names.into_iter().map(str::to_owned).collect(),
    };
    let cluster_affinity = Some(ClusterAffinity { cluster_names, ..ClusterAffinity::default() });
    let mut placement = Placement { cluster_affinity, ..Placement::default() };
    reach.limit.iter().for_each(|limit| limit.narrow(&mut placement));
    placement
}

/// The marker to write, or `None` if the stored one is right. A collector reads only its labels and its manifest's kind.
pub(super) fn marker(mut work: WorkBuilder, owner: &MultiClusterService) -> Option<Value> {
    let (gvk, key) = (MultiClusterService::GVK, owner.metadata.key());
    LABELS.set(&mut work.wanted, keys::MULTI_CLUSTER_SERVICE_ID, id_of(&owner.metadata));
    Purpose::MultiCluster.label(&mut work.wanted, &key);
    work.set_spec(&["suspendDispatching"], true);
    if work.stored().is_none() {
        let manifest = json!({
            "apiVersion": gvk.api_version(), "kind": gvk.kind(),
            "metadata": {"namespace": key.namespace(), "name": key.name()}, "spec": {"types": owner.spec.types},
        });
        work.ensure_id(names::new_permanent_id);
        work.set_manifest(manifest, Dialect::Flotilla, false);
    }
    work.finish()
}

/// The Warning Events about listed clusters that take no part, each with its reason.
pub(super) fn warnings(spec: &MultiClusterSpec, reach: &Reach) -> Vec<(&'static str, String)> {
    let named = BTreeSet::from_iter(spec.named_clusters()).into_iter();
    let skipped =
        named.filter_map(|name| reach.refusal(name).map(|(reason, why)| (reason, format!("cluster {name} {why}"))));
    let edges = spec.provider_clusters.iter().filter(|it| reach.usable(&it.name).is_some_and(|it| it.is_edge()));
    let edges =
        edges.map(|it| ("APIIncompatible", format!("cluster {} is an edge member, and cannot provide", it.name)));
    skipped.chain(edges).collect()
}

fn id_of(owner: &ObjectMeta) -> &str {
    owner.label(keys::MULTI_CLUSTER_SERVICE_ID).unwrap_or(&owner.uid)
}

fn ensure_finalizer(metadata: &mut ObjectMeta, finalizer: &str) {
    if !metadata.finalizers.iter().any(|held| held == finalizer) {
        metadata.finalizers.push(finalizer.into());
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::ClusterLimit;
    use serde_json::from_value;

    use super::*;
    use crate::reach::tests::reach;

    fn planned(stored: &Binding, spec: Value, version: &str, limit: Option<&str>) -> Binding {
        let metadata = json!({"namespace": "n", "name": "web", "uid": "u", "resourceVersion": version});
        let owner = from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        let revision = TemplateRevision::of(&json!({"metadata": metadata}), true);
        let limit = limit.map(|limit| ClusterLimit::new("n", limit));
        let reach = Reach { limit, ..reach(&[("a", true), ("b", false), ("c", true)]) };
        binding(stored, &owner, (&from_value(metadata).unwrap(), &revision), &reach)
    }

    fn affinity(binding: &mut Binding) -> &mut ClusterAffinity {
        binding.spec.placement.as_mut().unwrap().cluster_affinity.as_mut().unwrap()
    }

    #[test]
    fn neither_the_order_of_clusters_nor_a_status_write_changes_the_binding() {
        let mut stored = planned(&Binding::default(), json!({}), "5", None);
        assert_eq!(affinity(&mut stored).cluster_names, ["a", "b", "c"]);
        affinity(&mut stored).cluster_names.reverse();
        assert_eq!(planned(&stored, json!({}), "6", None), stored);
        assert_eq!(planned(&stored, json!({}), "4", None).spec.resource.resource_version, "4");

        let listed = json!({"providerClusters": [{"name": "later"}], "consumerClusters": [{"name": "a"}]});
        assert_eq!(affinity(&mut planned(&stored, listed, "5", None)).cluster_names, ["a", "later"]);
    }

    #[test]
    fn a_limit_narrows_the_placement_and_a_typo_in_it_moves_nothing() {
        let mut limited = planned(&Binding::default(), json!({}), "5", Some("name=a"));
        assert!(affinity(&mut limited).label_selector.is_some());
        assert_eq!(planned(&limited, json!({}), "5", Some("name in (")), limited);
    }
}
