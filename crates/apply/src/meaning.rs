//! Guesses at what an API server makes of a manifest, for the cases that `managedFields` leave open.

use flotilla_api::Quantity;
use serde_json::Value;

use crate::diff::Difference;

/// Maps that hold only what their author put there: every key and every byte counts.
const AUTHORED_MAPS: [&str; 7] =
    ["annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "selector"];

/// Maps whose values are quantities, which a server stores in canonical form.
const QUANTITY_MAPS: [&str; 9] =
    ["capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "overhead", "requests"];

/// Unnamed lists and maps that no API server fills in.
const NEVER_DEFAULTED: [&str; 5] = ["affinity", "args", "command", "envFrom", "rules"];

/// Whether a field that only the member has could be a default.
pub(crate) fn may_be_default(difference: &Difference<'_>) -> bool {
    let (name, parent) = difference.names();
    let is_authored = AUTHORED_MAPS.contains(&parent) || NEVER_DEFAULTED.contains(&name);
    !difference.is_entry() && !is_authored
}

/// Whether the member's value could be the manifest's, as a server prints it.
pub(crate) fn is_respelled(difference: &Difference<'_>) -> bool {
    let (name, parent) = difference.names();
    match (difference.desired, difference.live) {
        (Some(Value::Null), _) => true,
        (Some(desired), None) => !AUTHORED_MAPS.contains(&parent) && is_zero(desired),
        (Some(desired), Some(live)) if QUANTITY_MAPS.contains(&parent) || name == "sizeLimit" => {
            quantity(desired).is_some_and(|desired| Some(desired) == quantity(live))
        }
        (Some(Value::Number(desired)), Some(Value::Number(live))) => {
            (desired.is_f64() || live.is_f64()) && desired.as_f64() == live.as_f64()
        }
        _ => false,
    }
}

/// Whether a server may leave the value out when it prints the object.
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

fn quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}
