//! Remedy: lists actions in the status of Clusters, for other programs to carry out.

use crate::{
    Gvk, Kind,
    wire::{wire_enums, wire_structs},
};

wire_structs! {
    /// Lists actions in status.remedyActions of the Clusters whose conditions match.
    pub struct Remedy {
        object_header,
        /// Which Clusters get which actions, and when.
        required spec: RemedySpec,
    }

    /// Which Clusters get which actions, and when.
    pub struct RemedySpec {
        /// The Clusters that it covers. Unset means all.
        optional cluster_affinity: Option<RemedyClusters>,
        /// It applies while any of these holds. Unset means always, and an empty list never.
        optional decision_matches: Option<Vec<DecisionMatch>>,
        /// The actions, such as TrafficControl.
        optional actions: Vec<String>,
    }

    /// The Clusters that a Remedy covers.
    pub struct RemedyClusters {
        /// Their names.
        optional cluster_names: Vec<String>,
    }

    /// One case in which a Remedy applies.
    pub struct DecisionMatch {
        /// A test on one condition. It fails if the Cluster lacks the condition.
        optional cluster_condition_match: Option<ConditionMatch>,
    }

    /// A test on one condition of a Cluster.
    pub struct ConditionMatch {
        /// The condition, such as Ready.
        required condition_type: String,
        /// How its status is compared.
        required operator: MatchOperator,
        /// The status to compare with: True, False or Unknown.
        required condition_status: String,
    }
}

wire_enums! {
    /// How a condition's status is compared.
    #[derive(Default)]
    pub enum MatchOperator {
        /// It must be the given status.
        #[default]
        Equal,
        /// It must be any other status.
        NotEqual,
    }
}

impl Remedy {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("remedy.karmada.io/v1alpha1", "Remedy");
}

impl Kind for Remedy {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}
