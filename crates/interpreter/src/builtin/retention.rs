//! The values that members fill in themselves, and that an update must not take away.

use std::collections::HashSet;

use flotilla_api::keys;
use serde_json::Value;

use crate::json::{at, is_zero, list, set_at, set_unless_zero, text};

pub(super) fn deployment(desired: &mut Value, observed: &Value) {
    // Zero is a count like any other here.
    let replicas = &observed["spec"]["replicas"];
    if desired["metadata"]["labels"][keys::RETAIN_REPLICAS] == "true" && !replicas.is_null() {
        set_at(desired, &["spec", "replicas"], replicas.clone());
    }
}

pub(super) fn job(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "selector", "matchLabels"]);
    keep(desired, observed, &["spec", "template", "metadata", "labels"]);
}

pub(super) fn service(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "clusterIP"]);
    keep(desired, observed, &["spec", "healthCheckNodePort"]);
}

pub(super) fn claim(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "volumeName"]);
}

pub(super) fn volume(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "claimRef"]);
}

pub(super) fn secret(desired: &mut Value, observed: &Value) {
    if desired["type"] == "kubernetes.io/service-account-token" {
        keep(desired, observed, &["data"]);
    }
}

pub(super) fn service_account(desired: &mut Value, observed: &Value) {
    for field in ["secrets", "imagePullSecrets"] {
        let mut names: HashSet<&str> = list(&desired[field]).iter().map(|entry| text(&entry["name"])).collect();
        let others = list(&observed[field]).iter().filter(|entry| names.insert(text(&entry["name"])));
        let merged: Value = list(&desired[field]).iter().chain(others).cloned().collect();
        if let Some(account) = desired.as_object_mut() {
            set_unless_zero(account, field, merged);
        }
    }
}

pub(super) fn pod(desired: &mut Value, observed: &Value) {
    let Some(spec) = desired.get_mut("spec").and_then(Value::as_object_mut) else { return };
    let live = &observed["spec"];
    for field in ["nodeName", "serviceAccountName", "volumes"] {
        set_unless_zero(spec, field, live[field].clone());
    }
    for group in ["containers", "initContainers"] {
        for container in spec.get_mut(group).and_then(Value::as_array_mut).into_iter().flatten() {
            let namesake = list(&live[group]).iter().find(|live| live.get("name") == container.get("name"));
            if let (Some(namesake), Some(container)) = (namesake, container.as_object_mut()) {
                set_unless_zero(container, "volumeMounts", namesake["volumeMounts"].clone());
            }
        }
    }
}

/// Copies the member's value at `path`, if it has one.
fn keep(desired: &mut Value, observed: &Value, path: &[&str]) {
    let value = at(observed, path);
    if !is_zero(value) {
        set_at(desired, path, value.clone());
    }
}
