//! Renews the Lease by which the manager knows that the agent of a Pull member is alive, whatever the member's health.

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::{ObjectKey, cluster::Cluster, names::CLUSTER_NAMESPACE};
use flotilla_hub::Store;
use flotilla_informer::{Client, Error, Object};
use flotilla_runtime::{Context, Descriptor, Election, StartError, flag};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

const RETRY: Duration = Duration::from_secs(2);

/// The part of `clusterStatus` that only an agent runs.
pub const HEARTBEAT: Descriptor = Descriptor {
    flags: Flags::augment_args,
    ..Descriptor::new("clusterStatus", "Renews a Pull member's Lease", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// The duration of the member's Lease on the hub
    #[arg(long, value_name = "DURATION", default_value = "40s", value_parser = flag::period)]
    cluster_lease_duration: Duration,
    /// The share of that duration after which the Lease is renewed
    #[arg(long, value_name = "SHARE", default_value = "0.25", value_parser = flag::share)]
    cluster_lease_renew_interval_fraction: f64,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let Some(name) = cx.pull_member() else { return Ok(()) };
    let flags: Flags = cx.settings.flags()?;
    let duration = flags.cluster_lease_duration;
    let period = duration.mul_f64(flags.cluster_lease_renew_interval_fraction);
    let (clusters, hub) = (Store::<Cluster>::watch(&cx.hub), cx.hub.for_lease(period.max(RETRY)));
    clusters.synced().await;
    let (mut lease, mut is_failing) = (None, false);
    loop {
        let (began, cluster) = (Instant::now(), clusters.get(&ObjectKey::global(name)).found());
        if let Some(cluster) = cluster.filter(|it| hub.may_write() && it.shared().is_ok_and(|it| it.is_pull())) {
            let renewed = renew(&hub, &cluster, lease.take(), duration).await;
            if let Some(error) = renewed.as_ref().err().filter(|_| !is_failing) {
                tracing::warn!(%error, "cannot renew the member's Lease");
            }
            (is_failing, lease) = (renewed.is_err(), renewed.ok());
        }
        sleep_until(began + if is_failing { period.min(RETRY) } else { period }).await;
    }
}

/// `last` is the answer to the previous renewal, which spares a read.
async fn renew(
    hub: &Client,
    cluster: &Object,
    last: Option<Arc<Object>>,
    duration: Duration,
) -> Result<Arc<Object>, Error> {
    let key = ObjectKey::new(CLUSTER_NAMESPACE, cluster.name());
    let (api_version, kind) = (cluster.gvk().api_version(), cluster.gvk().kind());
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": cluster.name(), "uid": cluster.uid()});
    let lease = json!({
        "apiVersion": Election::LEASE.api_version(), "kind": Election::LEASE.kind(),
        "metadata": {"namespace": key.namespace(), "name": key.name(), "ownerReferences": [owner]},
        "spec": {
            "holderIdentity": cluster.name(),
            "leaseDurationSeconds": duration.as_secs().clamp(1, i32::MAX as u64),
            "renewTime": format!("{:.6}", Timestamp::now()),
        },
    });
    match if last.is_some() { last } else { hub.get(&Election::LEASE, &key).await? } {
        Some(stored) => hub.merge_patch(&stored, lease).await,
        None => hub.create(&lease).await,
    }
}
