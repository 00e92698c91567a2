//! When and how a workload leaves a cluster.

use crate::wire::{wire_enums, wire_structs};

wire_structs! {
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
