//! The life of a Cluster: finalizer, defaults, taints, execution namespace and unjoining.

mod reconcile;
mod spec;
mod state;
mod unjoin;
mod watches;

use std::sync::Arc;

use flotilla_hub::{Bindings, Store, Works, flags::ClusterFlags};
use flotilla_informer::ListOptions;
use flotilla_runtime::{Context, Controller};

use crate::kinds::NAMESPACE;

pub(crate) async fn run(cx: Context, flags: &ClusterFlags) {
    let queue = cx.queue("cluster-controller", flags.concurrent_cluster_syncs).build();
    let state = Arc::new(state::State {
        clusters: Store::watch(&cx.hub),
        namespaces: cx.hub.watch(&NAMESPACE, ListOptions::all()),
        works: Works::of(&cx),
        bindings: Bindings::of(&cx),
        leaving: queue.state(),
        cx,
    });
    // A Cluster's taints must not wait for the long lists. The steps that read those lists check them first.
    Controller::new(&state, &queue)
        .watches(&state.clusters, |_, change, queue| queue.add(change.key().clone()))
        .watches_without_waiting(&state.namespaces, |_, change, queue| watches::namespace_changed(change, queue))
        .watches_without_waiting(&*state.works, |state, _, queue| watches::wake_leaving(state, queue))
        .watches_without_waiting(&*state.bindings, |state, _, queue| watches::wake_leaving(state, queue))
        .run(reconcile::reconcile)
        .await;
}
