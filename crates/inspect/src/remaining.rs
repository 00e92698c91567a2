//! Copies that remain on members outside their placement: held deletions, and claims and volumes that were left behind.

use std::sync::Arc;

use anyhow::{Context, Result};
use flotilla_api::{
    ObjectKey,
    binding::Binding,
    cluster::{Cluster, DELETIONS_HELD},
    conditions, keys, names,
    work::Work,
};
use flotilla_apply::Target;
use flotilla_informer::{ListOptions, Object};
use flotilla_work::{
    WorkView,
    conditions::{DELETION_HELD, REMOVAL_PENDING},
    identified,
};

use super::hub::Hub;

const LEFT_BEHIND: &str = "it is left behind with its data; to remove it,";

/// A Work whose deletion on its member waits for a release.
pub(super) struct Held {
    pub(super) work: Arc<Object>,
    pub(super) cluster: String,
    /// The objects that would be deleted.
    pub(super) objects: Vec<Target>,
    binding: Option<ObjectKey>,
    pub(super) why: String,
}

impl Held {
    fn of(work: &Arc<Object>) -> Option<Self> {
        let view = WorkView::outline(work).ok()?;
        let pending = conditions::find(&view.status.conditions, REMOVAL_PENDING);
        let why = pending.filter(|pending| pending.reason == DELETION_HELD)?.message.clone();
        let mut objects: Vec<_> = view.manifests.iter().map(|manifest| manifest.target.clone()).collect();
        let shown = view.status.manifest_statuses.iter().map(|entry| identified(&entry.identifier));
        let dropped: Vec<_> = shown.filter(|shown| !objects.iter().any(|it| it.is_same_object(shown))).collect();
        objects.retain(|_| work.is_deleting());
        objects.extend(dropped);
        Some(Self {
            work: work.clone(),
            cluster: names::cluster_of(work.namespace())?.to_owned(),
            objects,
            binding: view.binding(),
            why,
        })
    }

    pub(super) fn is_of(&self, binding: &Binding) -> bool {
        self.binding == Some(binding.metadata.key())
    }
}

/// The held deletions on those of `clusters` that say that they have any.
pub(super) async fn held(hub: &Hub, clusters: &[Cluster]) -> Result<Vec<Held>> {
    let mut held = Vec::new();
    for cluster in clusters.iter().filter(|cluster| conditions::is_true(&cluster.status.conditions, DELETIONS_HELD)) {
        let scope = ListOptions::all().in_namespace(&names::execution_namespace(&cluster.metadata.name));
        let works = hub.server.list(&Work::GVK, &scope).await;
        let works = works.with_context(|| format!("cannot list the Works of {}", cluster.metadata.name))?;
        held.extend(works.iter().filter_map(Held::of));
    }
    Ok(held)
}

/// The clusters in which the binding's claim or volume is left behind, each with the way to remove it.
pub(super) fn left_behind(binding: &Binding) -> impl Iterator<Item = (&str, String)> {
    binding.metadata.annotations.iter().filter_map(|(key, work)| {
        let cluster = key.strip_prefix(keys::LEFT_ON_PREFIX)?;
        let (kind, name) = (binding.spec.resource.kind.to_lowercase(), &binding.spec.resource.name);
        let (binding_kind, namespace) = match binding.metadata.namespace.as_str() {
            "" => ("clusterresourcebinding", String::new()),
            namespace => ("resourcebinding", format!(" -n {namespace}")),
        };
        let removal = match work.as_str() {
            "" => format!(
                "run `kubectl delete {kind} {name}{namespace}` on the member, and `kubectl annotate {binding_kind} {}{namespace} {key}-` on the hub",
                binding.metadata.name
            ),
            work => removal_of(work, cluster),
        };
        Some((cluster, format!("{LEFT_BEHIND} {removal}")))
    })
}

/// The claims and volumes that are left behind for none of `bindings`, each with its cluster and the way to remove it.
pub(super) async fn left_without_binding(hub: &Hub, bindings: &[Binding]) -> Result<Vec<(String, Target, String)>> {
    let mut left = Vec::new();
    for value in ["true", "preserved"] {
        for work in hub.server.list(&Work::GVK, &ListOptions::all().labelled(keys::LEFT_BEHIND, value)).await? {
            let view = WorkView::outline(&work)?;
            let is_listed = bindings.iter().any(|binding| view.binding() == Some(binding.metadata.key()));
            let Some(cluster) = names::cluster_of(work.namespace()).filter(|_| !is_listed) else { continue };
            let removal = format!("{LEFT_BEHIND} {}", removal_of(work.name(), cluster));
            left.extend(view.manifests.into_iter().map(|it| (cluster.to_owned(), it.target, removal.clone())));
        }
    }
    Ok(left)
}

fn removal_of(work: &str, cluster: &str) -> String {
    format!(
        "delete its template, or for this cluster alone run `kubectl annotate work {work} -n {} {}=true`",
        names::execution_namespace(cluster),
        keys::RELEASE_DELETIONS
    )
}
