//! Karmada's scheduler series.

use std::sync::LazyLock;
use std::time::Duration;

use flotilla_runtime::metrics::{counter, histogram, int_gauge};
use prometheus::{HistogramVec, IntCounterVec, IntGaugeVec};

use flotilla_placement::Trigger;

// The events for which bindings are queued.
pub(crate) const BINDING_ADD: &str = "BindingAdd";
pub(crate) const BINDING_UPDATE: &str = "BindingUpdate";
pub(crate) const CLUSTER_CHANGED: &str = "ClusterChanged";

const ATTEMPT_LABELS: &[&str] = &["result", "schedule_type"];
const RESULTS: [&str; 2] = ["scheduled", "error"];
const SCHEDULE_TYPES: [&str; 2] = ["ReconcileSchedule", "ScaleSchedule"];

static ATTEMPTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("karmada_scheduler_schedule_attempts_total", "Schedulings that changed a binding.", ATTEMPT_LABELS)
});
static DURATION: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "Time to schedule a binding, writes included.";
    histogram("karmada_scheduler_e2e_scheduling_duration_seconds", help, ATTEMPT_LABELS, 15)
});
static INCOMING: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("karmada_scheduler_queue_incoming_bindings_total", "Bindings queued for scheduling, by cause.", &["event"])
});
static PENDING: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge("karmada_scheduler_pending_bindings", "Bindings that could not be placed as they ask.", &["queue"])
});

/// Exports every series, at zero.
pub(crate) fn register() {
    for labels in RESULTS.into_iter().flat_map(|result| SCHEDULE_TYPES.map(|kind| [result, kind])) {
        ATTEMPTS.with_label_values(&labels);
        DURATION.with_label_values(&labels);
    }
    for event in [BINDING_ADD, BINDING_UPDATE, CLUSTER_CHANGED] {
        queued(event, 0);
    }
    unplaced(0);
}

pub(crate) fn attempted(trigger: Trigger, succeeded: bool, took: Duration) {
    let ([scheduled, error], [reconcile, scale]) = (RESULTS, SCHEDULE_TYPES);
    let labels =
        [if succeeded { scheduled } else { error }, if trigger == Trigger::Replicas { scale } else { reconcile }];
    ATTEMPTS.with_label_values(&labels).inc();
    DURATION.with_label_values(&labels).observe(took.as_secs_f64());
}

pub(crate) fn queued(event: &str, bindings: usize) {
    INCOMING.with_label_values(&[event]).inc_by(bindings as u64);
}

pub(crate) fn unplaced(bindings: usize) {
    PENDING.with_label_values(&["unschedulable"]).set(bindings as i64);
}
