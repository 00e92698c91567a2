//! What is the member's, whoever wrote it: identity, status, and the labels and annotations that we never set.

use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_api::keys;
use serde_json::{Map, Value};

use crate::parts;

/// Fields of `metadata` that an update takes from the live object. The first two are preconditions.
const MEMBERS_METADATA: [&str; 4] = ["uid", "resourceVersion", "finalizers", "ownerReferences"];

/// The manifest with all that an update keeps of `live`, whatever the interpreter retains besides.
pub(crate) fn merged(manifest: &Value, live: &Value) -> Value {
    let mut desired = with_foreign_metadata(manifest, live);
    fold_string_data(&mut desired);
    keep_filled_in(&mut desired, live);
    keep_members_own(&mut desired, live);
    desired
}

/// The manifest, with the labels and annotations that others have put on the live object.
///
/// A label or annotation that the live object lists as managed was ours, so it goes when the manifest drops it.
fn with_foreign_metadata(manifest: &Value, live: &Value) -> Value {
    let mut desired = manifest.clone();
    for (field, record) in [("labels", keys::MANAGED_LABELS), ("annotations", keys::MANAGED_ANNOTATIONS)] {
        let once_ours: Vec<&str> =
            parts::metadata_value(live, "annotations", record).unwrap_or_default().split(',').collect();
        let live_entries = parts::metadata_map(live, field).and_then(Value::as_object).into_iter().flatten();
        for (key, value) in live_entries.filter(|(key, _)| !once_ours.contains(&key.as_str())) {
            if let Some(entries) = section(&mut desired, &["metadata", field]) {
                entries.entry(key).or_insert_with(|| value.clone());
            }
        }
    }
    desired
}

/// Gives `desired` the live object's identity, version, finalizers, owners and status.
pub(crate) fn keep_members_own(desired: &mut Value, live: &Value) {
    copy(desired, live, &["metadata"], &["namespace", "name"]);
    copy(desired, live, &["metadata"], &MEMBERS_METADATA);
    copy(desired, live, &[], &["apiVersion", "kind", "status"]);
}

/// Keeps the fields that Kubernetes itself fills in on the member, where an update without them
/// would be refused or would do harm.
fn keep_filled_in(desired: &mut Value, live: &Value) {
    let text = |field| live.get(field).and_then(Value::as_str).unwrap_or_default();
    match (text("apiVersion"), text("kind")) {
        // Emptying an aggregated role removes its permissions until the member sums them again.
        ("rbac.authorization.k8s.io/v1", "ClusterRole") if desired.get("aggregationRule").is_some() => {
            copy(desired, live, &[], &["rules"]);
        }
        // The server adds its own finalizer, and ignores this spec in an update.
        ("v1", "Namespace") => copy(desired, live, &[], &["spec"]),
        // The member's default class is set once and cannot be taken away.
        ("v1", "PersistentVolumeClaim") if desired.pointer("/spec/storageClassName").is_none() => {
            copy(desired, live, &["spec"], &["storageClassName"]);
        }
        _ => {}
    }
}

/// A Secret's `stringData` is never stored, so it is compared as the `data` that the server makes of it.
fn fold_string_data(desired: &mut Value) {
    let is_secret = desired["apiVersion"] == "v1" && desired["kind"] == "Secret";
    let Some(texts) = desired.get("stringData").and_then(Value::as_object).filter(|_| is_secret) else { return };
    let encode = |(key, text): (&String, &Value)| Some((key.clone(), BASE64_STANDARD.encode(text.as_str()?).into()));
    let Some(encoded) = texts.iter().map(encode).collect::<Option<Map<_, _>>>() else { return };
    if let Some(data) = section(desired, &["data"]) {
        data.extend(encoded);
        desired.as_object_mut().map(|fields| fields.remove("stringData"));
    }
}

/// Makes these `fields` of the map at `path` as they are in `live`, present or not.
fn copy(desired: &mut Value, live: &Value, path: &[&str], fields: &[&str]) {
    let Some(into) = section(desired, path) else { return };
    let from = path.iter().fold(live, |parent, field| &parent[field]);
    for &field in fields {
        match from.get(field) {
            Some(value) => into.insert(field.to_owned(), value.clone()),
            None => into.remove(field),
        };
    }
}

/// The map at `path`, made if it is absent or null. `None` if something else is in the way.
fn section<'a>(object: &'a mut Value, path: &[&str]) -> Option<&'a mut Map<String, Value>> {
    path.iter().try_fold(object.as_object_mut()?, |parent, field| {
        let child = parent.entry(*field).or_insert(Value::Null);
        if child.is_null() {
            *child = Value::Object(Map::new());
        }
        child.as_object_mut()
    })
}
