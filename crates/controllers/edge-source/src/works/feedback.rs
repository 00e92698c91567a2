//! Which fields an agent is asked for, and how the member's object is pieced together from them.

use flotilla_api::{ConditionStatus, Gvk, conditions, keys};
use flotilla_edge::{
    bundle::{FeedbackRule, NamedPath},
    status::{AVAILABLE, FEEDBACK_SYNCED, FieldValue, ResourceStatus, Status},
};
use flotilla_manifest::metadata::ANNOTATIONS;
use flotilla_work::Manifest;
use serde_json::{Value, json};

/// Annotation of a member's object: tells which manifest it was made from, and so which one its feedback is about.
pub(super) const DIGEST: &str = "flotilla.io/manifest-digest";

/// A field that is fed back: its name in the feedback, and the keys that lead to it.
type Field = (&'static str, Vec<&'static str>);

/// What a report tells of one manifest's object.
pub(super) enum ReportedObject {
    /// The agent has not looked at it yet.
    NotYet,
    /// It does not exist, is not ours, or its status cannot be told.
    Nothing,
    Object {
        /// The manifest with the member's fields in it.
        value: Value,
        generation: i64,
        /// Whether the object was made from this very manifest.
        is_current: bool,
    },
}

pub(super) fn rule(gvk: &Gvk) -> FeedbackRule {
    let path = |(name, keys): Field| NamedPath {
        name: name.into(),
        path: keys.iter().flat_map(|key| [".".to_owned(), key.replace('.', "\\.")]).collect(),
        ..NamedPath::default()
    };
    FeedbackRule { type_: "JSONPaths".into(), json_paths: fields(gvk).map(path).collect(), ..FeedbackRule::default() }
}

fn fields(gvk: &Gvk) -> impl Iterator<Item = Field> {
    let general = [
        ("digest", vec!["metadata", "annotations", DIGEST]),
        ("templateGeneration", vec!["metadata", "annotations", keys::TEMPLATE_GENERATION]),
        ("generation", vec!["metadata", "generation"]),
        ("specReplicas", vec!["spec", "replicas"]),
        ("status", vec!["status"]),
    ];
    general.into_iter().chain(counters(gvk).iter().map(|&counter| (counter, vec!["status", counter])))
}

/// OCM's agent sends a whole status only behind a feature gate, and only a short one. These it always sends.
fn counters(gvk: &Gvk) -> &'static [&'static str] {
    match (gvk.group(), gvk.kind()) {
        ("apps", "Deployment" | "ReplicaSet" | "StatefulSet") => &[
            "observedGeneration",
            "replicas",
            "readyReplicas",
            "updatedReplicas",
            "currentReplicas",
            "availableReplicas",
            "unavailableReplicas",
        ],
        ("apps", "DaemonSet") => &[
            "observedGeneration",
            "currentNumberScheduled",
            "desiredNumberScheduled",
            "updatedNumberScheduled",
            "numberMisscheduled",
            "numberReady",
            "numberAvailable",
            "numberUnavailable",
        ],
        _ => &[],
    }
}

pub(super) fn read(manifest: &Manifest, report: &Status) -> ReportedObject {
    let Some(entry) = report.resource_status.iter().find(|entry| is_about(entry, manifest)) else {
        return ReportedObject::NotYet;
    };
    let says = |type_| conditions::find(&entry.conditions, type_).map(|condition| condition.status);
    let found = |name: &str| {
        let value = entry.status_feedback.values.iter().find(|value| value.name == name)?;
        as_json(&value.field_value)
    };
    let Some(digest) = found("digest") else {
        return if says(AVAILABLE).is_none() { ReportedObject::NotYet } else { ReportedObject::Nothing };
    };
    let gvk = &manifest.target.gvk;
    let lacks_status = says(FEEDBACK_SYNCED) == Some(ConditionStatus::False) && found("status").is_none();
    if says(AVAILABLE) == Some(ConditionStatus::False) || (lacks_status && counters(gvk).is_empty()) {
        return ReportedObject::Nothing;
    }
    let mut value = manifest.value.clone();
    for (name, keys) in fields(gvk) {
        if let Some(field) = found(name) {
            json_patch::merge(&mut value, &keys.iter().rev().fold(field, |inner, &key| json!({key: inner})));
        }
    }
    let generation = found("generation").and_then(|generation| generation.as_i64()).unwrap_or_default();
    let is_current = digest.as_str() == ANNOTATIONS.get(&manifest.value, DIGEST);
    ReportedObject::Object { value, generation, is_current }
}

fn is_about(entry: &ResourceStatus, Manifest { target, .. }: &Manifest) -> bool {
    let (meta, gvk, key) = (&entry.resource_meta, &target.gvk, &target.key);
    meta.group == gvk.group() && meta.kind == gvk.kind() && meta.namespace == key.namespace() && meta.name == key.name()
}

fn as_json(value: &FieldValue) -> Option<Value> {
    match value {
        FieldValue::Integer { integer } => Some(json!(integer)),
        FieldValue::String { string } => Some(json!(string)),
        FieldValue::Boolean { boolean } => Some(json!(boolean)),
        FieldValue::JsonRaw { json_raw } => serde_json::from_str(json_raw).ok(),
    }
}
