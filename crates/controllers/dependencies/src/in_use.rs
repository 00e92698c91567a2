//! Where a parent may still be using something that its binding no longer asks for there.
//!
//! A member runs an older copy while dispatching is suspended, during a graceful eviction, while an override fails and
//! while it cannot be reached. It runs a copy that the binding does not list while its deletion is held, at zero replicas
//! under Karmada's scheduler, and while the binding is made again. The parent's Work there tells all of these.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use flotilla_api::{ObjectKey, StringMap, binding::Binding, keys, names, work::Work};
use flotilla_informer::{Change, Client, Index, ListOptions, Object, Store, Subscription};
use flotilla_runtime::{Priority, Queue};
use flotilla_work::{WorkView, read_template, template_of};
use parking_lot::Mutex;

use crate::{
    controller::{Controller, Error},
    dependency::Dependency,
};

/// By the key of a parent: the dependencies to look at again when one of its Works changes.
type Lingering = Arc<Mutex<HashMap<String, HashSet<Dependency>>>>;

/// The parents' Works. They are neither watched nor indexed until a parent drops a reference or a cluster.
pub(crate) struct Copies {
    hub: Client,
    queue: Queue<Dependency>,
    lingering: Lingering,
    watched: OnceLock<(Store, Index, Subscription)>,
}

impl Copies {
    pub(crate) fn new(hub: &Client, queue: Queue<Dependency>) -> Self {
        Self { hub: hub.clone(), queue, lingering: Arc::default(), watched: OnceLock::new() }
    }

    /// The Works of `parent`, or of an earlier binding of its name.
    pub(crate) async fn of(&self, parent: &ObjectKey) -> Vec<Arc<Object>> {
        let (store, by_parent, _) = self.watched.get_or_init(|| self.watch());
        store.synced().await;
        by_parent.get(&parent.to_string())
    }

    /// Like [`Copies::of`], and their next change queues `dependency`.
    async fn follow(&self, parent: &ObjectKey, dependency: &Dependency) -> Vec<Arc<Object>> {
        let id = &parent.to_string();
        self.lingering.lock().entry(id.into()).or_default().insert(dependency.clone());
        let works = self.of(parent).await;
        if works.is_empty() {
            self.lingering.lock().remove(id);
        }
        works
    }

    fn watch(&self) -> (Store, Index, Subscription) {
        let store = self.hub.watch(&Work::GVK, ListOptions::all());
        let by_parent = store.index_content(|work| parent_of(work).into_iter().collect());
        let (lingering, queue) = (self.lingering.clone(), self.queue.clone());
        let subscription = store.subscribe(move |change: &Change| {
            let parents = change.old().into_iter().chain([change.last()]).filter_map(|work| parent_of(work));
            let woken = parents.filter_map(|parent| lingering.lock().remove(&parent));
            woken.flatten().for_each(|dependency| queue.add(dependency, Priority::Normal));
        });
        (store, by_parent, subscription)
    }
}

fn parent_of(work: &Object) -> Option<String> {
    Some(ObjectKey::new(&work.annotation(keys::BINDING_NAMESPACE)?, &work.annotation(keys::BINDING_NAME)?).to_string())
}

impl Controller {
    /// The clusters in which `parent` still has a Work. If the parent `is_going`, a Work that is being deleted counts
    /// only while the guard may hold that deletion.
    pub(crate) async fn copies_of(
        &self,
        parent: &ObjectKey,
        is_going: bool,
        dependency: &Dependency,
    ) -> Result<BTreeSet<String>, Error> {
        let mut clusters = BTreeSet::new();
        for work in self.copies.follow(parent, dependency).await {
            if !is_going || !work.is_deleting() || self.may_be_held(&work).await? {
                clusters.extend(names::cluster_of(work.namespace()).map(str::to_owned));
            }
        }
        Ok(clusters)
    }

    /// Whether `work` is being deleted although its template exists, and nobody asked for that.
    pub(crate) async fn may_be_held(&self, work: &Arc<Object>) -> Result<bool, Error> {
        let template = template_of(&WorkView::outline(work)?);
        let Some(template) = template.filter(|_| work.annotation(keys::DELETION_REASON).is_none()) else {
            return Ok(false);
        };
        Ok(read_template(&self.cx.hub, &template).await?.is_some_and(|live| live.uid() == template.uid))
    }

    /// The clusters in which the copy of `parent` refers to `dependency`, or is not known not to.
    pub(crate) async fn still_used_in(
        &self,
        parent: &Binding,
        dependency: &Dependency,
        labels: Option<&StringMap>,
    ) -> Result<BTreeSet<String>, Error> {
        let mut clusters = BTreeSet::new();
        for work in self.copies.follow(&parent.metadata.key(), dependency).await {
            let Some(cluster) = names::cluster_of(work.namespace()) else { continue };
            let work: Work = work.decode()?;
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
