//! WorkloadRebalancer: asks for workloads to be scheduled from scratch.

use crate::{
    Gvk, Kind, Time, WithStatus,
    wire::{wire_enums, wire_structs},
};

wire_structs! {
    /// Has each of its workloads scheduled from scratch, once.
    pub struct WorkloadRebalancer {
        object_header,
        /// The workloads.
        required spec: RebalancerSpec,
        /// What became of each workload.
        optional status: RebalancerStatus,
    }

    /// The workloads to schedule from scratch.
    pub struct RebalancerSpec {
        /// Their templates on the hub.
        #[schemars(length(min = 1))]
        required workloads: Vec<WorkloadReference>,
        /// Deletes this object so long after status.finishTime.
        #[schemars(range(min = 0, max = i32::MAX))]
        optional ttl_seconds_after_finished: Option<i32>,
    }

    /// Names a template.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct WorkloadReference {
        /// Its group and version.
        required api_version: String,
        /// Its kind.
        required kind: String,
        /// Empty for a cluster-scoped template.
        optional namespace: String,
        /// Its name.
        required name: String,
    }

    /// What became of each workload.
    pub struct RebalancerStatus {
        /// One entry for each workload, and for each that was removed from the spec after it had succeeded.
        optional observed_workloads: Vec<ObservedWorkload>,
        /// The generation that this status describes.
        optional observed_generation: i64,
        /// When the last workload got its result.
        optional finish_time: Option<Time>,
    }

    /// What became of one workload.
    pub struct ObservedWorkload {
        /// The workload.
        required workload: WorkloadReference,
        /// Unset while it is still being tried. A result is final.
        optional result: Option<RebalanceResult>,
        /// Why it failed.
        optional reason: String,
    }
}

wire_enums! {
    /// Whether the scheduler was asked to schedule a workload from scratch.
    pub enum RebalanceResult {
        /// It was asked.
        Successful,
        /// It cannot be asked.
        Failed,
    }
}

impl WorkloadRebalancer {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("apps.karmada.io/v1alpha1", "WorkloadRebalancer");
}

impl Kind for WorkloadRebalancer {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for WorkloadRebalancer {
    type Status = RebalancerStatus;
}
