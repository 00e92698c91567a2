//! The hub's resources, for the rules in a controller's descriptor.

use flotilla_runtime::{Resources, Rule};

/// Both kinds of binding.
pub const BINDINGS: Resources = Resources("work.karmada.io", &["resourcebindings", "clusterresourcebindings"]);
/// Clusters.
pub const CLUSTERS: Resources = Resources("cluster.karmada.io", &["clusters"]);
/// Both kinds of propagation policy.
pub const POLICIES: Resources = Resources("policy.karmada.io", &["propagationpolicies", "clusterpropagationpolicies"]);
/// Works.
pub const WORKS: Resources = Resources("work.karmada.io", &["works"]);

/// What [`crate::Cached::update_status`] needs for bindings.
pub const UPDATE_BINDING_STATUS: Rule =
    Resources("work.karmada.io", &["resourcebindings/status", "clusterresourcebindings/status"]).allow(&["update"]);
/// The same for Clusters.
pub const UPDATE_CLUSTER_STATUS: Rule = Resources("cluster.karmada.io", &["clusters/status"]).allow(&["update"]);
/// The same for Works.
pub const UPDATE_WORK_STATUS: Rule = Resources("work.karmada.io", &["works/status"]).allow(&["update"]);

/// Lets the manager warn of workload controllers on the hub, together with [`LIST_PODS`].
pub const LIST_REPLICA_SETS: Rule = Resources("apps", &["replicasets", "controllerrevisions"]).allow(&["list"]);
/// See [`LIST_REPLICA_SETS`].
pub const LIST_PODS: Rule = Resources("", &["pods"]).allow(&["list"]);
