//! The cache of one of the control plane's kinds. A namespaced kind and its cluster-scoped twin are one store.

use std::{
    marker::PhantomData,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use flotilla_api::{Kind, ObjectKey};
use flotilla_informer::{self as informer, Client, ListOptions, Lookup, Object, Subscription};
use flotilla_runtime::{Context, Source};

use crate::{Cached, Change};

/// A handle on the shared cache of `K`. The empty namespace of a key picks the cluster-scoped twin.
#[derive(Clone)]
pub struct Store<K>(Arc<[informer::Store]>, PhantomData<fn() -> K>);

impl<K: Kind> Store<K> {
    /// Starts the watch, unless another controller has.
    pub fn watch(hub: &Client) -> Self {
        Self(K::GVKS.iter().map(|gvk| hub.watch(gvk, ListOptions::all())).collect(), PhantomData)
    }

    /// What the cache knows about `key` right now.
    pub fn get(&self, key: &ObjectKey) -> Lookup<Cached<K>> {
        self.twin(key.namespace()).map_or(Lookup::Unknown, |store| store.get(key).map(Cached::from))
    }

    /// See [`informer::Store::fetch`].
    pub async fn fetch(&self, hub: &Client, key: &ObjectKey) -> Result<Lookup<Cached<K>>, informer::Error> {
        let Some(store) = self.twin(key.namespace()) else { return Ok(Lookup::Unknown) };
        Ok(store.fetch(hub, key).await?.map(Cached::from))
    }

    /// All cached objects.
    pub fn list(&self) -> Vec<Cached<K>> {
        self.0.iter().flat_map(informer::Store::list).map(Cached::from).collect()
    }

    /// The cached objects of one namespace, or with the empty one those that are cluster-scoped.
    pub fn in_namespace(&self, namespace: &str) -> Vec<Cached<K>> {
        self.twin(namespace).into_iter().flat_map(|store| store.in_namespace(namespace)).map(Cached::from).collect()
    }

    /// Files each object under the values that `values_of` gives. They must not depend on the object's status.
    pub fn index(&self, values_of: impl Fn(&Object) -> Vec<String> + Clone + Send + Sync + 'static) -> Index<K> {
        Index(self.0.iter().map(|store| store.index_content(values_of.clone())).collect(), PhantomData)
    }

    /// Like [`Store::index`], for values that depend on the status too. That costs more.
    pub fn index_with_status(
        &self,
        values_of: impl Fn(&Object) -> Vec<String> + Clone + Send + Sync + 'static,
    ) -> Index<K> {
        Index(self.0.iter().map(|store| store.index(values_of.clone())).collect(), PhantomData)
    }

    /// Waits until the cache is current, however long that takes.
    pub async fn synced(&self) {
        for store in self.0.iter() {
            store.synced().await;
        }
    }

    /// Waits until the first attempt to list has ended, well or not.
    pub async fn settled(&self) {
        for store in self.0.iter() {
            store.settled().await;
        }
    }

    /// Whether the cache is current: it has been listed, and its watch is not failing.
    pub fn is_current(&self) -> bool {
        self.0.iter().all(|store| matches!(store.state(), informer::State::Synced))
    }

    /// Whether a list has ever completed.
    pub fn has_synced(&self) -> bool {
        self.0.iter().all(informer::Store::has_synced)
    }

    /// Whether a list has ever completed, or the hub is known not to serve the kind.
    pub fn is_known(&self) -> bool {
        self.0.iter().all(|store| store.has_synced() || matches!(store.state(), informer::State::NotServed))
    }

    fn twin(&self, namespace: &str) -> Option<&informer::Store> {
        if namespace.is_empty() { self.0.last() } else { self.0.first() }
    }
}

impl<K: Kind> Source for Store<K> {
    type Event = Change<K>;

    fn on_event(&self, handler: impl Fn(&Change<K>) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        let typed = move |change: &informer::Change| handler(&Change::of(change));
        self.0.iter().map(|store| store.subscribe(typed.clone())).collect()
    }
}

/// Finds a store's objects by a value derived from them.
#[derive(Clone)]
pub struct Index<K>(Arc<[informer::Index]>, PhantomData<fn() -> K>);

impl<K> Index<K> {
    /// The objects that are filed under `value`.
    pub fn get(&self, value: &str) -> Vec<Cached<K>> {
        self.0.iter().flat_map(|index| index.get(value)).map(Cached::from).collect()
    }

    /// Keeps the index filled from now on, as its first reading does.
    pub(crate) fn fill(&self) {
        self.get("");
    }
}

/// A store with the one index that all controllers share, which is built when it is first asked.
#[derive(Clone)]
pub struct IndexedStore<K> {
    store: Store<K>,
    pub(crate) shared: Arc<OnceLock<Index<K>>>,
}

impl<K: Kind + Clone> IndexedStore<K> {
    /// The objects of the context's hub.
    pub fn of(cx: &Context) -> Self {
        cx.shared(|| Self { store: Store::watch(&cx.hub), shared: Arc::default() })
    }
}

impl<K> Deref for IndexedStore<K> {
    type Target = Store<K>;

    fn deref(&self) -> &Store<K> {
        &self.store
    }
}
