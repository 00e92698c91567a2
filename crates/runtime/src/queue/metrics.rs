//! The work queue and controller-runtime series that dashboards for Go controllers expect.

use std::{sync::LazyLock, time::Duration};

use flotilla_informer::metrics::{counter, gauge, histogram, int_gauge};
use prometheus::{Gauge, GaugeVec, Histogram, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec};

use crate::Outcome;

const QUEUE: &[&str] = &["name", "controller"];
const CONTROLLER: &[&str] = &["controller"];
const BUCKETS: i32 = 17;

static FAMILIES: LazyLock<Families> = LazyLock::new(|| Families {
    depth: int_gauge("workqueue_depth", "Keys that wait to be reconciled.", QUEUE),
    adds: counter("workqueue_adds_total", "Keys added.", QUEUE),
    retries: counter("workqueue_retries_total", "Keys that were put back to be tried again.", QUEUE),
    waited: histogram("workqueue_queue_duration_seconds", "How long a key waited.", QUEUE, BUCKETS),
    worked: histogram("workqueue_work_duration_seconds", "How long a key took.", QUEUE, BUCKETS),
    unfinished: gauge("workqueue_unfinished_work_seconds", "Summed age of the reconciles under way.", QUEUE),
    longest: gauge("workqueue_longest_running_processor_seconds", "Age of the oldest reconcile under way.", QUEUE),
    results: counter("controller_runtime_reconcile_total", "Reconciles, by result.", &["controller", "result"]),
    errors: counter("controller_runtime_reconcile_errors_total", "Reconciles that failed.", CONTROLLER),
    panics: counter("controller_runtime_reconcile_panics_total", "Reconciles that panicked.", CONTROLLER),
    time: histogram("controller_runtime_reconcile_time_seconds", "How long a reconcile took.", CONTROLLER, BUCKETS),
    active: int_gauge("controller_runtime_active_workers", "Reconciles under way.", CONTROLLER),
    workers: int_gauge("controller_runtime_max_concurrent_reconciles", "Workers of each lane.", CONTROLLER),
});

struct Families {
    depth: IntGaugeVec,
    adds: IntCounterVec,
    retries: IntCounterVec,
    waited: HistogramVec,
    worked: HistogramVec,
    unfinished: GaugeVec,
    longest: GaugeVec,
    results: IntCounterVec,
    errors: IntCounterVec,
    panics: IntCounterVec,
    time: HistogramVec,
    active: IntGaugeVec,
    workers: IntGaugeVec,
}

pub(super) struct QueueMetrics {
    depth: IntGauge,
    adds: IntCounter,
    retries: IntCounter,
    waited: Histogram,
    took: [Histogram; 2],
    unfinished: Gauge,
    longest: Gauge,
    results: [IntCounter; 4],
    errors: IntCounter,
    panics: IntCounter,
    active: IntGauge,
}

impl QueueMetrics {
    pub(super) fn new(name: &str, workers: usize) -> Self {
        let (all, queue, controller) = (&*FAMILIES, &[name, name], &[name]);
        all.workers.with_label_values(controller).set(workers as i64);
        let results = ["success", "requeue_after", "requeue", "error"];
        Self {
            depth: all.depth.with_label_values(queue),
            adds: all.adds.with_label_values(queue),
            retries: all.retries.with_label_values(queue),
            waited: all.waited.with_label_values(queue),
            took: [all.worked.with_label_values(queue), all.time.with_label_values(controller)],
            unfinished: all.unfinished.with_label_values(queue),
            longest: all.longest.with_label_values(queue),
            results: results.map(|result| all.results.with_label_values(&[name, result])),
            errors: all.errors.with_label_values(controller),
            panics: all.panics.with_label_values(controller),
            active: all.active.with_label_values(controller),
        }
    }

    pub(super) fn added(&self) {
        self.adds.inc();
    }

    pub(super) fn observe(&self, depth: usize, running_for: impl Iterator<Item = Duration>) {
        let tally = |(count, sum, longest): (i64, f64, f64), age: f64| (count + 1, sum + age, longest.max(age));
        let (active, unfinished, longest) = running_for.map(|age| age.as_secs_f64()).fold((0, 0.0, 0.0), tally);
        self.depth.set(depth as i64);
        self.active.set(active);
        self.unfinished.set(unfinished);
        self.longest.set(longest);
    }

    pub(super) fn waited(&self, time: Duration) {
        self.waited.observe(time.as_secs_f64());
    }

    /// `outcome` is `None` after an error.
    pub(super) fn finished(&self, outcome: Option<&Outcome>, time: Duration) {
        self.took.iter().for_each(|histogram| histogram.observe(time.as_secs_f64()));
        let [success, requeue_after, requeue, error] = &self.results;
        let counters: &[&IntCounter] = match outcome {
            Some(Outcome::Done | Outcome::Gone) => &[success],
            Some(Outcome::After(_) | Outcome::Wait(_)) => &[requeue_after],
            Some(Outcome::Retry) => &[requeue, &self.retries],
            None => &[error, &self.errors, &self.retries],
        };
        counters.iter().for_each(|counter| counter.inc());
    }

    pub(super) fn panicked(&self) {
        self.panics.inc();
    }
}
