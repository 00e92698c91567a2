//! The detector's series, under Karmada's names.

use std::{sync::LazyLock, time::Instant};

use flotilla_runtime::metrics::{counter, histogram};
use prometheus::{HistogramVec, IntCounterVec};

const BUCKETS: i32 = 12;
const NO_LABELS: &[&str] = &[];

static MATCH_SECONDS: LazyLock<HistogramVec> = LazyLock::new(|| {
    histogram("resource_match_policy_duration_seconds", "Time to choose a template's policy.", NO_LABELS, BUCKETS)
});
static APPLY_SECONDS: LazyLock<HistogramVec> = LazyLock::new(|| {
    histogram("resource_apply_policy_duration_seconds", "Time to claim and bind a template.", &["result"], BUCKETS)
});
static ATTEMPTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("policy_apply_attempts_total", "Attempts to claim and bind a template.", &["result"]));
static PREEMPTIONS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("policy_preemption_total", "Attempts to take a template from a policy.", &["result"]));

/// Exports every series before its first use.
pub(crate) fn register() {
    MATCH_SECONDS.with_label_values(NO_LABELS);
    for succeeded in [true, false] {
        APPLY_SECONDS.with_label_values(&result(succeeded));
        ATTEMPTS.with_label_values(&result(succeeded));
        PREEMPTIONS.with_label_values(&result(succeeded));
    }
}

pub(crate) fn matched(started: Instant) {
    MATCH_SECONDS.with_label_values(NO_LABELS).observe(started.elapsed().as_secs_f64());
}

pub(crate) fn applied(started: Instant, succeeded: bool) {
    APPLY_SECONDS.with_label_values(&result(succeeded)).observe(started.elapsed().as_secs_f64());
    ATTEMPTS.with_label_values(&result(succeeded)).inc();
}

pub(crate) fn preempted(succeeded: bool) {
    PREEMPTIONS.with_label_values(&result(succeeded)).inc();
}

fn result(succeeded: bool) -> [&'static str; 1] {
    [if succeeded { "success" } else { "error" }]
}
