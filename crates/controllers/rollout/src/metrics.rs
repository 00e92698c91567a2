//! The state of each rollout, and what became of revisions and checks.

use std::sync::LazyLock;

use flotilla_api::{
    ObjectKey, conditions,
    rollout::{READY, RolloutStatus},
};
use flotilla_runtime::metrics::{counter, int_gauge};
use prometheus::{IntCounterVec, IntGaugeVec};

pub(crate) static CHECKS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_rollout_checks_total", "Queries of rollouts' checks, by their result.", &["source", "result"])
});
pub(crate) static REVISIONS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_rollout_revisions_total", "Revisions that were started, completed or failed.", &["result"])
});
static PHASE: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge(
        "flotilla_rollout_phase",
        "1 for the phase that a rollout is in.",
        &["rollout_namespace", "rollout", "phase"],
    )
});
static IS_READY: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge(
        "flotilla_rollout_ready",
        "Whether a rollout's condition Ready is True.",
        &["rollout_namespace", "rollout"],
    )
});
static CLUSTERS: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let help = "A rollout's clusters, by whether they have been given its target revision.";
    int_gauge("flotilla_rollout_clusters", help, &["rollout_namespace", "rollout", "state"])
});
static STARTED: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let help = "When the revision that is not stable yet was cut.";
    int_gauge("flotilla_rollout_revision_start_timestamp_seconds", help, &["rollout_namespace", "rollout"])
});

/// The series of one rollout. They end when this is dropped.
#[derive(Default)]
pub(crate) struct Series(Vec<(&'static IntGaugeVec, Vec<String>)>);

impl Series {
    pub(crate) fn show(&mut self, rollout: &ObjectKey, status: &RolloutStatus) {
        let clusters = || status.stages.iter().flat_map(|stage| stage.clusters.iter().chain(&stage.skipped));
        let count = |updated| {
            clusters()
                .filter(|it| !status.behind.contains(it) && (status.revision_of(it) == status.target) == updated)
                .count()
        };
        let states = [("updated", count(true)), ("pending", count(false)), ("behind", status.behind.len())];
        let started = status.record(status.target).filter(|_| status.holds_edits());

        let mut values = vec![(&*IS_READY, None, i64::from(conditions::is_true(&status.conditions, READY)))];
        values.extend(status.phase.map(|phase| (&*PHASE, Some(format!("{phase:?}")), 1)));
        values.extend(started.map(|record| (&*STARTED, None, record.created.unix())));
        values.extend(
            states.map(|(state, count)| (&*CLUSTERS, Some(state.into()), count.try_into().unwrap_or(i64::MAX))),
        );
        let mut outdated = std::mem::take(self);
        for (gauge, more, value) in values {
            let labels =
                Vec::from_iter([rollout.namespace().to_owned(), rollout.name().to_owned()].into_iter().chain(more));
            gauge.with_label_values(&labels).set(value);
            outdated.0.retain(|(other, known)| !std::ptr::eq(*other, gauge) || *known != labels);
            self.0.push((gauge, labels));
        }
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        for (gauge, labels) in &self.0 {
            // Removing fails only for a series that is not there.
            let _ = gauge.remove_label_values(labels);
        }
    }
}
