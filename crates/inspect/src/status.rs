//! The state of all clusters and workloads, once or as it changes.

mod causes;
mod filter;
mod polled;
mod report;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use flotilla_api::{Gvk, binding::Binding, cluster::Cluster};
use flotilla_informer::{ListOptions, State, Store};
use serde::de::DeserializeOwned;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use self::polled::Polled;
pub use self::{
    causes::CauseGroup,
    filter::{Filter, Filtering},
    report::{ClusterRow, StatusReport, WorkloadRow},
};
use crate::{
    HubReader, NotSeen,
    leader::ManagerState,
    lists::Lists,
    not_seen::{self, is_forbidden},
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
    read_filtered(hub, namespace, &Filter::default()).await
}

/// The part of what [`read`] returns that passes `filter`.
pub async fn read_filtered(hub: &HubReader, namespace: Option<&str>, filter: &Filter) -> Result<StatusReport> {
    let (mut bindings, mut not_seen) = (Vec::new(), NotSeen::default());
    for (gvk, options) in binding_lists(namespace) {
        let listed = hub.list::<Binding>(&gvk, &options).await;
        bindings.extend(unless_forbidden(listed, &gvk, namespace, &mut not_seen)?.unwrap_or_default());
    }
    let clusters = not_seen.unless_forbidden(hub.clusters().await, not_seen::CLUSTERS)?;
    let polled = Polled::read(hub, namespace, clusters.as_deref(), &not_seen).await;
    let report =
        StatusReport::read(hub, clusters.as_deref(), bindings, &polled, &mut Lists::once(hub), namespace).await;
    filter.apply(report, &mut Lists::once(hub), namespace).await
}

/// Gives `show` what [`read`] returns: at once, after each change, and every few seconds. Reports may repeat.
pub async fn watch(
    hub: &HubReader,
    namespace: Option<&str>,
    show: impl FnMut(StatusReport) -> Result<()>,
) -> Result<()> {
    watch_filtered(hub, namespace, &Filter::default(), show).await
}

/// Like [`watch`], for what [`read_filtered`] returns.
pub async fn watch_filtered(
    hub: &HubReader,
    namespace: Option<&str>,
    filter: &Filter,
    mut show: impl FnMut(StatusReport) -> Result<()>,
) -> Result<()> {
    let (mut bindings, mut not_seen) = (Vec::new(), NotSeen::default());
    for (gvk, options) in binding_lists(namespace) {
        let probe = hub.client.list_some(&gvk, &options, 1).await;
        let probe = probe.with_context(|| format!("cannot list each {}", gvk.kind()));
        let is_allowed = unless_forbidden(probe, &gvk, namespace, &mut not_seen)?.is_some();
        bindings.extend(is_allowed.then(|| hub.client.watch(&gvk, options)));
    }
    let first = not_seen.unless_forbidden(hub.clusters().await, not_seen::CLUSTERS)?;
    let clusters = Vec::from_iter(first.as_ref().map(|_| hub.client.watch(&Cluster::GVK, ListOptions::all())));
    let changed = Arc::new(Notify::new());
    let subscribe = |store: &Store| {
        let changed = changed.clone();
        store.subscribe(move |_| changed.notify_one())
    };
    let _subscriptions: Vec<_> = clusters.iter().chain(&bindings).map(subscribe).collect();
    let mut polled = Polled::read(hub, namespace, first.as_deref(), &not_seen).await;
    let (mut all_read, mut leader_read) = (Instant::now(), Instant::now());
    let (mut rollouts, mut templates) = (Lists::watched(hub), Lists::watched(hub));
    loop {
        let listed = current(&clusters).await?;
        let clusters = first.as_ref().map(|_| listed.as_slice());
        if all_read.elapsed() > POLL_PERIOD {
            polled = Polled::read(hub, namespace, clusters, &not_seen).await;
            (all_read, leader_read) = (Instant::now(), Instant::now());
        } else if leader_read.elapsed() > LEADER_PERIOD {
            (polled.leader, leader_read) = (ManagerState::find(hub).await, Instant::now());
        }
        let bindings = current(&bindings).await?;
        let report = StatusReport::read(hub, clusters, bindings, &polled, &mut rollouts, namespace).await;
        show(filter.apply(report, &mut templates, namespace).await?)?;
        let _ = timeout(LONGEST_WAIT, changed.notified()).await;
        sleep(DEBOUNCE).await;
    }
}

/// Without ResourceBindings there is nothing to show, so only their cluster-scoped twins may be forbidden.
fn unless_forbidden<T>(
    listed: Result<T>,
    gvk: &Gvk,
    namespace: Option<&str>,
    not_seen: &mut NotSeen,
) -> Result<Option<T>> {
    match listed {
        Err(error) if *gvk == Binding::GVK && is_forbidden(&error) => Err(error.context(match namespace {
            Some(namespace) => {
                format!("you may not see the workloads of the namespace {namespace}; name yours with -n")
            }
            None => "you may not see the workloads of all namespaces; name yours with -n".to_owned(),
        })),
        listed => not_seen.unless_forbidden(listed, not_seen::BINDINGS),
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
