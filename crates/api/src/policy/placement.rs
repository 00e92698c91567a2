//! How policies pick clusters, and where replicas go.

use std::slice;

use crate::{
    LabelSelector, Requirement, Toleration,
    cluster::{Cluster, ClusterSpec},
    wire::{wire_enums, wire_structs},
};

wire_structs! {
    /// Which clusters get a template, and how its replicas are shared between them.
    pub struct Placement {
        /// The clusters to choose from. With neither this nor clusterAffinities, all of them.
        optional cluster_affinity: Option<ClusterAffinity>,
        /// Groups of clusters, tried in order until one fits.
        optional cluster_affinities: Vec<ClusterAffinityTerm>,
        /// The cluster taints that are accepted.
        optional cluster_tolerations: Vec<Toleration>,
        /// How widely to spread.
        optional spread_constraints: Vec<SpreadConstraint>,
        /// How replicas are shared. Without it every cluster runs all of them.
        optional replica_scheduling: Option<ReplicaScheduling>,
        /// Keeps workloads together or apart.
        optional workload_affinity: Option<WorkloadAffinity>,
    }

    /// Bounds the number of clusters, regions, zones or providers used.
    pub struct SpreadConstraint {
        /// What forms a group. Defaults to cluster.
        optional spread_by_field: Option<SpreadField>,
        /// A cluster label whose values form the groups, instead of a field.
        optional spread_by_label: String,
        /// The most groups to use.
        optional max_groups: i64,
        /// The fewest groups to use. Defaults to 1.
        optional min_groups: i64,
    }

    /// How replicas are shared between clusters.
    pub struct ReplicaScheduling {
        /// Whether each cluster runs all replicas or a share.
        #[schemars(extend("default" = "Divided"))]
        optional replica_scheduling_type: Option<ReplicaSchedulingType>,
        /// How shares are decided. Defaults to Weighted.
        optional replica_division_preference: Option<ReplicaDivisionPreference>,
        /// The weights. Without them all clusters weigh the same.
        optional weight_preference: Option<WeightPreference>,
    }

    /// Where the weights of clusters come from.
    pub struct WeightPreference {
        /// Fixed weights. A cluster that no entry matches gets no replicas.
        optional static_weight_list: Vec<StaticWeight>,
        /// Weights that follow the clusters' state. Takes precedence over the list.
        optional dynamic_weight: Option<DynamicWeight>,
    }

    /// A fixed weight for some clusters.
    pub struct StaticWeight {
        /// The clusters that each get this weight.
        required target_cluster: ClusterAffinity,
        /// Their weight.
        #[schemars(range(min = 1))]
        required weight: i64,
    }

    /// Places a workload relative to others in its namespace.
    pub struct WorkloadAffinity {
        /// Use the same clusters as the rest of the group.
        optional affinity: Option<WorkloadAffinityTerm>,
        /// Avoid the clusters of the rest of the group.
        optional anti_affinity: Option<WorkloadAffinityTerm>,
    }

    /// Says which workloads form a group.
    pub struct WorkloadAffinityTerm {
        /// Templates with the same value for this label form a group.
        required group_by_label_key: String,
    }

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

wire_enums! {
    /// What groups clusters for a spread constraint.
    #[serde(rename_all = "lowercase")]
    pub enum SpreadField {
        /// Each cluster is a group.
        Cluster,
        /// The cluster's region.
        Region,
        /// The cluster's zones.
        Zone,
        /// The cluster's provider.
        Provider,
    }

    /// Whether replicas are copied or shared.
    pub enum ReplicaSchedulingType {
        /// Each cluster runs all replicas.
        Duplicated,
        /// Each cluster runs a share.
        Divided,
    }

    /// How shares are decided.
    pub enum ReplicaDivisionPreference {
        /// Use as few clusters as have room.
        Aggregated,
        /// Share by weight.
        Weighted,
    }

    /// What a dynamic weight follows.
    pub enum DynamicWeight {
        /// How many more replicas fit in the cluster.
        AvailableReplicas,
    }
}

impl Placement {
    /// Duplicated without a `replicaScheduling` block; otherwise what the block says, by default Divided.
    pub fn scheduling_type(&self) -> ReplicaSchedulingType {
        match &self.replica_scheduling {
            Some(scheduling) => scheduling.replica_scheduling_type.unwrap_or(ReplicaSchedulingType::Divided),
            None => ReplicaSchedulingType::Duplicated,
        }
    }
}

/// The part of a [`ClusterAffinity`] that refused a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum AffinityMismatch {
    #[error("it is listed in exclude")]
    Excluded,
    #[error("its labels do not match labelSelector")]
    Labels,
    #[error("its provider, region or zones do not match fieldSelector")]
    Fields,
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
