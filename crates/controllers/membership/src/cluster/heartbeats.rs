//! Marks a Pull member's readiness as unknown when its agent falls silent.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Instant,
};

use flotilla_api::{
    ConditionStatus, Gvk, ObjectKey,
    cluster::{Cluster, READY, SyncMode},
    conditions,
    names::CLUSTER_NAMESPACE,
};
use flotilla_informer::{ListOptions, Object, Store};
use flotilla_runtime::{Context, Outcome, Priority};
use parking_lot::Mutex;
use serde::Deserialize;

use super::silence::{Patience, Signs, Silence};
use crate::Error;

const LEASE: Gvk = Gvk::fixed("coordination.k8s.io/v1", "Lease");

pub(crate) async fn run(cx: Context) {
    let queue = cx.queue("cluster-health-monitor", cx.settings.concurrent_cluster_syncs).build();
    let clusters = cx.hub.watch(&Cluster::GVK, ListOptions::all());
    let changes = queue.clone();
    let _subscription = clusters.subscribe(move |change| changes.add(change.key().clone(), Priority::Normal));
    let patience = Patience {
        period: cx.settings.cluster_monitor_period,
        grace: cx.settings.cluster_monitor_grace_period,
        startup_grace: cx.settings.cluster_startup_grace_period,
    };
    let listener = Arc::new(Listener { cx, clusters, patience, leases: OnceLock::new(), silences: Mutex::default() });
    queue.run(|key| Arc::clone(&listener).reconcile(key)).await;
}

struct Listener {
    cx: Context,
    clusters: Store,
    patience: Patience,
    /// Watched from the first Pull member on.
    leases: OnceLock<Store>,
    silences: Mutex<HashMap<ObjectKey, Silence>>,
}

impl Listener {
    /// A Cluster's silence is taken out of the map and put back only after a good look. So when the hub fails, and
    /// agents cannot reach it either, their grace period starts again.
    async fn reconcile(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let earlier = self.silences.lock().remove(&key);
        let Some(object) = self.clusters.get(&key).found() else { return Ok(Outcome::Done) };
        let cluster = object.memo::<Cluster>()?;
        let ready = conditions::find(&cluster.status.conditions, READY).cloned();
        let is_unknown = ready.as_ref().is_some_and(|ready| ready.status == ConditionStatus::Unknown);
        // The edge source hears its agents itself, which spares the hub a Lease write for each heartbeat.
        if cluster.spec.sync_mode == SyncMode::Push || cluster.is_edge() || is_unknown {
            return Ok(Outcome::Done);
        }

        let suspicious = earlier.as_ref().is_some_and(|silence| silence.is_suspicious(self.patience));
        let lease = self.lease(key.name(), suspicious).await?;
        let signs = Signs { ready, lease_renewed: lease.as_deref().and_then(renew_time) };
        let silence = match earlier {
            Some(mut silence) => {
                silence.look(signs, Instant::now(), self.patience);
                silence
            }
            None => Silence::begin(signs, Instant::now()),
        };
        let verdict = silence.verdict(self.patience).filter(|_| suspicious);
        self.silences.lock().insert(key, silence);
        if let Some(unknown) = verdict {
            let message = unknown.message.clone();
            super::publish(&self.cx.hub, &object, unknown).await?;
            self.cx.events.warning(&object, "ClusterNotReady", message);
        }
        Ok(Outcome::After(self.patience.period))
    }

    async fn lease(&self, cluster: &str, live: bool) -> Result<Option<Arc<Object>>, Error> {
        let key = ObjectKey::new(CLUSTER_NAMESPACE, cluster);
        if live {
            return Ok(self.cx.hub.get(&LEASE, &key).await?);
        }
        let leases =
            self.leases.get_or_init(|| self.cx.hub.watch(&LEASE, ListOptions::all().in_namespace(CLUSTER_NAMESPACE)));
        Ok(leases.lookup(&key).await.found())
    }
}

fn renew_time(lease: &Object) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        renew_time: Option<String>,
    }
    lease.spec::<Spec>().ok()?.renew_time
}
