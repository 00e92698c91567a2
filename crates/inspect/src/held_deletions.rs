//! Deletions on members that wait for a release, and the release.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use flotilla_api::{
    ObjectKey,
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
use serde_json::json;

use crate::HubReader;

/// A Work whose deletion on its member waits for a release.
pub struct HeldDeletion {
    work: Arc<Object>,
    /// The member's name.
    pub cluster: String,
    /// The objects that would be deleted.
    pub objects: Vec<Target>,
    pub(crate) binding: Option<ObjectKey>,
    /// Why the deletion is held.
    pub why: String,
}

impl HeldDeletion {
    fn of(work: &Arc<Object>) -> Option<Self> {
        let view = WorkView::outline(work).ok()?;
        let pending = conditions::find(&view.status.conditions, REMOVAL_PENDING);
        let why = pending.filter(|pending| pending.reason == DELETION_HELD)?.message.clone();
        let mut objects: Vec<_> = view.manifests.iter().map(|manifest| manifest.target.clone()).collect();
        let shown = view.status.manifest_statuses.iter().map(|entry| identified(&entry.identifier));
        let dropped: Vec<_> = shown.filter(|shown| !objects.iter().any(|it| it.is_same_object(shown))).collect();
        objects.retain(|_| work.is_deleting());
        objects.extend(dropped);
        let cluster = names::cluster_of(work.namespace())?.to_owned();
        Some(Self { work: work.clone(), cluster, objects, binding: view.binding(), why })
    }

    /// Names this deletion as it was listed. The same Work with other objects to delete has another id.
    pub fn id(&self) -> String {
        format!("{}@{}", self.work.uid(), self.work.generation())
    }

    /// Lets exactly this deletion go ahead.
    pub async fn release(&self, hub: &HubReader) -> Result<()> {
        let work = &self.work;
        // The generation ties the release to the state that was listed.
        let annotations = json!({keys::RELEASE_DELETIONS: work.generation().to_string()});
        let patch = json!({"metadata": {"uid": work.uid(), "annotations": annotations}});
        match hub.client.merge_patch_unguarded(&Work::GVK, work.key(), &patch).await {
            // The deletion was cancelled meanwhile, and another Work may have the name now.
            Err(error) if error.is_not_found() || error.is_conflict() || error.code() == Some(422) => Ok(()),
            patched => patched.map(drop).with_context(|| format!("cannot release {work}")),
        }
    }
}

/// The held deletions on the clusters with these names, or on all if `names` is empty.
pub async fn list(hub: &HubReader, names: &[String]) -> Result<Vec<HeldDeletion>> {
    let mut clusters = hub.clusters().await?;
    if let Some(unknown) = names.iter().find(|name| clusters.iter().all(|it| it.metadata.name != **name)) {
        bail!("the hub has no Cluster {unknown:?}");
    }
    clusters.retain(|cluster| names.is_empty() || names.contains(&cluster.metadata.name));
    on_clusters(hub, &clusters).await
}

/// The held deletions on those of `clusters` whose status reports any.
pub(crate) async fn on_clusters(hub: &HubReader, clusters: &[Cluster]) -> Result<Vec<HeldDeletion>> {
    let mut held = Vec::new();
    for cluster in clusters.iter().filter(|cluster| conditions::is_true(&cluster.status.conditions, DELETIONS_HELD)) {
        let scope = ListOptions::all().in_namespace(&names::execution_namespace(&cluster.metadata.name));
        let works = hub.client.list(&Work::GVK, &scope).await;
        let works = works.with_context(|| format!("cannot list the Works of {}", cluster.metadata.name))?;
        held.extend(works.iter().filter_map(HeldDeletion::of));
    }
    Ok(held)
}
