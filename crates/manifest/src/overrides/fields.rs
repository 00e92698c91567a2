//! The overriders that work on any kind: labels, annotations, documents inside a string, and JSON Patch.

use flotilla_api::policy::{FieldOperation, FieldOverrider, LabelAnnotationOverrider, Operator, PlaintextOverrider};
use serde_json::Value;

use super::fault::{Cause, Fault};
use crate::{
    json_text::JsonText,
    metadata::MetadataMap,
    patch::{self, Tree},
    yaml,
};

pub(super) fn metadata_map(manifest: &mut Value, map: MetadataMap, overrider: &LabelAnnotationOverrider) {
    for (key, value) in &overrider.value {
        match overrider.operator {
            Operator::Remove => map.remove(manifest, key),
            Operator::Replace if map.get(manifest, key).is_none() => {}
            Operator::Add | Operator::Replace => map.set(manifest, key, value),
        }
    }
}

pub(super) fn plaintext(manifest: &mut Value, overrider: &PlaintextOverrider) -> Result<(), Fault> {
    patch::apply(manifest, &overrider.path, overrider.operator, overrider.value.clone())
        .map_err(|error| Cause::from(error).at(&overrider.path))
}

pub(super) fn embedded_document(manifest: &mut Value, overrider: &FieldOverrider) -> Result<(), Fault> {
    let patched = match patch::locate(manifest, &overrider.field_path) {
        Ok(Value::String(text)) => patch_text(text, overrider),
        Ok(_) => Err(Cause::Expected("a string")),
        Err(error) => Err(error.into()),
    };
    patched.map_err(|cause| cause.at(&overrider.field_path))
}

/// Refuses a result that no member would accept as an object, or in which the ownership labels and annotations would have no place.
pub(super) fn check_metadata(manifest: &Value) -> Result<(), Fault> {
    for path in ["/apiVersion", "/kind", "/metadata/name"] {
        if manifest.pointer(path).and_then(Value::as_str).is_none_or(str::is_empty) {
            return Err(Cause::Expected("a name").at(path));
        }
    }
    for path in ["/metadata/labels", "/metadata/annotations"] {
        match manifest.pointer(path) {
            None | Some(Value::Null) => {}
            Some(Value::Object(map)) if map.values().all(|value| value.is_string() || value.is_null()) => {}
            Some(_) => return Err(Cause::Expected("a map of strings").at(path)),
        }
    }
    Ok(())
}

fn patch_text(text: &mut String, overrider: &FieldOverrider) -> Result<(), Cause> {
    if !overrider.yaml.is_empty() {
        let mut document = yaml::read(text)?;
        patch_document(&mut document, &overrider.yaml, Value::clone)?;
        *text = yaml::print(&document);
    } else if !overrider.json.is_empty() && !text.is_empty() {
        let mut document = JsonText::parse(text).map_err(Cause::Json)?;
        patch_document(&mut document, &overrider.json, JsonText::from_value)?;
        *text = document.print();
    }
    Ok(())
}

fn patch_document<T: Tree>(
    document: &mut T,
    operations: &[FieldOperation],
    node: fn(&Value) -> T,
) -> Result<(), Cause> {
    operations.iter().try_for_each(|operation| {
        patch::apply(document, &operation.sub_path, operation.operator, node(&operation.value))
            .map_err(|error| Cause::SubPath(operation.sub_path.clone(), error))
    })
}
