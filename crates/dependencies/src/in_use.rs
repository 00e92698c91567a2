//! Where a parent may still be using something that its template no longer refers to.
//!
//! A member runs an older copy while dispatching is suspended, during a graceful eviction, while an override fails and
//! while it cannot be reached. The parent's Work there tells all of these.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use flotilla_api::{StringMap, binding::Binding, keys, names, work::Work};
use flotilla_informer::{Change, Index, Object, Scope, Server, Store, Subscription};
use flotilla_runtime::{Priority, Queue};
use parking_lot::Mutex;

use crate::{
    controller::{Controller, Error},
    dependency::Dependency,
};

/// By the permanent id of a parent: the dependencies to look at again when one of its Works changes.
type Lingering = Arc<Mutex<HashMap<String, HashSet<Dependency>>>>;

/// The parents' Works. They are neither watched nor indexed until a parent drops a reference.
pub(crate) struct Copies {
    hub: Server,
    queue: Queue<Dependency>,
    lingering: Lingering,
    watched: OnceLock<(Store, Index, Subscription)>,
}

impl Copies {
    pub(crate) fn new(hub: &Server, queue: Queue<Dependency>) -> Self {
        Self { hub: hub.clone(), queue, lingering: Arc::default(), watched: OnceLock::new() }
    }

    /// The Works of the parent with this id. Their next change queues `dependency`.
    async fn of(&self, id: &str, dependency: &Dependency) -> Vec<Arc<Object>> {
        let (store, by_parent, _) = self.watched.get_or_init(|| self.watch());
        store.synced().await;
        self.lingering.lock().entry(id.into()).or_default().insert(dependency.clone());
        let works = by_parent.get(id);
        if works.is_empty() {
            self.lingering.lock().remove(id);
        }
        works
    }

    fn watch(&self) -> (Store, Index, Subscription) {
        let store = self.hub.watch(&Work::GVK, Scope::all());
        let by_parent = store.index_content(|work| work.label(keys::BINDING_ID).into_iter().collect());
        let (lingering, queue) = (self.lingering.clone(), self.queue.clone());
        let subscription = store.subscribe(move |change: &Change| {
            let woken = change.last().label(keys::BINDING_ID).and_then(|id| lingering.lock().remove(&id));
            woken.into_iter().flatten().for_each(|dependency| queue.add(dependency, Priority::Normal));
        });
        (store, by_parent, subscription)
    }
}

impl Controller {
    /// The clusters in which the copy of `parent` refers to `dependency`, or is not known not to.
    pub(crate) async fn still_used_in(
        &self,
        parent: &Binding,
        dependency: &Dependency,
        labels: Option<&StringMap>,
    ) -> Result<BTreeSet<String>, Error> {
        let mut clusters = BTreeSet::new();
        for work in self.copies.of(parent.metadata.label(keys::BINDING_ID).unwrap_or(""), dependency).await {
            let Some(cluster) = names::cluster_of(work.namespace()) else { continue };
            if work.is_deleting() && !parent.spec.expected_clusters().contains(cluster) {
                continue;
            }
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
