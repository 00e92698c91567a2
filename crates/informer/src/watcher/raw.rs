//! The type in which kube-runtime's `watcher` delivers objects: their JSON text, so that a bad one fails no page.

use std::{borrow::Cow, fmt};

use kube::core::{DynamicResourceScope, ObjectMeta};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

/// The name under which serde_json's parser hands out raw text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// Any JSON value. `metadata` holds only the `resourceVersion`, which is all that the `watcher` reads.
#[derive(Clone)]
pub(super) struct RawObject {
    json: Box<RawValue>,
    metadata: ObjectMeta,
}

impl RawObject {
    pub(super) fn json(&self) -> &str {
        self.json.get()
    }
}

/// Which object a JSON text holds, and which state of it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Head {
    pub(super) namespace: String,
    pub(super) name: String,
    resource_version: String,
}

impl Head {
    pub(super) fn of(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().map(|object: WithMetadata<Self>| object.metadata)
    }

    /// 0 if its `resourceVersion` is no number.
    pub(super) fn revision(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }
}

#[derive(Deserialize)]
struct WithMetadata<T> {
    metadata: T,
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            resource_version: String,
        }
        let json = deserializer.deserialize_newtype_struct(RAW_VALUE, Text)?;
        let resource_version =
            serde_json::from_str(json.get()).ok().map(|it: WithMetadata<Version>| it.metadata.resource_version);
        Ok(Self { json, metadata: ObjectMeta { resource_version, ..ObjectMeta::default() } })
    }
}

/// Reads a [`RawValue`], also from an event whose `object` precedes its `type`: serde has parsed that object already.
struct Text;

impl<'de> Visitor<'de> for Text {
    type Value = Box<RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, raw: A) -> Result<Self::Value, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(raw))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, parsed: D) -> Result<Self::Value, D::Error> {
        to_raw_value(&Value::deserialize(parsed)?).map_err(de::Error::custom)
    }
}

/// Never shows the content, which may be a Secret's.
impl fmt::Debug for RawObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RawObject")
    }
}

impl kube::Resource for RawObject {
    /// The path of the collection. Lists and watches need none of the kind's names.
    type DynamicType = String;
    type Scope = DynamicResourceScope;

    fn url_path(path: &String, _: Option<&str>) -> String {
        path.clone()
    }

    fn kind(_: &String) -> Cow<'_, str> {
        "".into()
    }

    fn group(_: &String) -> Cow<'_, str> {
        "".into()
    }

    fn version(_: &String) -> Cow<'_, str> {
        "".into()
    }

    fn plural(_: &String) -> Cow<'_, str> {
        "".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
