//! Marks a Pull member's readiness as unknown when its agent falls silent.

mod plan;
mod reconcile;

use std::sync::{Arc, OnceLock};

use flotilla_hub::{Store, flags::ClusterFlags};
use flotilla_runtime::{Context, Controller, Priority};

pub(crate) async fn run(cx: Context, flags: &ClusterFlags) {
    let queue = cx.queue("cluster-health-monitor", flags.concurrent_cluster_syncs).build();
    let timeouts = plan::MonitorTimeouts {
        period: flags.cluster_monitor_period,
        grace: flags.cluster_monitor_grace_period,
        startup_grace: flags.cluster_startup_grace_period,
    };
    let clusters = Store::watch(&cx.hub);
    let state = Arc::new(reconcile::State { cx, clusters, timeouts, leases: OnceLock::new(), silences: queue.state() });
    Controller::new(&state, &queue)
        .watches(&state.clusters, |_, change, queue| queue.with_priority(Priority::Normal).add(change.key().clone()))
        .run(reconcile::reconcile)
        .await;
}
