//! What the queues share.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Weak, atomic::AtomicU64},
};

use flotilla_api::{
    Gvk, ObjectKey,
    cluster::{Cluster, SyncMode},
    names,
    work::Work,
};
use flotilla_informer::{ListOptions, Lookup, Object, Store};
use flotilla_interpreter::Interpreter;
pub(crate) use flotilla_runtime::Error;
use flotilla_runtime::{Context, Queue};
use flotilla_work::{Guard, Outline, WorkFlags};
use parking_lot::Mutex;

use crate::{
    Halves, finished::Ends, latency::Latency, orphans::Orphans, record::Record, report::Reported, retry::Pace,
    waiting::Waiting, wake, watches::Watches,
};

pub(crate) struct Delivery {
    pub(crate) cx: Context,
    pub(crate) interpreter: Arc<Interpreter>,
    /// Raised whenever a script or webhook changes.
    pub(crate) interpreter_epoch: AtomicU64,
    pub(crate) halves: Halves,
    pub(crate) works: Store,
    pub(crate) clusters: Store,
    pub(crate) watches: Watches,
    pub(crate) executions: Queue<ObjectKey>,
    pub(crate) reports: Queue<ObjectKey>,
    pub(crate) records: Mutex<HashMap<ObjectKey, Arc<Record>>>,
    pub(crate) reported: Mutex<HashMap<ObjectKey, Reported>>,
    pub(crate) waiting: Waiting,
    pub(crate) ends: Ends,
    pub(crate) guard: Arc<Guard>,
    pub(crate) orphans: Orphans,
    pub(crate) latency: Latency,
}

/// Where a Work is meant to go.
pub(crate) enum Destination {
    Push(Member),
    /// An agent delivers there, or the Work is in no execution namespace.
    NotOurs,
    /// The cache has no such Cluster.
    Missing,
}

/// A Push cluster.
pub(crate) struct Member {
    pub(crate) object: Arc<Object>,
    pub(crate) cluster: Arc<Cluster>,
}

impl Member {
    pub(crate) fn name(&self) -> &str {
        self.object.name()
    }
}

impl Delivery {
    pub(crate) fn new(cx: Context, interpreter: Arc<Interpreter>, halves: Halves, flags: WorkFlags) -> Arc<Self> {
        let works = cx.hub.watch(&Work::GVK, ListOptions::all());
        let queue = |name| {
            let works = works.clone();
            let builder = cx.queue(name, flags.concurrent_work_syncs).lanes(move |key| lane(&works, key));
            builder.backoff(cx.settings.rate_limiter_base_delay, Pace::BRISK.longest())
        };
        let (executions, reports) = (queue("execution-controller").build(), queue("work-status-controller").build());
        let guard =
            Guard::new(&cx, flags, "deletion-brake", |it| it.spec.sync_mode == SyncMode::Push, executions.clone());
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            interpreter,
            interpreter_epoch: AtomicU64::default(),
            halves,
            works,
            clusters: cx.hub.watch(&Cluster::GVK, ListOptions::all()),
            watches: Watches::new(wake::on_member_news(this.clone())),
            executions,
            reports,
            records: Mutex::default(),
            reported: Mutex::default(),
            waiting: Waiting::default(),
            ends: Ends::default(),
            guard,
            orphans: Orphans::new(&cx),
            latency: Latency::default(),
            cx,
        })
    }

    /// The Work, or `None` if it is gone.
    pub(crate) async fn work(&self, key: &ObjectKey) -> Result<Option<Arc<Object>>, Error> {
        match self.works.lookup(key).await {
            Lookup::Unknown => Err(flotilla_informer::NotSynced.into()),
            known => Ok(known.found()),
        }
    }

    pub(crate) async fn destination_of(&self, work: &ObjectKey) -> Result<Destination, Error> {
        match names::cluster_of(work.namespace()) {
            Some(cluster) => self.destination(cluster).await,
            None => Ok(Destination::NotOurs),
        }
    }

    pub(crate) async fn destination(&self, cluster: &str) -> Result<Destination, Error> {
        let object = match self.clusters.lookup(&ObjectKey::global(cluster)).await {
            Lookup::Found(object) => object,
            Lookup::Absent => return Ok(Destination::Missing),
            Lookup::Unknown => return Err(flotilla_informer::NotSynced.into()),
        };
        let cluster = object.memo::<Cluster>()?;
        Ok(match cluster.spec.sync_mode {
            SyncMode::Push => Destination::Push(Member { object, cluster }),
            SyncMode::Pull => Destination::NotOurs,
        })
    }
}

/// Works share a lane only if they are for the same member and the same kinds.
fn lane(works: &Store, key: &ObjectKey) -> (String, BTreeSet<Gvk>) {
    (key.namespace().to_owned(), works.get(key).found().map(|work| kinds_of(&work)).unwrap_or_default())
}

/// The kinds of a Work's manifests, read without building them.
pub(crate) fn kinds_of(work: &Object) -> BTreeSet<Gvk> {
    let heads = Outline::of(work).map(|outline| outline.heads).unwrap_or_default();
    heads.into_iter().map(|head| Gvk::new(head.api_version, head.kind)).collect()
}
