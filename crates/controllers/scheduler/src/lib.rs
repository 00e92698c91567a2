//! `scheduler`: chooses clusters for bindings and divides their replicas, on a standalone hub.
//!
//! ```text
//! binding, Clusters, estimates --flotilla_placement::decide--> Decision --> spec.clusters, then status
//! ```

mod metrics;
mod peers;
mod plan;
mod reconcile;
mod watches;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::{ObjectKey, binding::Binding};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Quotas, Store, rights};
use flotilla_placement::{Options, PlacementFlags};
use flotilla_runtime::{Context, Controller, Descriptor, Every, Gate, Rights, StartError};

const WORKERS: usize = 8;
/// No change of a Cluster tells of the room that comes with a node's labels, a member's quota or a reservation's end.
const ROOM_POLL: Duration = Duration::from_secs(5);

/// The controller.
pub const SCHEDULER: Descriptor = Descriptor {
    on_by_default: false,
    flags: PlacementFlags::augment_args,
    rights: Rights::to(&[rights::BINDINGS.allow(&["update", "patch"]), rights::UPDATE_BINDING_STATUS]),
    ..Descriptor::new("scheduler", "Chooses clusters and divides replicas, on a standalone hub", |cx| Box::pin(run(cx)))
};

/// Decides nothing before all Clusters are listed and, if bindings bear on each other, all bindings.
async fn run(cx: Context) -> Result<(), StartError> {
    metrics::register();
    let (options, estimator, bindings) =
        (Options::read(&cx.settings)?, MemberEstimator::of(&cx)?, Store::watch(&cx.hub));
    let by_priority = cx.settings.enabled(Gate::PriorityBasedScheduling).then(|| bindings.clone());
    let needs_all_bindings = options.workload_affinity || estimator.reserves() || by_priority.is_some();
    let rank = move |key: &_| by_priority.as_ref().and_then(|bindings| priority(bindings, key)).unwrap_or(0);
    let queue = cx.queue("scheduler", WORKERS).ranked(rank).build();
    let state = Arc::new(reconcile::State {
        peers: options.workload_affinity.then(|| peers::Peers::new(&bindings)),
        clusters: Store::watch(&cx.hub),
        quotas: Quotas::of(&cx),
        interests: Default::default(),
        peers_turn: Default::default(),
        waiting: Default::default(),
        cx,
        options,
        estimator,
        bindings,
    });
    Controller::new(&state, &queue)
        .watches(&state.clusters, watches::cluster_changed)
        .watches_without_waiting(&state.bindings, watches::binding_changed)
        .watches_without_waiting(&state.quotas.store, watches::quota_changed)
        .watches(&Every(ROOM_POLL), watches::room_may_have_come)
        .reads(&needs_all_bindings.then(|| state.bindings.clone()))
        .run(reconcile::reconcile)
        .await;
    Ok(())
}

fn priority(bindings: &Store<Binding>, key: &ObjectKey) -> Option<i32> {
    Some(plan::priority(&bindings.get(key).found()?.spec().ok()?))
}
