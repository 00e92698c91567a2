//! The payload of a spec: manifests, and the terms on which they are applied.
//!
//! Choices are text and unknown fields are kept, so that an agent can name what it does not support.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::null_as_zero;

/// The most JSON that the manifests of one bundle may come to.
const MAX_MANIFEST_BYTES: usize = 500 * 1024;

/// What a cluster should have for one work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bundle {
    /// Whole objects.
    #[serde(deserialize_with = "null_as_zero")]
    pub manifests: Vec<Value>,
    /// What becomes of the objects when they leave the work. By default they are deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_option: Option<DeleteOption>,
    /// Terms for single objects. For each term, the first match that sets it wins.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub manifest_configs: Vec<ManifestConfig>,
    /// All other fields, such as `executer`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// What becomes of objects that leave a work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeleteOption {
    /// `Foreground`, `Orphan` or `SelectivelyOrphan`.
    pub propagation_policy: String,
    /// The objects that stay under `SelectivelyOrphan`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selectively_orphans: Option<Orphans>,
    /// For the source, which deletes the work that long after it has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<i64>,
    /// All other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Objects that outlive their work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Orphans {
    /// Each names one object exactly.
    #[serde(deserialize_with = "null_as_zero")]
    pub orphaning_rules: Vec<ResourceId>,
    /// All other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Names an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceId {
    /// Empty for the core group.
    pub group: String,
    /// The plural.
    pub resource: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

/// Terms for the objects that match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManifestConfig {
    /// `*` in its name or namespace stands for any text.
    pub resource_identifier: ResourceId,
    /// `Poll` or `Watch`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub feedback_scrape_type: String,
    /// How the object is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_strategy: Option<UpdateStrategy>,
    /// Which of its fields are reported.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub feedback_rules: Vec<FeedbackRule>,
    /// All other fields, such as `conditionRules`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// How an object is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateStrategy {
    /// `Update`, `CreateOnly`, `ReadOnly` or `ServerSideApply`.
    #[serde(rename = "type")]
    pub type_: String,
    /// The terms of `ServerSideApply`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_side_apply: Option<ServerSideApply>,
    /// All other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// The terms of a server-side apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerSideApply {
    /// Takes fields from other managers.
    pub force: bool,
    /// `work-agent` if empty.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field_manager: String,
    /// Fields that are left to the member.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub ignore_fields: Vec<IgnoreFields>,
    /// All other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Fields that are left to the member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoreFields {
    /// `OnSpokePresent` or `OnSpokeChange`.
    pub condition: String,
    /// The fields as JSONPaths.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub json_paths: Vec<String>,
    /// The fields as JSON pointers.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub json_pointers: Vec<String>,
    /// All other fields, such as `jqPathExpressions`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Fields of an object to report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FeedbackRule {
    /// `WellKnownStatus` or `JSONPaths`.
    #[serde(rename = "type")]
    pub type_: String,
    /// The fields of `JSONPaths`.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub json_paths: Vec<NamedPath>,
    /// All other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// One field to report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedPath {
    /// What the value is called in the status.
    pub name: String,
    /// kubectl's JSONPath without braces.
    pub path: String,
    /// If set, the API version that the object must have.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// All other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Why no agent takes a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidBundle {
    /// There is nothing to apply.
    #[error("the bundle has no manifests")]
    Empty,
    /// The manifests come to this many bytes.
    #[error("the manifests come to {0} bytes, and the limit is {MAX_MANIFEST_BYTES}")]
    TooLarge(usize),
    /// The manifest at this place does not name one object.
    #[error("manifest {0} needs an apiVersion, a kind and a name, and no generateName")]
    Unnamed(usize),
}

impl Bundle {
    /// Checks what every agent demands before it looks at a bundle.
    pub fn validate(&self) -> Result<(), InvalidBundle> {
        if self.manifests.is_empty() {
            return Err(InvalidBundle::Empty);
        }
        let size = self.manifests.iter().map(|manifest| manifest.to_string().len()).sum();
        if size > MAX_MANIFEST_BYTES {
            return Err(InvalidBundle::TooLarge(size));
        }
        let unnamed = self.manifests.iter().position(|manifest| !names_one_object(manifest));
        unnamed.map_or(Ok(()), |ordinal| Err(InvalidBundle::Unnamed(ordinal)))
    }
}

fn names_one_object(manifest: &Value) -> bool {
    let has = |pointer| manifest.pointer(pointer).and_then(Value::as_str).is_some_and(|text| !text.is_empty());
    flotilla_api::Gvk::of(manifest).is_some_and(|gvk| !gvk.version().is_empty())
        && has("/kind")
        && has("/metadata/name")
        && !has("/metadata/generateName")
}
