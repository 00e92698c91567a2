//! The parts of an object that a manifest decides: its labels and annotations, and its body.
//!
//! The rest (`status`, and the other fields of `metadata`) is the member's.

use serde_json::Value;

/// The fields of `metadata` that a manifest decides.
pub(crate) const METADATA_MAPS: [&str; 2] = ["labels", "annotations"];

/// The labels or the annotations of an object, unless it has none.
pub(crate) fn metadata_map<'a>(object: &'a Value, field: &str) -> Option<&'a Value> {
    let map = object.get("metadata")?.get(field)?;
    map.as_object().is_some_and(|map| !map.is_empty()).then_some(map)
}

/// One label or annotation.
pub(crate) fn metadata_value<'a>(object: &'a Value, field: &str, key: &str) -> Option<&'a str> {
    metadata_map(object, field)?.get(key)?.as_str()
}

/// Whether a top-level field belongs to the body.
pub(crate) fn is_body(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "status")
}

/// The body's fields that either object has, each once.
pub(crate) fn body_fields<'a>(left: &'a Value, right: &'a Value) -> impl Iterator<Item = &'a str> {
    let fields = |object: &'a Value| object.as_object().into_iter().flat_map(|fields| fields.keys());
    let only_right = fields(right).filter(|field| left.get(field).is_none());
    fields(left).chain(only_right).map(String::as_str).filter(|field| is_body(field))
}
