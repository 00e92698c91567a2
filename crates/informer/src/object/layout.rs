//! Compacts an object's JSON and notes where its parts lie, without building a value tree.

use std::fmt;

use flotilla_api::{Gvk, ObjectKey};
use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};
use xxhash_rust::xxh3::Xxh3;

use crate::error::without_values;

/// A range of [`Layout::json`]; empty where the part is missing.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

pub(super) struct Layout {
    pub(super) json: Box<str>,
    pub(super) key: ObjectKey,
    pub(super) generation: i64,
    pub(super) deleting: bool,
    pub(super) metadata: Span,
    pub(super) uid: Span,
    pub(super) resource_version: Span,
    pub(super) labels: Span,
    pub(super) annotations: Span,
    pub(super) finalizers: Span,
    pub(super) spec: Span,
    pub(super) status: Span,
}

impl Layout {
    pub(super) fn compact(gvk: &Gvk, json: &str) -> Result<Self, String> {
        let whole = Fields::read(json).map_err(|error| without_values(&error))?;
        let metadata = Fields::read(whole.get("metadata").ok_or("it has no metadata")?)
            .map_err(|error| without_values(&error))?
            .without(&["managedFields"]);
        let rest = whole.without(&["apiVersion", "kind", "metadata"]);

        let string = |name| metadata.get(name).and_then(|text| serde_json::from_str::<String>(text).ok());
        let name = string("name").filter(|name| !name.is_empty()).ok_or("it has no name")?;
        let key = ObjectKey::new(&string("namespace").unwrap_or_default(), &name);

        let (api_version, kind) = (Value::from(gvk.api_version()), Value::from(gvk.kind()));
        let head = format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{{"#);
        let length = head.len() + metadata.written_length() + rest.written_length() + "}".len();
        u32::try_from(length).map_err(|_| "it is larger than 4 GiB")?;
        let mut text = String::with_capacity(length);
        text.push_str(&head);
        let [uid, resource_version, labels, annotations, finalizers] =
            metadata.write(&mut text, ["uid", "resourceVersion", "labels", "annotations", "finalizers"]);
        text.push('}');
        let metadata_span = Span { start: head.len() as u32 - 1, end: text.len() as u32 };
        let [spec, status] = rest.write(&mut text, ["spec", "status"]);
        text.push('}');

        Ok(Self {
            json: text.into_boxed_str(),
            key,
            generation: metadata.get("generation").and_then(|text| text.parse().ok()).unwrap_or(0),
            deleting: metadata.get("deletionTimestamp").is_some_and(|text| text != "null"),
            metadata: metadata_span,
            uid,
            resource_version,
            labels,
            annotations,
            finalizers,
            spec,
            status,
        })
    }

    pub(super) fn text(&self, span: Span) -> &str {
        self.json.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

/// The members of one JSON object, as text: quoted names and unparsed values.
pub(super) struct Fields<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Fields<'a> {
    pub(super) fn read(json: &'a str) -> serde_json::Result<Self> {
        serde_json::Deserializer::from_str(json).deserialize_map(FieldsVisitor)
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(quoted, _)| is_named(quoted, name)).map(|(_, value)| *value)
    }

    pub(super) fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|(quoted, _)| !names.iter().any(|name| is_named(quoted, name)));
        self
    }

    /// A hash of the members that does not depend on their order.
    pub(super) fn digest(mut self) -> u128 {
        self.0.sort_unstable();
        let mut hash = Xxh3::new();
        for (quoted, value) in self.0 {
            hash.update(quoted.as_bytes());
            hash.update(value.as_bytes());
        }
        hash.digest128()
    }

    fn written_length(&self) -> usize {
        self.0.iter().map(|(quoted, value)| quoted.len() + value.len() + ":,".len()).sum()
    }

    /// Appends the members to an open JSON object, and returns where the values of `wanted` went.
    fn write<const N: usize>(&self, text: &mut String, wanted: [&str; N]) -> [Span; N] {
        let mut spans = [Span::default(); N];
        for (quoted, value) in &self.0 {
            if !text.ends_with('{') {
                text.push(',');
            }
            text.push_str(quoted);
            text.push(':');
            let start = text.len() as u32;
            text.push_str(value);
            if let Some((span, _)) = spans.iter_mut().zip(wanted).find(|(_, name)| is_named(quoted, name)) {
                *span = Span { start, end: text.len() as u32 };
            }
        }
        spans
    }
}

fn is_named(quoted: &str, name: &str) -> bool {
    quoted.len() == name.len() + 2 && quoted.get(1..=name.len()) == Some(name)
}

struct FieldsVisitor;

impl<'a> Visitor<'a> for FieldsVisitor {
    type Value = Fields<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::with_capacity(12);
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            fields.push((name.get(), value.get()));
        }
        Ok(Fields(fields))
    }
}
