//! `federatedResourceQuotaSync`: gives each member with a static assignment a ResourceQuota.

mod plan;
mod reconcile;

use std::sync::Arc;

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_hub::{Change, ClusterLimits, Store, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Enqueue, Rights, StartError};

use self::reconcile::State;
use crate::works::{self, QuotaWorks};

/// The controller.
pub const QUOTA_SYNC: Descriptor = Descriptor {
    kinds: &[crate::KIND],
    rights: Rights::to(&[rights::WORKS.allow(&["create", "update", "delete"])]),
    ..Descriptor::new("federatedResourceQuotaSync", "Sends a quota's static assignments to members", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("federated-resource-quota-sync", 2).build();
    let (quotas, clusters, works) = (Store::watch(&cx.hub), Store::watch(&cx.hub), QuotaWorks::watch(&cx.hub));
    let state = Arc::new(State { limits: ClusterLimits::watch(&cx.hub), cx, quotas, clusters, works });
    Controller::new(&state, &queue)
        .watches(&state.quotas, |_, change, queue| queue.add_all(change.spec_changed().then(|| change.key().clone())))
        .watches(&state.clusters, cluster_changed)
        .watches(&state.limits.store, |state, change, queue| {
            if ClusterLimits::is_changed_by(change) {
                queue.add_all(state.quotas.in_namespace(change.key().name()).iter().map(|quota| quota.key().clone()));
            }
        })
        // The first list also finds the Works of quotas that were deleted while no manager ran.
        .watches(&state.works.store, |_, change, queue| {
            queue.add_all(works::concerned(change).filter(|_| change.spec_changed()));
        })
        .run(reconcile::reconcile)
        .await;
    Ok(())
}

fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    if !change.is_initial() && change.differs(|cluster| (cluster.uid(), cluster.labels())) {
        queue.add_all(state.quotas.list().iter().map(|quota| quota.key().clone()));
    }
}
