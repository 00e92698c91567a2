//! The shared cache of one kind on one server.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use flotilla_api::{Gvk, ObjectKey};
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use crate::{
    Change, Client, Error, Handler, Object, State, Subscription, Watcher,
    cache::{Cache, IndexFn},
    metrics::CacheMetrics,
    replay::Replay,
    subscription::Mailbox,
};

/// What a cache knows about one key.
#[derive(Clone, Debug)]
pub enum Lookup<T = Arc<Object>> {
    /// The last known state. It may be stale while the store's [`State`] is `Failing`.
    Found(T),
    /// The cache is current and does not hold it. Another kind's cache may be further on: confirm with
    /// [`Client::get`] before destroying anything.
    Absent,
    /// The cache cannot tell; [`Store::state`] says why.
    Unknown,
}

/// A cache cannot tell whether an object exists. A reconcile that fails with this is retried quietly.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a cache is not current")]
pub struct NotSynced;

impl<T> Lookup<T> {
    /// The object, if it was found.
    pub fn found(self) -> Option<T> {
        self.known().ok().flatten()
    }

    /// The object, or `None` if it is absent.
    pub fn known(self) -> Result<Option<T>, NotSynced> {
        match self {
            Self::Found(object) => Ok(Some(object)),
            Self::Absent => Ok(None),
            Self::Unknown => Err(NotSynced),
        }
    }

    /// Converts what was found.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Lookup<U> {
        self.known().map_or(Lookup::Unknown, |found| found.map(convert).map_or(Lookup::Absent, Lookup::Found))
    }
}

/// A handle on one kind's cache. Its list and watch stop when the last clone, index and subscription are dropped.
#[derive(Clone)]
pub struct Store {
    shared: Arc<SharedStore>,
    watcher: Arc<Watcher>,
}

/// A store that is not kept alive by being known.
pub(crate) struct WeakStore(Weak<SharedStore>, Weak<Watcher>);

impl WeakStore {
    pub(crate) fn upgrade(&self) -> Option<Store> {
        Some(Store { shared: self.0.upgrade()?, watcher: self.1.upgrade()? })
    }
}

struct SharedStore {
    gvk: Arc<Gvk>,
    cache: RwLock<Cache>,
    /// Posted to only while `cache` is locked, so that subscribers get changes in the order of the cache.
    mailboxes: Mutex<Vec<Weak<Mailbox>>>,
    state: watch::Sender<State>,
    metrics: CacheMetrics,
    /// The revision of the last complete list, and the newest one that a change has had since that list began.
    listed_at: AtomicU64,
    newest: Arc<AtomicU64>,
    /// It was filled while another process led.
    is_taken_over: AtomicBool,
    /// The objects that bulk reconciles are writing. The watch may tell of a write before its reply does.
    bulk_writes: Mutex<Vec<ObjectKey>>,
}

/// Until it is dropped, the changes of one object are [bulk](Change::is_bulk).
pub(crate) struct BulkWrite<'a>(&'a SharedStore, &'a ObjectKey);

impl Drop for BulkWrite<'_> {
    fn drop(&mut self) {
        self.0.bulk_writes.lock().retain(|key| key != self.1);
    }
}

impl Store {
    /// A store that `watch` fills. `role` labels its metrics.
    pub(crate) fn start(
        role: &'static str,
        gvk: &Gvk,
        newest: Arc<AtomicU64>,
        watch: impl FnOnce(Arc<dyn Handler>) -> Watcher,
    ) -> Self {
        let shared = Arc::new(SharedStore {
            gvk: Arc::new(gvk.clone()),
            cache: RwLock::default(),
            mailboxes: Mutex::default(),
            state: watch::Sender::new(State::Syncing),
            metrics: CacheMetrics::new(role, gvk),
            listed_at: AtomicU64::new(0),
            newest,
            is_taken_over: AtomicBool::new(false),
            bulk_writes: Mutex::default(),
        });
        Self { watcher: Arc::new(watch(shared.clone())), shared }
    }

    pub(crate) fn downgrade(&self) -> WeakStore {
        WeakStore(Arc::downgrade(&self.shared), Arc::downgrade(&self.watcher))
    }

    /// The kind that is cached.
    pub fn gvk(&self) -> &Gvk {
        &self.shared.gvk
    }

    /// What the cache knows about `key` right now.
    pub fn get(&self, key: &ObjectKey) -> Lookup {
        // The state is read first: `Synced` is published only after the objects are in.
        let (synced, served) = {
            let state = self.shared.state.borrow();
            (matches!(*state, State::Synced), !matches!(*state, State::NotServed))
        };
        match self.shared.cache.read().get(key) {
            Some(object) if served => Lookup::Found(object.clone()),
            None if synced => Lookup::Absent,
            _ => Lookup::Unknown,
        }
    }

    /// Like [`Store::get`], but a key that the first list has not reached yet waits for that list to end or fail.
    pub async fn lookup(&self, key: &ObjectKey) -> Lookup {
        if let found @ Lookup::Found(_) = self.get(key) {
            return found;
        }
        self.settled().await;
        self.get(key)
    }

    /// Reads one object from the server into this cache of the whole kind, ahead of a first list that is under way.
    /// After that list, this is [`Store::get`].
    ///
    /// `Unknown` if the cache cannot take the object now. A dry run's cache never can.
    pub async fn fetch(&self, client: &Client, key: &ObjectKey) -> Result<Lookup, Error> {
        if self.has_synced() {
            return Ok(self.get(key));
        }
        let epoch = self.epoch();
        if epoch.is_none() || client.connection().dry_run().is_some() {
            return Ok(Lookup::Unknown);
        }
        let Some(object) = client.get(self.gvk(), key).await? else { return Ok(Lookup::Absent) };
        self.shared.change(|cache| cache.written(object.clone(), epoch));
        let cached = self.get(key).found().filter(|cached| !cached.is_older_than(object.resource_version()));
        Ok(cached.map_or(Lookup::Unknown, Lookup::Found))
    }

    /// All cached objects, by namespace and name. Complete only once the store has synced.
    pub fn list(&self) -> Vec<Arc<Object>> {
        self.shared.cache.read().objects().cloned().collect()
    }

    /// The cached objects of one namespace, by name, without looking at any other.
    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<Object>> {
        self.shared.cache.read().in_namespace(namespace).cloned().collect()
    }

    /// Indexes each object by the values that `values_of` gives. The index is filled when it is first read, and then
    /// changes together with the cache.
    ///
    /// `values_of` runs under the cache's lock: it must be quick, and depend on the object alone.
    pub fn index(&self, values_of: impl Fn(&Object) -> Vec<String> + Send + Sync + 'static) -> Index {
        self.add_index(Box::new(values_of), true)
    }

    /// A cheaper [`Store::index`] for values that do not depend on `status`, `resourceVersion` or `generation`.
    pub fn index_content(&self, values_of: impl Fn(&Object) -> Vec<String> + Send + Sync + 'static) -> Index {
        self.add_index(Box::new(values_of), false)
    }

    fn add_index(&self, values_of: IndexFn, reads_status: bool) -> Index {
        let id = self.shared.cache.write().add_index(values_of, reads_status);
        Index { store: self.clone(), id }
    }

    /// Calls `handler` for each object that is cached already, and for each later change, our own writes included.
    /// A change waits only for the earlier state of its own object.
    pub fn subscribe(&self, handler: impl FnMut(&Change) + Send + 'static) -> Subscription {
        let mailbox = Arc::new(Mailbox::default());
        let mut cache = self.shared.cache.write();
        let replay = Replay::new(cache.snapshot(), self.shared.is_taken_over.load(Relaxed));
        self.shared.mailboxes.lock().push(Arc::downgrade(&mailbox));
        let store = self.clone();
        Subscription::start(move || store.has_synced(), replay, mailbox, handler)
    }

    /// How the list and watch are doing.
    pub fn state(&self) -> State {
        self.shared.state.borrow().clone()
    }

    /// Follows [`Store::state`].
    pub fn states(&self) -> watch::Receiver<State> {
        self.shared.state.subscribe()
    }

    /// Whether a list has ever completed.
    pub fn has_synced(&self) -> bool {
        self.shared.cache.read().listed_once()
    }

    /// Waits until the cache is current, however long that takes.
    pub async fn synced(&self) {
        // The sender lives as long as `self`, so waiting cannot fail.
        let _ = self.states().wait_for(|state| matches!(state, State::Synced)).await;
    }

    /// Waits until the first attempt to list has ended, well or not.
    pub async fn settled(&self) -> State {
        let _ = self.states().wait_for(|state| !matches!(state, State::Syncing)).await;
        self.state()
    }

    pub(crate) fn has_reached(&self, revision: u64) -> bool {
        self.shared.listed_at.load(Relaxed).max(self.shared.cache.read().watched()) >= revision
    }

    pub(crate) fn mark_taken_over(&self) {
        self.shared.is_taken_over.store(true, Relaxed);
    }

    pub(crate) fn handler(&self) -> &dyn Handler {
        &*self.shared
    }

    pub(crate) fn epoch(&self) -> Option<u64> {
        self.shared.cache.read().epoch()
    }

    pub(crate) fn bulk_write<'a>(&'a self, key: &'a ObjectKey) -> BulkWrite<'a> {
        self.shared.bulk_writes.lock().push(key.clone());
        BulkWrite(&self.shared, key)
    }

    pub(crate) fn written(&self, object: Arc<Object>, epoch: Option<u64>) {
        let author = crate::reconcile::current().map(|reconcile| reconcile.author);
        self.shared.change(|cache| cache.written(object, epoch).map(|change| change.by(author)));
    }
}

impl SharedStore {
    fn change<C: IntoIterator<Item = Change>>(&self, edit: impl FnOnce(&mut Cache) -> C) {
        let mut cache = self.cache.write();
        let before = cache.size();
        let changes = edit(&mut cache);
        self.metrics.resized(before, cache.size());
        let mut mailboxes = self.mailboxes.lock();
        for change in changes {
            let is_bulk = self.bulk_writes.lock().contains(change.key());
            let change = change.in_bulk(is_bulk);
            self.newest.fetch_max(change.last().revision().unwrap_or(0), Relaxed);
            mailboxes.retain(|mailbox| mailbox.upgrade().map(|mailbox| mailbox.post(change.clone())).is_some());
        }
    }

    fn parse(&self, json: &str) -> Option<Arc<Object>> {
        let report = |error: &_| {
            self.metrics.undecodable();
            tracing::warn!(kind = %self.gvk, %error, "skipping an object");
        };
        Object::parse(&self.gvk, json).inspect_err(report).ok().map(Arc::new)
    }
}

impl Handler for SharedStore {
    fn list_started(&self) {
        self.cache.write().start_list();
        // The server may have been restored.
        self.newest.store(0, Relaxed);
    }

    fn listed_at(&self, revision: u64) {
        self.listed_at.store(revision, Relaxed);
    }

    fn applied(&self, json: &str) {
        if let Some(object) = self.parse(json) {
            self.change(|cache| cache.observe(object));
        }
    }

    fn list_finished(&self) {
        self.change(Cache::finish_list);
        self.mailboxes.lock().iter().filter_map(Weak::upgrade).for_each(|mailbox| mailbox.wake());
    }

    fn deleted(&self, json: &str) {
        if let Some(last) = self.parse(json) {
            self.change(|cache| cache.observe_deletion(last));
        }
    }

    fn state_changed(&self, state: State) {
        self.state.send_replace(state);
    }

    fn is_busy(&self) -> bool {
        self.mailboxes.lock().iter().filter_map(Weak::upgrade).any(|mailbox| mailbox.is_busy())
    }
}

impl Drop for SharedStore {
    fn drop(&mut self) {
        self.metrics.resized(self.cache.get_mut().size(), (0, 0));
    }
}

/// Finds a store's objects by a value derived from them.
pub struct Index {
    store: Store,
    id: u64,
}

impl Index {
    /// The objects that are indexed by `value`, by namespace and name.
    pub fn get(&self, value: &str) -> Vec<Arc<Object>> {
        self.store.shared.cache.read().indexed(self.id, value).cloned().collect()
    }

    /// The first of [`Index::get`], however many there are.
    pub fn first(&self, value: &str) -> Option<Arc<Object>> {
        self.store.shared.cache.read().indexed(self.id, value).next().cloned()
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.store.shared.cache.write().remove_index(self.id);
    }
}
