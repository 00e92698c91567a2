//! Keeps a monitor for each member that this process serves, and writes what it finds.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{
    ObjectKey, Time,
    cluster::{Cluster, ClusterStatus, READY},
    conditions,
    keys::CLUSTER_FINALIZER,
};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Cached, Store, flags::ClusterFlags};
use flotilla_informer::Object;
use flotilla_probe::{Thresholds, plan};
use flotilla_runtime::{Context, Outcome, Queue, Result, ResultExt};
use parking_lot::Mutex;

use crate::{metrics, monitor::Monitor};

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) flags: ClusterFlags,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) estimator: MemberEstimator,
    pub(crate) queue: Queue<ObjectKey>,
    /// Not the queue's own per-key state: a monitor holds the queue, so it would outlive the controller there.
    pub(crate) monitors: Mutex<HashMap<ObjectKey, Arc<Monitor>>>,
}

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.clusters.get(&key).known()? else {
        state.monitors.lock().remove(&key);
        metrics::forget(key.name());
        return Ok(Outcome::Gone);
    };
    let (cluster, flags) = (stored.shared()?, &state.flags);
    metrics::record_status(key.name(), &cluster.status);
    let Some(monitor) = state.monitor(&stored, &cluster) else { return Ok(Outcome::Done) };

    let limits = Thresholds { success: flags.cluster_success_threshold, failure: flags.cluster_failure_threshold };
    let (wanted, detail) = {
        let findings = monitor.findings(&cluster);
        let detail = findings.health.as_ref().map(|health| health.latest.detail());
        (plan(&cluster.status, &findings, limits, Time::now()), detail.unwrap_or_default())
    };
    if let Some(wanted) = wanted {
        let written = stored.update_status(&state.cx.hub, |status| status.clone_from(&wanted)).await;
        written.context("cannot write the Cluster's status")?;
        metrics::record_status(key.name(), &wanted);
        state.report_transition(&stored, &cluster.status, &wanted, &detail);
    }
    Ok(Outcome::Done)
}

impl State {
    /// Starts or stops the monitor as the Cluster requires. Its finalizer comes first, so that the writes do not clash.
    fn monitor(&self, object: &Cached<Cluster>, cluster: &Cluster) -> Option<Arc<Monitor>> {
        let mut monitors = self.monitors.lock();
        let running = monitors.remove(object.key()).filter(|monitor| monitor.is_for(object));
        if !self.cx.members.serves(cluster) || !object.has_finalizer(CLUSTER_FINALIZER) {
            return None;
        }
        let start = || Monitor::start(&self.cx, &self.flags, object, self.estimator.register(object), &self.queue);
        let monitor = running.unwrap_or_else(|| Arc::new(start()));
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
