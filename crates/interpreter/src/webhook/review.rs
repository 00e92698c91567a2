//! The ResourceInterpreterContext that goes to a webhook, and the one that comes back.

use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_api::binding::AggregatedStatusItem;
use json_patch::{PatchOperation, jsonptr::Pointer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Operation,
    error::Failure,
    json::{MAX_BYTES, MAX_DEPTH, OBJECT_BYTES, VALUE_BYTES, text},
    operation::Call,
};

pub(super) const VERSION: &str = "v1alpha1";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Question<'a> {
    api_version: &'a str,
    kind: &'a str,
    request: Request<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    uid: &'a str,
    kind: Value,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    operation: String,
    object: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed_object: Option<&'a Value>,
    replicas: i32,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    aggregated_status: &'a [AggregatedStatusItem],
}

#[derive(Deserialize)]
struct Reply {
    response: Option<Response>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    uid: String,
    successful: bool,
    status: Value,
    replicas: Option<i32>,
    replica_requirements: Value,
    components: Value,
    dependencies: Value,
    raw_status: Option<Value>,
    healthy: Option<bool>,
    patch: Option<String>,
    patch_type: Option<String>,
}

pub(super) fn request(uid: &str, call: &Call<'_>) -> Result<Vec<u8>, Failure> {
    let request = Request {
        uid,
        kind: json!({ "group": call.kind.group(), "version": call.kind.version(), "kind": call.kind.kind() }),
        name: text(&call.object["metadata"]["name"]),
        namespace: text(&call.object["metadata"]["namespace"]),
        operation: call.operation.to_string(),
        object: call.object,
        observed_object: call.observed,
        replicas: call.replicas,
        aggregated_status: call.items,
    };
    let question = Question { api_version: "config.karmada.io/v1alpha1", kind: "ResourceInterpreterContext", request };
    serde_json::to_vec(&question).map_err(|error| Failure::new("the request cannot be encoded").quoting(error))
}

/// Turns a reply into the JSON that [`crate::answer`] reads.
pub(super) fn answer(reply: &[u8], uid: &str, call: &Call<'_>) -> Result<Value, Failure> {
    let reply: Reply = serde_json::from_slice(reply)
        .map_err(|error| Failure::new("the reply is not a ResourceInterpreterContext").quoting(error))?;
    let response = reply.response.ok_or_else(|| Failure::new("the reply has no response"))?;
    if response.uid != uid {
        return Err(Failure::new("response.uid is not that of the request"));
    }
    if !response.successful {
        return Err(refusal(&response.status));
    }
    let missing = |field: &str| Failure::new(format!("response.{field} is missing"));
    match call.operation {
        Operation::InterpretReplica => {
            Ok(json!([response.replicas.ok_or_else(|| missing("replicas"))?, response.replica_requirements]))
        }
        Operation::InterpretComponent => Ok(response.components),
        Operation::InterpretDependency => Ok(response.dependencies),
        Operation::InterpretStatus => response.raw_status.ok_or_else(|| missing("rawStatus")),
        Operation::InterpretHealth => response.healthy.map(Value::Bool).ok_or_else(|| missing("healthy")),
        Operation::ReviseReplica | Operation::Retain | Operation::AggregateStatus => patched(&response, call.object),
    }
}

fn refusal(status: &Value) -> Failure {
    match status["code"].as_i64() {
        Some(code) => Failure::new(format!("the webhook failed with code {code}")).quoting(text(&status["message"])),
        None if status.is_null() => Failure::new("the webhook failed without a response.status"),
        None => Failure::new("the webhook failed").quoting(text(&status["message"])),
    }
}

fn patched(response: &Response, object: &Value) -> Result<Value, Failure> {
    match (response.patch.as_deref().unwrap_or_default(), response.patch_type.as_deref()) {
        ("", None) => Ok(object.clone()),
        ("", Some(_)) => Err(Failure::new("response.patchType is set, but response.patch is missing")),
        (encoded, Some("JSONPatch")) => {
            let patch = BASE64_STANDARD.decode(encoded).map_err(|_| Failure::new("response.patch is not base64"))?;
            apply_patch(&patch, object.clone())
        }
        _ => Err(Failure::new("response.patchType is not JSONPatch")),
    }
}

/// A short patch can double an object with each step, so growth is bounded.
fn apply_patch(patch: &[u8], mut object: Value) -> Result<Value, Failure> {
    let steps: Option<Vec<PatchOperation>> = serde_json::from_slice(patch)
        .map_err(|error| Failure::new("response.patch is not a JSON patch").quoting(error))?;
    let mut free = MAX_BYTES;
    for (step, position) in steps.unwrap_or_default().into_iter().zip(1_usize..) {
        if let Some(placed) = placed(&step, &object) {
            let levels = MAX_DEPTH.saturating_sub(step.path().count());
            free =
                fit(placed, levels, free).ok_or_else(|| Failure::new("response.patch makes the object too large"))?;
        }
        json_patch::patch_unsafe(&mut object, &[step]).map_err(|error| {
            let why = format!("{}: {}", error.path, error.kind);
            Failure::new(format!("step {position} of response.patch does not apply")).quoting(why)
        })?;
    }
    Ok(object)
}

/// The value that `step` puts somewhere.
fn placed<'a>(step: &'a PatchOperation, object: &'a Value) -> Option<&'a Value> {
    let found = |from: &Pointer| object.pointer(from.as_str());
    match step {
        PatchOperation::Add(step) => Some(&step.value),
        PatchOperation::Replace(step) => Some(&step.value),
        PatchOperation::Copy(step) => found(&step.from),
        PatchOperation::Move(step) => found(&step.from),
        PatchOperation::Remove(_) | PatchOperation::Test(_) => None,
    }
}

/// The bytes that are left after `value`, if it fits into `free` and into `levels` of nesting.
fn fit(value: &Value, levels: usize, free: usize) -> Option<usize> {
    let (levels, free) = (levels.checked_sub(1)?, free.checked_sub(VALUE_BYTES)?);
    match value {
        Value::String(text) => free.checked_sub(text.len()),
        Value::Array(items) => items.iter().try_fold(free, |free, item| fit(item, levels, free)),
        Value::Object(fields) => {
            let fit_field =
                |free: usize, (name, field): (&String, _)| fit(field, levels, free.checked_sub(name.len())?);
            fields.iter().try_fold(free.checked_sub(OBJECT_BYTES)?, fit_field)
        }
        _ => Some(free),
    }
}
