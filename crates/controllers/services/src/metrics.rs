//! What the controllers of this crate count.

use std::sync::LazyLock;

use flotilla_api::ObjectKey;
use flotilla_runtime::metrics::{counter, int_gauge};
use prometheus::{IntCounterVec, IntGaugeVec};

static WRITES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_endpoint_slice_writes_total", "Writes that passed an EndpointSlice on.", &["step"])
});

static ENDPOINTS: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let help = "Endpoints that providers have reported for a Service.";
    int_gauge("flotilla_service_endpoints", help, &["service_namespace", "service", "state"])
});

/// `step` is `collect`, `import` or `dispatch`.
pub(crate) fn count_write(step: &str) {
    WRITES.with_label_values(&[step]).inc();
}

/// Sets how many endpoints consumers get under the name `service`, and how many are withdrawn. `None` ends the series.
pub(crate) fn set_endpoints(service: &ObjectKey, counts: Option<[usize; 2]>) {
    for (position, state) in ["shared", "withdrawn"].into_iter().enumerate() {
        let labels = [service.namespace(), service.name(), state];
        match counts {
            Some(counts) => ENDPOINTS.with_label_values(&labels).set(counts[position].try_into().unwrap_or(i64::MAX)),
            // Removing fails only for a series that is not there.
            None => _ = ENDPOINTS.remove_label_values(&labels),
        }
    }
}
