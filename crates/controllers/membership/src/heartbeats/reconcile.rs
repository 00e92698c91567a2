//! Checks the heartbeat of one Pull member.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use flotilla_api::{
    ConditionStatus, Gvk, ObjectKey, Time,
    cluster::{Cluster, READY, SyncMode},
    conditions,
    names::CLUSTER_NAMESPACE,
};
use flotilla_hub::Store;
use flotilla_informer::{ListOptions, Object};
use flotilla_runtime::{Context, Outcome, PerKey, Result};
use serde_json::Value;

use super::plan::{LastHeartbeat, MonitorTimeouts, Silence};

const LEASE: Gvk = Gvk::fixed("coordination.k8s.io/v1", "Lease");

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) clusters: Store<Cluster>,
    pub(super) timeouts: MonitorTimeouts,
    /// Watched from the first Pull member on.
    pub(super) leases: OnceLock<flotilla_informer::Store>,
    pub(super) silences: PerKey<ObjectKey, Silence>,
}

/// A Cluster's silence is taken out of the map and put back only after the Lease was read. So when the hub fails, and
/// agents cannot reach it either, their grace period starts again.
pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let (earlier, timeouts) = (state.silences.lock().remove(&key), state.timeouts);
    let Some(stored) = state.clusters.get(&key).known()? else { return Ok(Outcome::Gone) };
    let cluster = stored.shared()?;
    let ready = conditions::find(&cluster.status.conditions, READY).cloned();
    let is_unknown = ready.as_ref().is_some_and(|ready| ready.status == ConditionStatus::Unknown);
    // The edge source hears its agents itself, which spares the hub a Lease write for each heartbeat.
    if cluster.spec.sync_mode == SyncMode::Push || cluster.is_edge() || is_unknown {
        return Ok(Outcome::Done);
    }

    let suspicious = earlier.as_ref().is_some_and(|silence| silence.is_suspicious(timeouts));
    let lease = read_lease(&state, key.name(), suspicious).await?;
    let lease_renewed = lease.and_then(|lease| lease.spec::<Value>().ok()?["renewTime"].as_str().map(str::to_owned));
    let heartbeat = LastHeartbeat { ready, lease_renewed };
    let silence = match earlier {
        Some(silence) => silence.observe(heartbeat, Instant::now(), timeouts),
        None => Silence::begin(heartbeat, Instant::now()),
    };
    let unknown = silence.timed_out(timeouts).filter(|_| suspicious);
    state.silences.lock().insert(key, silence);
    if let Some(unknown) = unknown {
        let (Context { hub, events, .. }, message) = (&state.cx, unknown.message.clone());
        stored.update_status(hub, |status| _ = conditions::set(&mut status.conditions, unknown, Time::now())).await?;
        events.warning(&stored, "ClusterNotReady", message);
    }
    Ok(Outcome::After(timeouts.period))
}

async fn read_lease(state: &State, cluster: &str, live: bool) -> Result<Option<Arc<Object>>> {
    let (hub, key) = (&state.cx.hub, ObjectKey::new(CLUSTER_NAMESPACE, cluster));
    if live {
        return Ok(hub.get(&LEASE, &key).await?);
    }
    let leases = state.leases.get_or_init(|| hub.watch(&LEASE, ListOptions::all().in_namespace(CLUSTER_NAMESPACE)));
    Ok(leases.lookup(&key).await.found())
}
