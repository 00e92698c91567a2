//! Why a Work is being deleted, which decides what becomes of its objects. Every fact is read from the hub itself.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta, Taint, Toleration,
    binding::{Binding, ObjectReference},
    cluster::Cluster,
    keys,
    policy::Placement,
    services::{ENDPOINT_SLICE, SERVICE, ServiceExport, ServiceImport},
};
use flotilla_apply::Target;
use flotilla_informer::{Client, Error, Object};
use flotilla_runtime::{Context, Result, ResultExt};
use serde::{Deserialize, Serialize};

use crate::{AwaitedSuccessors, WorkView, is_being_uninstalled, read_template, template_of};

/// The kinds of the templates that deleting flotilla's CRDs deletes, or has the garbage collector delete.
static GO_WITH_OUR_CRDS: [Gvk; 4] = [ServiceExport::GVK, ServiceImport::GVK, SERVICE, ENDPOINT_SLICE];

/// Why objects are to leave a member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// They are not: the Work is about to be made again, and its successor takes the objects as they are.
    Successor,
    /// They are not: flotilla's CRDs are being deleted.
    Uninstall,
    /// Somebody deleted the template, or the hand-written Work or its manifest.
    Deleted,
    /// The template exists, and somebody asked for this: by an eviction, an unjoin, or deleting a released binding.
    Requested,
    /// The template exists, and its placement no longer includes the member.
    #[serde(skip)]
    Displaced(Displacement),
}

/// What is known of the binding of a Work that lost its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Displacement {
    pub(crate) binding: ObjectKey,
    /// The binding's `resourceVersion`, unless it is absent.
    pub(crate) version: Option<String>,
    /// The clusters that the template goes to instead. `None` while it waits for a binding or its scheduling.
    pub(crate) destinations: Option<BTreeSet<String>>,
}

impl Reason {
    /// Finds out why `work`, which is being deleted, leaves `cluster`.
    pub async fn of(cx: &Context, work: &WorkView, cluster: &Object) -> Result<Self> {
        let reason = Self::read(&cx.hub, work, cluster).await?;
        if let Some(binding) = work.binding().filter(|_| reason == Self::Successor) {
            AwaitedSuccessors::of(cx).begin(binding, &work.object);
        }
        Ok(reason)
    }

    async fn read(hub: &Client, work: &WorkView, cluster: &Object) -> Result<Self> {
        let step = "cannot read a CustomResourceDefinition";
        if cluster.is_deleting() && is_being_uninstalled(hub, cluster).await.context(step)? {
            return Ok(Self::Uninstall);
        }
        if let Some(reason) = Self::evident(hub, work, cluster).await? {
            return Ok(reason);
        }
        match work.binding().zip(template_of(work)) {
            Some((_, template))
                if GO_WITH_OUR_CRDS.contains(&template.gvk())
                    && is_being_uninstalled(hub, &work.object).await.context(step)? =>
            {
                Ok(Self::Uninstall)
            }
            Some((binding, template)) => Self::of_rendered(hub, work, cluster, binding, &template).await,
            None if cluster.is_deleting() => Ok(Self::Requested),
            None if is_being_uninstalled(hub, &work.object).await.context(step)? => Ok(Self::Uninstall),
            None => Ok(Self::Deleted),
        }
    }

    /// The reason for an agent that no manager helps. It cannot tell whether a template exists, so it assumes that.
    pub async fn assumed(hub: &Client, work: &WorkView, cluster: &Object) -> Result<Self> {
        let otherwise = if work.binding().is_some() || cluster.is_deleting() { Self::Requested } else { Self::Deleted };
        Ok(Self::evident(hub, work, cluster).await?.unwrap_or(otherwise))
    }

    /// The reason, if the Work and the hub's Namespaces tell it.
    async fn evident(hub: &Client, work: &WorkView, cluster: &Object) -> Result<Option<Self>> {
        if work.object.label(keys::LEFT_BEHIND).is_some() && work.object.annotation(keys::RELEASE_DELETIONS).is_some() {
            return Ok(Some(Self::Deleted));
        }
        Ok((!cluster.is_deleting() && has_live_namespace(hub, work).await?).then_some(Self::Successor))
    }

    async fn of_rendered(
        hub: &Client,
        work: &WorkView,
        cluster: &Object,
        key: ObjectKey,
        template: &ObjectReference,
    ) -> Result<Self> {
        let stored = read_binding(hub, &key).await?;
        let binding = stored.as_ref().map(|stored| stored.decode::<Binding>()).transpose()?;
        let names_template = |binding: &Binding| ["", &template.uid].contains(&binding.spec.resource.uid.as_str());
        let binding = binding.filter(|binding| !binding.metadata.is_deleting() && names_template(binding));
        // A binding outlives its template only for a moment, and the deletion of the binding wakes the Work.
        let holds_data = work.manifests.iter().any(|manifest| manifest.target.gvk.holds_data());
        let has_left = |binding: &Binding| !binding.spec.expected_clusters().contains(cluster.name());
        if binding.as_ref().is_none_or(|binding| holds_data && has_left(binding)) {
            let live = read_template(hub, template).await.context("cannot read the template")?;
            if live.is_none_or(|live| live.uid() != template.uid) {
                return Ok(Self::Deleted);
            }
        }
        let version = stored.map(|stored| stored.resource_version().to_owned());
        let displaced = |destinations| Self::Displaced(Displacement { binding: key, version, destinations });
        Ok(decide(&work.object, binding.as_ref(), &*cluster.memo::<Cluster>()?).unwrap_or_else(displaced))
    }

    /// Whether `target` stays on the member with its labels and annotations, by which a later Work knows it.
    pub fn keeps(&self, target: &Target) -> bool {
        match self {
            Self::Successor | Self::Uninstall => true,
            Self::Requested | Self::Displaced(_) => target.gvk.holds_data(),
            Self::Deleted => false,
        }
    }
}

/// The reason for a Work whose template exists, or else the destinations of a [`Displacement`].
fn decide(work: &Object, binding: Option<&Binding>, cluster: &Cluster) -> Result<Reason, Option<BTreeSet<String>>> {
    let expected = binding.map(|binding| binding.spec.expected_clusters()).unwrap_or_default();
    match binding {
        _ if cluster.metadata.is_deleting() => Ok(Reason::Requested),
        _ if expected.contains(cluster.metadata.name.as_str()) => Ok(Reason::Successor),
        _ if work.annotation(keys::DELETION_REASON).is_some() => Ok(Reason::Requested),
        // A dependency leaves a cluster only after the workloads that needed it there.
        Some(binding) if binding.spec.placement.is_none() || is_evicted(binding, cluster) => Ok(Reason::Requested),
        Some(binding) if binding.is_placed() => Err(Some(expected.into_iter().map(str::to_owned).collect())),
        _ => Err(None),
    }
}

/// An eviction's task may have ended before the Work was annotated. Then the taint that caused it still tells, unless
/// the placement rules the cluster out anyway.
pub(crate) fn is_evicted(binding: &Binding, cluster: &Cluster) -> bool {
    let tolerations = || binding.spec.placement.iter().flat_map(|placement| &placement.cluster_tolerations);
    let evicts = |taint: &Taint| {
        let tolerates = |it: &Toleration| it.tolerates(taint) && it.toleration_seconds.is_none();
        taint.effect == Taint::NO_EXECUTE && !tolerations().any(tolerates)
    };
    let is_admitted = binding.spec.placement.as_ref().is_some_and(|placement| admits(placement, cluster));
    binding.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == cluster.metadata.name)
        || (is_admitted && !binding.spec.clusters.is_empty() && cluster.spec.taints.iter().any(evicts))
}

/// Whether any affinity of `placement` matches `cluster`.
pub(crate) fn admits(placement: &Placement, cluster: &Cluster) -> bool {
    let terms = placement.cluster_affinities.iter();
    let tiers = terms.flat_map(|term| term.overflow_affinities.iter().map(|it| &it.affinity).chain([&term.affinity]));
    let mut affinities = placement.cluster_affinity.iter().chain(tiers).peekable();
    affinities.peek().is_none() || affinities.any(|affinity| affinity.matches(cluster))
}

async fn read_binding(hub: &Client, key: &ObjectKey) -> Result<Option<Arc<Object>>> {
    match hub.get(&Binding::gvk(key.namespace()), key).await {
        Err(Error::NotServed(_)) => Ok(None),
        read => read.context("cannot read the Work's binding"),
    }
}

/// Whether the Work copies a Namespace whose name the hub still has. A restored one has another UID.
async fn has_live_namespace(hub: &Client, work: &WorkView) -> Result<bool> {
    let metadata: ObjectMeta = work.object.metadata()?;
    let owner = metadata.controller().filter(|owner| Gvk::new(&owner.api_version, &owner.kind) == Gvk::NAMESPACE);
    let Some(owner) = owner else { return Ok(false) };
    let namespace = hub.get(&Gvk::NAMESPACE, &ObjectKey::global(&owner.name)).await;
    let namespace = namespace.context("cannot read the Work's Namespace")?;
    Ok(namespace.is_some_and(|namespace| !namespace.is_deleting()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn decided(annotations: Value, mut spec: Value, cluster: Value) -> Result<Reason, Option<Vec<String>>> {
        let work = json!({"apiVersion": "v1", "kind": "Work", "metadata": {"name": "w", "annotations": annotations}});
        let binding = spec.is_object().then(|| {
            spec["resource"] = json!({"apiVersion": "v1", "kind": "Pod", "name": "p"});
            from_value(json!({"spec": spec})).unwrap()
        });
        let reason = decide(&Object::from_value(&work).unwrap(), binding.as_ref(), &from_value(cluster).unwrap());
        reason.map_err(|destinations| destinations.map(Vec::from_iter))
    }

    fn on(cluster: &str) -> Value {
        json!({"placement": {}, "clusters": [{"name": cluster}]})
    }

    fn member() -> Value {
        json!({"metadata": {"name": "a"}, "spec": {"syncMode": "Push"}})
    }

    #[test]
    fn a_change_of_placement_displaces() {
        assert_eq!(decided(json!({}), on("a"), member()), Ok(Reason::Successor));
        assert_eq!(decided(json!({}), on("b"), member()), Err(Some(vec!["b".into()])));
        assert_eq!(decided(json!({}), json!({"placement": {}}), member()), Err(None));
        assert_eq!(decided(json!({}), Value::Null, member()), Err(None));
    }

    #[test]
    fn unjoins_evictions_and_unneeded_dependencies_are_requested() {
        let (mut unjoined, mut tainted) = (member(), member());
        unjoined["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
        tainted["spec"]["taints"] = json!([{"key": "drain", "effect": "NoExecute"}]);
        assert_eq!(decided(json!({}), on("a"), unjoined), Ok(Reason::Requested));
        assert_eq!(decided(json!({keys::DELETION_REASON: "Eviction"}), on("b"), member()), Ok(Reason::Requested));
        assert_eq!(decided(json!({}), json!({}), member()), Ok(Reason::Requested));
        assert_eq!(decided(json!({}), on("b"), tainted.clone()), Ok(Reason::Requested));

        let mut mistyped = on("b");
        mistyped["placement"]["clusterAffinity"] = json!({"clusterNames": ["b"]});
        assert_eq!(decided(json!({}), mistyped, tainted.clone()), Err(Some(vec!["b".into()])));

        let mut tolerant = on("b");
        tolerant["placement"]["clusterTolerations"] = json!([{"operator": "Exists"}]);
        assert_eq!(decided(json!({}), tolerant, tainted), Err(Some(vec!["b".into()])));
    }
}
