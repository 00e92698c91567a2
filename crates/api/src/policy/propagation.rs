//! PropagationPolicy and ClusterPropagationPolicy.

use super::{Placement, ResourceSelector};
use crate::{
    Gvk, Kind,
    wire::{wire_enums, wire_structs},
};

wire_structs! {
    /// Sends the templates that it selects to member clusters.
    pub struct PropagationPolicy {
        object_header,
        /// What to send, and where.
        required spec: PropagationSpec,
    }

    /// What to send, and where.
    pub struct PropagationSpec {
        /// The templates to send.
        #[schemars(length(min = 1))]
        required resource_selectors: Vec<ResourceSelector>,
        /// Has no effect. Use propagateDeps.
        optional association: bool,
        /// Also sends what a template refers to, such as its ConfigMaps and Secrets.
        optional propagate_deps: bool,
        /// Where to send them.
        always placement: Placement,
        /// Among policies that match an unclaimed template, the highest wins.
        #[schemars(extend("default" = 0))]
        optional priority: Option<i32>,
        /// Whether this policy takes templates from policies of lower priority.
        #[schemars(extend("default" = "Never"))]
        optional preemption: Option<Preemption>,
        /// Override policies that must exist before anything is sent.
        optional dependent_overrides: Vec<String>,
        /// The scheduler that places the templates.
        #[schemars(extend("default" = "default-scheduler"))]
        optional scheduler_name: String,
        /// When and how workloads move to another cluster.
        optional failover: Option<Failover>,
        /// What to do when a member already has an unmanaged object of the same name.
        #[schemars(extend("default" = "Abort"))]
        optional conflict_resolution: Option<ConflictResolution>,
        /// When changes to this policy take effect. Unset means at once.
        optional activation_preference: Option<ActivationPreference>,
        /// Holds back changes from members.
        optional suspension: Option<Suspension>,
        /// Leaves the copies on members when a template is deleted.
        optional preserve_resources_on_deletion: Option<bool>,
        /// How urgently the templates are scheduled.
        optional schedule_priority: Option<PriorityClassReference>,
    }

    /// Holds back changes from members. Deletions still go through.
    pub struct Suspension {
        /// Holds back changes from every cluster.
        optional dispatching: Option<bool>,
        /// Holds back changes from some clusters.
        optional dispatching_on_clusters: Option<SuspendedClusters>,
    }

    /// The clusters from which changes are held back.
    pub struct SuspendedClusters {
        /// Their names.
        optional cluster_names: Vec<String>,
    }

    /// Names the class that gives a scheduling priority.
    pub struct PriorityClassReference {
        /// The sort of class. KubePriorityClass is a PriorityClass on the hub.
        #[schemars(extend("enum" = ["KubePriorityClass"]))]
        required priority_class_source: String,
        /// The name of the class.
        required priority_class_name: String,
    }

    /// When and how a workload moves to another cluster.
    pub struct Failover {
        /// Moves a workload that stays unhealthy.
        optional application: Option<ApplicationFailover>,
        /// How a workload leaves a cluster that is tainted NoExecute.
        optional cluster: Option<ClusterFailover>,
    }

    /// Moves a workload that stays unhealthy.
    pub struct ApplicationFailover {
        /// When to move.
        required decision_conditions: DecisionConditions,
        /// When the old copy is deleted.
        #[schemars(extend("default" = "Gracefully"))]
        optional purge_mode: Option<PurgeMode>,
        /// The longest that a graceful purge waits. Defaults to 600.
        optional grace_period_seconds: Option<i32>,
        /// What the new copy is told about the old one.
        optional state_preservation: Option<StatePreservation>,
    }

    /// How a workload leaves a cluster that is tainted NoExecute.
    pub struct ClusterFailover {
        /// When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy.
        #[schemars(with = "Option<String>", extend("default" = "Gracefully", "enum" = ["Directly", "Gracefully"]))]
        optional purge_mode: Option<PurgeMode>,
        /// What the new copy is told about the old one.
        optional state_preservation: Option<StatePreservation>,
    }

    /// When an unhealthy workload is moved.
    pub struct DecisionConditions {
        /// How long it may stay unhealthy.
        #[schemars(extend("default" = 300))]
        optional toleration_seconds: Option<i32>,
    }

    /// Carries status values of the old copy over to the new one, as labels.
    pub struct StatePreservation {
        /// One rule for each value.
        required rules: Vec<StatePreservationRule>,
    }

    /// Carries over one status value.
    pub struct StatePreservationRule {
        /// The label that receives the value.
        required alias_label_name: String,
        /// Where the value is in the status, as a JSONPath template.
        required json_path: String,
    }
}

wire_enums! {
    /// Whether a policy takes templates from others.
    pub enum Preemption {
        /// It takes the templates that it names.
        Always,
        /// It claims only unclaimed templates.
        Never,
    }

    /// What to do about an unmanaged object on a member.
    pub enum ConflictResolution {
        /// Leave it and report a failure.
        Abort,
        /// Take it over.
        Overwrite,
    }

    /// When changes to a policy take effect.
    pub enum ActivationPreference {
        /// When the template next changes.
        Lazy,
    }

    /// When the copy in the cluster being left is deleted.
    pub enum PurgeMode {
        /// Before the new copy starts.
        Directly,
        /// Once the new copy is healthy, or the grace period ends.
        Gracefully,
        /// Only when someone says so.
        Never,
        /// The old name of Directly.
        Immediately,
        /// The old name of Gracefully.
        Graciously,
    }
}

impl PurgeMode {
    /// The same mode by its new name. Karmada v1.19 knows no other.
    #[must_use]
    pub fn respelt(self) -> Self {
        match self {
            Self::Immediately => Self::Directly,
            Self::Graciously => Self::Gracefully,
            mode => mode,
        }
    }
}

impl Failover {
    /// The same settings with the new names of purge modes.
    #[must_use]
    pub fn respelt(&self) -> Self {
        let mut failover = self.clone();
        failover.application.iter_mut().for_each(|it| it.purge_mode = it.purge_mode.map(PurgeMode::respelt));
        failover
    }
}

impl Kind for PropagationPolicy {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}

impl PropagationPolicy {
    /// The namespaced kind.
    pub const GVK: Gvk = Gvk::fixed("policy.karmada.io/v1alpha1", "PropagationPolicy");
    /// The cluster-scoped kind.
    pub const CLUSTER_GVK: Gvk = Gvk::fixed("policy.karmada.io/v1alpha1", "ClusterPropagationPolicy");

    /// The kind that lives in `namespace`: the cluster-scoped one if it is empty.
    pub fn gvk(namespace: &str) -> Gvk {
        if namespace.is_empty() { Self::CLUSTER_GVK } else { Self::GVK }
    }
}

impl Suspension {
    /// Whether changes are held back from `cluster`.
    pub fn suspends(&self, cluster: &str) -> bool {
        let mut names = self.dispatching_on_clusters.iter().flat_map(|clusters| &clusters.cluster_names);
        self.dispatching == Some(true) || names.any(|name| name == cluster)
    }
}
