//! Watches bindings and Clusters, and queues the bindings that a change concerns.

use std::sync::Arc;
use std::time::Duration;

use flotilla_api::ObjectKey;
use flotilla_api::binding::Binding;
use flotilla_api::cluster::Cluster;
use flotilla_informer::{Change, ListOptions, Store};
use flotilla_runtime::{Context, Priority, Queue, StartError};
use parking_lot::Mutex;

use crate::metrics::{self, Cause};
use crate::peers::Peers;
use flotilla_placement::{FleetCluster, Interests, Options};

const WORKERS: usize = 8;
/// How long a cluster that has just joined gets to report its APIs before bindings say that they wait for it.
const FIRST_REPORT: Duration = Duration::from_secs(5);

pub(crate) struct Scheduler {
    pub(crate) cx: Context,
    pub(crate) options: Options,
    pub(crate) clusters: Store,
    bindings: Store,
    cluster_bindings: Store,
    /// Present when the gate `WorkloadAffinity` is on.
    pub(crate) peers: Option<Peers>,
    pub(crate) interests: Mutex<Interests>,
    queue: Queue<ObjectKey>,
}

/// Schedules bindings until it is dropped. It decides nothing before it has listed all Clusters.
pub(crate) async fn run(cx: Context) -> Result<(), StartError> {
    metrics::register();
    let options = Options::read(&cx.settings)?;
    let bindings = cx.hub.watch(&Binding::GVK, ListOptions::all());
    let scheduler = Arc::new(Scheduler {
        clusters: cx.hub.watch(&Cluster::GVK, ListOptions::all()),
        cluster_bindings: cx.hub.watch(&Binding::CLUSTER_GVK, ListOptions::all()),
        peers: options.workload_affinity.then(|| Peers::new(&bindings)),
        interests: Mutex::default(),
        queue: cx.queue("scheduler", WORKERS).build(),
        bindings,
        options,
        cx,
    });

    let subscribe = |store: &Store, handler: fn(&Scheduler, &Change)| {
        let scheduler = scheduler.clone();
        store.subscribe(move |change| handler(&scheduler, change))
    };
    let clusters = subscribe(&scheduler.clusters, Scheduler::cluster_changed);
    let _bindings = subscribe(&scheduler.bindings, Scheduler::binding_changed);
    let _cluster_bindings = subscribe(&scheduler.cluster_bindings, Scheduler::binding_changed);

    clusters.synced().await;
    if scheduler.peers.is_some() {
        scheduler.bindings.synced().await;
    }
    scheduler.queue.run(|key| scheduler.clone().reconcile(key)).await;
    Ok(())
}

impl Scheduler {
    pub(crate) fn store_of(&self, key: &ObjectKey) -> &Store {
        if key.namespace().is_empty() { &self.cluster_bindings } else { &self.bindings }
    }

    fn binding_changed(&self, change: &Change) {
        if !change.spec_changed() {
            return;
        }
        metrics::queued(if change.old().is_none() { Cause::BindingAdd } else { Cause::BindingUpdate }, 1);
        self.queue.add(change.key().clone(), Priority::of(change));
        for peer in self.peers.iter().flat_map(|peers| peers.concerned(change)) {
            self.queue.add(peer.key().clone(), Priority::Background);
        }
    }

    fn cluster_changed(&self, change: &Change) {
        if change.is_initial() {
            return;
        }
        let old = change.old().map(|old| FleetCluster::read(old));
        let new = change.new().map(|new| FleetCluster::read(new));
        let was_leaving = old.as_ref().is_some_and(FleetCluster::is_leaving);
        let (concerned, delay) = match new {
            Some(new) if new.is_leaving() == was_leaving => {
                let is_silent = !new.has_reported_apis() && !old.as_ref().is_some_and(FleetCluster::has_reported_apis);
                let delay = if is_silent && new.is_readable() { FIRST_REPORT } else { Duration::ZERO };
                (self.interests.lock().concerned(old.as_ref(), &new), delay)
            }
            // Any binding may have a target that leaves. That is too rare to keep an index for.
            _ => (self.all_bindings(), Duration::ZERO),
        };
        metrics::queued(Cause::ClusterChanged, concerned.len());
        for key in concerned {
            self.queue.add_after(key, Priority::Background, delay);
        }
    }

    fn all_bindings(&self) -> Vec<ObjectKey> {
        let all = [&self.bindings, &self.cluster_bindings].into_iter().flat_map(Store::list);
        all.map(|binding| binding.key().clone()).collect()
    }
}
