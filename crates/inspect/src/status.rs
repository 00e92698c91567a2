//! The state of all clusters and workloads, once or as it changes.

mod report;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use flotilla_api::{Gvk, binding::Binding, cluster::Cluster};
use flotilla_informer::{ListOptions, State, Store};
use serde::de::DeserializeOwned;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use self::report::Polled;
pub use self::report::{ClusterRow, StatusReport, WorkloadRow};
use crate::{
    HubReader,
    leader::ManagerState,
    reader::{decode_all, within},
};

const DEBOUNCE: Duration = Duration::from_millis(300);
/// So that a broken watch is noticed although no object changes.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// How often a watch reads the Leases again, and how often the rest, which for all namespaces includes every Work.
const LEADER_PERIOD: Duration = Duration::from_secs(5);
const POLL_PERIOD: Duration = Duration::from_secs(30);

/// The report for `namespace`, or else for all namespaces and the cluster-scoped workloads.
pub async fn read(hub: &HubReader, namespace: Option<&str>) -> Result<StatusReport> {
    let mut bindings = Vec::new();
    for (gvk, options) in binding_lists(namespace) {
        bindings.extend(hub.list::<Binding>(&gvk, &options).await?);
    }
    let clusters = hub.clusters().await?;
    let polled = Polled::read(hub, namespace, &clusters).await;
    Ok(StatusReport::read(hub, &clusters, bindings, &polled, namespace).await)
}

/// Gives `show` what [`read`] returns: at once, after each change, and every few seconds. Reports may repeat.
pub async fn watch(
    hub: &HubReader,
    namespace: Option<&str>,
    mut show: impl FnMut(StatusReport) -> Result<()>,
) -> Result<()> {
    let clusters = [hub.client.watch(&Cluster::GVK, ListOptions::all())];
    let bindings: Vec<_> = binding_lists(namespace).map(|(gvk, options)| hub.client.watch(&gvk, options)).collect();
    let changed = Arc::new(Notify::new());
    let subscribe = |store: &Store| {
        let changed = changed.clone();
        store.subscribe(move |_| changed.notify_one())
    };
    let _subscriptions: Vec<_> = clusters.iter().chain(&bindings).map(subscribe).collect();
    let mut polled = Polled::read(hub, namespace, &current(&clusters).await?).await;
    let (mut all_read, mut leader_read) = (Instant::now(), Instant::now());
    loop {
        let clusters = current(&clusters).await?;
        if all_read.elapsed() > POLL_PERIOD {
            polled = Polled::read(hub, namespace, &clusters).await;
            (all_read, leader_read) = (Instant::now(), Instant::now());
        } else if leader_read.elapsed() > LEADER_PERIOD {
            (polled.leader, leader_read) = (ManagerState::find(hub).await, Instant::now());
        }
        show(StatusReport::read(hub, &clusters, current(&bindings).await?, &polled, namespace).await)?;
        let _ = timeout(LONGEST_WAIT, changed.notified()).await;
        sleep(DEBOUNCE).await;
    }
}

fn binding_lists(namespace: Option<&str>) -> impl Iterator<Item = (Gvk, ListOptions)> {
    let cluster_scoped = namespace.is_none().then(|| (Binding::CLUSTER_GVK, ListOptions::all()));
    [(Binding::GVK, within(namespace.unwrap_or_default()))].into_iter().chain(cluster_scoped)
}

/// What the stores hold. A watch that stays broken is an error, or old state would be shown as new.
async fn current<T: DeserializeOwned>(stores: &[Store]) -> Result<Vec<T>> {
    let mut objects = Vec::new();
    for store in stores {
        if timeout(LONGEST_WAIT, store.synced()).await.is_err()
            && let State::Failing(error) = store.settled().await
        {
            bail!("cannot watch each {}: {error}", store.gvk().kind());
        }
        objects.extend(decode_all::<T>(&store.list())?);
    }
    Ok(objects)
}
