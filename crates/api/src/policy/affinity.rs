//! How policies pick clusters.

use std::slice;

use crate::{
    LabelSelector, Requirement,
    cluster::{Cluster, ClusterSpec},
    wire::wire_structs,
};

wire_structs! {
    /// Picks clusters. Every part that is set must hold.
    pub struct ClusterAffinity {
        /// Tests on the Cluster's labels.
        optional label_selector: Option<LabelSelector>,
        /// Tests on the Cluster's provider, region and zones.
        optional field_selector: Option<FieldSelector>,
        /// Only these clusters.
        optional cluster_names: Vec<String>,
        /// Never these clusters.
        optional exclude: Vec<String>,
    }

    /// Tests on where a cluster runs.
    pub struct FieldSelector {
        /// Tests with the key provider, region or zone and the operator In or NotIn. All must hold.
        optional match_expressions: Vec<Requirement>,
    }

    /// One of several groups of clusters that are tried in order.
    pub struct ClusterAffinityTerm {
        /// Names the group in the binding's status.
        #[schemars(length(min = 1, max = 32))]
        required affinity_name: String,
        /// Picks the group's clusters.
        inline affinity: ClusterAffinity,
        /// Further groups that take, in order, the replicas that do not fit.
        optional overflow_affinities: Vec<OverflowAffinity>,
    }

    /// A group of clusters that takes the replicas that earlier groups have no room for.
    pub struct OverflowAffinity {
        /// Names the group.
        #[schemars(length(min = 1, max = 32))]
        required affinity_name: String,
        /// Picks the group's clusters.
        inline affinity: ClusterAffinity,
    }
}

/// The part of a [`ClusterAffinity`] that refused a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AffinityMismatch {
    /// `exclude`.
    #[error("it is listed in exclude")]
    Excluded,
    /// `labelSelector`.
    #[error("its labels do not match labelSelector")]
    Labels,
    /// `fieldSelector`.
    #[error("its provider, region or zones do not match fieldSelector")]
    Fields,
    /// `clusterNames`.
    #[error("it is not listed in clusterNames")]
    NotNamed,
}

impl ClusterAffinity {
    /// Whether `cluster` is picked.
    pub fn matches(&self, cluster: &Cluster) -> bool {
        self.mismatch(cluster).is_none()
    }

    /// The first part that refuses `cluster`, if any does.
    pub fn mismatch(&self, cluster: &Cluster) -> Option<AffinityMismatch> {
        let name = &cluster.metadata.name;
        if self.exclude.contains(name) {
            Some(AffinityMismatch::Excluded)
        } else if self.label_selector.as_ref().is_some_and(|labels| !labels.matches_map(&cluster.metadata.labels)) {
            Some(AffinityMismatch::Labels)
        } else if self.field_selector.as_ref().is_some_and(|fields| !fields.matches(&cluster.spec)) {
            Some(AffinityMismatch::Fields)
        } else if !self.cluster_names.is_empty() && !self.cluster_names.contains(name) {
            Some(AffinityMismatch::NotNamed)
        } else {
            None
        }
    }
}

impl FieldSelector {
    fn matches(&self, cluster: &ClusterSpec) -> bool {
        self.match_expressions.iter().all(|test| {
            let field = match test.key.as_str() {
                "zone" => return test.holds(cluster.all_zones()),
                "provider" => Some(&cluster.provider),
                "region" => Some(&cluster.region),
                _ => None,
            };
            let present = field.filter(|value| !value.is_empty()).map_or(&[][..], slice::from_ref);
            test.holds(present) && test.validate().is_ok()
        })
    }
}
