//! The caches of managed objects on members: one per member and kind, for as long as a Work holds it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use flotilla_api::{Gvk, ObjectKey, keys};
use flotilla_informer::{Change, Client, ListOptions, Lookup, State, Store, Subscription};
use flotilla_runtime::{Event, Priority, Source};
use parking_lot::{Mutex, RwLock};
use tokio::time::{Instant, timeout, timeout_at};

/// How long a watch must have been forbidden before its Works are told.
const REFUSAL_GRACE: Duration = Duration::from_secs(5);
/// The same for a watch that fails otherwise, or whose list does not end. Its objects are then read one by one.
const SYNC_GRACE: Duration = Duration::from_secs(15);

/// What the caches have to tell. Each case starts with the cluster's name.
pub(crate) enum MemberEvent {
    /// An object changed, after the first list.
    Changed(Arc<str>, Change),
    /// This kind cannot be listed or watched, so its changes are not reported from now on.
    Unwatched(Arc<str>, Gvk),
}

/// The caches of all members. As a [`Source`], it tells of those that are started after the call.
#[derive(Clone, Default)]
pub(crate) struct MemberCaches(Arc<Shared>);

type Handler = Box<dyn Fn(&MemberEvent) + Send + Sync>;

#[derive(Default)]
struct Shared {
    handlers: RwLock<Vec<Handler>>,
    running: Mutex<HashMap<(String, Gvk), Weak<MemberCache>>>,
}

/// One kind on one member. Dropping the last handle ends the watch.
pub(crate) struct MemberCache {
    store: Store,
    started: Instant,
    _subscriptions: [Subscription; 2],
}

impl Event for MemberEvent {
    fn priority(&self) -> Priority {
        if let Self::Changed(_, change) = self { Priority::of(change) } else { Priority::Background }
    }
}

impl Source for MemberCaches {
    type Event = MemberEvent;

    fn on_event(&self, handler: impl Fn(&MemberEvent) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        self.0.handlers.write().push(Box::new(handler));
        Vec::new()
    }
}

impl MemberCaches {
    pub(crate) fn of(&self, member: &Client, gvk: &Gvk) -> Arc<MemberCache> {
        let key = (member.name().to_owned(), gvk.clone());
        let mut running = self.0.running.lock();
        if let Some(cache) = running.get(&key).and_then(Weak::upgrade) {
            return cache;
        }
        let store = watch_managed(member, gvk);
        // The handlers' queues own the caches, so a cache must not own the handlers.
        let (shared, name) = (Arc::downgrade(&self.0), Arc::<str>::from(member.name()));
        let tell = move |event: MemberEvent| {
            if let Some(shared) = shared.upgrade() {
                shared.handlers.read().iter().for_each(|handler| handler(&event));
            }
        };
        let failures = Subscription::spawn(report_failures(store.clone(), name.clone(), tell.clone()));
        // Whoever asks for a cache reads the first list for itself.
        let changes = store.subscribe(move |change| {
            if !change.is_initial() {
                tell(MemberEvent::Changed(name.clone(), change.clone()));
            }
        });
        let cache = Arc::new(MemberCache { store, started: Instant::now(), _subscriptions: [changes, failures] });
        running.retain(|_, cache| cache.strong_count() > 0);
        running.insert(key, Arc::downgrade(&cache));
        cache
    }
}

pub(crate) fn watch_managed(member: &Client, gvk: &Gvk) -> Store {
    member.watch(gvk, ListOptions::all().labelled(keys::MANAGED, "true"))
}

impl MemberCache {
    pub(crate) fn gvk(&self) -> &Gvk {
        self.store.gvk()
    }

    /// What the member has, once the first list has ended or is overdue. A cache that may be stale knows nothing.
    pub(crate) async fn lookup(&self, key: &ObjectKey) -> Lookup {
        let _ = timeout_at(self.started + SYNC_GRACE, self.store.settled()).await;
        self.peek(key)
    }

    /// Like [`MemberCache::lookup`], without the wait.
    pub(crate) fn peek(&self, key: &ObjectKey) -> Lookup {
        if self.is_current() { self.store.get(key) } else { Lookup::Unknown }
    }

    /// Whether changes on the member are reported. If not, the caller has to come back by itself.
    pub(crate) fn is_current(&self) -> bool {
        matches!(self.store.state(), State::Synced)
    }
}

/// A watch can fail while the Cluster is Ready, and that shows nowhere else.
async fn report_failures(store: Store, member: Arc<str>, tell: impl Fn(MemberEvent)) {
    let is_behind = |state: &State| matches!(state, State::Syncing | State::Failing(_));
    let mut states = store.states();
    while states.wait_for(is_behind).await.is_ok() {
        let is_forbidden = matches!(store.state(), State::Failing(error) if error.is_forbidden());
        let grace = if is_forbidden { REFUSAL_GRACE } else { SYNC_GRACE };
        if timeout(grace, states.wait_for(|state| !is_behind(state))).await.is_err() {
            tell(MemberEvent::Unwatched(member.clone(), store.gvk().clone()));
            store.synced().await;
        }
    }
}
