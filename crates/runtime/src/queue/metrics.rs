//! The work queue and controller-runtime series that dashboards for Go controllers expect.

use std::time::Duration;

use flotilla_informer::metrics::{counter, gauge, histogram, int_gauge};
use prometheus::{Gauge, Histogram, IntCounter, IntGauge};

use crate::Outcome;

const QUEUE: &[&str] = &["name", "controller"];
const CONTROLLER: &[&str] = &["controller"];
const BUCKETS: i32 = 17;

pub(super) struct QueueMetrics {
    depth: IntGauge,
    due: IntGauge,
    pub(super) adds: IntCounter,
    retries: IntCounter,
    pub(super) waited: Histogram,
    took: [Histogram; 2],
    unfinished: Gauge,
    longest: Gauge,
    results: [IntCounter; 4],
    errors: IntCounter,
    pub(super) panics: IntCounter,
    active: IntGauge,
}

impl QueueMetrics {
    pub(super) fn new(name: &str, workers: usize) -> Self {
        let (queue, controller) = (&[name, name], &[name]);
        let queue_counter = |metric, help| counter(metric, help, QUEUE).with_label_values(queue);
        let queue_gauge = |metric, help| gauge(metric, help, QUEUE).with_label_values(queue);
        let queue_histogram = |metric, help| histogram(metric, help, QUEUE, BUCKETS).with_label_values(queue);
        let controller_counter = |metric, help| counter(metric, help, CONTROLLER).with_label_values(controller);
        let controller_gauge = |metric, help| int_gauge(metric, help, CONTROLLER).with_label_values(controller);

        controller_gauge("controller_runtime_max_concurrent_reconciles", "Workers of each lane.").set(workers as i64);
        let results =
            counter("controller_runtime_reconcile_total", "Reconciles, by result.", &["controller", "result"]);
        let time =
            histogram("controller_runtime_reconcile_time_seconds", "How long a reconcile took.", CONTROLLER, BUCKETS);
        Self {
            depth: int_gauge("workqueue_depth", "Keys that wait to be reconciled.", QUEUE).with_label_values(queue),
            due: controller_gauge("flotilla_workqueue_due_keys", "Keys whose work has yet to start."),
            adds: queue_counter("workqueue_adds_total", "Keys added."),
            retries: queue_counter("workqueue_retries_total", "Keys that were put back to be tried again."),
            waited: queue_histogram("workqueue_queue_duration_seconds", "How long a key waited."),
            took: [
                queue_histogram("workqueue_work_duration_seconds", "How long a key took."),
                time.with_label_values(controller),
            ],
            unfinished: queue_gauge("workqueue_unfinished_work_seconds", "Summed age of the reconciles under way."),
            longest: queue_gauge(
                "workqueue_longest_running_processor_seconds",
                "Age of the oldest reconcile under way.",
            ),
            results: ["success", "requeue_after", "requeue", "error"]
                .map(|result| results.with_label_values(&[name, result])),
            errors: controller_counter("controller_runtime_reconcile_errors_total", "Reconciles that failed."),
            panics: controller_counter("controller_runtime_reconcile_panics_total", "Reconciles that panicked."),
            active: controller_gauge("controller_runtime_active_workers", "Reconciles under way."),
        }
    }

    pub(super) fn observe(&self, depth: usize, due: usize, running_for: impl Iterator<Item = Duration>) {
        let tally = |(count, sum, longest): (i64, f64, f64), age: f64| (count + 1, sum + age, longest.max(age));
        let (active, unfinished, longest) = running_for.map(|age| age.as_secs_f64()).fold((0, 0.0, 0.0), tally);
        self.depth.set(depth as i64);
        self.due.set(due as i64);
        self.active.set(active);
        self.unfinished.set(unfinished);
        self.longest.set(longest);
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
}
