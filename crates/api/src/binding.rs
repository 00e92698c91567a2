//! ResourceBinding and ClusterResourceBinding: one template and the clusters chosen for it.

use std::collections::BTreeSet;

use serde_json::Value;

pub use crate::pod::{NodeClaim, ReplicaRequirements};
use crate::{
    Condition, ConditionStatus, Gvk, Kind, ObjectKey, ResourceList, StringMap, Time, WithStatus,
    conditions::{self, REASON_PATTERN},
    keys,
    policy::{ConflictResolution, Failover, Placement, PurgeMode, Suspension},
    wire::wire_structs,
    work::Health,
};

/// The condition that says whether clusters were chosen.
pub const SCHEDULED: &str = "Scheduled";
/// The condition that says whether every chosen cluster has the template.
pub const FULLY_APPLIED: &str = "FullyApplied";
/// How the message of [`FULLY_APPLIED`] ends while the clusters' shares are those of an earlier revision.
pub const NOT_PLACED: &str = "the scheduler has not placed the latest revision";
/// The reason of [`FULLY_APPLIED`] while it is false only because a rollout holds clusters on an earlier revision.
pub const HELD_BY_ROLLOUT: &str = "HeldByRollout";
/// The condition that is present, and false, while a manifest cannot be rendered.
pub const RENDERED: &str = "Rendered";
/// The condition that is True while the template is deleted and a finalizer keeps it, and so its copies.
pub const TEMPLATE_DELETING: &str = "TemplateDeleting";
/// The condition that lists why copies are unhealthy or unknown, [by cluster](crate::by_cluster).
pub const DIAGNOSED: &str = "Diagnosed";
/// What [`DIAGNOSED`] and [`FULLY_APPLIED`] say of a cluster that is not Ready.
pub const NOT_READY: &str = "the cluster is not ready";
/// The condition that lists the images that were last applied, [by cluster](crate::by_cluster).
pub const IMAGES_APPLIED: &str = "ImagesApplied";
/// The reason of an eviction by application failover.
pub const APPLICATION_FAILURE: &str = "ApplicationFailure";

wire_structs! {
    /// Ties one template to the clusters chosen for it.
    pub struct Binding {
        object_header,
        /// The template, its policy's settings and the clusters chosen.
        required spec: BindingSpec,
        /// How scheduling went, and the state in each cluster.
        optional status: BindingStatus,
    }

    /// The template, its policy's settings and the clusters chosen.
    pub struct BindingSpec {
        /// The template.
        required resource: ObjectReference,
        /// Also sends what the template refers to.
        optional propagate_deps: bool,
        /// What one replica needs.
        optional replica_requirements: Option<ReplicaRequirements>,
        /// How many replicas the template asks for.
        optional replicas: i32,
        /// The parts of a workload that has several pod templates.
        optional components: Vec<Component>,
        /// The clusters that the scheduler chose.
        optional clusters: Vec<TargetCluster>,
        /// The policy's placement. Unset when only other bindings need the template.
        optional placement: Option<Placement>,
        /// The clusters being left.
        optional graceful_eviction_tasks: Vec<GracefulEvictionTask>,
        /// The bindings that depend on this template, with their clusters.
        optional required_by: Vec<BindingSnapshot>,
        /// The scheduler that chooses the clusters.
        optional scheduler_name: String,
        /// When and how the workload moves to another cluster.
        optional failover: Option<Failover>,
        /// What to do when a member already has an unmanaged object of the same name.
        #[schemars(extend("default" = "Abort"))]
        optional conflict_resolution: Option<ConflictResolution>,
        /// A time later than status.lastScheduledTime asks for scheduling from scratch.
        optional reschedule_triggered_at: Option<Time>,
        /// Holds back scheduling or changes.
        optional suspension: Option<BindingSuspension>,
        /// Leaves the copies on members when the binding is deleted.
        optional preserve_resources_on_deletion: Option<bool>,
        /// How urgently the binding is scheduled.
        optional schedule_priority: Option<SchedulePriority>,
        /// The groups that the workload stays with or away from.
        optional workload_affinity_groups: Option<WorkloadAffinityGroups>,
    }

    /// Names a template.
    pub struct ObjectReference {
        /// Its group and version.
        required api_version: String,
        /// Its kind.
        required kind: String,
        /// Empty for a cluster-scoped template.
        optional namespace: String,
        /// Its name.
        required name: String,
        /// Its UID.
        optional uid: String,
        /// Its version when it last changed in a way that matters.
        optional resource_version: String,
    }

    /// One part of a workload that has several pod templates.
    pub struct Component {
        /// Unique within the workload.
        #[schemars(length(max = 32))]
        required name: String,
        /// How many replicas of it there are.
        required replicas: i32,
        /// What one of them needs.
        optional replica_requirements: Option<ComponentRequirements>,
    }

    /// What one replica of a component needs.
    pub struct ComponentRequirements {
        /// The nodes it can run on.
        optional node_claim: Option<NodeClaim>,
        /// The resources it requests.
        optional resource_request: ResourceList,
        /// Its pod priority class.
        optional priority_class_name: String,
    }

    /// A chosen cluster.
    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct TargetCluster {
        /// Its name.
        required name: String,
        /// The replicas it runs.
        optional replicas: i32,
        /// The replicas of each component, if the workload has several and they go to one cluster together.
        optional components: Vec<TargetComponent>,
    }

    /// The replicas that one component runs in a chosen cluster.
    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct TargetComponent {
        /// Its name in spec.components.
        required name: String,
        /// Its replicas there.
        required replicas: i32,
    }

    /// Keeps a workload in a cluster that it is leaving.
    pub struct GracefulEvictionTask {
        /// The cluster being left.
        required from_cluster: String,
        /// When the copy there is deleted.
        optional purge_mode: Option<PurgeMode>,
        /// The replicas it ran.
        optional replicas: Option<i32>,
        /// The cause in one word, for programs.
        #[schemars(length(min = 1, max = 32), extend("pattern" = REASON_PATTERN))]
        required reason: String,
        /// The cause, for people.
        #[schemars(length(max = 1024))]
        optional message: String,
        /// The controller that began the eviction.
        required producer: String,
        /// The longest that the copy is kept.
        optional grace_period_seconds: Option<i32>,
        /// True keeps the copy and false deletes it, whatever the grace period.
        optional suppress_deletion: Option<bool>,
        /// Labels to put on the new copy.
        optional preserved_label_state: StringMap,
        /// When the grace period began.
        optional creation_timestamp: Option<Time>,
        /// The clusters in use before the eviction.
        optional clusters_before_failover: Vec<String>,
    }

    /// A binding that depends on this one's template.
    pub struct BindingSnapshot {
        /// Its namespace.
        optional namespace: String,
        /// Its name.
        required name: String,
        /// Its clusters.
        optional clusters: Vec<TargetCluster>,
    }

    /// Holds back scheduling or changes.
    pub struct BindingSuspension {
        /// What the policy holds back.
        inline policy: Suspension,
        /// Keeps the scheduler away.
        optional scheduling: Option<bool>,
    }

    /// How urgently a binding is scheduled.
    pub struct SchedulePriority {
        /// Higher goes first.
        #[schemars(extend("default" = 0))]
        optional priority: i32,
    }

    /// The groups of a workload, each written as label=value.
    pub struct WorkloadAffinityGroups {
        /// The group whose clusters it shares.
        optional affinity_group: String,
        /// The group whose clusters it avoids.
        optional anti_affinity_group: String,
    }

    /// How scheduling went, and the state in each cluster.
    pub struct BindingStatus {
        /// The generation that the scheduler last handled.
        optional scheduler_observed_generation: i64,
        /// The entry of clusterAffinities in use.
        optional scheduler_observing_affinity_name: String,
        /// When scheduling last succeeded.
        optional last_scheduled_time: Option<Time>,
        /// Scheduled and FullyApplied, and Rendered while rendering fails.
        optional conditions: Vec<Condition>,
        /// The state in each cluster, sorted by cluster.
        optional aggregated_status: Vec<AggregatedStatusItem>,
    }

    /// The state of the template's copy in one cluster.
    pub struct AggregatedStatusItem {
        /// The cluster.
        required cluster_name: String,
        /// The status that the copy reports.
        #[schemars(extend("type" = "object"))]
        optional status: Option<Value>,
        /// Whether the copy was written.
        optional applied: bool,
        /// Why it was not.
        optional applied_message: String,
        /// Whether the copy works.
        optional health: Option<Health>,
    }
}

impl Kind for Binding {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}

impl WithStatus for Binding {
    type Status = BindingStatus;
}

impl Binding {
    /// The namespaced kind.
    pub const GVK: Gvk = Gvk::fixed("work.karmada.io/v1alpha2", "ResourceBinding");
    /// The cluster-scoped kind.
    pub const CLUSTER_GVK: Gvk = Gvk::fixed("work.karmada.io/v1alpha2", "ClusterResourceBinding");

    /// The kind that lives in `namespace`: the cluster-scoped one if it is empty.
    pub fn gvk(namespace: &str) -> Gvk {
        if namespace.is_empty() { Self::CLUSTER_GVK } else { Self::GVK }
    }

    /// Whether the scheduler has decided the list of clusters. An empty list counts only if it found no cluster:
    /// otherwise the scheduler has yet to decide, or there are no replicas to place.
    pub fn is_placed(&self) -> bool {
        let scheduled = conditions::find(&self.status.conditions, SCHEDULED);
        let has_failed = scheduled.is_some_and(|scheduled| scheduled.status == ConditionStatus::False);
        let was_scheduled =
            self.metadata.annotation(keys::APPLIED_PLACEMENT).is_some() || self.status.last_scheduled_time.is_some();
        self.spec.placement.is_none()
            || !self.spec.clusters.is_empty()
            || (has_failed && was_scheduled && !self.spec.is_scaled_to_zero())
    }

    /// Whether dependencies in `namespace` may follow the workload. Only a ClusterPropagationPolicy reaches beyond its
    /// own, and not for an object that merely says that it belongs to another namespace's Helm release.
    pub fn may_reach(&self, namespace: &str) -> bool {
        self.metadata.namespace == namespace
            || (self.metadata.label(keys::CLUSTER_POLICY_ID).is_some()
                && self.metadata.annotation(keys::OUTSIDE_RELEASE_NAMESPACE).is_none())
    }

    /// Whether a policy has claimed the binding, or another controller has it scheduled without one.
    pub fn is_claimed(&self) -> bool {
        let has_label = |key| self.metadata.label(key).is_some_and(|value| !value.is_empty());
        [keys::POLICY_ID, keys::CLUSTER_POLICY_ID, keys::BINDING_MANAGED_BY].into_iter().any(has_label)
    }

    /// Whether its policy has released the binding, and nothing else syncs the binding with its template.
    pub fn is_released(&self) -> bool {
        !self.is_claimed() && self.spec.placement.is_some() && self.spec.required_by.is_empty()
    }

    /// Whether changes are held back from `cluster`, by its own policy or for a workload that needs it there.
    pub fn suspends_dispatching(&self, cluster: &str) -> bool {
        let for_workloads = self.metadata.annotation(keys::SUSPENDED_ON).unwrap_or_default();
        self.spec.suspends_dispatching(cluster) || for_workloads.split(',').any(|name| name == cluster)
    }
}

impl BindingSpec {
    /// The clusters that must have a Work: those chosen, those of dependants, and those being left gracefully.
    pub fn expected_clusters(&self) -> BTreeSet<&str> {
        let required = self.required_by.iter().flat_map(|parent| &parent.clusters);
        let targets = self.clusters.iter().chain(required).map(|cluster| cluster.name.as_str());
        let leaving = self.graceful_eviction_tasks.iter().filter(|task| !task.purges_directly());
        targets.chain(leaving.map(|task| task.from_cluster.as_str())).collect()
    }

    /// Whether the template runs replicas, as opposed to being plain configuration.
    pub fn is_workload(&self) -> bool {
        self.replicas > 0 || self.replica_requirements.is_some() || !self.components.is_empty()
    }

    /// Whether it is a workload that asks for no replicas.
    pub fn is_scaled_to_zero(&self) -> bool {
        self.is_workload() && self.replicas == 0 && self.components.iter().all(|component| component.replicas == 0)
    }

    /// Karmada's scheduler takes all clusters from a workload that is scaled to zero. This lists the clusters that have
    /// a copy again, so that the copies stay there without replicas. The result is for reading, and is never stored.
    pub fn keep_clusters_at_zero<'a>(&mut self, with_copy: impl IntoIterator<Item = &'a str>) {
        if self.clusters.is_empty() && self.placement.is_some() && self.is_scaled_to_zero() {
            let is_evicted = |name: &&str| self.graceful_eviction_tasks.iter().any(|task| task.from_cluster == *name);
            let names: BTreeSet<_> = with_copy.into_iter().filter(|name| !is_evicted(name)).collect();
            self.clusters = names.into_iter().map(|name| TargetCluster::new(name, 0)).collect();
        }
    }

    /// Whether its own policy holds changes back from `cluster`.
    pub fn suspends_dispatching(&self, cluster: &str) -> bool {
        self.suspension.as_ref().is_some_and(|suspension| suspension.policy.suspends(cluster))
    }

    /// Whether the scheduler must keep away.
    pub fn suspends_scheduling(&self) -> bool {
        self.suspension.as_ref().is_some_and(|suspension| suspension.scheduling == Some(true))
    }
}

impl TargetCluster {
    /// A target without components.
    pub fn new(name: &str, replicas: i32) -> Self {
        Self { name: name.into(), replicas, components: Vec::new() }
    }
}

impl GracefulEvictionTask {
    /// Whether the old copy must be gone before a new one starts.
    pub fn purges_directly(&self) -> bool {
        matches!(self.purge_mode, Some(PurgeMode::Directly | PurgeMode::Immediately))
    }
}

impl ObjectReference {
    /// The template's kind.
    pub fn gvk(&self) -> Gvk {
        Gvk::new(&self.api_version, &self.kind)
    }

    /// The template's namespace and name.
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.namespace, &self.name)
    }
}
