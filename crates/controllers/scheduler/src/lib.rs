//! `scheduler`: chooses clusters for bindings and divides their replicas, on a standalone hub.
//!
//! ```text
//! binding, Clusters --flotilla_placement::decide--> Decision --> spec.clusters, then status
//! ```

mod metrics;
mod peers;
mod plan;
mod reconcile;
mod watches;

use std::sync::Arc;

use clap::Args;
use flotilla_hub::{Store, rights};
use flotilla_placement::{Options, PlacementFlags};
use flotilla_runtime::{Context, Controller, Descriptor, Rights, StartError};

const WORKERS: usize = 8;

/// The controller.
pub const SCHEDULER: Descriptor = Descriptor {
    on_by_default: false,
    flags: PlacementFlags::augment_args,
    rights: Rights::to(&[rights::BINDINGS.allow(&["update", "patch"]), rights::UPDATE_BINDING_STATUS]),
    ..Descriptor::new("scheduler", "Chooses clusters and divides replicas, on a standalone hub", |cx| Box::pin(run(cx)))
};

/// Decides nothing before all Clusters are listed and, if bindings can have peers, all bindings.
async fn run(cx: Context) -> Result<(), StartError> {
    metrics::register();
    let queue = cx.queue("scheduler", WORKERS).build();
    let (options, bindings) = (Options::read(&cx.settings)?, Store::watch(&cx.hub));
    let peers = options.workload_affinity.then(|| peers::Peers::new(&bindings));
    let clusters = Store::watch(&cx.hub);
    let state = Arc::new(reconcile::State { cx, options, clusters, bindings, peers, interests: Default::default() });
    Controller::new(&state, &queue)
        .watches(&state.clusters, watches::cluster_changed)
        .watches_without_waiting(&state.bindings, watches::binding_changed)
        .reads(&state.peers.as_ref().map(|_| state.bindings.clone()))
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
