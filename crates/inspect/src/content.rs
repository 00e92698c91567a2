//! What an object says wherever it is stored, and how two objects differ in that.

use flotilla_api::keys;
use flotilla_informer::Error;
use flotilla_manifest::{
    Dialect, drop_last_applied,
    field_changes::{self, FieldChange},
    prune,
};
use serde_json::{Value, json};

/// Stands for a Secret's value.
const HIDDEN: &str = "(hidden)";
/// The starts of annotations in which a cluster's own controllers keep their records.
const RECORDS: [&str; 7] = [
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "flotilla.io/dormant-at",
    keys::FORMER_POLICY_ID,
];

/// `object` without its status, and without what a server or a control plane records in it.
pub(crate) fn unrecorded(object: &Value) -> Value {
    let mut object = object.clone();
    // Delivery prunes a Job's time to live, but it is the user's and no record.
    let time_to_live = object.pointer("/spec/ttlSecondsAfterFinished").cloned();
    prune(&mut object, Dialect::Flotilla);
    drop_last_applied(&mut object, None);
    if let Some((spec, seconds)) = object.get_mut("spec").and_then(Value::as_object_mut).zip(time_to_live) {
        spec.insert("ttlSecondsAfterFinished".into(), seconds);
    }
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return object };
    for field in ["labels", "annotations"] {
        // With both maps present, a difference names one key and not the whole map.
        match metadata.entry(field).or_insert(json!({})) {
            Value::Object(entries) => entries.retain(|key, _| !is_record(key)),
            other => *other = json!({}),
        }
    }
    object
}

/// Like [`unrecorded`], and also without what each cluster allocates for itself. Delivery keeps that as it is.
pub(crate) fn portable(object: &Value) -> Value {
    let mut object = unrecorded(object);
    let allocated = match (object["apiVersion"].as_str(), object["kind"].as_str()) {
        (Some("v1"), Some("Service")) => {
            let ports = object.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten();
            ports.filter_map(Value::as_object_mut).for_each(|port| drop(port.remove("nodePort")));
            json!({"spec": {"healthCheckNodePort": null, "ipFamilies": null, "ipFamilyPolicy": null}})
        }
        (Some("v1"), Some("PersistentVolumeClaim")) => json!({"spec": {"volumeName": null}}),
        (Some("v1"), Some("PersistentVolume")) => json!({"spec": {"claimRef": null}}),
        (_, Some("ClusterRole")) if object.get("aggregationRule").is_some() => json!({"rules": null}),
        _ => return object,
    };
    json_patch::merge(&mut object, &allocated);
    object
}

fn is_record(key: &str) -> bool {
    let prefix = key.split_once('/').map_or("", |(prefix, _)| prefix);
    prefix == "karmada.io" || prefix.ends_with(".karmada.io") || RECORDS.iter().any(|start| key.starts_with(start))
}

/// The fields that differ. Those of a Secret are named without their values.
pub(crate) fn changes(before: &Value, after: &Value) -> Vec<FieldChange> {
    let mut changes = field_changes::between(before, after);
    if is_secret(before) || is_secret(after) {
        let values = changes.iter_mut().flat_map(|change| change.before.iter_mut().chain(&mut change.after));
        values.for_each(|value| *value = json!(HIDDEN));
    }
    changes
}

/// Hides a Secret's values, and its annotations, in which tools keep copies of them.
pub(crate) fn hide_values(object: &mut Value) {
    if !is_secret(object) {
        return;
    }
    for map in ["/data", "/stringData", "/metadata/annotations"] {
        let values = object.pointer_mut(map).and_then(Value::as_object_mut).into_iter().flatten();
        values.for_each(|(_, value)| *value = json!(HIDDEN));
    }
}

/// Why a server refused `object`. Servers and webhooks quote values, so little is told about a Secret.
pub(crate) fn refusal(object: &Value, error: &Error) -> String {
    match error {
        Error::Api { code, reason, causes, .. } if is_secret(object) && !is_lack_of_rights(error) => {
            let fields = causes.iter().map(|(field, _)| format!(" {field}"));
            format!("HTTP status {code} {reason}{}", fields.collect::<String>())
        }
        _ => error.to_string(),
    }
}

/// Admission answers 403 too, and only the authorizer's wording tells them apart.
pub(crate) fn is_lack_of_rights(error: &Error) -> bool {
    let message = error.to_string();
    error.is_forbidden() && message.contains("is forbidden: User ") && message.contains(" cannot ")
}

pub(crate) fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_and_allocations_are_no_difference() {
        let service = |port: u16, labels: Value| {
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"uid": port, "labels": labels}, "status": port,
                "spec": {"clusterIP": format!("10.0.0.{port}"), "ports": [{"port": 80, "nodePort": port}]}})
        };
        let (ours, theirs) = (service(1, json!(null)), service(2, json!({keys::MANAGED: "true", "team": "a"})));
        let paths =
            |of: fn(&Value) -> Value| Vec::from_iter(changes(&of(&ours), &of(&theirs)).into_iter().map(|it| it.path));
        assert_eq!(paths(portable), ["metadata.labels.team"]);
        assert_eq!(paths(unrecorded), ["metadata.labels.team", "spec.ports[0].nodePort"]);
    }

    #[test]
    fn a_secrets_values_stay_hidden() {
        let secret = |value: &str| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": {"copy": value}}, "data": {"k": value}});
        let (found, mut shown) = (changes(&secret("hunter2"), &secret("hunter3")), secret("hunter2"));
        hide_values(&mut shown);
        assert_eq!(found.len(), 2);
        assert!(!json!([found, shown]).to_string().contains("hunter"));
    }
}
