//! `scheduler`: chooses clusters for bindings and divides their replicas, on a standalone hub.
//!
//! ```text
//! binding, Clusters --flotilla_placement::decide--> Decision --> spec.clusters, then status
//! ```

mod metrics;
mod peers;
mod plan;
mod reconcile;
mod state;
mod watches;

use std::sync::Arc;

use clap::Args;
use flotilla_hub::rights;
use flotilla_placement::PlacementFlags;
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
    let state = Arc::new(state::State::new(cx)?);
    Controller::new(&state, &queue)
        .watches(&state.clusters, watches::cluster_changed)
        .watches_without_waiting(&state.bindings, watches::binding_changed)
        .reads(&state.peers.as_ref().map(|_| state.bindings.clone()))
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
