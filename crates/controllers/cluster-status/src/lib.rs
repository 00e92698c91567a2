//! `clusterStatus`: reports each Push member's health, API enablements and capacity in its Cluster.
//! The agent of a Pull member runs it for that member, and also renews the member's Lease.
//!
//! Probes, discovery and the sums over nodes and pods run side by side, in a task for each member, and the write uses
//! whatever is known by then. So nothing that hangs can delay `Ready`, neither this member's nor another's.
//!
//! The plan is [`flotilla_probe::plan`], which the edge agent shares.

mod heartbeat;
mod metrics;
mod monitor;
mod reconcile;
mod warm;
mod watches;

use std::sync::Arc;

use clap::Args;
use flotilla_estimator::{EstimatorFlags, MemberEstimator};
use flotilla_hub::{Store, flags::ClusterFlags, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Rights, StartError};

pub use crate::heartbeat::HEARTBEAT;
use crate::reconcile::State;

/// The controller.
pub const CLUSTER_STATUS: Descriptor = Descriptor {
    flags: |command| EstimatorFlags::augment_args(ClusterFlags::augment_args(command)),
    rights: Rights::to(&[rights::UPDATE_CLUSTER_STATUS]).with_member_secrets(),
    warm_caches: &[warm::CAPACITY],
    ..Descriptor::new("clusterStatus", "Reports each Push member's health, APIs and capacity", |cx| Box::pin(run(cx)))
};

async fn run(cx: Context) -> Result<(), StartError> {
    let flags: ClusterFlags = cx.settings.flags()?;
    let queue = cx.queue("cluster-status-controller", flags.concurrent_cluster_syncs).build();
    let (clusters, estimator) = (Store::watch(&cx.hub), MemberEstimator::of(&cx)?);
    let state = Arc::new(State { clusters, estimator, monitors: Default::default(), cx, flags, queue });
    let controller = Controller::new(&state, &state.queue).watches(&state.clusters, watches::cluster_changed);
    controller.run(reconcile::reconcile).await;
    Ok(())
}
