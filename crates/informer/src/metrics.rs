//! Constructors for metrics in the default registry, and the client's and the caches' own series.
//!
//! Call a constructor once per name, from a `LazyLock`. A labelled metric shows only once a set of labels was used.

use std::sync::LazyLock;

use flotilla_api::Gvk;
use prometheus::{GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, core::Collector};

/// A counter.
pub fn counter(name: &'static str, help: &'static str, labels: &[&'static str]) -> IntCounterVec {
    registered(IntCounterVec::new(Opts::new(name, help), labels))
}

/// A gauge of whole numbers.
pub fn int_gauge(name: &'static str, help: &'static str, labels: &[&'static str]) -> IntGaugeVec {
    registered(IntGaugeVec::new(Opts::new(name, help), labels))
}

/// A gauge.
pub fn gauge(name: &'static str, help: &'static str, labels: &[&'static str]) -> GaugeVec {
    registered(GaugeVec::new(Opts::new(name, help), labels))
}

/// A histogram of seconds, with `buckets` bounds that double from 1 ms.
pub fn histogram(name: &'static str, help: &'static str, labels: &[&'static str], buckets: i32) -> HistogramVec {
    let bounds = (0..buckets).map(|step| 0.001 * 2f64.powi(step)).collect();
    registered(HistogramVec::new(HistogramOpts::new(name, help).buckets(bounds), labels))
}

#[expect(clippy::expect_used, reason = "names and labels are literals, so no input can make this fail")]
fn registered<M: Collector + Clone + 'static>(metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("a valid metric name");
    if let Err(error) = prometheus::register(Box::new(metric.clone())) {
        tracing::error!(%error, "a metric is not exported");
    }
    metric
}

pub(crate) static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("rest_client_requests_total", "Requests to API servers, by answer.", &["code", "host", "method"])
});

const CACHE_LABELS: &[&str] = &["server", "apiversion", "kind"];

static OBJECTS: LazyLock<IntGaugeVec> =
    LazyLock::new(|| int_gauge("flotilla_cache_objects", "Cached objects, of the hub or all members.", CACHE_LABELS));
static BYTES: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge("flotilla_cache_bytes", "Bytes of cached JSON, of the hub or all members.", CACHE_LABELS)
});
static FAULTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_cache_faults_total", "Failed lists and watches, and skipped objects.", &["server", "fault"])
});

/// Counts a list or watch that failed.
pub(crate) fn watch_failed(role: &'static str) {
    FAULTS.with_label_values(&[role, "watch"]).inc();
}

pub(crate) struct CacheMetrics {
    role: &'static str,
    objects: IntGauge,
    bytes: IntGauge,
}

impl CacheMetrics {
    pub(crate) fn new(role: &'static str, gvk: &Gvk) -> Self {
        let labels = [role, gvk.api_version(), gvk.kind()];
        FAULTS.with_label_values(&[role, "watch"]);
        Self { role, objects: OBJECTS.with_label_values(&labels), bytes: BYTES.with_label_values(&labels) }
    }

    pub(crate) fn resized(&self, before: (usize, usize), after: (usize, usize)) {
        self.objects.add(after.0 as i64 - before.0 as i64);
        self.bytes.add(after.1 as i64 - before.1 as i64);
    }

    pub(crate) fn undecodable(&self) {
        FAULTS.with_label_values(&[self.role, "undecodable"]).inc();
    }
}
