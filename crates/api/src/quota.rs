//! FederatedResourceQuota: limits on what one namespace uses across all members.

mod charge;
mod limits;
mod usage;

pub use self::{
    charge::Charge,
    limits::{Exceeded, admit, is_enforceable},
    usage::{Usage, total},
};
use crate::{
    Gvk, Kind, ResourceList, WithStatus,
    binding::{Binding, SCHEDULED},
    conditions,
    wire::wire_structs,
};

/// The reason of a binding's `Scheduled` condition when a quota refuses its replicas. Also the type of the condition
/// that a binding has while a quota refuses the larger requests of its template.
pub const QUOTA_EXCEEDED: &str = "QuotaExceeded";

wire_structs! {
    /// Limits what its namespace uses across all members.
    pub struct FederatedResourceQuota {
        object_header,
        /// The limits.
        required spec: QuotaSpec,
        /// What is used.
        optional status: QuotaStatus,
    }

    /// The limits of a namespace.
    pub struct QuotaSpec {
        /// The limits for all members together.
        required overall: ResourceList,
        /// The parts of overall that single members enforce, each with a ResourceQuota.
        optional static_assignments: Vec<StaticAssignment>,
    }

    /// One member's part of a quota.
    pub struct StaticAssignment {
        /// The member.
        required cluster_name: String,
        /// The limits of its ResourceQuota.
        required hard: ResourceList,
    }

    /// What a namespace uses.
    pub struct QuotaStatus {
        /// The limits that this status describes.
        optional overall: ResourceList,
        /// With enforcement, what the scheduled replicas request. Without it, the sum of what the members report.
        optional overall_used: ResourceList,
        /// What each member with a static assignment reports.
        optional aggregated_status: Vec<ClusterQuotaStatus>,
    }

    /// The status of one member's ResourceQuota.
    pub struct ClusterQuotaStatus {
        /// The member.
        required cluster_name: String,
        /// The limits that it enforces.
        optional hard: ResourceList,
        /// What the namespace uses there.
        optional used: ResourceList,
    }
}

impl FederatedResourceQuota {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("policy.karmada.io/v1alpha1", "FederatedResourceQuota");
}

impl Kind for FederatedResourceQuota {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for FederatedResourceQuota {
    type Status = QuotaStatus;
}

impl Binding {
    /// Why a quota refuses to have it scheduled as it asks, if one does.
    pub fn refused_replicas(&self) -> Option<&str> {
        let scheduled = conditions::find(&self.status.conditions, SCHEDULED)?;
        (scheduled.reason == QUOTA_EXCEEDED).then_some(&scheduled.message)
    }

    /// Why a quota refuses the latest edit of its template, if one does. Without a policy, no edit is tried.
    pub fn refused_edit(&self) -> Option<&str> {
        let exceeded = conditions::find(&self.status.conditions, QUOTA_EXCEEDED)?;
        self.is_claimed().then_some(&exceeded.message)
    }
}
