//! What the queues and the listener share, and what wakes the queues.

use std::{collections::HashMap, sync::Arc, time::Instant};

use flotilla_api::{ObjectKey, cluster::Cluster, keys, names};
use flotilla_edge::{Body, Link, PublishError};
use flotilla_informer::{Change, Object, Store, Subscription};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Context, Priority, Queue};
use flotilla_work::Guard;
use parking_lot::Mutex;

use crate::{exchange::Exchange, peer::Peer};

/// A worker mostly waits for the broker or the hub. The hub's rate limit bounds the writes.
const WORKERS: usize = 32;

pub(crate) struct Source {
    pub(crate) cx: Context,
    pub(crate) interpreter: Arc<Interpreter>,
    pub(crate) works: Store,
    pub(crate) clusters: Store,
    pub(crate) work_queue: Queue<ObjectKey>,
    pub(crate) cluster_queue: Queue<ObjectKey>,
    pub(crate) guard: Arc<Guard>,
    link: Link,
    peers: Mutex<HashMap<String, Peer>>,
}

/// An edge member.
pub(crate) struct Member {
    pub(crate) object: Arc<Object>,
    pub(crate) cluster: Arc<Cluster>,
}

impl Member {
    fn of(object: &Arc<Object>) -> Option<Self> {
        object.label(keys::EDGE)?;
        let cluster = object.memo::<Cluster>().ok().filter(|cluster| cluster.is_edge())?;
        Some(Self { object: object.clone(), cluster })
    }

    pub(crate) fn name(&self) -> &str {
        self.object.name()
    }

    /// Whether its agent may be sent works and deletions.
    pub(crate) fn is_admitted(&self) -> bool {
        crate::clusters::is_admitted(&self.cluster.status)
    }
}

impl Source {
    pub(crate) fn new(
        cx: Context,
        interpreter: Arc<Interpreter>,
        flags: flotilla_work::WorkFlags,
        link: Link,
        works: Store,
        clusters: Store,
    ) -> Arc<Self> {
        let work_queue = cx.queue("edge-source-works", WORKERS).build();
        let cluster_queue = cx.queue("edge-source-clusters", WORKERS).build();
        let guard = Guard::new(&cx, flags, "edge-source-deletions", Cluster::is_edge, work_queue.clone());
        Arc::new(Self {
            cx,
            interpreter,
            works,
            clusters,
            work_queue,
            cluster_queue,
            guard,
            link,
            peers: Mutex::default(),
        })
    }

    pub(crate) fn subscribe(self: &Arc<Self>) -> [Subscription; 2] {
        let (for_works, for_clusters) = (self.clone(), self.clone());
        [
            self.works.subscribe(move |change| for_works.work_changed(change)),
            self.clusters.subscribe(move |change| for_clusters.cluster_changed(change)),
        ]
    }

    pub(crate) fn member(&self, name: &str) -> Option<Member> {
        Member::of(&self.clusters.get(&ObjectKey::global(name)).found()?)
    }

    pub(crate) fn members(&self) -> Vec<Member> {
        self.clusters.list().iter().filter_map(Member::of).collect()
    }

    pub(crate) fn works_of(&self, member: &Member) -> Vec<Arc<Object>> {
        self.works.in_namespace(&names::execution_namespace(member.name()))
    }

    pub(crate) fn with_peer<T>(&self, member: &Member, edit: impl FnOnce(&mut Peer) -> T) -> T {
        edit(self.peers.lock().entry(member.name().to_owned()).or_insert_with(|| Peer::new(Instant::now())))
    }

    pub(crate) fn with_exchange<T>(&self, member: &Member, work: &Object, edit: impl FnOnce(&mut Exchange) -> T) -> T {
        self.with_peer(member, |peer| edit(peer.exchange(work.uid())))
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.link.is_connected()
    }

    /// The one way to the broker. It is shut once the Lease may be someone else's. The empty name stands for all.
    pub(crate) async fn publish(&self, cluster: &str, body: &Body) -> Result<(), PublishError> {
        if !self.cx.hub.may_write() {
            return Err(PublishError::Disconnected);
        }
        self.link.publish(cluster, body).await
    }

    pub(crate) fn can_broadcast(&self) -> bool {
        self.link.can_broadcast()
    }

    pub(crate) fn wake_works(&self, member: &Member, priority: Priority) {
        self.works_of(member).iter().for_each(|work| self.work_queue.add(work.key().clone(), priority));
    }

    fn work_changed(&self, change: &Change) {
        let Some(member) = names::cluster_of(change.key().namespace()).and_then(|name| self.member(name)) else {
            return;
        };
        if let Some(gone) = change.old().filter(|old| change.new().is_none_or(|new| new.uid() != old.uid())) {
            self.with_peer(&member, |peer| peer.forget(gone.uid(), Instant::now()));
            self.guard.finish(gone.key());
        }
        if change.spec_changed() {
            self.work_queue.add(change.key().clone(), Priority::of(change));
        }
    }

    fn cluster_changed(&self, change: &Change) {
        let member = change.new().and_then(Member::of);
        if member.is_none() || change.old().is_some_and(|old| old.uid() != change.last().uid()) {
            self.peers.lock().remove(change.key().name());
        }
        let Some(member) = member else { return };
        self.cluster_queue.add(change.key().clone(), Priority::Normal);
        if change.differs(readiness) {
            self.wake_works(&member, Priority::of(change));
        }
    }
}

/// `None` for a Cluster that is no edge member.
fn readiness(cluster: &Object) -> Option<(bool, bool)> {
    let cluster = cluster.memo::<Cluster>().ok().filter(|cluster| cluster.is_edge())?;
    Some((cluster.is_ready(), crate::clusters::is_admitted(&cluster.status)))
}
