//! The life of a Cluster: finalizer, defaults, taints, execution namespace and unjoining.

mod reconcile;
mod spec;
mod unjoin;

use std::{sync::Arc, time::Duration};

use flotilla_api::{Gvk, ObjectKey, names};
use flotilla_hub::{Bindings, Store, Works, flags::ClusterFlags};
use flotilla_informer::ListOptions;
use flotilla_runtime::{Context, Controller, Enqueue, Priority};

use self::reconcile::State;

/// Works and bindings leave a deleted Cluster in bulk, and each reconcile goes through all that are left.
const UNJOIN_DEBOUNCE: Duration = Duration::from_secs(1);

pub(crate) async fn run(cx: Context, flags: &ClusterFlags) {
    let queue = cx.queue("cluster-controller", flags.concurrent_cluster_syncs).build();
    let state = Arc::new(State {
        clusters: Store::watch(&cx.hub),
        namespaces: cx.hub.watch(&Gvk::NAMESPACE, ListOptions::all()),
        works: Works::of(&cx),
        bindings: Bindings::of(&cx),
        leaving: queue.state(),
        cx,
    });
    // A Cluster's taints must not wait for the long lists. The steps that read those lists check them first.
    Controller::new(&state, &queue)
        .watches(&state.clusters, |_, change, queue| queue.add(change.key().clone()))
        .watches_without_waiting(&state.namespaces, |_, change, queue| {
            queue.add_all(names::cluster_of(change.key().name()).map(ObjectKey::global));
        })
        .watches_without_waiting(&*state.works, |state, _, queue| wake_leaving(state, queue))
        .watches_without_waiting(&*state.bindings, |state, _, queue| wake_leaving(state, queue))
        .run(reconcile::reconcile)
        .await;
}

/// Any change of a Work or a binding may let an unjoin go on.
fn wake_leaving(state: &State, queue: Enqueue<'_, ObjectKey>) {
    let leaving: Vec<_> = state.leaving.lock().keys().cloned().collect();
    queue.with_priority(Priority::Normal).debounced(UNJOIN_DEBOUNCE).add_all(leaving);
}
