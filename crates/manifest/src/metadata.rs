//! Reads and edits the metadata of an object in JSON, whatever shape an override has left it in.

use flotilla_api::ObjectKey;
use serde_json::{Map, Value};

/// The object's namespace and name; either is empty if it is missing.
pub fn key(object: &Value) -> ObjectKey {
    ObjectKey::new(text(object, "namespace").unwrap_or(""), text(object, "name").unwrap_or(""))
}

/// A string field of the metadata, such as `uid`.
pub fn text<'a>(object: &'a Value, field: &str) -> Option<&'a str> {
    object.get("metadata")?.get(field)?.as_str()
}

/// One of the two string maps in an object's metadata.
#[derive(Clone, Copy, Debug)]
pub struct MetadataMap(&'static str);

/// An object's labels.
pub const LABELS: MetadataMap = MetadataMap("labels");
/// An object's annotations.
pub const ANNOTATIONS: MetadataMap = MetadataMap("annotations");

impl MetadataMap {
    /// The value of `key`.
    pub fn get<'a>(self, object: &'a Value, key: &str) -> Option<&'a str> {
        self.of(object)?.get(key)?.as_str()
    }

    /// Sets `key`, making the map if there is none.
    pub fn set(self, object: &mut Value, key: &str, value: impl Into<String>) {
        if let Some(map) = make_map(object, "metadata").and_then(|metadata| make_map(metadata, self.0)) {
            map[key] = Value::String(value.into());
        }
    }

    /// Removes `key`. A map that becomes empty stays.
    pub fn remove(self, object: &mut Value, key: &str) {
        let map = object.get_mut("metadata").and_then(|metadata| metadata.get_mut(self.0)?.as_object_mut());
        if let Some(map) = map {
            map.remove(key);
        }
    }

    pub(crate) fn of(self, object: &Value) -> Option<&Map<String, Value>> {
        object.get("metadata")?.get(self.0)?.as_object()
    }
}

/// The field of that name, turned into a map if it is none.
fn make_map<'a>(parent: &'a mut Value, field: &str) -> Option<&'a mut Value> {
    let child = parent.as_object_mut()?.entry(field).or_insert(Value::Null);
    if !child.is_object() {
        *child = Map::new().into();
    }
    Some(child)
}
