//! Ties a wire type to the kinds that it stands for.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Gvk,
    binding::{Binding, BindingStatus},
    cluster::{Cluster, ClusterStatus},
    policy::{OverridePolicy, PropagationPolicy},
    work::{Work, WorkStatus},
};

/// The type of a kind that the control plane defines.
pub trait Kind: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The kind, or else a namespaced kind and then its cluster-scoped counterpart.
    const GVKS: &'static [Gvk];
}

/// A kind whose objects have a status.
pub trait WithStatus: Kind {
    /// The type of `status`.
    type Status: Serialize + DeserializeOwned + Send;
}

impl Kind for Binding {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}

impl WithStatus for Binding {
    type Status = BindingStatus;
}

impl Kind for Cluster {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for Cluster {
    type Status = ClusterStatus;
}

impl Kind for Work {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for Work {
    type Status = WorkStatus;
}

impl Kind for PropagationPolicy {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}

impl Kind for OverridePolicy {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}
