//! Paths into an object, as the bundled rules write them.

use flotilla_api::json_path::{self, JsonPath, Segment};
use serde::Deserialize;
use serde_json::Value;

use crate::json::set_at;

/// A short form of JSONPath that needs no quotes in YAML: keys joined by dots.
/// `*` stands for every entry of a list or map, and `key(field=text)` for
/// the entries of the list at `key` whose `field` is `text`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Path {
    /// As written, for messages.
    pub(super) text: String,
    parsed: JsonPath,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let in_full = format!(".{}", text.replace('=', "=='").replace('(', "[?(@.").replace(')', "')]"));
        let parsed =
            JsonPath::parse(&in_full).ok_or_else(|| format!("path {text}: a filter is written key(field=text)"))?;
        Ok(Self { text, parsed })
    }
}

impl Path {
    /// Every value that the path leads to. A null counts as absent.
    pub(super) fn all<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        let mut found = self.parsed.find(root).unwrap_or_default();
        found.retain(|value| !value.is_null());
        found
    }

    /// The first value that the path leads to.
    pub(super) fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.all(root).into_iter().next()
    }

    /// Stores `value` at a path of plain keys, creating missing maps on the way.
    pub(super) fn set(&self, root: &mut Value, value: Value) {
        set_at(root, &Vec::from_iter(self.text.split('.')), value);
    }

    /// Copies each value that the path leads to in `from` to the same place in `to`, if `to` has the map for it.
    /// Entries of lists are matched by name.
    pub(super) fn copy(&self, from: &Value, to: &mut Value) {
        copy(self.parsed.segments(), from, to);
    }

    /// Removes the field at a path of plain keys.
    pub(crate) fn remove(&self, root: &mut Value) {
        self.parsed.pointers(root).iter().flatten().for_each(|pointer| json_path::remove(root, pointer));
    }
}

fn copy(steps: &[Segment], from: &Value, to: &mut Value) {
    match (steps, to) {
        ([Segment::Field(key)], Value::Object(to)) if !from[key].is_null() => {
            drop(to.insert(key.clone(), from[key].clone()))
        }
        ([Segment::Field(key), rest @ ..], Value::Object(to)) => {
            to.get_mut(key).into_iter().for_each(|to| copy(rest, &from[key], to));
        }
        ([Segment::Children, rest @ ..], Value::Object(to)) => {
            to.iter_mut().for_each(|(key, to)| copy(rest, &from[key], to))
        }
        ([Segment::Children, rest @ ..], Value::Array(entries)) => {
            for to in entries {
                let is_namesake = |from: &&Value| ["name", "groupName"].iter().all(|key| from[key] == to[key]);
                if let Some(from) = from.as_array().into_iter().flatten().find(is_namesake) {
                    copy(rest, from, to);
                }
            }
        }
        _ => {}
    }
}

/// A whole number, also where an API spells it as a string.
pub(super) fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}
