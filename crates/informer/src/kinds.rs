//! Watches whichever kinds are needed at the moment.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use flotilla_api::Gvk;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::{Change, Client, ListOptions, Store, Subscription};

/// How long a kind stays watched after its last need, so that replacing a policy costs no relist.
const LINGER: Duration = Duration::from_secs(5);

/// Stores of many kinds on one server, all with one handler. Each is watched while its count of needs is above 0.
#[derive(Clone)]
pub struct Kinds(Arc<Inner>);

type SharedHandler = Arc<dyn Fn(&Change) + Send + Sync>;

struct Inner {
    client: Client,
    options: ListOptions,
    handler: OnceLock<SharedHandler>,
    watched: Mutex<HashMap<Gvk, Watched>>,
}

struct Watched {
    store: Store,
    needs: usize,
    expiry: Option<AbortOnDropHandle<()>>,
    subscription: Option<Subscription>,
}

/// One need for a kind, which ends when this is dropped.
pub struct KindWatch {
    /// The kind's cache.
    pub store: Store,
    kinds: Kinds,
}

impl Drop for KindWatch {
    fn drop(&mut self) {
        self.kinds.release(self.store.gvk());
    }
}

impl Kinds {
    /// An empty set.
    pub fn new(client: &Client, options: ListOptions) -> Self {
        Self(Arc::new(Inner { client: client.clone(), options, handler: OnceLock::new(), watched: Mutex::default() }))
    }

    /// Gives `handler` the changes of every kind, as [`Store::subscribe`] does. Only the first handler counts.
    pub fn set_handler(&self, handler: impl Fn(&Change) + Send + Sync + 'static) {
        let mut watched = self.0.watched.lock();
        if self.0.handler.set(Arc::new(handler)).is_ok() {
            watched.values_mut().for_each(|kind| kind.subscription = self.subscribe(&kind.store));
        }
    }

    fn subscribe(&self, store: &Store) -> Option<Subscription> {
        let handler = self.0.handler.get()?.clone();
        Some(store.subscribe(move |change| handler(change)))
    }

    /// Counts one more need for `gvk`, starting its watch if that is the first.
    pub fn acquire(&self, gvk: &Gvk) -> Store {
        let mut watched = self.0.watched.lock();
        let kind = watched.entry(gvk.clone()).or_insert_with(|| {
            let store = self.0.client.watch(gvk, self.0.options.clone());
            Watched { subscription: self.subscribe(&store), store, needs: 0, expiry: None }
        });
        kind.needs += 1;
        kind.expiry = None;
        kind.store.clone()
    }

    /// Undoes one [`Kinds::acquire`]. The handler hears no more of the kind a few seconds after the last.
    pub fn release(&self, gvk: &Gvk) {
        let mut watched = self.0.watched.lock();
        let Some(kind) = watched.get_mut(gvk) else { return };
        kind.needs = kind.needs.saturating_sub(1);
        if kind.needs > 0 {
            return;
        }
        let (inner, gvk) = (Arc::downgrade(&self.0), gvk.clone());
        kind.expiry = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(LINGER).await;
            if let Some(inner) = inner.upgrade() {
                inner.watched.lock().retain(|watched, kind| *watched != gvk || kind.needs > 0);
            }
        })));
    }

    /// Like [`Kinds::acquire`], with the release left to the result.
    pub fn hold(&self, gvk: &Gvk) -> KindWatch {
        KindWatch { store: self.acquire(gvk), kinds: self.clone() }
    }

    /// Moves the needs of one changed object from the kinds that it named to those that it names now.
    pub fn follow<I: IntoIterator<Item = Gvk>>(&self, change: &Change, kinds_of: impl Fn(&crate::Object) -> I) {
        for gvk in change.new().into_iter().flat_map(|new| kinds_of(new)) {
            self.acquire(&gvk);
        }
        for gvk in change.old().into_iter().flat_map(|old| kinds_of(old)) {
            self.release(&gvk);
        }
    }

    /// The store of `gvk`, if it is being watched.
    pub fn store(&self, gvk: &Gvk) -> Option<Store> {
        self.0.watched.lock().get(gvk).map(|kind| kind.store.clone())
    }

    /// The stores of all watched kinds.
    pub fn stores(&self) -> Vec<Store> {
        self.0.watched.lock().values().map(|kind| kind.store.clone()).collect()
    }
}
