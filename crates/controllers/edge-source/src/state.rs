//! What the queues and the listener share.

use std::{collections::HashMap, sync::Arc, time::Instant};

use flotilla_api::{ObjectKey, cluster::Cluster, names};
use flotilla_edge::{Body, Link, PublishError};
use flotilla_hub::{SharedInterpreter, Store, Works, flags::ClusterFlags};
use flotilla_runtime::{Context, Priority, Queue};
use flotilla_work::Guard;
use parking_lot::Mutex;

use crate::{edge_cluster::EdgeCluster, peer::Peer};

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) flags: ClusterFlags,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) works: Works,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) work_queue: Queue<ObjectKey>,
    pub(crate) cluster_queue: Queue<ObjectKey>,
    pub(crate) guard: Arc<Guard>,
    /// Send only through [`State::publish`].
    pub(crate) link: Link,
    /// By the Cluster's name.
    pub(crate) peers: Mutex<HashMap<String, Peer>>,
}

impl State {
    pub(crate) fn member(&self, name: &str) -> Option<EdgeCluster> {
        EdgeCluster::of(&self.clusters.get(&ObjectKey::global(name)).found()?)
    }

    pub(crate) fn member_of(&self, work: &ObjectKey) -> Option<EdgeCluster> {
        self.member(names::cluster_of(work.namespace())?)
    }

    pub(crate) fn with_peer<T>(&self, member: &EdgeCluster, edit: impl FnOnce(&mut Peer) -> T) -> T {
        edit(self.peers.lock().entry(member.name().to_owned()).or_insert_with(|| Peer::new(Instant::now())))
    }

    /// The one way to the broker. It is shut once the Lease may be someone else's. The empty name stands for all.
    pub(crate) async fn publish(&self, cluster: &str, body: &Body) -> Result<(), PublishError> {
        if !self.cx.hub.may_write() {
            return Err(PublishError::Disconnected);
        }
        self.link.publish(cluster, body).await
    }

    pub(crate) fn wake_works(&self, member: &EdgeCluster, priority: Priority) {
        self.works.in_cluster(member.name()).iter().for_each(|work| self.work_queue.add(work.key().clone(), priority));
    }

    /// Has every agent asked for every status, unless a broadcast `has_asked` already.
    pub(crate) fn review_all(&self, has_asked: bool) {
        let now = Instant::now();
        for member in self.clusters.list().iter().filter_map(EdgeCluster::of) {
            self.with_peer(&member, |peer| if has_asked { peer.begin_review(now) } else { peer.review_soon(now) });
            self.cluster_queue.add(member.object.key().clone(), Priority::Normal);
            self.wake_works(&member, Priority::Background);
        }
    }
}
