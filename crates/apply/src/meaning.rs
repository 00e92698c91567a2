//! Comparing by meaning, for an object that was delivered without a receipt.
//!
//! A server's defaults cannot be told from an edit by looking, so this is a judgement. Calling a
//! default an edit costs one write that changes nothing and yields a receipt.

use flotilla_api::Quantity;
use serde_json::Value;

use crate::parts;

/// Maps that hold only what their author put there: every key and every byte counts.
const AUTHORED_MAPS: [&str; 5] = ["data", "binaryData", "matchLabels", "nodeSelector", "selector"];

/// Fields that no API server fills in.
const NEVER_DEFAULTED: [&str; 10] =
    ["affinity", "args", "command", "env", "envFrom", "initContainers", "rules", "subjects", "volumeMounts", "volumes"];

/// Maps whose values are quantities, which a server stores in canonical form.
const QUANTITY_MAPS: [&str; 9] =
    ["capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "overhead", "requests"];

/// Whether `live` looks like what a server makes of `desired`.
pub(crate) fn satisfies(desired: &Value, live: &Value) -> bool {
    let same_marks = parts::MARKS.iter().all(|field| parts::marks(desired, field) == parts::marks(live, field));
    same_marks && parts::body_fields(desired, live).all(|field| field_satisfies("", field, desired, live))
}

/// Compares the field `name` of two maps, which are themselves held in a field called `parent`.
fn field_satisfies(parent: &str, name: &str, desired: &Value, live: &Value) -> bool {
    let present = |value: &&Value| !value.is_null();
    let is_authored = AUTHORED_MAPS.contains(&parent);
    match (desired.get(name).filter(present), live.get(name).filter(present)) {
        (None, None) => true,
        (Some(desired), None) => !is_authored && is_zero(desired),
        (None, Some(live)) => {
            let may_be_default = !AUTHORED_MAPS.contains(&name) && !NEVER_DEFAULTED.contains(&name);
            !is_authored && (may_be_default || is_zero(live))
        }
        (Some(desired), Some(live)) => {
            let is_quantity = QUANTITY_MAPS.contains(&parent) || name == "sizeLimit";
            value_satisfies(name, desired, live) || (is_quantity && same_quantity(desired, live))
        }
    }
}

fn value_satisfies(name: &str, desired: &Value, live: &Value) -> bool {
    match (desired, live) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let only_theirs = theirs.keys().filter(|key| !ours.contains_key(*key));
            ours.keys().chain(only_theirs).all(|key| field_satisfies(name, key, desired, live))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(ours, theirs)| value_satisfies("", ours, theirs))
        }
        (Value::Number(ours), Value::Number(theirs)) if ours.is_f64() || theirs.is_f64() => {
            ours.as_f64() == theirs.as_f64()
        }
        _ => desired == live,
    }
}

/// Whether a server would leave the value out when it prints the object.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(Value::is_null),
    }
}

fn same_quantity(desired: &Value, live: &Value) -> bool {
    let parse = |value: &Value| match value {
        Value::String(text) => text.parse::<Quantity>().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    };
    matches!((parse(desired), parse(live)), (Some(desired), Some(live)) if desired == live)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_server_does_is_no_difference() {
        let cases = [
            (json!({"spec": {}}), json!({"spec": {"replicas": 1, "strategy": {"type": "RollingUpdate"}}})),
            (json!({"spec": {"ports": [{"port": 80}]}}), json!({"spec": {"ports": [{"port": 80, "protocol": "TCP"}]}})),
            (
                json!({"spec": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}),
                json!({"spec": {"limits": {"cpu": "500m", "memory": "1Gi"}}}),
            ),
            (json!({"data": {}, "spec": {"paused": false, "args": [], "x": null, "name": ""}}), json!({"spec": {}})),
            (json!({"spec": {"weight": 1.0}}), json!({"spec": {"weight": 1}, "status": {"phase": "Running"}})),
        ];
        for (desired, live) in cases {
            assert!(satisfies(&desired, &live), "{desired} against {live}");
        }
    }

    #[test]
    fn what_a_person_does_is_a_difference() {
        let cases = [
            (json!({"spec": {"replicas": 2}}), json!({"spec": {"replicas": 3}})),
            (json!({"spec": {"replicas": 2}}), json!({"spec": {}})),
            (json!({"data": {"a": "1"}}), json!({"data": {"a": "1", "b": ""}})),
            (json!({"data": {"a": "1", "b": ""}}), json!({"data": {"a": "1"}})),
            (json!({"data": {"cpu": "1000m"}}), json!({"data": {"cpu": "1"}})),
            (json!({}), json!({"data": {"a": "1"}})),
            (json!({"spec": {"name": "app"}}), json!({"spec": {"name": "app", "env": [{"name": "A"}]}})),
            (json!({"spec": {"env": [{"name": "A"}]}}), json!({"spec": {"env": [{"name": "A"}, {"name": "B"}]}})),
            (json!({"metadata": {"labels": {"a": "1"}}}), json!({"metadata": {"labels": {"a": "2"}}})),
        ];
        for (desired, live) in cases {
            assert!(!satisfies(&desired, &live), "{desired} against {live}");
        }
    }
}
