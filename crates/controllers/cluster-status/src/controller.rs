//! Keeps a monitor for each Push member, and writes what it finds.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{
    ObjectKey, Time,
    cluster::{Cluster, ClusterStatus, READY, SyncMode},
    conditions,
    keys::CLUSTER_FINALIZER,
};
use flotilla_informer::{DecodeError, ListOptions, Lookup, Object, Store};
use flotilla_runtime::{Context, Outcome, Priority, Queue, StartError};
use parking_lot::Mutex;
use serde_json::{Value, json};

use flotilla_probe::{Thresholds, plan};

use crate::{metrics, monitor::Monitor};

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("cannot write the Cluster's status: {0}")]
    Write(#[from] flotilla_informer::Error),
}

/// Runs the controller `clusterStatus` until it is dropped.
pub async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("cluster-status-controller", cx.settings.concurrent_cluster_syncs).build();
    let clusters = cx.hub.watch(&Cluster::GVK, ListOptions::all());
    let changes = queue.clone();
    // The status of a Push member is looked at once a round anyway, so two writers cannot chase each other.
    let _subscription = clusters.subscribe(move |change| {
        let reports_for_itself = change.last().memo().is_ok_and(|cluster| !is_push(&cluster));
        if change.spec_changed() || reports_for_itself {
            changes.add(change.key().clone(), Priority::of(change));
        }
    });
    let controller = Arc::new(Controller { cx, clusters, queue: queue.clone(), monitors: Mutex::default() });
    queue.run(|key| Arc::clone(&controller).reconcile(key)).await;
    Ok(())
}

struct Controller {
    cx: Context,
    clusters: Store,
    queue: Queue<ObjectKey>,
    monitors: Mutex<HashMap<ObjectKey, Arc<Monitor>>>,
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let object = match self.clusters.get(&key) {
            Lookup::Found(object) => object,
            Lookup::Unknown => return Ok(Outcome::Retry),
            Lookup::Absent => {
                self.monitors.lock().remove(&key);
                metrics::forget(key.name());
                return Ok(Outcome::Done);
            }
        };
        let cluster = object.memo::<Cluster>()?;
        metrics::record_status(key.name(), &cluster.status);
        let Some(monitor) = self.monitor(&object, &cluster) else { return Ok(Outcome::Done) };

        let settings = &self.cx.settings;
        let limits =
            Thresholds { success: settings.cluster_success_threshold, failure: settings.cluster_failure_threshold };
        let (status, detail) = {
            let findings = monitor.findings(&cluster);
            let detail = findings.health.as_ref().map(|health| health.latest.detail());
            (plan(&cluster.status, &findings, limits, Time::now()), detail.unwrap_or_default())
        };
        if let Some(status) = status {
            self.cx.hub.replace_status(&with_status(&object, &cluster.status, &status)?).await?;
            metrics::record_status(key.name(), &status);
            self.report_transition(&object, &cluster.status, &status, &detail);
        }
        Ok(Outcome::Done)
    }

    /// Starts or stops the monitor as the Cluster requires. Its finalizer comes first, so that the writes do not clash.
    fn monitor(&self, object: &Arc<Object>, cluster: &Cluster) -> Option<Arc<Monitor>> {
        let mut monitors = self.monitors.lock();
        let running = monitors.remove(object.key()).filter(|monitor| monitor.is_for(object));
        if !is_push(cluster) || !object.has_finalizer(CLUSTER_FINALIZER) {
            return None;
        }
        let monitor = running.unwrap_or_else(|| Arc::new(Monitor::start(&self.cx, object, &self.queue)));
        monitors.insert(object.key().clone(), Arc::clone(&monitor));
        Some(monitor)
    }

    fn report_transition(&self, cluster: &Object, before: &ClusterStatus, after: &ClusterStatus, detail: &str) {
        let Some(ready) = conditions::find(&after.conditions, READY) else { return };
        if conditions::find(&before.conditions, READY).is_some_and(|earlier| earlier.reason == ready.reason) {
            return;
        }
        tracing::info!(cluster = cluster.name(), reason = ready.reason, detail, "readiness changed");
        if ready.is_true() {
            self.cx.events.normal(cluster, "ClusterReady", &ready.message);
        } else {
            self.cx.events.warning(cluster, "ClusterNotReady", detail);
        }
    }
}

fn is_push(cluster: &Cluster) -> bool {
    cluster.spec.sync_mode == SyncMode::Push
}

/// The whole object, with those fields of its status replaced that have changed. Unknown fields survive.
fn with_status(object: &Object, stored: &ClusterStatus, wanted: &ClusterStatus) -> Result<Value, DecodeError> {
    let (mut whole, stored) = (object.to_value()?, json!(stored));
    let mut status = whole.get("status").and_then(Value::as_object).cloned().unwrap_or_default();
    if let Value::Object(fields) = json!(wanted) {
        status.extend(fields.into_iter().filter(|(name, value)| stored.get(name) != Some(value)));
    }
    if let Some(whole) = whole.as_object_mut() {
        whole.insert("status".into(), status.into());
    }
    Ok(whole)
}
