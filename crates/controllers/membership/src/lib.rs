//! `cluster`: joins, taints and unjoins Clusters, and notices when the agent of a Pull member falls silent.
//!
//! `namespace`: puts the hub's namespaces on every member.

mod cluster;
mod heartbeats;
mod namespace;

use clap::Args;
use flotilla_hub::{flags::ClusterFlags, rights};
use flotilla_runtime::{Context, Descriptor, Resources, Rights, StartError};

pub use self::namespace::{
    NAMESPACE_SYNC,
    plan::{is_synced as is_namespace_synced, work_key as namespace_work},
};

/// The `cluster` controller.
pub const CLUSTER: Descriptor = Descriptor {
    flags: ClusterFlags::augment_args,
    rights: Rights::to(&[
        rights::CLUSTERS.allow(&["update", "patch"]),
        rights::UPDATE_CLUSTER_STATUS,
        Resources("", &["namespaces"]).allow(&["create", "delete"]),
        rights::WORKS.allow(&["patch", "delete"]),
        Resources("coordination.k8s.io", &["leases"]).allow(&["get", "list", "watch"]),
    ]),
    ..Descriptor::new("cluster", "Joins, taints and unjoins Clusters", |cx| Box::pin(run(cx)))
};

async fn run(cx: Context) -> Result<(), StartError> {
    let flags = cx.settings.flags()?;
    tokio::join!(cluster::run(cx.clone(), &flags), heartbeats::run(cx, &flags));
    Ok(())
}
