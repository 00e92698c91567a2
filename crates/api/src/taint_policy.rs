//! ClusterTaintPolicy: taints Clusters according to their conditions.

use crate::{Gvk, Kind, policy::ClusterAffinity, wire::wire_structs};

wire_structs! {
    /// Adds taints to Clusters, and removes them, as the Clusters' conditions change.
    pub struct ClusterTaintPolicy {
        object_header,
        /// Which Clusters get which taints, and when.
        required spec: TaintPolicySpec,
    }

    /// Which Clusters get which taints, and when.
    pub struct TaintPolicySpec {
        /// The Clusters that the policy covers. Unset means all.
        optional target_clusters: Option<ClusterAffinity>,
        /// The taints are added while all of these tests pass. Without any, they are never added.
        optional add_on_conditions: Vec<ConditionTest>,
        /// The taints are removed while all of these tests pass. Without any, they are never removed.
        optional remove_on_conditions: Vec<ConditionTest>,
        /// The taints. Deleting the policy leaves them in place.
        #[schemars(length(min = 1))]
        required taints: Vec<PolicyTaint>,
    }

    /// A test on one condition of a Cluster. It fails if the Cluster lacks the condition.
    pub struct ConditionTest {
        /// The condition, such as Ready.
        required condition_type: String,
        /// In or NotIn.
        required operator: String,
        /// The statuses to compare with: True, False or Unknown.
        required status_values: Vec<String>,
    }

    /// A taint that a policy adds and removes.
    pub struct PolicyTaint {
        /// What tolerations match on.
        required key: String,
        /// Narrows the key.
        optional value: String,
        /// NoSchedule or NoExecute.
        required effect: String,
    }
}

impl ClusterTaintPolicy {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("policy.karmada.io/v1alpha1", "ClusterTaintPolicy");
}

impl Kind for ClusterTaintPolicy {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}
