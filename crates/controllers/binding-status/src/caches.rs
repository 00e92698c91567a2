//! The caches that status is summed from, and which of their changes wake which binding.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, ObjectReference},
    cluster::{self, Cluster},
    conditions, keys, names,
    work::Work,
};
use flotilla_informer::{Change, Client, Index, Kinds, ListOptions, Lookup, Object, Store, Subscription};
use flotilla_runtime::{Priority, Queue};
use serde::Deserialize;

use crate::memory::Memories;

/// Changes of one binding within this time of the first share one write.
const DEBOUNCE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) struct Caches {
    namespaced: Bindings,
    cluster_scoped: Bindings,
    works: Store,
    works_by_binding_id: Index,
    clusters: Store,
}

#[derive(Clone)]
struct Bindings {
    store: Store,
    by_template: Index,
}

impl Caches {
    pub(crate) fn new(hub: &Client) -> Self {
        let bindings = |gvk| {
            let store = hub.watch(&gvk, ListOptions::all());
            let by_template = store.index_content(|binding| {
                let template = template_of(binding);
                template.iter().map(|template| template_id(&template.gvk(), &template.key())).collect()
            });
            Bindings { store, by_template }
        };
        let works = hub.watch(&Work::GVK, ListOptions::all());
        let ids = |work: &Object| [keys::BINDING_ID, keys::CLUSTER_BINDING_ID].map(|key| work.label(key));
        Self {
            namespaced: bindings(Binding::GVK),
            cluster_scoped: bindings(Binding::CLUSTER_GVK),
            works_by_binding_id: works.index_content(move |work| ids(work).into_iter().flatten().collect()),
            works,
            clusters: hub.watch(&Cluster::GVK, ListOptions::all()),
        }
    }

    /// Waits for the first lists. Before that, a Work or Cluster that is not listed yet would look absent.
    pub(crate) async fn synced(&self) {
        for store in [&self.namespaced.store, &self.cluster_scoped.store, &self.works, &self.clusters] {
            store.synced().await;
        }
    }

    pub(crate) fn binding(&self, key: &ObjectKey) -> Lookup {
        self.bindings(key.namespace()).store.get(key)
    }

    pub(crate) fn all_bindings(&self) -> impl Iterator<Item = Arc<Object>> {
        self.namespaced.store.list().into_iter().chain(self.cluster_scoped.store.list())
    }

    pub(crate) fn works_of(&self, binding: &Object) -> Vec<Arc<Object>> {
        let id = binding.label(keys::binding_id(binding.namespace()));
        let mut works = id.map(|id| self.works_by_binding_id.get(&id)).unwrap_or_default();
        // A binding in another namespace may have copied the id.
        works.retain(|work| work.annotation(keys::BINDING_NAMESPACE).is_none_or(|own| own == binding.namespace()));
        works
    }

    /// Whether the member answers; `None` while the hub cannot say.
    pub(crate) fn is_reachable(&self, cluster: &str) -> Option<bool> {
        match self.clusters.get(&ObjectKey::global(cluster)) {
            Lookup::Found(cluster) => Some(is_reachable(&cluster)),
            Lookup::Absent => Some(false),
            Lookup::Unknown => None,
        }
    }

    /// Wakes bindings when they, their Works or their clusters change, until the result is dropped.
    pub(crate) fn subscribe(&self, queue: &Queue<ObjectKey>, memories: &Memories) -> [Subscription; 4] {
        let on_binding = |bindings: &Bindings| {
            let (queue, memories) = (queue.clone(), memories.clone());
            bindings.store.subscribe(move |change| wake(change.key(), change, &memories, &queue))
        };
        let (for_works, for_clusters, works) = (queue.clone(), queue.clone(), self.works.clone());
        [
            on_binding(&self.namespaced),
            on_binding(&self.cluster_scoped),
            self.works.subscribe(move |change| on_work(change, &for_works)),
            self.clusters.subscribe(move |change| on_cluster(change, &works, &for_clusters)),
        ]
    }

    /// A set of template kinds, at first empty, whose objects wake their bindings.
    pub(crate) fn templates(&self, hub: &Client, queue: &Queue<ObjectKey>, memories: &Memories) -> Kinds {
        let (caches, queue, memories) = (self.clone(), queue.clone(), memories.clone());
        let kinds = Kinds::new(hub, ListOptions::all());
        kinds.set_handler(move |change| {
            let index = &caches.bindings(change.key().namespace()).by_template;
            for binding in index.get(&template_id(change.gvk(), change.key())) {
                wake(binding.key(), change, &memories, &queue);
            }
        });
        kinds
    }

    fn bindings(&self, namespace: &str) -> &Bindings {
        if namespace.is_empty() { &self.cluster_scoped } else { &self.namespaced }
    }
}

/// The template that a binding names, read without the rest of its spec.
pub(crate) fn template_of(binding: &Object) -> Option<ObjectReference> {
    #[derive(Deserialize)]
    struct Spec {
        resource: ObjectReference,
    }
    binding.spec::<Spec>().ok().map(|spec| spec.resource)
}

fn template_id(gvk: &Gvk, key: &ObjectKey) -> String {
    format!("{gvk} {key}")
}

/// A cluster that has never been probed is not held against its Works.
fn is_reachable(cluster: &Object) -> bool {
    let ready =
        |cluster: Arc<Cluster>| conditions::find(&cluster.status.conditions, cluster::READY).map(|c| c.is_true());
    cluster.memo::<Cluster>().ok().and_then(ready).unwrap_or(true)
}

/// For a change of the binding itself or of its template.
fn wake(binding: &ObjectKey, change: &Change, memories: &Memories, queue: &Queue<ObjectKey>) {
    if !memories.lock().get(binding).is_some_and(|memory| memory.is_echo(change)) {
        // Most updates are steps of a first delivery, so news from members goes first.
        queue.add_after(binding.clone(), Priority::of(change).min(Priority::Normal), DEBOUNCE);
    }
}

fn on_work(change: &Change, queue: &Queue<ObjectKey>) {
    if change.is_initial() {
        return;
    }
    // First reports come in bulk with new objects. A later report corrects what the binding says, so it goes first.
    let is_first_report =
        change.last().generation() <= 1 && change.old().is_none_or(|old| old.status_json().is_empty());
    let priority = if is_first_report { Priority::Normal } else { Priority::Urgent };
    let owner = binding_of(change.last());
    let former_owner = change.old().and_then(|old| binding_of(old)).filter(|former| Some(former) != owner.as_ref());
    for binding in owner.into_iter().chain(former_owner) {
        queue.add_after(binding, priority, DEBOUNCE);
    }
}

fn on_cluster(change: &Change, works: &Store, queue: &Queue<ObjectKey>) {
    if change.is_initial() || !change.differs(is_reachable) {
        return;
    }
    let works = works.in_namespace(&names::execution_namespace(change.key().name()));
    for binding in works.iter().filter_map(|work| binding_of(work)) {
        queue.add_after(binding, Priority::Urgent, DEBOUNCE);
    }
}

fn binding_of(work: &Object) -> Option<ObjectKey> {
    match work.annotation(keys::BINDING_NAME) {
        Some(name) => Some(ObjectKey::new(&work.annotation(keys::BINDING_NAMESPACE)?, &name)),
        None => Some(ObjectKey::global(&work.annotation(keys::CLUSTER_BINDING_NAME)?)),
    }
}
