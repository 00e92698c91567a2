//! The parts of an object that a manifest decides: its marks and its body.
//!
//! The rest (`status`, and `metadata` other than the marks) is the member's.

use serde_json::Value;

/// The fields of `metadata` that hold marks.
pub(crate) const MARKS: [&str; 2] = ["labels", "annotations"];

/// The labels or the annotations of an object, unless it has none.
pub(crate) fn marks<'a>(object: &'a Value, field: &str) -> Option<&'a Value> {
    let marks = object.get("metadata")?.get(field)?;
    marks.as_object().is_some_and(|marks| !marks.is_empty()).then_some(marks)
}

/// One label or annotation.
pub(crate) fn mark<'a>(object: &'a Value, field: &str, key: &str) -> Option<&'a str> {
    marks(object, field)?.get(key)?.as_str()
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
