//! The watches on members, which last for as long as a key holds them, and what wakes the keys.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use flotilla_api::{
    ObjectKey,
    cluster::Cluster,
    services::{ENDPOINT_SLICE, SERVICE_NAME, ServiceExport},
    work::Work,
};
use flotilla_hub::{Cached, Change};
use flotilla_informer::{self as informer, Client, ListOptions, Store, Subscription};
use flotilla_runtime::{Enqueue, PerKey, Priority, Queue};
use parking_lot::Mutex;

use super::MemberService;
use crate::works::{Purpose, Role, ServiceWorks, exports_in};

/// Changes of a Service's endpoints within this time become one write.
pub(super) const DEBOUNCE: Duration = Duration::from_millis(100);

pub(super) struct MemberWatch {
    pub(super) store: Store,
    _subscription: Subscription,
}

/// The watches that one key needs.
#[derive(Default)]
pub(super) struct Held {
    pub(super) exports: Option<Arc<MemberWatch>>,
    pub(super) slices: Option<Arc<MemberWatch>>,
}

/// A Cluster's UID, with the namespace of a watch of slices or without one for the watch of ServiceExports.
type Scope = (String, Option<String>);

pub(super) struct MemberWatches {
    pub(super) held: PerKey<MemberService, Held>,
    queue: Queue<MemberService>,
    running: Mutex<HashMap<Scope, Weak<MemberWatch>>>,
}

impl MemberWatches {
    pub(super) fn new(queue: &Queue<MemberService>) -> Self {
        Self { held: queue.state(), queue: queue.clone(), running: Mutex::default() }
    }

    pub(super) fn has_exports(&self, cluster: &Cached<Cluster>) -> bool {
        self.running.lock().get(&(cluster.uid().to_owned(), None)).is_some_and(|watch| watch.strong_count() > 0)
    }

    /// All ServiceExports of the member. Each of them is queued, and then holds this watch too.
    pub(super) fn exports(&self, cluster: &Cached<Cluster>, member: &Client) -> Arc<MemberWatch> {
        let (queue, name) = (self.queue.clone(), cluster.name().to_owned());
        let store = || member.watch(&ServiceExport::GVK, ListOptions::all());
        self.shared((cluster.uid().to_owned(), None), store, move |change| {
            if change.differs(|_| ()) {
                queue.add(MemberService { cluster: name.clone(), service: change.key().clone() }, Priority::of(change));
            }
        })
    }

    /// The member's slices in one namespace. Whoever asks reads the first list for itself.
    pub(super) fn slices(&self, cluster: &Cached<Cluster>, member: &Client, namespace: &str) -> Arc<MemberWatch> {
        let (queue, held, name) = (self.queue.clone(), self.held.clone(), cluster.name().to_owned());
        let store = || member.watch(&ENDPOINT_SLICE, ListOptions::all().in_namespace(namespace));
        self.shared((cluster.uid().to_owned(), Some(namespace.to_owned())), store, move |change| {
            for service in change.states().filter(|_| !change.is_initial()).filter_map(|it| it.label(SERVICE_NAME)) {
                let service = ObjectKey::new(change.key().namespace(), &service);
                let key = MemberService { cluster: name.clone(), service };
                let is_collected = held.lock().contains_key(&key);
                if is_collected {
                    queue.add_after(key, Priority::Urgent, DEBOUNCE);
                }
            }
        })
    }

    fn shared(
        &self,
        scope: Scope,
        store: impl FnOnce() -> Store,
        handler: impl FnMut(&informer::Change) + Send + 'static,
    ) -> Arc<MemberWatch> {
        let mut running = self.running.lock();
        if let Some(watch) = running.get(&scope).and_then(Weak::upgrade) {
            return watch;
        }
        let store = store();
        let watch = Arc::new(MemberWatch { _subscription: store.subscribe(handler), store });
        running.retain(|_, watch| watch.strong_count() > 0);
        running.insert(scope, Arc::downgrade(&watch));
        watch
    }
}

/// The keys that a Work asks to collect, or has collected.
pub(super) fn concerned(purpose: Purpose, work: &Cached<Work>) -> Vec<MemberService> {
    let Some(cluster) = work.cluster() else { return Vec::new() };
    let mut services = if purpose == Purpose::Export { exports_in(work) } else { Vec::new() };
    services.extend(purpose.service_of(work).filter(|_| Role::of(work) != Some(Role::Dispatched)));
    services.into_iter().map(|service| MemberService { cluster: cluster.to_owned(), service }).collect()
}

pub(super) fn cluster_changed(
    purpose: Purpose,
    works: &ServiceWorks,
    watches: &MemberWatches,
    change: &Change<Cluster>,
    queue: Enqueue<'_, MemberService>,
) {
    let access = |cluster: &Cached<Cluster>| cluster.shared().ok().map(|it| (it.is_ready(), it.spec.sync_mode));
    if !change.is_initial() && change.differs(access) {
        let name = change.key().name();
        let holding = Vec::from_iter(watches.held.lock().keys().filter(|key| key.cluster == name).cloned());
        queue.add_all(holding);
        queue.add_all(works.store.in_cluster(name).iter().flat_map(|work| concerned(purpose, work)));
    }
}
