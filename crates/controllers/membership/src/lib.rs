//! Joining and unjoining, taints, eviction, and namespaces on members.
//!
//! | Function | Name in `--controllers` |
//! |---|---|
//! | [`run_cluster`] | `cluster` |
//! | [`run_namespace`] | `namespace` |
//! | [`run_graceful_eviction`] | `gracefulEviction` |

mod bindings;
mod cluster;
mod eviction;
mod namespace;

use std::time::Duration;

use flotilla_api::{Gvk, Time};
use flotilla_runtime::{Context, StartError};

pub use self::namespace::{
    NAMESPACE_SYNC,
    plan::{is_synced as is_namespace_synced, work_key as namespace_work},
};

const NAMESPACE: Gvk = Gvk::fixed("v1", "Namespace");

/// Why a reconcile has to be tried again.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Decode(#[from] flotilla_informer::DecodeError),
    #[error(transparent)]
    Hub(#[from] flotilla_informer::Error),
}

/// Joins and unjoins Clusters, taints them, watches the heartbeats of Pull members and, if the flags ask for it, evicts
/// workloads from tainted ones. Runs until it is dropped.
pub async fn run_cluster(cx: Context) -> Result<(), StartError> {
    let options = flotilla_placement::Options::read(&cx.settings)?;
    tokio::join!(cluster::run(cx.clone()), cluster::heartbeats::run(cx.clone()), eviction::taints::run(cx, options));
    Ok(())
}

/// Ends eviction tasks once their workload runs elsewhere. Runs until it is dropped.
pub async fn run_graceful_eviction(cx: Context) -> Result<(), StartError> {
    eviction::graceful::run(cx).await;
    Ok(())
}

/// Zero once `end` has come.
fn time_until(end: Time, now: Time) -> Duration {
    Duration::from_secs(end.unix().saturating_sub(now.unix()).try_into().unwrap_or(0))
}

use flotilla_hub::rights;
/// Joins, taints and unjoins Clusters.
pub const CLUSTER: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    flags: <flotilla_placement::PlacementFlags as clap::Args>::augment_args,
    rights: flotilla_runtime::Rights::to(&[
        rights::CLUSTERS.allow(&["update", "patch"]),
        rights::UPDATE_CLUSTER_STATUS,
        flotilla_runtime::Resources("", &["namespaces"]).allow(&["create", "delete"]),
        rights::WORKS.allow(&["patch"]),
        rights::BINDINGS.allow(&["patch"]),
        flotilla_runtime::Resources("coordination.k8s.io", &["leases"]).allow(&["get", "list", "watch"]),
    ]),
    ..flotilla_runtime::Descriptor::new("cluster", "Joins, taints and unjoins Clusters", |cx| Box::pin(run_cluster(cx)))
};

/// Ends an eviction once the workload runs elsewhere.
pub const GRACEFUL_EVICTION: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    rights: flotilla_runtime::Rights::to(&[rights::BINDINGS.allow(&["patch"])]),
    ..flotilla_runtime::Descriptor::new("gracefulEviction", "Ends an eviction once the workload runs elsewhere", |cx| {
        Box::pin(run_graceful_eviction(cx))
    })
};
