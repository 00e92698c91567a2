//! Reading and writing fields of objects that may have any shape.

use flotilla_api::binding::AggregatedStatusItem;
use serde_json::{Map, Value};

/// Why a rule cannot read an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Invalid(pub(crate) String);

/// The entries of a list; none if `value` is anything else.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string; empty if `value` is anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A whole number; 0 if `value` is anything else.
pub(crate) fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

/// What a string spells, such as a time.
pub(crate) fn parsed<T: std::str::FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.parse().ok()
}

/// What lies at `path`; null if nothing does.
pub(crate) fn at<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |value, field| &value[field])
}

/// The status of a member; null if it has reported none.
pub(crate) fn status_of(item: &AggregatedStatusItem) -> &Value {
    item.status.as_ref().unwrap_or(&Value::Null)
}

/// Whether Go would leave `value` out of a field marked `omitempty`.
pub(crate) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// Sets `field`, or removes it if `value` is zero.
pub(crate) fn set_unless_zero(fields: &mut Map<String, Value>, field: &str, value: impl Into<Value>) {
    let value = value.into();
    if is_zero(&value) {
        fields.remove(field);
    } else {
        fields.insert(field.to_owned(), value);
    }
}

/// Sets what lies at `path`, making the objects on the way. Does nothing if something else is in the way.
pub(crate) fn set_at(object: &mut Value, path: &[&str], value: Value) {
    let Some((field, rest)) = path.split_first() else { return *object = value };
    if object.is_null() {
        *object = Value::Object(Map::new());
    }
    if let Some(fields) = object.as_object_mut() {
        set_at(fields.entry(*field).or_insert(Value::Null), rest, value);
    }
}

/// How deeply serde_json nests what it reads, and so how deeply anything that we accept may nest.
pub(crate) const MAX_DEPTH: usize = 128;

/// The memory that one answer may take once it is a [`Value`], which can be far more than its source took.
pub(crate) const MAX_BYTES: usize = 32 << 20;
/// About what a value takes beside its text.
pub(crate) const VALUE_BYTES: usize = 64;
/// About what an object takes beside its fields.
pub(crate) const OBJECT_BYTES: usize = 640;
