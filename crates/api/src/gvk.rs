//! The identity of a kind, and the traits that tie a wire type to its kinds.

use std::{borrow::Cow, fmt};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// A group, version and kind, as `apiVersion` and `kind` spell them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gvk {
    api_version: Cow<'static, str>,
    kind: Cow<'static, str>,
}

impl Gvk {
    /// Kubernetes' Namespace.
    pub const NAMESPACE: Self = Self::fixed("v1", "Namespace");
    /// Kubernetes' Pod.
    pub const POD: Self = Self::fixed("v1", "Pod");

    /// A kind that is known at compile time.
    pub const fn fixed(api_version: &'static str, kind: &'static str) -> Self {
        Self { api_version: Cow::Borrowed(api_version), kind: Cow::Borrowed(kind) }
    }

    /// A kind that a user named. Nothing is checked: discovery decides whether it exists.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: Cow::Owned(api_version.into()), kind: Cow::Owned(kind.into()) }
    }

    /// The kind of `object`, if it names one.
    pub fn of(object: &Value) -> Option<Self> {
        Some(Self::new(object.get("apiVersion")?.as_str()?, object.get("kind")?.as_str()?))
    }

    /// `group/version`, or the version alone in the core group.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The version without the group.
    pub fn version(&self) -> &str {
        self.api_version.split_once('/').map_or(&self.api_version, |(_, version)| version)
    }

    /// The kind's name.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The name of the resource, for the kinds that the control plane defines.
    pub(crate) fn plural(&self) -> String {
        let singular = self.kind.to_lowercase();
        singular.strip_suffix('y').map_or_else(|| format!("{singular}s"), |stem| format!("{stem}ies"))
    }

    /// Whether this is Kubernetes' Secret, whose values no message may quote.
    pub fn is_secret(&self) -> bool {
        self.group().is_empty() && self.kind() == "Secret"
    }

    /// Whether deleting an object of this kind can destroy stored data.
    pub fn holds_data(&self) -> bool {
        self.group().is_empty() && matches!(self.kind(), "PersistentVolumeClaim" | "PersistentVolume")
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.api_version, self.kind)
    }
}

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
