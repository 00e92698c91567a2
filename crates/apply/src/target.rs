//! The identity of a member object.

use std::fmt;

use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::Object;
use serde_json::Value;

/// The object that a manifest stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its kind.
    pub gvk: Gvk,
    /// Its namespace and name.
    pub key: ObjectKey,
}

impl Target {
    /// The object that `manifest` names, unless it lacks an API version, a kind or a name.
    pub fn of(manifest: &Value) -> Option<Self> {
        let gvk = Gvk::of(manifest).filter(|gvk| !gvk.version().is_empty() && !gvk.kind().is_empty())?;
        let text = |field| manifest.get("metadata")?.get(field)?.as_str();
        let name = text("name").filter(|name| !name.is_empty())?;
        Some(Self { gvk, key: ObjectKey::new(text("namespace").unwrap_or_default(), name) })
    }

    /// Whether both name one object, in whichever version of its API.
    pub fn is_same_object(&self, other: &Self) -> bool {
        self.key == other.key && self.is_kind(other.gvk.group(), other.gvk.kind())
    }

    /// Whether this is a Namespace.
    pub fn is_namespace(&self) -> bool {
        self.is_kind("", "Namespace")
    }

    /// Whether deleting it deletes other people's objects too, if they lie inside it.
    pub fn is_container(&self) -> bool {
        self.is_namespace() || self.is_kind("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub(crate) fn is_kind(&self, group: &str, kind: &str) -> bool {
        self.gvk.group() == group && self.gvk.kind() == kind
    }
}

impl From<&Object> for Target {
    fn from(object: &Object) -> Self {
        Self { gvk: object.gvk().clone(), key: object.key().clone() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.gvk.kind().escape_debug(), self.key.to_string().escape_debug())
    }
}
