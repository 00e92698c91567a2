//! Cluster: a member, how to reach it, and what it offers.

use std::slice;

use crate::{
    Condition, Gvk, Kind, Quantity, ResourceList, StringMap, Taint, WithStatus, conditions,
    wire::{wire_enums, wire_structs},
};

/// The condition that says whether the member answers.
pub const READY: &str = "Ready";
/// The reason of a false `Ready` for a Cluster that is the hub.
pub const IS_HUB: &str = "ClusterIsHub";
/// The reason of a false `Ready` for a second name of a member.
pub const DUPLICATE: &str = "DuplicateCluster";
/// The condition that says whether `apiEnablements` lists everything.
pub const COMPLETE_API_ENABLEMENTS: &str = "CompleteAPIEnablements";
/// The condition that is True while some of the member's APIs cannot be read.
pub const INVALID_API_ENABLEMENTS: &str = "InvalidAPIEnablements";
/// The condition that is True while the member's nodes or pods cannot be listed.
pub const STALE_RESOURCE_SUMMARY: &str = "StaleResourceSummary";
/// The condition that is True while deletions on the member wait for a release.
pub const DELETIONS_HELD: &str = "DeletionsHeld";
/// The condition that is True while the member has copies for which the hub has no Work.
pub const ORPHANED_OBJECTS: &str = "OrphanedObjects";
/// The condition that says what a terminating Cluster waits for.
pub const UNJOINING: &str = "Unjoining";

wire_structs! {
    /// A member cluster.
    pub struct Cluster {
        object_header,
        /// How to reach the member, and where it runs.
        required spec: ClusterSpec,
        /// What was last seen of the member.
        optional status: ClusterStatus,
    }

    /// How to reach a member, and where it runs.
    pub struct ClusterSpec {
        /// Identifies the member whatever its name. Usually the UID of its kube-system namespace.
        optional id: String,
        /// Who carries manifests to the member.
        required sync_mode: SyncMode,
        /// The URL of the member's API server.
        optional api_endpoint: String,
        /// The Secret with the keys token and caBundle.
        optional secret_ref: Option<SecretReference>,
        /// The Secret with a token that may impersonate users.
        optional impersonator_secret_ref: Option<SecretReference>,
        /// Accepts any certificate from the member.
        #[serde(rename = "insecureSkipTLSVerification")]
        optional insecure_skip_tls_verification: bool,
        /// A proxy for all traffic to the member.
        #[serde(rename = "proxyURL")]
        optional proxy_url: String,
        /// Headers for the proxy.
        optional proxy_header: StringMap,
        /// The cloud provider.
        optional provider: String,
        /// The region.
        optional region: String,
        /// A single zone. Use zones instead.
        optional zone: String,
        /// The zones that the member spans.
        optional zones: Vec<String>,
        /// Keeps away workloads that do not tolerate them.
        optional taints: Vec<Taint>,
        /// The grades into which nodes are sorted by their free resources.
        optional resource_models: Vec<ResourceModel>,
    }

    /// Names a Secret on the hub.
    pub struct SecretReference {
        /// Its namespace.
        required namespace: String,
        /// Its name.
        required name: String,
    }

    /// One grade of nodes.
    pub struct ResourceModel {
        /// Higher grades have more free.
        required grade: u64,
        /// How much of each resource is free in this grade.
        required ranges: Vec<ResourceModelRange>,
    }

    // The bounds may be fractions such as 0.5, which the schema of a quantity cannot allow. Admission checks them.
    /// How much of one resource is free in a grade.
    pub struct ResourceModelRange {
        /// The resource.
        required name: String,
        /// The lower bound, included.
        #[schemars(with = "serde_json::Value")]
        required min: Quantity,
        /// The upper bound, excluded.
        #[schemars(with = "serde_json::Value")]
        required max: Quantity,
    }

    /// What was last seen of a member.
    pub struct ClusterStatus {
        /// The version of its API server.
        optional kubernetes_version: String,
        /// The APIs it serves.
        optional api_enablements: Vec<ApiEnablement>,
        /// Ready and CompleteAPIEnablements.
        optional conditions: Vec<Condition>,
        /// How many nodes it has.
        optional node_summary: Option<NodeSummary>,
        /// How much room it has.
        optional resource_summary: Option<ResourceSummary>,
        /// Actions that a remedy controller asks for.
        optional remedy_actions: Vec<String>,
    }

    /// One group and version that a member serves.
    pub struct ApiEnablement {
        /// As in an object's apiVersion.
        required group_version: String,
        /// Its resources, without subresources.
        optional resources: Vec<ApiResource>,
    }

    /// One resource that a member serves.
    pub struct ApiResource {
        /// The plural name.
        required name: String,
        /// The kind.
        required kind: String,
    }

    /// How many nodes a member has.
    pub struct NodeSummary {
        /// All nodes.
        optional total_num: i32,
        /// Ready nodes.
        optional ready_num: i32,
    }

    /// How much room a member has.
    pub struct ResourceSummary {
        /// What all nodes offer.
        optional allocatable: ResourceList,
        /// What pods without a node request.
        optional allocating: ResourceList,
        /// What pods on nodes request.
        optional allocated: ResourceList,
        /// How many nodes are in each grade.
        optional allocatable_modelings: Vec<AllocatableModeling>,
    }

    /// How many nodes are in one grade.
    pub struct AllocatableModeling {
        /// The grade.
        required grade: u64,
        /// The number of nodes.
        required count: i64,
    }
}

wire_enums! {
    /// Who carries manifests to a member.
    #[derive(Default)]
    pub enum SyncMode {
        /// The hub connects to the member.
        #[default]
        Push,
        /// An agent in the member connects to the hub.
        Pull,
    }
}

impl Kind for Cluster {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for Cluster {
    type Status = ClusterStatus;
}

impl Cluster {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("cluster.karmada.io/v1alpha1", "Cluster");

    /// Whether its agent is reached through an MQTT broker.
    pub fn is_edge(&self) -> bool {
        self.spec.sync_mode == SyncMode::Pull && self.metadata.label(crate::keys::EDGE) == Some("true")
    }

    /// Whether its agent, flotilla's or Karmada's, connects to the hub itself.
    pub fn is_pull(&self) -> bool {
        self.spec.sync_mode == SyncMode::Pull && !self.is_edge()
    }

    /// Whether the published `Ready` condition is true.
    pub fn is_ready(&self) -> bool {
        conditions::is_true(&self.status.conditions, READY)
    }

    /// Whether this Cluster was found to be the hub, or a second name for a member.
    pub fn is_refused(&self) -> bool {
        is_refused(&self.status.conditions)
    }

    /// Whether this Cluster was deleted while its member was known to be down, which means that the member is not to be
    /// cleaned up. An outage that begins after the deletion does not count. A Cluster that is the hub, or a second name
    /// for a member, is never cleaned up, no matter when that was found out.
    pub fn was_unjoined_while_down(&self) -> bool {
        let since = conditions::find(&self.status.conditions, READY).map(|ready| ready.last_transition_time);
        let was_down_at = |deleted| !self.is_ready() && since.is_none_or(|since| since <= deleted);
        self.metadata.deletion_timestamp.is_some_and(|deleted| was_down_at(deleted) || self.is_refused())
    }
}

impl ClusterSpec {
    /// `zones`, or else the single `zone` that defaulting would move there.
    pub fn all_zones(&self) -> &[String] {
        if self.zones.is_empty() && !self.zone.is_empty() { slice::from_ref(&self.zone) } else { &self.zones }
    }
}

impl ClusterStatus {
    /// Whether `apiEnablements` lists the kind.
    pub fn serves(&self, gvk: &Gvk) -> bool {
        let versions = self.api_enablements.iter().filter(|api| api.group_version == gvk.api_version());
        versions.flat_map(|api| &api.resources).any(|resource| resource.kind == gvk.kind())
    }
}

/// Whether a `Ready` among `conditions` says that the Cluster is the hub, or a second name for a member.
pub fn is_refused(conditions: &[Condition]) -> bool {
    conditions::find(conditions, READY).is_some_and(|ready| [IS_HUB, DUPLICATE].contains(&ready.reason.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Time;

    #[test]
    fn only_an_outage_from_before_the_unjoin_counts() {
        let cases =
            [(Some(10), Some(20), true), (Some(20), Some(10), false), (None, Some(10), true), (Some(10), None, false)];
        for (down_since, deleted, expected) in cases {
            let mut cluster = Cluster::default();
            cluster.metadata.deletion_timestamp = deleted.map(Time::from_unix);
            if let Some(since) = down_since {
                let down = Condition::new(READY, false, "ClusterNotReachable", "");
                conditions::set(&mut cluster.status.conditions, down, Time::from_unix(since));
            }
            assert_eq!(cluster.was_unjoined_while_down(), expected, "{down_since:?} {deleted:?}");
        }
    }
}
