//! The one list of controllers. `--controllers`, the flags, the CRDs, the chart and the reference all come from it.

use flotilla_runtime::Descriptor;

pub(crate) const CONTROLLERS: &[Descriptor] = &[
    flotilla_detector::DETECTOR,
    flotilla_dependencies::DEPENDENCIES,
    flotilla_scheduler::SCHEDULER,
    flotilla_render::BINDING,
    flotilla_delivery::EXECUTION,
    flotilla_delivery::WORK_STATUS,
    flotilla_binding_status::BINDING_STATUS,
    flotilla_cluster_status::CLUSTER_STATUS,
    flotilla_membership::CLUSTER,
    flotilla_failover::TAINT_EVICTION,
    flotilla_membership::NAMESPACE_SYNC,
    flotilla_failover::GRACEFUL_EVICTION,
    flotilla_rebalancer::REBALANCER,
    flotilla_edge_source::EDGE_SOURCE,
];

/// Each name once, in the order of the list.
pub(crate) fn names(controllers: &[Descriptor]) -> Vec<&'static str> {
    let mut seen = std::collections::HashSet::new();
    controllers.iter().map(|controller| controller.name).filter(|name| seen.insert(*name)).collect()
}
