//! Writes the taints of one Cluster.

use std::sync::{Arc, LazyLock};

use flotilla_api::{ObjectKey, Taint, Time, cluster::Cluster, taint_policy::ClusterTaintPolicy};
use flotilla_hub::{Cached, Store};
use flotilla_runtime::{Context, Outcome, Result, ResultExt, metrics::counter};
use prometheus::IntCounterVec;

use super::plan;
use crate::eviction::{NOT_TAINTED, TAINTED};

static CHANGES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Taints that ClusterTaintPolicies added or removed.";
    counter("flotilla_policy_taint_changes_total", help, &["member_cluster", "change"])
});

pub(super) struct State {
    pub(super) cx: Context,
    /// The gate `Failover`.
    pub(super) is_enabled: bool,
    pub(super) policies: Store<ClusterTaintPolicy>,
    pub(super) clusters: Store<Cluster>,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.clusters.get(&key).known()?.filter(|it| state.is_enabled && !it.is_deleting()) else {
        return Ok(Outcome::Gone);
    };
    let policies: Vec<_> = state.policies.list().iter().filter_map(|policy| policy.shared().ok()).collect();
    let cluster = stored.shared()?;
    let (before, after) = (&cluster.spec.taints, &plan::taints(&cluster, &policies, Time::now()));
    if before == after {
        return Ok(Outcome::Done);
    }
    let written = stored.patch(&state.cx.hub, |cluster| cluster.spec.taints.clone_from(after)).await;
    written.context("cannot write the taints of ClusterTaintPolicies").warn_on(&stored, NOT_TAINTED)?;
    for (change, these, others) in [("added", after, before), ("removed", before, after)] {
        for Taint { key: taint, effect, .. } in these.iter().filter(|taint| !others.contains(taint)) {
            CHANGES.with_label_values(&[key.name(), change]).inc();
            state.cx.events.normal(
                &stored,
                TAINTED,
                format!("a ClusterTaintPolicy {change} the taint {taint}:{effect}"),
            );
        }
    }
    Ok(Outcome::Done)
}

/// A policy has no status, so Events tell its author what has no effect.
pub(super) fn warn_of_faults(state: &State, policy: &Cached<ClusterTaintPolicy>) {
    if !state.is_enabled {
        let message = "this policy has no effect while the feature gate Failover is off";
        state.cx.events.warning(policy, "UnsupportedField", message);
    }
    for fault in policy.shared().map_or_else(|error| vec![error.to_string()], |policy| plan::faults(&policy)) {
        state.cx.events.warning(policy, "InvalidPolicy", fault);
    }
}
