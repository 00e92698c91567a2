//! The defaults that a schema cannot express.

use std::mem;

use crate::{
    Quantity, QuantityFormat, Taint, Time,
    cluster::{ClusterSpec, ResourceModel, ResourceModelRange},
    policy::{
        ConflictResolution, Failover, OverrideSpec, Placement, Preemption, PropagationSpec, PurgeMode,
        ReplicaDivisionPreference, ReplicaSchedulingType, ResourceSelector, SpreadField,
    },
};

const GRACE_PERIOD_SECONDS: i32 = 600;
const TOLERATION_SECONDS: i32 = 300;
const UNBOUNDED: Quantity = Quantity::new(i64::MAX, QuantityFormat::Decimal);
/// The lower bounds of the default grades: cores, and GiB of memory.
const GRADE_FLOORS: [(i64, i64); 9] =
    [(0, 0), (1, 4), (2, 16), (4, 32), (8, 64), (16, 128), (32, 256), (64, 512), (128, 1024)];

/// Fills in the defaults of a propagation policy in `namespace`, which is empty for the cluster-scoped kind.
///
/// The schema's defaults are included, so a policy read from a file ends up like a stored one.
pub fn default_propagation_policy(spec: &mut PropagationSpec, namespace: &str) {
    spec.priority.get_or_insert(0);
    spec.preemption.get_or_insert(Preemption::Never);
    spec.conflict_resolution.get_or_insert(ConflictResolution::Abort);
    if spec.scheduler_name.is_empty() {
        spec.scheduler_name = "default-scheduler".into();
    }
    default_selectors(&mut spec.resource_selectors, namespace);
    default_placement(&mut spec.placement);
    if let Some(failover) = &mut spec.failover {
        default_failover(failover);
    }
    spec.propagate_deps |= spec.resource_selectors.iter().any(selects_service_imports);
}

/// Fills in the defaults of an override policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn default_override_policy(spec: &mut OverrideSpec, namespace: &str) {
    default_selectors(&mut spec.resource_selectors, namespace);
}

/// Normalises a Cluster: `zone` moves into an empty `zones`, NoExecute taints get a time, and resource models are
/// sorted and made to cover every amount.
///
/// Karmada gives [`default_resource_models`] only to a Cluster being created, so that is left to the caller.
pub fn default_cluster(spec: &mut ClusterSpec, now: Time) {
    if spec.zones.is_empty() && !spec.zone.is_empty() {
        spec.zones.push(mem::take(&mut spec.zone));
    }
    for taint in spec.taints.iter_mut().filter(|taint| taint.effect == Taint::NO_EXECUTE) {
        taint.time_added.get_or_insert(now);
    }
    spec.resource_models.sort_by_key(|model| model.grade);
    for range in spec.resource_models.first_mut().into_iter().flat_map(|lowest| &mut lowest.ranges) {
        range.min = Quantity::ZERO;
    }
    for range in spec.resource_models.last_mut().into_iter().flat_map(|highest| &mut highest.ranges) {
        range.max = UNBOUNDED;
    }
}

/// The nine grades of a Cluster that is created without any.
pub fn default_resource_models() -> Vec<ResourceModel> {
    let floors = GRADE_FLOORS.map(|(cores, gibibytes)| {
        (Quantity::new(cores, QuantityFormat::Decimal), Quantity::new(gibibytes << 30, QuantityFormat::Binary))
    });
    let ceilings = floors.into_iter().skip(1).chain([(UNBOUNDED, UNBOUNDED)]);
    let range = |name: &str, min, max| ResourceModelRange { name: name.into(), min, max };
    (0..)
        .zip(floors.into_iter().zip(ceilings))
        .map(|(grade, ((min_cpu, min_memory), (max_cpu, max_memory)))| ResourceModel {
            grade,
            ranges: vec![range("cpu", min_cpu, max_cpu), range("memory", min_memory, max_memory)],
        })
        .collect()
}

fn default_selectors(selectors: &mut [ResourceSelector], namespace: &str) {
    for selector in selectors.iter_mut().filter(|selector| selector.namespace.is_empty()) {
        selector.namespace = namespace.into();
    }
}

fn selects_service_imports(selector: &ResourceSelector) -> bool {
    selector.kind == "ServiceImport" && selector.api_version == "multicluster.x-k8s.io/v1alpha1"
}

fn default_placement(placement: &mut Placement) {
    for constraint in &mut placement.spread_constraints {
        if constraint.spread_by_label.is_empty() {
            constraint.spread_by_field.get_or_insert(SpreadField::Cluster);
        }
        if constraint.min_groups == 0 {
            constraint.min_groups = 1;
        }
    }
    if let Some(scheduling) = &mut placement.replica_scheduling {
        let scheduling_type = scheduling.replica_scheduling_type.get_or_insert(ReplicaSchedulingType::Divided);
        if *scheduling_type == ReplicaSchedulingType::Divided {
            scheduling.replica_division_preference.get_or_insert(ReplicaDivisionPreference::Weighted);
        }
    }
}

fn default_failover(failover: &mut Failover) {
    if let Some(application) = &mut failover.application {
        application.decision_conditions.toleration_seconds.get_or_insert(TOLERATION_SECONDS);
        let purge_mode = application.purge_mode.get_or_insert(PurgeMode::Gracefully);
        if matches!(purge_mode, PurgeMode::Gracefully | PurgeMode::Graciously) {
            application.grace_period_seconds.get_or_insert(GRACE_PERIOD_SECONDS);
        }
    }
    if let Some(cluster) = &mut failover.cluster {
        cluster.purge_mode.get_or_insert(PurgeMode::Gracefully);
    }
}
