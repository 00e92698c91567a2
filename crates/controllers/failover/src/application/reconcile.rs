//! Writes the clocks and evictions of one binding.

use std::sync::{Arc, LazyLock};

use flotilla_api::{ObjectKey, Time, binding::Binding, cluster::Cluster};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::Store;
use flotilla_placement::Options;
use flotilla_runtime::{
    Context, Counted, Outcome, PerKey, Result, ResultExt,
    metrics::{counter, int_gauge},
};
use prometheus::{IntCounterVec, IntGauge};

use super::plan::plan_failover;
use crate::{
    Trial,
    eviction::{self, EVICTED, LONGEST_WAIT, NOT_EVICTED, RECHECK, peers_of, readable_clusters},
};

static FAILOVERS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_application_failovers_total", "Unhealthy copies that were evicted.", &["member_cluster"])
});
static HELD: LazyLock<IntGauge> = LazyLock::new(|| {
    let help = "Workloads that should fail over and cannot.";
    int_gauge("flotilla_application_failovers_held", help, &[]).with_label_values::<&str>(&[])
});

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) options: Options,
    pub(super) estimator: MemberEstimator,
    pub(super) preserve_state: bool,
    pub(super) started: Time,
    pub(super) bindings: Store<Binding>,
    pub(super) clusters: Store<Cluster>,
    /// The bindings with a copy that should move and cannot.
    pub(super) held: PerKey<ObjectKey, Counted>,
}

pub(super) fn export_metrics() {
    LazyLock::force(&HELD);
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).known()?.filter(|binding| !binding.is_deleting()) else {
        return Ok(Outcome::Gone);
    };
    let (binding, clusters, now) = (stored.read()?, &readable_clusters(&state.clusters), Time::now());
    let trial = Trial {
        clusters,
        peers: &peers_of(&binding, &state.bindings),
        options: &state.options,
        estimator: &state.estimator,
        now,
    };
    let plan = plan_failover(&binding, trial, state.preserve_state, state.started);
    state.held.update(&key, |held| held.set(&HELD, !plan.held.is_empty()));

    let written = stored.patch(&state.cx.hub, |binding| eviction::revise(binding, &plan.binding)).await;
    written.context("cannot write the application failover").warn_on(&stored, NOT_EVICTED)?;
    for cluster in &plan.evicted {
        FAILOVERS.with_label_values(&[cluster]).inc();
        eviction::announce(
            &state.cx.events,
            &stored,
            EVICTED,
            format!("leaving cluster {cluster}, where it stays unhealthy"),
        );
    }
    for (cluster, reason) in &plan.held {
        eviction::announce(
            &state.cx.events,
            &stored,
            NOT_EVICTED,
            format!("staying unhealthy on cluster {cluster}: {reason}"),
        );
    }
    let ends = plan.tolerated.values().map(|end| now.until(*end).min(LONGEST_WAIT));
    Ok(ends.chain((!plan.held.is_empty()).then_some(RECHECK)).min().map_or(Outcome::Done, Outcome::After))
}
