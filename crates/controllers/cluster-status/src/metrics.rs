//! The series that describe each member.

use std::{sync::LazyLock, time::Duration};

use flotilla_api::{
    ResourceList,
    cluster::{ClusterStatus, INVALID_API_ENABLEMENTS, READY},
    conditions,
};
use flotilla_runtime::metrics::{gauge, histogram};
use prometheus::{GaugeVec, HistogramVec};

const LABELS: &[&str] = &["member_cluster"];

type Measure = fn(&ClusterStatus) -> f64;

static GAUGES: LazyLock<Vec<(GaugeVec, Measure)>> = LazyLock::new(|| {
    let series: [(&str, &str, Measure); 10] = [
        ("cluster_ready_state", "1 while the member is Ready.", |status| holds(status, READY)),
        (
            "flotilla_cluster_invalid_api_enablements",
            "1 while the member's discovery fails, wholly or in part.",
            |status| holds(status, INVALID_API_ENABLEMENTS),
        ),
        ("cluster_node_number", "The member's nodes.", |status| {
            status.node_summary.as_ref().map_or(0, |nodes| nodes.total_num).into()
        }),
        ("cluster_ready_node_number", "The member's Ready nodes.", |status| {
            status.node_summary.as_ref().map_or(0, |nodes| nodes.ready_num).into()
        }),
        ("cluster_cpu_allocatable_number", "Cores that its nodes offer.", |status| allocatable(status, "cpu")),
        ("cluster_cpu_allocated_number", "Cores that its pods request.", |status| allocated(status, "cpu")),
        ("cluster_memory_allocatable_bytes", "Memory that its nodes offer.", |status| allocatable(status, "memory")),
        ("cluster_memory_allocated_bytes", "Memory that its pods request.", |status| allocated(status, "memory")),
        ("cluster_pod_allocatable_number", "Pods that its nodes have room for.", |status| allocatable(status, "pods")),
        ("cluster_pod_allocated_number", "Pods on its nodes.", |status| allocated(status, "pods")),
    ];
    series.into_iter().map(|(name, help, measure)| (gauge(name, help, LABELS), measure)).collect()
});

static PROBES: LazyLock<HistogramVec> =
    LazyLock::new(|| histogram("cluster_sync_status_duration_seconds", "Time of one health probe.", LABELS, 14));

pub(crate) fn record_status(cluster: &str, status: &ClusterStatus) {
    for (gauge, measure) in GAUGES.iter() {
        gauge.with_label_values(&[cluster]).set(measure(status));
    }
}

pub(crate) fn record_probe(cluster: &str, took: Duration) {
    PROBES.with_label_values(&[cluster]).observe(took.as_secs_f64());
}

/// Removes the series of a Cluster that is gone. It may never have had them.
pub(crate) fn forget(cluster: &str) {
    for (gauge, _) in GAUGES.iter() {
        gauge.remove_label_values(&[cluster]).ok();
    }
    PROBES.remove_label_values(&[cluster]).ok();
}

fn holds(status: &ClusterStatus, condition: &str) -> f64 {
    conditions::is_true(&status.conditions, condition).into()
}

fn allocatable(status: &ClusterStatus, resource: &str) -> f64 {
    amount(status.resource_summary.as_ref().map(|summary| &summary.allocatable), resource)
}

fn allocated(status: &ClusterStatus, resource: &str) -> f64 {
    amount(status.resource_summary.as_ref().map(|summary| &summary.allocated), resource)
}

fn amount(resources: Option<&ResourceList>, resource: &str) -> f64 {
    resources.and_then(|resources| resources.get(resource)).map_or(0.0, |amount| amount.to_f64())
}
