//! What `kubectl apply` would make of a file, worked out locally so that reading rights suffice.

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    Gvk,
    admission::{default_override_policy, default_propagation_policy},
    policy::{OverridePolicy, PropagationPolicy},
};
use serde_json::{Map, Value, json};

pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The object after `file` is applied to `live`. Of the server's defaults, only those that decide placement are added.
pub(super) fn applied(live: Option<&Value>, file: &Value) -> Value {
    let last_applied = live.and_then(|live| live.get("metadata")?.get("annotations")?.get(LAST_APPLIED)?.as_str());
    let last_applied = last_applied.and_then(|text| serde_json::from_str(text).ok()).map(as_stored);
    let mut object = merged(last_applied.as_ref(), live, &as_stored(file.clone()));
    let count = match (object["apiVersion"].as_str(), object["kind"].as_str()) {
        (Some("apps/v1"), Some("Deployment" | "ReplicaSet" | "StatefulSet")) => Some("replicas"),
        (Some("batch/v1"), Some("Job")) => Some("parallelism"),
        _ => None,
    };
    if let Some((count, spec)) = count.zip(object.get_mut("spec").and_then(Value::as_object_mut)) {
        spec.entry(count).or_insert(json!(1));
    }
    object
}

/// A policy with its defaults, which the controllers can write only to one that the hub really holds.
pub(super) fn with_policy_defaults(mut object: Value, gvk: &Gvk, namespace: &str) -> serde_json::Result<Value> {
    let Some(stored) = object.get_mut("spec") else { return Ok(object) };
    if *gvk == PropagationPolicy::gvk(namespace) {
        let mut spec = serde_json::from_value(stored.take())?;
        default_propagation_policy(&mut spec, namespace);
        *stored = serde_json::to_value(spec)?;
    } else if [OverridePolicy::GVK, OverridePolicy::CLUSTER_GVK].contains(gvk) {
        let mut spec = serde_json::from_value(stored.take())?;
        default_override_policy(&mut spec, namespace);
        *stored = serde_json::to_value(spec)?;
    }
    Ok(object)
}

/// Without what the server owns, and with a Secret's `stringData` moved into `data`.
fn as_stored(mut object: Value) -> Value {
    let owned = json!({"status": null, "metadata": {
        "uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null, "managedFields": null}});
    json_patch::merge(&mut object, &owned);
    if object["kind"] == "Secret"
        && let Some(Value::Object(plain)) = object.as_object_mut().and_then(|fields| fields.remove("stringData"))
    {
        let encode = |(key, text): (String, Value)| (key, json!(STANDARD.encode(text.as_str().unwrap_or_default())));
        json_patch::merge(&mut object, &json!({"data": plain.into_iter().map(encode).collect::<Map<_, _>>()}));
    }
    object
}

/// A field goes only if the last applied file had it, so what the server or others added stays.
fn merged(last: Option<&Value>, live: Option<&Value>, file: &Value) -> Value {
    match (live, file) {
        (_, Value::Object(fields)) => {
            let mut result = live.and_then(Value::as_object).cloned().unwrap_or_default();
            result.retain(|name, _| fields.contains_key(name) || last.is_none_or(|last| last.get(name).is_none()));
            for (name, value) in fields {
                let was = result.remove(name);
                if !value.is_null() {
                    result.insert(name.clone(), merged(last.and_then(|last| last.get(name)), was.as_ref(), value));
                }
            }
            Value::Object(result)
        }
        (Some(Value::Array(_)), Value::Array(items)) => {
            items.iter().map(|item| merged(counterpart(last, item), counterpart(live, item), item)).collect()
        }
        _ => file.clone(),
    }
}

/// The entry of `list` that `item` stands for, by the keys that Kubernetes merges its own lists on.
fn counterpart<'a>(list: Option<&'a Value>, item: &Value) -> Option<&'a Value> {
    let key = ["mountPath", "containerPort", "port", "name"].into_iter().find(|key| item.get(key).is_some())?;
    // Entries that name a kind are selectors and references, whose lists are replaced whole.
    list?.as_array()?.iter().find(|entry| entry.get(key) == item.get(key)).filter(|_| item.get("kind").is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_stay_and_dropped_fields_go() {
        let last = json!({"spec": {"paused": true, "containers": [{"name": "a", "image": "1", "tty": true}]}});
        let annotations = json!({LAST_APPLIED: last.to_string()});
        let live = json!({"metadata": {"uid": "u", "annotations": annotations}, "spec": {"paused": true, "limit": 10,
            "containers": [{"name": "a", "image": "1", "tty": true, "imagePullPolicy": "Always"}]}});
        let file = json!({"metadata": {"uid": "stale"}, "spec": {"containers": [{"name": "a", "image": "2"}]}});
        let spec = json!({"limit": 10, "containers": [{"name": "a", "image": "2", "imagePullPolicy": "Always"}]});
        assert_eq!(applied(Some(&live), &file), json!({"metadata": live["metadata"], "spec": spec}));
    }

    #[test]
    fn a_new_object_gets_what_the_server_would_make_of_it() {
        let deployment = applied(None, &json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {}}));
        assert_eq!(deployment["spec"]["replicas"], 1);
        let secret = applied(None, &json!({"kind": "Secret", "stringData": {"k": "v"}}));
        assert_eq!((&secret["data"]["k"], secret.get("stringData")), (&json!("dg=="), None));
    }
}
