//! Constructors for metrics in the default registry, and the client's and the caches' own series.
//!
//! Each call with the same name returns the same metric. Keep the result where it is used often. A labelled metric
//! shows only once a set of labels was used.

use std::{any::Any, collections::BTreeMap, sync::LazyLock};

use flotilla_api::Gvk;
use parking_lot::Mutex;
use prometheus::{GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, core::Collector};

/// A counter.
pub fn counter(name: &'static str, help: &'static str, labels: &[&'static str]) -> IntCounterVec {
    registered(name, IntCounterVec::new(Opts::new(name, help), labels))
}

/// A gauge of whole numbers.
pub fn int_gauge(name: &'static str, help: &'static str, labels: &[&'static str]) -> IntGaugeVec {
    registered(name, IntGaugeVec::new(Opts::new(name, help), labels))
}

/// A gauge.
pub fn gauge(name: &'static str, help: &'static str, labels: &[&'static str]) -> GaugeVec {
    registered(name, GaugeVec::new(Opts::new(name, help), labels))
}

/// A histogram of seconds, with `buckets` bounds that double from 1 ms.
pub fn histogram(name: &'static str, help: &'static str, labels: &[&'static str], buckets: i32) -> HistogramVec {
    let bounds = (0..buckets).map(|step| 0.001 * 2f64.powi(step)).collect();
    registered(name, HistogramVec::new(HistogramOpts::new(name, help).buckets(bounds), labels))
}

#[expect(clippy::expect_used, reason = "names and labels are literals, so no input can make this fail")]
fn registered<M: Collector + Clone + 'static>(name: &'static str, metric: prometheus::Result<M>) -> M {
    static KNOWN: Mutex<BTreeMap<&str, Box<dyn Any + Send>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock();
    if let Some(metric) = known.get(name).and_then(|known| known.downcast_ref::<M>()) {
        return metric.clone();
    }
    let metric = metric.expect("a valid metric name");
    if let Err(error) = prometheus::register(Box::new(metric.clone())) {
        tracing::error!(%error, "a metric is not exported");
    }
    known.insert(name, Box::new(metric.clone()));
    metric
}

pub(crate) static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("rest_client_requests_total", "Requests to API servers, by answer.", &["code", "host", "method"])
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
        let gauge = |name, help| int_gauge(name, help, &["server", "apiversion", "kind"]).with_label_values(&labels);
        FAULTS.with_label_values(&[role, "watch"]);
        let objects = gauge("flotilla_cache_objects", "Cached objects, of the hub or all members.");
        let bytes = gauge("flotilla_cache_bytes", "Bytes of cached JSON, of the hub or all members.");
        Self { role, objects, bytes }
    }

    pub(crate) fn resized(&self, before: (usize, usize), after: (usize, usize)) {
        self.objects.add(after.0 as i64 - before.0 as i64);
        self.bytes.add(after.1 as i64 - before.1 as i64);
    }

    pub(crate) fn undecodable(&self) {
        FAULTS.with_label_values(&[self.role, "undecodable"]).inc();
    }
}
