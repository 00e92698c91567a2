//! The one list of controllers. `--controllers`, the flags, the CRDs, the chart and the reference all come from it.

use flotilla_runtime::Descriptor;

pub(crate) const CONTROLLERS: &[Descriptor] = &[
    flotilla_detector::DETECTOR,
    flotilla_dependencies::DEPENDENCIES,
    flotilla_scheduler::SCHEDULER,
    flotilla_render::BINDING,
    flotilla_rollout::ROLLOUT,
    flotilla_delivery::EXECUTION,
    flotilla_delivery::DELETION_REVIEW,
    flotilla_delivery::WORK_STATUS,
    flotilla_binding_status::BINDING_STATUS,
    flotilla_cluster_status::CLUSTER_STATUS,
    flotilla_cert_rotation::MEMBER_TOKENS,
    flotilla_membership::CLUSTER,
    flotilla_failover::TAINT_EVICTION,
    flotilla_failover::NOT_READY_FAILOVER,
    flotilla_membership::NAMESPACE_SYNC,
    flotilla_access::UNIFIED_AUTH,
    flotilla_access::AGENT_CSR_APPROVING,
    flotilla_inventory::CLUSTER_API,
    flotilla_inventory::CLUSTER_PROFILE,
    flotilla_failover::GRACEFUL_EVICTION,
    flotilla_failover::APPLICATION_FAILOVER,
    flotilla_failover::DESCHEDULER,
    flotilla_failover::TAINT_POLICY,
    flotilla_failover::REMEDY,
    flotilla_rebalancer::REBALANCER,
    flotilla_autoscaling::FEDERATED_HPA,
    flotilla_autoscaling::CRON_FEDERATED_HPA,
    flotilla_autoscaling::SCALE_TARGET_MARKER,
    flotilla_autoscaling::REPLICAS_SYNCER,
    flotilla_quota::QUOTA_SYNC,
    flotilla_quota::QUOTA_STATUS,
    flotilla_quota::QUOTA_ENFORCEMENT,
    flotilla_services::SERVICE_EXPORT,
    flotilla_services::ENDPOINT_SLICE_IMPORT,
    flotilla_services::SERVICE_IMPORT,
    flotilla_services::MULTI_CLUSTER_SERVICE,
    flotilla_services::ENDPOINT_SLICE_COLLECT,
    flotilla_services::ENDPOINT_SLICE_DISPATCH,
    flotilla_edge_source::EDGE_SOURCE,
];

/// Those of the agent of a Pull member.
pub(crate) const AGENT_CONTROLLERS: &[Descriptor] = &[
    flotilla_delivery::EXECUTION,
    flotilla_delivery::WORK_STATUS,
    flotilla_cluster_status::CLUSTER_STATUS,
    flotilla_cluster_status::HEARTBEAT,
    flotilla_services::SERVICE_EXPORT,
    flotilla_services::ENDPOINT_SLICE_COLLECT,
    flotilla_cert_rotation::CERT_ROTATION,
];

/// Each name once, in the order of the list.
pub(crate) fn names(controllers: &[Descriptor]) -> Vec<&'static str> {
    let mut seen = std::collections::HashSet::new();
    controllers.iter().map(|controller| controller.name).filter(|name| seen.insert(*name)).collect()
}

/// The CRDs and admission policies of a standalone hub.
pub(crate) fn manifests() -> Vec<serde_json::Value> {
    let own = CONTROLLERS.iter().flat_map(|controller| controller.kinds).map(|kind| (kind.definition)());
    let mut all = Vec::from_iter(own.chain(flotilla_api::crds::manifests()));
    // Exports and imports are templates, so an uninstall must have reached the Works before it deletes those.
    all.sort_by_key(|manifest| manifest["spec"]["group"] == flotilla_api::services::ServiceExport::GVK.group());
    all
}
