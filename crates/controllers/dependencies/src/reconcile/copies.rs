//! Where a parent may still be using something that its binding no longer asks for there.
//!
//! A member runs an older copy while dispatching is suspended, during a graceful eviction, while an override fails and
//! while it cannot be reached. It runs a copy that the binding does not list while its deletion is held, at zero replicas
//! under Karmada's scheduler, and while the binding is made again. The parent's Work there tells all of these.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{ObjectKey, StringMap, binding::Binding, keys};
use flotilla_informer::Object;
use flotilla_runtime::Result;
use flotilla_work::{WorkView, read_template, template_of};

use crate::{references::Dependency, state::Distributor};

impl Distributor {
    /// The clusters in which `parent` still has a Work. If the parent `is_going`, a Work that is being deleted counts
    /// only while the guard may hold that deletion.
    pub(super) async fn copies_of(
        &self,
        parent: &ObjectKey,
        is_going: bool,
        dependency: &Dependency,
    ) -> Result<BTreeSet<String>> {
        let mut clusters = BTreeSet::new();
        for work in self.works.follow(parent, dependency).await {
            if !is_going || !work.is_deleting() || self.may_be_held(&work).await? {
                clusters.extend(work.cluster().map(str::to_owned));
            }
        }
        Ok(clusters)
    }

    /// Whether `work` is being deleted although its template exists, and nobody asked for that.
    pub(super) async fn may_be_held(&self, work: &Arc<Object>) -> Result<bool> {
        let template = template_of(&WorkView::outline(work)?);
        let Some(template) = template.filter(|_| work.annotation(keys::DELETION_REASON).is_none()) else {
            return Ok(false);
        };
        Ok(read_template(&self.cx.hub, &template).await?.is_some_and(|live| live.uid() == template.uid))
    }

    /// The clusters in which the copy of `parent` refers to `dependency`, or is not known not to.
    pub(super) async fn still_used_in(
        &self,
        parent: &Binding,
        dependency: &Dependency,
        labels: Option<&StringMap>,
    ) -> Result<BTreeSet<String>> {
        let mut clusters = BTreeSet::new();
        for work in self.works.follow(&parent.metadata.key(), dependency).await {
            let Some(cluster) = work.cluster() else { continue };
            let work = work.read()?;
            let mut is_used = !work.is_delivered();
            if let Some(manifest) = work.spec.workload.manifests.first().filter(|_| !is_used) {
                let references = self.references(manifest, &parent.metadata.namespace).await?;
                is_used = references.and_then(|references| references.include(dependency, labels)) != Some(false);
            }
            clusters.extend(is_used.then(|| cluster.to_owned()));
        }
        Ok(clusters)
    }
}
