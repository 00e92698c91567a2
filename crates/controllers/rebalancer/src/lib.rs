//! `workloadRebalancer`: has workloads scheduled from scratch when a WorkloadRebalancer asks for it.
//!
//! ```text
//! WorkloadRebalancer.spec --> binding.spec.rescheduleTriggeredAt --> WorkloadRebalancer.status
//! ```
//!
//! The scheduler does the moving. This controller only asks it, once for each workload. Clusters that lose replicas keep
//! them until the added ones are healthy; see `kept_replicas`.

mod kept_replicas;
mod plan;
mod reconcile;
mod watches;

use std::sync::Arc;

use flotilla_api::{
    crds::{self, CustomResource},
    rebalancer::WorkloadRebalancer,
};
use flotilla_hub::{Store, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Resources, Rights, StartError};

const GROUP: &str = "apps.karmada.io";

/// The controller.
pub const REBALANCER: Descriptor = Descriptor {
    kinds: &[CustomResource {
        gvk: WorkloadRebalancer::GVK,
        definition: || {
            crds::cluster_scoped::<WorkloadRebalancer>(
                &WorkloadRebalancer::GVK,
                &[("Finished", "date", ".status.finishTime")],
            )
        },
    }],
    rights: Rights::to(&[
        Resources(GROUP, &["workloadrebalancers"]).allow(&["get", "list", "watch", "delete"]),
        Resources(GROUP, &["workloadrebalancers/status"]).allow(&["update"]),
        rights::BINDINGS.allow(&["patch"]),
    ]),
    ..Descriptor::new("workloadRebalancer", "Has a WorkloadRebalancer's workloads scheduled from scratch", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("workload-rebalancer", 1).build();
    let state = Arc::new(reconcile::State { rebalancers: Store::watch(&cx.hub), hub: cx.hub.clone() });
    let controller = Controller::new(&state, &queue)
        .watches(&state.rebalancers, |_, change, queue| watches::rebalancer_changed(change, queue));
    tokio::join!(controller.run(reconcile::reconcile), kept_replicas::run(&cx));
    Ok(())
}
