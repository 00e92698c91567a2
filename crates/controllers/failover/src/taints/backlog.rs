//! The evictions that are due, their rate, and Karmada's metrics about them.

use std::{
    collections::HashSet,
    sync::LazyLock,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, binding::Binding};
use flotilla_runtime::metrics::{counter, histogram, int_gauge};
use prometheus::{HistogramVec, IntCounterVec, IntGaugeVec};

/// The values of the label `name`, for ResourceBindings and for ClusterResourceBindings.
const QUEUES: [&str; 2] = ["binding-eviction", "cluster-binding-eviction"];

static DEPTH: LazyLock<IntGaugeVec> =
    LazyLock::new(|| int_gauge("eviction_queue_depth", "Evictions that wait for their turn.", &["name"]));
static BY_CLUSTER: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge(
        "eviction_kind_total",
        "Evictions that wait, by member and kind of binding.",
        &["member_cluster", "resource_kind"],
    )
});
static LATENCY: LazyLock<HistogramVec> =
    LazyLock::new(|| histogram("eviction_processing_latency_seconds", "Time to write one eviction.", &["name"], 15));
static PROCESSED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("eviction_processing_total", "Evictions that were written, or failed.", &["name", "result"])
});

/// One binding on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct EvictionKey {
    pub(super) binding: ObjectKey,
    pub(super) cluster: ObjectKey,
}

/// Makes the series show before the first eviction.
pub(super) fn export_metrics() {
    for queue in QUEUES {
        DEPTH.with_label_values(&[queue]);
        LATENCY.with_label_values(&[queue]);
        for result in ["success", "error"] {
            PROCESSED.with_label_values(&[queue, result]);
        }
    }
}

pub(super) fn record_eviction(key: &EvictionKey, took: Duration, succeeded: bool) {
    LATENCY.with_label_values(&[queue_of(key)]).observe(took.as_secs_f64());
    PROCESSED.with_label_values(&[queue_of(key), if succeeded { "success" } else { "error" }]).inc();
}

/// The evictions that wait for their turn, and when the last one had its.
#[derive(Default)]
pub(super) struct Backlog {
    due: HashSet<EvictionKey>,
    last_eviction: Option<Instant>,
}

impl Backlog {
    pub(super) fn set_due(&mut self, key: &EvictionKey, due: bool) {
        let changed = if due { self.due.insert(key.clone()) } else { self.due.remove(key) };
        if !changed {
            return;
        }
        let (step, gvk) = (if due { 1 } else { -1 }, Binding::gvk(key.binding.namespace()));
        DEPTH.with_label_values(&[queue_of(key)]).add(step);
        let labels = [key.cluster.name(), gvk.kind()];
        let waiting = BY_CLUSTER.with_label_values(&labels);
        waiting.add(step);
        if waiting.get() == 0 {
            BY_CLUSTER.remove_label_values(&labels).ok();
        }
    }

    /// How long the next eviction has to wait, at `per_second`. At a rate of zero that is for ever.
    pub(super) fn pause(&self, per_second: f64, now: Instant) -> Duration {
        let Ok(interval) = Duration::try_from_secs_f64(per_second.recip()) else { return Duration::MAX };
        self.last_eviction.map_or(Duration::ZERO, |last| interval.saturating_sub(now.saturating_duration_since(last)))
    }

    pub(super) fn evicted(&mut self, now: Instant) {
        self.last_eviction = Some(now);
    }
}

fn queue_of(key: &EvictionKey) -> &'static str {
    let [namespaced, global] = QUEUES;
    if key.binding.namespace().is_empty() { global } else { namespaced }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evictions_are_spaced_by_the_rate_and_halted_by_zero() {
        let (mut backlog, now) = (Backlog::default(), Instant::now());
        assert_eq!((backlog.pause(0.5, now), backlog.pause(0.0, now)), (Duration::ZERO, Duration::MAX));
        backlog.evicted(now);
        assert_eq!(backlog.pause(0.5, now + Duration::from_millis(500)), Duration::from_millis(1500));
        assert_eq!(backlog.pause(0.5, now + Duration::from_secs(9)), Duration::ZERO);
    }
}
