//! What all queues of this crate share.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, names};
use flotilla_hub::{Cached, SharedInterpreter, Store, Works};
use flotilla_informer::Object;
use flotilla_runtime::{Context, Queue, Result};
use flotilla_work::{Outline, WorkFlags};

use crate::{caches::MemberCaches, metrics, retry};

#[derive(Clone)]
pub(crate) struct Inputs {
    pub cx: Context,
    pub interpreter: SharedInterpreter,
    pub works: Works,
    pub clusters: Store<Cluster>,
    pub caches: MemberCaches,
    /// The status queue.
    pub reports: Queue<ObjectKey>,
}

/// Where a Work is meant to go.
pub(crate) enum Destination {
    /// A Push member for the manager, and its own member for an agent.
    Served(ServedCluster),
    /// Another process delivers there, or the Work is in no execution namespace.
    NotOurs,
    /// The cache has no such Cluster.
    Missing,
}

pub(crate) struct ServedCluster {
    pub object: Cached<Cluster>,
    pub cluster: Arc<Cluster>,
}

impl ServedCluster {
    pub(crate) fn name(&self) -> &str {
        self.object.name()
    }
}

impl Inputs {
    pub(crate) async fn new(cx: &Context, flags: WorkFlags) -> Self {
        metrics::export();
        let interpreter = SharedInterpreter::of(cx).await;
        let (works, clusters) = (Works::of(cx), Store::watch(&cx.hub));
        let reports = work_queue(cx, "work-status-controller", flags);
        Self { cx: cx.clone(), interpreter, works, clusters, caches: MemberCaches::default(), reports }
    }

    pub(crate) fn destination_of(&self, work: &ObjectKey) -> Result<Destination> {
        names::cluster_of(work.namespace()).map_or(Ok(Destination::NotOurs), |cluster| self.destination(cluster))
    }

    pub(crate) fn destination(&self, cluster: &str) -> Result<Destination> {
        let Some(object) = self.clusters.get(&ObjectKey::global(cluster)).known()? else {
            return Ok(Destination::Missing);
        };
        let cluster = object.shared()?;
        Ok(match self.cx.members.serves(&cluster) {
            true => Destination::Served(ServedCluster { object, cluster }),
            false => Destination::NotOurs,
        })
    }
}

/// A queue of Works, which share a lane only if they are for the same member and the same kinds.
pub(crate) fn work_queue(cx: &Context, name: &'static str, flags: WorkFlags) -> Queue<ObjectKey> {
    let works = Works::of(cx);
    let lane = move |key: &ObjectKey| {
        (key.namespace().to_owned(), works.get(key).found().map(|work| kinds_of(&work)).unwrap_or_default())
    };
    cx.queue(name, flags.concurrent_work_syncs).lanes(lane).retries_within(retry::FAST.longest).build()
}

/// The kinds of a Work's manifests, read without building them.
pub(crate) fn kinds_of(work: &Object) -> BTreeSet<Gvk> {
    let heads = Outline::of(work).map(|outline| outline.heads).unwrap_or_default();
    heads.into_iter().map(|head| Gvk::new(head.api_version, head.kind)).collect()
}
