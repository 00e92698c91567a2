//! Applies a webhook's JSON patch. A short patch can double an object with each step, so growth is bounded.

use json_patch::{PatchOperation, jsonptr::Pointer};
use serde_json::Value;

use crate::{
    error::Failure,
    json::{FreeBytes, MAX_DEPTH},
};

pub(super) fn apply(patch: &[u8], mut object: Value) -> Result<Value, Failure> {
    let steps: Option<Vec<PatchOperation>> = serde_json::from_slice(patch)
        .map_err(|error| Failure::new("response.patch is not a JSON patch").quoting(error))?;
    let mut free = FreeBytes::FULL;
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
fn fit(value: &Value, levels: usize, free: FreeBytes) -> Option<FreeBytes> {
    let (levels, free) = (levels.checked_sub(1)?, free.less(FreeBytes::VALUE)?);
    match value {
        Value::String(text) => free.less(text.len()),
        Value::Array(items) => items.iter().try_fold(free, |free, item| fit(item, levels, free)),
        Value::Object(fields) => fields
            .iter()
            .try_fold(free.less(FreeBytes::OBJECT)?, |free, (name, field)| fit(field, levels, free.less(name.len())?)),
        _ => Some(free),
    }
}
