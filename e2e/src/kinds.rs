//! Names of kinds.

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// An `apiVersion` and a `kind`. Discovery supplies the rest, so any served kind can be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind<'a> {
    /// `group/version`, or `v1`.
    pub api_version: &'a str,
    /// The kind's name.
    pub name: &'a str,
}

impl<'a> Kind<'a> {
    /// The kind `name` in `api_version`.
    pub const fn new(api_version: &'a str, name: &'a str) -> Self {
        Self { api_version, name }
    }

    /// The kind that `object` states.
    pub fn of(object: &'a Value) -> Result<Self> {
        let text = |field: &str| object[field].as_str().with_context(|| format!("the object has no {field}"));
        Ok(Self::new(text("apiVersion")?, text("kind")?))
    }

    /// A resource selector for all objects of this kind.
    pub fn all(self) -> Value {
        json!({"apiVersion": self.api_version, "kind": self.name})
    }

    /// A resource selector for one object.
    pub fn named(self, name: &str) -> Value {
        json!({"apiVersion": self.api_version, "kind": self.name, "name": name})
    }

    /// A resource selector for the objects that have `labels`.
    pub fn labelled(self, labels: Value) -> Value {
        json!({"apiVersion": self.api_version, "kind": self.name, "labelSelector": {"matchLabels": labels}})
    }
}

macro_rules! kinds {
    ($($constant:ident = $api_version:literal $name:literal;)*) => {$(
        #[doc = concat!("`", $name, "` in `", $api_version, "`.")]
        pub const $constant: Kind<'static> = Kind::new($api_version, $name);
    )*};
}

kinds! {
    API_SERVICE = "apiregistration.k8s.io/v1" "APIService";
    CLAIM = "v1" "PersistentVolumeClaim";
    CLUSTER = "cluster.karmada.io/v1alpha1" "Cluster";
    CLUSTER_BINDING = "work.karmada.io/v1alpha2" "ClusterResourceBinding";
    CLUSTER_OVERRIDE_POLICY = "policy.karmada.io/v1alpha1" "ClusterOverridePolicy";
    CLUSTER_POLICY = "policy.karmada.io/v1alpha1" "ClusterPropagationPolicy";
    CLUSTER_ROLE = "rbac.authorization.k8s.io/v1" "ClusterRole";
    CLUSTER_ROLE_BINDING = "rbac.authorization.k8s.io/v1" "ClusterRoleBinding";
    CLUSTER_ROLLOUT = "flotilla.io/v1alpha1" "ClusterStagedRollout";
    BINDING = "work.karmada.io/v1alpha2" "ResourceBinding";
    CONFIG_MAP = "v1" "ConfigMap";
    CRD = "apiextensions.k8s.io/v1" "CustomResourceDefinition";
    CUSTOMIZATION = "config.karmada.io/v1alpha1" "ResourceInterpreterCustomization";
    DAEMON_SET = "apps/v1" "DaemonSet";
    DEPLOYMENT = "apps/v1" "Deployment";
    EVENT = "v1" "Event";
    JOB = "batch/v1" "Job";
    LEASE = "coordination.k8s.io/v1" "Lease";
    NAMESPACE = "v1" "Namespace";
    NODE = "v1" "Node";
    OVERRIDE_POLICY = "policy.karmada.io/v1alpha1" "OverridePolicy";
    POD = "v1" "Pod";
    POLICY = "policy.karmada.io/v1alpha1" "PropagationPolicy";
    QUOTA = "policy.karmada.io/v1alpha1" "FederatedResourceQuota";
    ROLLOUT = "flotilla.io/v1alpha1" "StagedRollout";
    SECRET = "v1" "Secret";
    SERVICE = "v1" "Service";
    SERVICE_ACCOUNT = "v1" "ServiceAccount";
    STATEFUL_SET = "apps/v1" "StatefulSet";
    WORK = "work.karmada.io/v1alpha1" "Work";
}
