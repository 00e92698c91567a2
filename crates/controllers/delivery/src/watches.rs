//! The caches of managed objects on members: one per member and kind, for as long as a Work holds it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use flotilla_api::{Gvk, ObjectKey, keys};
use flotilla_informer::{Change, Client, ListOptions, Lookup, State, Store, Subscription};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

/// How long a watch must have been forbidden before its Works are told.
const REFUSAL_GRACE: Duration = Duration::from_secs(5);
/// The same for a watch that fails otherwise, or whose list does not end. Its objects are then read one by one.
const SYNC_GRACE: Duration = Duration::from_secs(15);

/// What a watch has to tell.
pub(crate) enum News<'a> {
    /// An object changed, after the first list.
    Change(&'a Change),
    /// This kind cannot be listed or watched, so changes to it go unheard from now on.
    Unwatched(&'a Gvk),
}

type Handler = dyn Fn(&str, News<'_>) + Send + Sync;

pub(crate) struct Watches {
    handler: Arc<Handler>,
    running: Mutex<HashMap<(String, Gvk), Weak<Watch>>>,
}

/// One kind on one member. Dropping the last handle ends the watch.
pub(crate) struct Watch {
    store: Store,
    started: Instant,
    _subscription: Subscription,
    _guard: AbortOnDropHandle<()>,
}

impl Watches {
    /// `handler` gets the member's name with each piece of news.
    pub(crate) fn new(handler: impl Fn(&str, News<'_>) + Send + Sync + 'static) -> Self {
        Self { handler: Arc::new(handler), running: Mutex::default() }
    }

    pub(crate) fn of(&self, member: &Client, gvk: &Gvk) -> Arc<Watch> {
        let key = (member.name().to_owned(), gvk.clone());
        let mut running = self.running.lock();
        if let Some(watch) = running.get(&key).and_then(Weak::upgrade) {
            return watch;
        }
        let store = member.watch(gvk, ListOptions::all().labelled(keys::MANAGED, "true"));
        let (handler, name) = (self.handler.clone(), key.0.clone());
        // Whoever asks for a watch reads the first list for itself.
        let subscription = store.subscribe(move |change| {
            if !change.is_initial() {
                handler(&name, News::Change(change));
            }
        });
        let guard = tokio::spawn(tell_of_failures(store.clone(), key.0.clone(), self.handler.clone()));
        let watch = Arc::new(Watch {
            store,
            started: Instant::now(),
            _subscription: subscription,
            _guard: AbortOnDropHandle::new(guard),
        });
        running.retain(|_, watch| watch.strong_count() > 0);
        running.insert(key, Arc::downgrade(&watch));
        watch
    }
}

impl Watch {
    /// What the member has, once the first list has ended or is overdue. A cache that may be stale knows nothing.
    pub(crate) async fn lookup(&self, key: &ObjectKey) -> Lookup {
        let _ = timeout_at(self.started + SYNC_GRACE, self.store.settled()).await;
        self.peek(key)
    }

    /// Like [`Watch::lookup`], without the wait.
    pub(crate) fn peek(&self, key: &ObjectKey) -> Lookup {
        if self.is_current() { self.store.get(key) } else { Lookup::Unknown }
    }

    /// Whether changes on the member are being heard of. If not, the caller has to come back by itself.
    pub(crate) fn is_current(&self) -> bool {
        matches!(self.store.state(), State::Synced)
    }
}

/// A watch can fail while the Cluster is Ready, and that shows nowhere else.
async fn tell_of_failures(store: Store, member: String, handler: Arc<Handler>) {
    let is_behind = |state: &State| matches!(state, State::Syncing | State::Failing(_));
    let mut states = store.states();
    while states.wait_for(is_behind).await.is_ok() {
        let is_forbidden = matches!(store.state(), State::Failing(error) if error.code() == Some(403));
        let grace = if is_forbidden { REFUSAL_GRACE } else { SYNC_GRACE };
        if timeout(grace, states.wait_for(|state| !is_behind(state))).await.is_err() {
            handler(&member, News::Unwatched(store.gvk()));
            store.synced().await;
        }
    }
}
