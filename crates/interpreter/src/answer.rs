//! Checks and decodes what a script or webhook answered. Both deliver the same JSON for an operation.

use flotilla_api::{
    binding::{Component, ReplicaRequirements},
    config::DependentObjectReference,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    error::Failure,
    json::{at, text},
};

/// How many replicas an object asks for, and what each needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replicas {
    /// The number of replicas.
    pub count: i32,
    /// What one of them needs, if anything.
    pub requirements: Option<ReplicaRequirements>,
}

/// The fields that scripts spell out themselves. Go reads them in any letter case, so scripts may use any.
const FIELDS: [&str; 15] = [
    "apiVersion",
    "hardNodeAffinity",
    "kind",
    "labelSelector",
    "matchExpressions",
    "matchLabels",
    "name",
    "namespace",
    "nodeClaim",
    "nodeSelector",
    "priorityClassName",
    "replicaRequirements",
    "replicas",
    "resourceRequest",
    "tolerations",
];
/// The fields whose keys are data.
const MAPS: [&str; 3] = ["matchLabels", "nodeSelector", "resourceRequest"];

/// Reads `[count, requirements]`.
pub(crate) fn replicas(answer: Value) -> Result<Replicas, Failure> {
    let (count, requirements) = decode(answer, "a replica count with requirements")?;
    if count < 0 {
        return Err(Failure::new("the replica count is negative"));
    }
    Ok(Replicas { count, requirements })
}

pub(crate) fn components(answer: Value) -> Result<Vec<Component>, Failure> {
    Ok(decode::<Option<_>>(answer, "a list of components")?.unwrap_or_default())
}

pub(crate) fn dependencies(answer: Value) -> Result<Vec<DependentObjectReference>, Failure> {
    let references: Option<Vec<DependentObjectReference>> = decode(answer, "a list of references")?;
    for (reference, position) in references.iter().flatten().zip(1_usize..) {
        let fault = |what: &str| Failure::new(format!("dependency {position} {what}"));
        if reference.api_version.is_empty() || reference.kind.is_empty() {
            return Err(fault("lacks apiVersion or kind"));
        }
        match &reference.label_selector {
            Some(labels) => labels.validate().map_err(|error| fault("has an invalid labelSelector").quoting(error))?,
            None if reference.name.is_empty() => return Err(fault("has neither name nor labelSelector")),
            None => {}
        }
    }
    Ok(references.unwrap_or_default())
}

pub(crate) fn health(answer: Value) -> Result<bool, Failure> {
    decode(answer, "a boolean")
}

/// Reads an edited copy of `original`. It must still be the same object, or a write would go to another.
pub(crate) fn object(answer: Value, original: &Value) -> Result<Value, Failure> {
    let identity: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "namespace"], &["metadata", "name"]];
    match identity.iter().find(|path| text(at(&answer, path)) != text(at(original, path))) {
        Some(path) => Err(Failure::new(format!("the returned object has lost or changed its {}", path.join(".")))),
        None => Ok(answer),
    }
}

/// Reads a reflected status, which a Work can only hold as an object.
pub(crate) fn reflected(answer: Value) -> Result<Option<Value>, Failure> {
    status(answer).map(|status| (!status.is_null()).then_some(status))
}

/// Reads the status out of an edited copy of `template`.
pub(crate) fn aggregated(answer: Value, template: &Value) -> Result<Value, Failure> {
    status(object(answer, template)?.get_mut("status").map(Value::take).unwrap_or_default())
}

fn status(status: Value) -> Result<Value, Failure> {
    if status.is_object() || status.is_null() { Ok(status) } else { Err(Failure::new("the status is not an object")) }
}

fn decode<T: DeserializeOwned>(answer: Value, expected: &str) -> Result<T, Failure> {
    serde_json::from_value(respell(answer))
        .map_err(|error| Failure::new(format!("the answer is not {expected}")).quoting(error))
}

fn respell(value: Value) -> Value {
    let respell_field = |(name, value): (String, Value)| {
        let name = FIELDS.iter().find(|field| field.eq_ignore_ascii_case(&name)).map_or(name, |field| (*field).into());
        let value = if MAPS.contains(&name.as_str()) { value } else { respell(value) };
        (name, value)
    };
    match value {
        Value::Array(items) => items.into_iter().map(respell).collect(),
        Value::Object(fields) => fields.into_iter().map(respell_field).collect(),
        other => other,
    }
}
