//! The payload of a status, and its hash.

use flotilla_api::Condition;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{escaped, null_as_zero};

/// Condition of a work or an object: it was written. Only its `observedGeneration` tells which spec is meant.
pub const APPLIED: &str = "Applied";
/// Condition of a work or an object: it exists.
pub const AVAILABLE: &str = "Available";
/// Condition of a work: its objects are being deleted.
pub const DELETING: &str = "Deleting";
/// Condition of a work: its objects are gone, and the agent has forgotten it.
pub const DELETED: &str = "Deleted";
/// Condition of an object: its feedback was read.
pub const FEEDBACK_SYNCED: &str = "StatusFeedbackSynced";

/// The whole state of one work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The work's own conditions.
    #[serde(deserialize_with = "null_as_zero")]
    pub conditions: Vec<Condition>,
    /// Its objects, in the order of the manifests.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub resource_status: Vec<ResourceStatus>,
}

/// The state of one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceStatus {
    /// Which object.
    pub resource_meta: ResourceMeta,
    /// What its feedback rules found.
    pub status_feedback: Feedback,
    /// Its conditions.
    #[serde(deserialize_with = "null_as_zero")]
    pub conditions: Vec<Condition>,
}

/// Names one manifest's object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceMeta {
    /// The manifest's place in the bundle, from 0.
    pub ordinal: i32,
    /// Empty for the core group.
    pub group: String,
    /// The API version, without the group.
    pub version: String,
    /// The kind.
    pub kind: String,
    /// The plural. Empty if the cluster does not serve the kind.
    pub resource: String,
    /// The object's name.
    pub name: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
}

/// The values that feedback rules found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feedback {
    /// In the order of the rules. A missing field has none.
    #[serde(deserialize_with = "null_as_zero", skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<FeedbackValue>,
}

/// One reported field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FeedbackValue {
    /// The name that the rule gave it.
    pub name: String,
    /// Its value.
    pub field_value: FieldValue,
}

/// The value of a reported field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each field is named after its variant")]
pub enum FieldValue {
    /// A whole number.
    Integer { integer: i64 },
    /// Text.
    String { string: String },
    /// True or false.
    Boolean { boolean: bool },
    /// Anything else, as JSON text.
    JsonRaw { json_raw: String },
}

impl Status {
    /// The hash by which a resync tells whether both ends hold the same status. It equals OCM's.
    pub fn hash(&self) -> String {
        let manifests = &self.resource_status;
        let resources = if manifests.is_empty() { json!({}) } else { json!({"manifests": manifests}) };
        let mut hashed = json!({"resourceStatus": resources});
        if !self.conditions.is_empty() {
            hashed["conditions"] = json!(self.conditions);
        }
        // Go sorts the keys, and escapes these characters.
        hashed.sort_all_objects();
        sha256(escaped(&hashed, |character| "<>&\u{2028}\u{2029}".contains(character)).as_bytes())
    }
}

/// The SHA-256 of `bytes` in lower-case hexadecimal.
fn sha256(bytes: &[u8]) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_covers_sorted_json_with_gos_escapes() {
        assert_eq!(sha256(b"abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
        assert_eq!(Status::default().hash(), sha256(br#"{"resourceStatus":{}}"#));
        let conditions = vec![Condition::new(APPLIED, true, "Done", "<ü>&\u{2028}")];
        let text = concat!(
            r#"{"conditions":[{"lastTransitionTime":"1970-01-01T00:00:00Z","message":"\u003cü\u003e\u0026\u2028","#,
            r#""reason":"Done","status":"True","type":"Applied"}],"resourceStatus":{}}"#
        );
        assert_eq!(Status { conditions, ..Status::default() }.hash(), sha256(text.as_bytes()));
    }
}
