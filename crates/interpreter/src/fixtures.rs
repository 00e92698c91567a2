//! Objects for tests.

use flotilla_api::{binding::AggregatedStatusItem, config::ResourceInterpreterCustomization};
use serde_json::{Value, json};

use crate::Interpreter;

/// An object named `ns/one` with the further fields of `rest`.
pub(crate) fn object(api_version: &str, kind: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "ns", "name": "one"}});
    json_patch::merge(&mut object, &rest);
    object
}

pub(crate) fn widget(rest: Value) -> Value {
    object("example.io/v1", "Widget", rest)
}

/// The report of an applied member; `status` may be null.
pub(crate) fn item(cluster: &str, health: &str, status: Value) -> AggregatedStatusItem {
    serde_json::from_value(json!({"clusterName": cluster, "applied": true, "health": health, "status": status}))
        .unwrap()
}

/// A customization for the kind of `object`, with one script under `key`.
pub(crate) fn customization(name: &str, object: &Value, key: &str, script: &str) -> ResourceInterpreterCustomization {
    let target = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
    let spec = json!({"target": target, "customizations": {key: {"luaScript": script}}});
    serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap()
}

/// An interpreter with one script for widgets, in the customization `mine`.
pub(crate) fn scripted(key: &str, script: &str) -> Interpreter {
    let interpreter = Interpreter::default();
    interpreter.set_customizations([customization("mine", &widget(json!({})), key, script)]);
    interpreter
}
