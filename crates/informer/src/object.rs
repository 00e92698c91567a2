//! A Kubernetes object as the cache holds it.

mod fields;
mod layout;
mod shallow;
#[cfg(test)]
mod tests;

use std::{
    any::Any,
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

use flotilla_api::{
    Gvk, ObjectKey,
    nesting::{self, TooDeep},
};
use serde::Deserialize;
use serde_json::{Value, json};

use self::{
    fields::string_at,
    layout::{Layout, Span},
};
use crate::{DecodeError, error::without_values};

/// An immutable object: its JSON without `managedFields`, and where the parts lie in that text.
///
/// Reading a part parses only that part. A change starts from the owned copy that [`Object::to_value`] makes.
///
/// Nesting never makes an object unreadable, so it can always be reported on and deleted: where the parser would give
/// up, the deepest maps and lists read as empty. What is left is still beyond [`nesting::MAX_DEPTH`], and so is never
/// delivered. Only [`Object::to_value`], whose result may be written back, fails instead.
pub struct Object {
    gvk: Arc<Gvk>,
    layout: Layout,
    memo: OnceLock<Arc<dyn Any + Send + Sync>>,
    /// The JSON with its deepest levels blanked, once they have stopped the parser.
    shallow: OnceLock<Box<str>>,
}

impl Object {
    /// Reads an object of a known kind. Items of a list may lack `apiVersion` and `kind`; they are added.
    pub(crate) fn parse(gvk: &Arc<Gvk>, json: &str) -> Result<Self, DecodeError> {
        match Layout::compact(gvk, json) {
            Ok(layout) => Ok(Self { gvk: gvk.clone(), layout, memo: OnceLock::new(), shallow: OnceLock::new() }),
            Err(cause) => Err(DecodeError { object: format!("a {}", gvk.kind()), cause }),
        }
    }

    /// An object that came from no server, such as one from a file or a test.
    pub fn from_value(value: &Value) -> Result<Arc<Self>, DecodeError> {
        let gvk = Gvk::of(value)
            .ok_or_else(|| DecodeError { object: "an object".into(), cause: "it has no apiVersion or kind".into() })?;
        Self::parse(&Arc::new(gvk), &value.to_string()).map(Arc::new)
    }

    /// The kind.
    pub fn gvk(&self) -> &Gvk {
        &self.gvk
    }

    /// The namespace and name.
    pub fn key(&self) -> &ObjectKey {
        &self.layout.key
    }

    /// The name.
    pub fn name(&self) -> &str {
        self.key().name()
    }

    /// The namespace; empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.key().namespace()
    }

    /// `metadata.uid`.
    pub fn uid(&self) -> &str {
        self.layout.text(self.layout.uid).trim_matches('"')
    }

    /// `metadata.resourceVersion`.
    pub fn resource_version(&self) -> &str {
        self.layout.text(self.layout.resource_version).trim_matches('"')
    }

    /// Whether this state is known to come before `resource_version` of the same kind on the same server.
    pub fn is_older_than(&self, resource_version: &str) -> bool {
        matches!((self.revision(), resource_version.parse::<u64>()), (Some(own), Ok(other)) if own < other)
    }

    /// The `resourceVersion` as a number. Servers backed by etcd all give one.
    pub(crate) fn revision(&self) -> Option<u64> {
        self.resource_version().parse().ok()
    }

    /// `metadata.generation`; 0 for kinds that have none.
    pub fn generation(&self) -> i64 {
        self.layout.generation
    }

    /// Whether `metadata.deletionTimestamp` is set.
    pub fn is_deleting(&self) -> bool {
        self.layout.deleting
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<String> {
        string_at(self.layout.text(self.layout.labels), key)
    }

    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<String> {
        string_at(self.layout.text(self.layout.annotations), key)
    }

    /// All labels.
    pub fn labels(&self) -> BTreeMap<String, String> {
        serde_json::from_str(self.layout.text(self.layout.labels)).unwrap_or_default()
    }

    /// All annotations.
    pub fn annotations(&self) -> BTreeMap<String, String> {
        serde_json::from_str(self.layout.text(self.layout.annotations)).unwrap_or_default()
    }

    /// `metadata.finalizers`.
    pub fn finalizers(&self) -> Vec<String> {
        serde_json::from_str(self.layout.text(self.layout.finalizers)).unwrap_or_default()
    }

    /// Whether `metadata.finalizers` holds `finalizer`.
    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers().iter().any(|held| held == finalizer)
    }

    /// The whole object as JSON text.
    pub fn json(&self) -> &str {
        &self.layout.json
    }

    /// `spec` as JSON text; empty if there is none. Equal text means equal content.
    pub fn spec_json(&self) -> &str {
        self.layout.text(self.layout.spec)
    }

    /// `status` as JSON text; empty if there is none. Equal text means equal content.
    pub fn status_json(&self) -> &str {
        self.layout.text(self.layout.status)
    }

    /// An owned copy with every field, those that we do not know included.
    pub fn to_value(&self) -> Result<Value, DecodeError> {
        serde_json::from_str(self.json()).map_err(|error| self.unreadable(&error))
    }

    /// The whole object as `T`. A narrow `T` skips the rest without building it.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        self.read(self.layout.whole())
    }

    /// `metadata` as `T`.
    pub fn metadata<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        self.read(self.layout.metadata)
    }

    /// `spec` as `T`; a missing one reads as `{}`.
    pub fn spec<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        self.read(self.layout.spec)
    }

    /// `status` as `T`; a missing one reads as `{}`.
    pub fn status<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        self.read(self.layout.status)
    }

    /// Like [`Object::decode`], but keeps the result with the object. Only the first type asked for is kept.
    ///
    /// This trades memory for time: use it for few, often read objects such as Clusters.
    pub fn memo<T: for<'a> Deserialize<'a> + Any + Send + Sync>(&self) -> Result<Arc<T>, DecodeError> {
        if let Some(kept) = self.memo.get().and_then(|kept| kept.clone().downcast().ok()) {
            return Ok(kept);
        }
        let decoded = Arc::new(self.decode::<T>()?);
        self.memo.get_or_init(|| decoded.clone());
        Ok(decoded)
    }

    /// Whether both are equal apart from `status`, `resourceVersion` and `generation`.
    pub fn same_content(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(Self::content_text);
        // A server always prints the same content alike. Another printer may order it or escape characters otherwise.
        let may_be_respelled =
            || own.map(str::len) == others.map(str::len) || own.iter().chain(&others).any(|text| text.contains(r"\u"));
        own == others || (may_be_respelled() && self.content().is_some_and(|own| Some(own) == other.content()))
    }

    /// The text of all that [`Object::same_content`] compares.
    pub(crate) fn content_text(&self) -> [&str; 2] {
        self.layout.content.map(|span| self.layout.text(span))
    }

    /// The object's JSON with another `status`.
    pub(crate) fn json_with_status(&self, status: &str) -> String {
        [self.layout.before_status(), r#","status":"#, status, "}"].concat()
    }

    fn content(&self) -> Option<Value> {
        let mut content = self.to_value().ok()?;
        let ignored = json!({"status": null, "metadata": {"resourceVersion": null, "generation": null}});
        json_patch::merge(&mut content, &ignored);
        Some(content)
    }

    fn read<'a, T: Deserialize<'a>>(&'a self, part: Span) -> Result<T, DecodeError> {
        let parse =
            |json| serde_json::from_str(Some(part.of(json)).filter(|it| !matches!(*it, "" | "null")).unwrap_or("{}"));
        match parse(self.json()) {
            Err(error) if nesting::stopped_the_parser(&error) => {
                parse(self.shallow.get_or_init(|| shallow::blank_deepest(self.json())))
            }
            outcome => outcome,
        }
        .map_err(|error| self.unreadable(&error))
    }

    fn unreadable(&self, error: &serde_json::Error) -> DecodeError {
        let cause = match self.gvk.kind() {
            _ if nesting::stopped_the_parser(error) => TooDeep.to_string(),
            "Secret" => without_values(error),
            _ => error.to_string(),
        };
        DecodeError { object: self.to_string(), cause }
    }
}

/// Shows the kind and key, never the content.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.gvk.kind(), self.key())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}@{}", self.resource_version())
    }
}
